#include "bann/support/comparison.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <map>
#include <optional>
#include <set>

#include "bann/support/factors.hpp"

namespace bann::support {
namespace {

using Runs = std::vector<const StoredRun*>;
using Setting = std::pair<std::string, std::string>;

std::string_view table_of(std::string_view key) { return key.substr(0, key.find('.')); }

constexpr std::array<std::string_view, 4> model_tables{"model", "likelihood", "prior", "data"};
bool defines_model(std::string_view key) {
  return std::ranges::count(model_tables, table_of(key)) > 0;
}

std::vector<Setting> settings_of(const StoredRun& run) {
  std::vector<Setting> settings = run.swept;
  for (auto& [key, value] : settings) value = without_braces(value);
  if (!run.variant.empty()) settings.insert(settings.begin(), {"variant", run.variant});
  return settings;
}

std::set<Setting> shared_by(const Runs& runs) {
  std::map<Setting, std::size_t> counts;
  for (const StoredRun* run : runs) {
    for (const Setting& setting : settings_of(*run)) ++counts[setting];
  }
  std::set<Setting> shared;
  for (const auto& [setting, count] : counts) {
    if (count == runs.size()) shared.insert(setting);
  }
  return shared;
}

template <class Keep>
std::string describe(const StoredRun& run, Keep keep) {
  std::vector<std::string> parts;
  for (const Setting& setting : settings_of(run)) {
    if (!keep(setting)) continue;
    const auto& [key, value] = setting;
    parts.push_back(key == "variant" ? value : fmt::format("{} = {}", key, value));
  }
  return fmt::format("{}", fmt::join(parts, ", "));
}

std::string value_at(const StoredRun& run, std::string_view key) {
  if (key == "variant") return run.variant;
  if (key == "likelihood.weight") return fmt::to_string(likelihood_weight(run));
  const Value* value = &run.settings;
  while (!key.empty()) {
    value = &(*value)[table_of(key)];
    key.remove_prefix(std::min(key.size(), table_of(key).size() + 1));
  }
  return value->empty() ? "" : value->toml();
}

std::string model_of(const StoredRun& run) {
  std::string text;
  for (const std::string_view table : model_tables) text += value_at(run, table) + '\n';
  return text;
}

/// Splits each part by a key, in order of first appearance.
template <class Key>
std::vector<Runs> split(const std::vector<Runs>& parts, Key key) {
  std::vector<Runs> out;
  for (const Runs& part : parts) {
    std::map<std::string, std::size_t> places;
    for (const StoredRun* run : part) {
      const auto [place, added] = places.emplace(key(*run), out.size());
      if (added) out.emplace_back();
      out[place->second].push_back(run);
    }
  }
  return out;
}

/// A run that is not done has no hash yet: it stands with the run whose data are most like its own,
/// if they differ only in settings that may leave the training targets alone.
std::vector<Runs> by_training_target(const Runs& replicate) {
  const auto sources = [](const StoredRun& run) {
    Value data = run.settings["data"];
    std::vector<std::string> closest_first;
    for (const char* key : {"inputs", "scaling", "transform", "join", "lead", "kind"}) {
      if (!data.empty()) data.erase(key);
      closest_first.push_back(key + (data.empty() ? "" : data.toml() + value_at(run, "seed")));
    }
    return closest_first;
  };
  std::map<std::string, std::string> hashes;
  for (const StoredRun* run : replicate) {
    if (!run->done()) continue;
    for (const std::string& source : sources(*run)) hashes.emplace(source, run->training_hash);
  }
  return split({replicate}, [&](const StoredRun& run) {
    if (run.done()) return run.training_hash;
    const std::vector<std::string> own = sources(run);
    for (const std::string& source : own) {
      if (hashes.contains(source)) return hashes.at(source);
    }
    return own.back();
  });
}

/// Splits until no model stands twice in a part, where it would count twice in the probabilities.
std::vector<Runs> by_computation(const Runs& runs) {
  std::vector<Runs> out;
  const auto computation = [](const StoredRun& run) {
    return describe(
        run, [](const Setting& s) { return s.first != "variant" && !defines_model(s.first); });
  };
  const auto repeats = [](const Runs& part) {
    return split({part}, model_of).size() < part.size();
  };
  if (!repeats(runs)) return {runs};
  for (const Runs& part : split({runs}, computation)) {
    if (!repeats(part)) {
      out.push_back(part);
      continue;
    }
    for (const Runs& variant : split({part}, [](const StoredRun& run) { return run.variant; })) {
      std::map<std::string, int> seen;
      const auto turn = [&](const StoredRun& run) { return std::to_string(seen[model_of(run)]++); };
      for (const Runs& distinct : split({variant}, turn)) out.push_back(distinct);
    }
  }
  return out;
}

std::optional<double> number_in(const std::string& text) {
  double number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
  return number;
}

}  // namespace

CandidateSets candidate_sets(const Study& study, const std::vector<std::string>& within) {
  Runs everything;
  for (const StoredRun& run : study.runs) everything.push_back(&run);
  const std::set<Setting> universal = shared_by(everything);

  CandidateSets found;
  std::vector<std::string> alone;
  bool several_targets = false;
  bool several_ways = false;
  for (const Runs& replicate :
       split({everything}, [](const StoredRun& run) { return std::to_string(run.replicate); })) {
    std::vector<Runs> parts = by_training_target(replicate);
    const auto started = std::ranges::count_if(
        parts, [](const Runs& part) { return std::ranges::any_of(part, &StoredRun::done); });
    several_targets = several_targets || started > 1;
    for (const Runs& part : parts) {
      if (started > 1 && part.size() == 1 && part[0]->done()) alone.push_back(part[0]->name);
    }
    for (const std::string& key : within) {
      parts = split(parts, [&](const StoredRun& run) { return value_at(run, key); });
    }
    for (const Runs& part : parts) {
      const std::vector<Runs> ways = by_computation(part);
      several_ways = several_ways || ways.size() > 1;
      for (const Runs& runs : ways) {
        if (runs.size() < 2) continue;
        const std::set<Setting> shared = shared_by(runs);
        const auto sets_apart = [&](const Setting& s) {
          return shared.contains(s) && !universal.contains(s);
        };
        CandidateSet set{describe(*runs[0], sets_apart), runs[0]->replicate, runs, {}};
        for (const StoredRun* run : runs) {
          const auto name = describe(*run, [&](const Setting& s) { return !shared.contains(s); });
          set.names.push_back(name.empty() ? run->name : name);
        }
        // Labels tie the replicates of one candidate set together, so two in a replicate must
        // differ.
        if (std::ranges::any_of(found.all, [&](const CandidateSet& other) {
              return other.replicate == set.replicate && other.label == set.label;
            })) {
          set.label += fmt::format("{}with {}", set.label.empty() ? "" : ", ", set.names.front());
        }
        found.all.push_back(std::move(set));
      }
    }
  }
  const bool hashed_with_scale = std::ranges::any_of(
      study.runs, [](const StoredRun& run) { return run.done() && !knows_own_units(run); });
  const char* how = hashed_with_scale ? "in rows, transform or scaling" : "in rows or values";
  if (!alone.empty()) {
    found.warnings.push_back(fmt::format(
        "Refused to rank {}: the training targets differ, {}, and models compare only on the same "
        "data.{}",
        listed(alone), how,
        hashed_with_scale ? " To rank transforms, run the experiment again." : ""));
  }
  if (several_targets && !found.all.empty()) {
    found.notes.push_back(
        fmt::format("The runs' training targets differ, {}: each set of data is ranked apart, and "
                    "no run is ranked against a run on another.",
                    how));
  }
  if (several_ways) {
    found.notes.emplace_back(
        "Runs that differ only in how they were computed, as by sampler, are the same model: they "
        "are not ranked against one another.");
  }
  return found;
}

bool knows_own_units(const StoredRun& run) { return !std::isnan(run.number("log_jacobian")); }

double likelihood_weight(const StoredRun& run) {
  const Value& weight = run.settings["likelihood"]["weight"];
  return weight.empty() ? 1 : weight.real();
}

double to_own_units(const StoredRun& run) {
  return knows_own_units(run) ? likelihood_weight(run) * run.number("log_jacobian") : 0;
}

bool scales_differ(const Study& study) {
  // Settings that differ may concern the inputs alone, and outcomes that differ, the rows alone.
  std::map<std::size_t, std::pair<std::set<std::string>, std::set<std::string>>> replicates;
  for (const StoredRun& run : study.runs) {
    if (!run.done()) continue;
    auto& [settings, outcomes] = replicates[run.replicate];
    settings.insert(value_at(run, "data.transform") + value_at(run, "data.scaling"));
    outcomes.insert(knows_own_units(run) ? fmt::to_string(run.number("log_jacobian"))
                                         : run.training_hash);
    if (settings.size() > 1 && outcomes.size() > 1) return true;
  }
  return false;
}

Option within_option() {
  return Option::texts("within", {},
                       "compare only runs that share these: \"variant\", a table or a key");
}

std::vector<std::string> within_of(const Options& options) {
  if (!options.has("within")) return {};
  const std::vector<std::string> known{"variant", "seed", "data",    "model",     "likelihood",
                                       "prior",   "init", "sampler", "annealing", "chains"};
  std::vector<std::string> keys = options.texts("within");
  for (const std::string& key : keys) {
    if (std::ranges::count(known, table_of(key)) == 0) {
      options.fail("within", fmt::format("'{}' is not a setting{}", key, suggest(key, known)));
    }
  }
  return keys;
}

std::string listed(const std::vector<std::string>& words, std::size_t most) {
  if (words.size() < 2) return words.empty() ? "" : words.front();
  const bool cut = words.size() > most;
  const auto last = cut ? words.begin() + static_cast<std::ptrdiff_t>(most) : words.end() - 1;
  const bool commas = std::ranges::any_of(
      words, [](const std::string& word) { return word.find(',') != std::string::npos; });
  return fmt::format("{} and {}", fmt::join(words.begin(), last, commas ? "; " : ", "),
                     cut ? fmt::format("{} more", words.size() - most) : words.back());
}

std::string tally(const std::vector<std::string>& choices) {
  if (choices.size() < 2) return listed(choices);
  std::map<std::string, std::size_t> counts;
  for (const std::string& choice : choices) ++counts[choice];
  std::vector<std::pair<std::string, std::size_t>> order(counts.begin(), counts.end());
  std::ranges::stable_sort(order, [](const auto& a, const auto& b) { return a.second > b.second; });
  std::vector<std::string> others;
  for (std::size_t i = 1; i < order.size(); ++i) {
    others.push_back(fmt::format("{} in {}", order[i].first, order[i].second));
  }
  return fmt::format("{} in {} of {} replicates{}", order[0].first, order[0].second, choices.size(),
                     others.empty() ? "" : " (" + listed(others) + ")");
}

void shorten(std::vector<std::string>& lines, std::size_t most, const std::string& file) {
  if (lines.size() <= most + 1) return;
  const std::size_t rest = lines.size() - most;
  lines.resize(most);
  lines.push_back(fmt::format("{} more like these are left out: see {}.", rest, file));
}

SizeAxis size_axis(const CandidateSet& set) {
  const std::set<Setting> shared = shared_by(set.runs);
  std::map<std::string, std::vector<double>> numbers;
  for (const StoredRun* run : set.runs) {
    for (const Setting& setting : run->swept) {
      const auto number = number_in(setting.second);
      if (number && !shared.contains(setting)) numbers[setting.first].push_back(*number);
    }
  }
  std::erase_if(numbers, [&](const auto& item) { return item.second.size() < set.runs.size(); });

  SizeAxis size;
  size.line.resize(set.runs.size());
  if (numbers.empty()) {
    const bool few = set.runs.size() <= 16;
    size.axis = few ? Axis{"", Axis::Type::category, set.names} : Axis{"parameters"};
    for (const StoredRun* run : set.runs) {
      size.x.push_back(few ? static_cast<double>(size.x.size()) : run->number("parameters"));
    }
    return size;
  }
  const auto of_model = std::ranges::find_if(
      numbers, [](const auto& item) { return table_of(item.first) == "model"; });
  const auto& chosen = of_model == numbers.end() ? *numbers.begin() : *of_model;
  size.axis.label = chosen.first == "model.hidden" ? "hidden nodes" : chosen.first;
  size.x = chosen.second;
  const auto [least, most] = std::ranges::minmax(size.x);
  if (least > 0 && most >= 100 * least) size.axis.type = Axis::Type::log;
  for (std::size_t i = 0; i < set.runs.size(); ++i) {
    size.line[i] = describe(*set.runs[i], [&](const Setting& s) {
      return s.first != chosen.first && !shared.contains(s);
    });
  }
  return size;
}

}  // namespace bann::support
