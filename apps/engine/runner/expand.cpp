#include "runner/expand.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <map>
#include <set>

#include "bann/error.hpp"
#include "bann/text.hpp"
#include "bann/toml_limits.hpp"
#include "data/split.hpp"
#include "runner/memory.hpp"

namespace bann {
namespace {

using Path = std::vector<std::string>;
using Type = Value::Type;

constexpr std::int64_t default_max_runs = 10'000;
/// Fewer than this, of two values each, make more runs than could ever be counted.
constexpr std::size_t most_swept_keys = 100;

Path split_key(std::string_view key) {
  Path path{""};
  bool quoted = false;
  for (const char c : key) {
    if (c == '"') {
      quoted = !quoted;
    } else if (c == '.' && !quoted) {
      path.emplace_back();
      if (path.size() <= deepest) continue;
      throw InputError(
          fmt::format("the key {:.40}… has more than {} parts; use fewer", key, deepest));
    } else {
      path.back() += c;
    }
  }
  return path;
}

void set_place(Value& value, const std::string& place) {
  value.place = place;
  for (Value& item : value.items()) set_place(item, place);
}

/// An entry of a table, or the item of a list that has this label, method or position.
Value& descend(Value& parent, const std::string& key, const Value& blame) {
  if (!parent.is(Type::list)) {
    if (parent.is(Type::boolean)) parent = Value();
    parent = as_method_table(parent);
    if (parent.place.empty()) parent.place = blame.place;
    return parent.entry(key);
  }
  Path names;
  for (Value& item : parent.items()) {
    const Value table = as_method_table(item);
    for (const char* field : {"label", "name", "method"}) {
      if (table[field].is(Type::text) && table[field].text() == key) return item;
    }
    if (key == std::to_string(names.size())) return item;
    names.push_back(table["method"].is(Type::text) ? table["method"].text()
                                                   : std::to_string(names.size()));
  }
  blame.fail(fmt::format("the list has no entry '{}'{}", key, suggest(key, names)));
}

void flatten_sweep(const Value& table, const std::string& prefix, Value& out) {
  if (!table.empty() && !table.is(Type::table)) table.fail("[sweep] must be a table of lists");
  for (const auto& key : table.keys()) {
    const Value& values = table[key];
    if (values.is(Type::table)) {
      flatten_sweep(values, prefix + key + ".", out);
    } else if (values.is(Type::list) && !values.items().empty()) {
      out.set(prefix + key, values);
      if (out.keys().size() <= most_swept_keys) continue;
      values.fail(fmt::format("the sweep has more than {} keys; use fewer", most_swept_keys));
    } else {
      values.fail(fmt::format("the sweep over '{}{}' needs a list of values, as in [1, 2, 3]",
                              prefix, key));
    }
  }
}

Variant make_variant(const Value& base, const Value& changes, const std::vector<Override>& sets) {
  Variant variant{.settings = base, .sweep = Value::table()};
  for (const auto& key : changes.keys()) {
    if (key != "name") variant.settings.set(key, changes[key]);
  }
  if (!changes.empty()) {
    if (!changes["name"].is(Type::text) || changes["name"].text().empty()) {
      changes.fail("each [[variant]] needs `name = \"…\"`");
    }
    variant.name = changes["name"].text();
  }
  flatten_sweep(variant.settings["sweep"], "", variant.sweep);
  for (const auto& [path, value] : sets) {
    if (path[0] == "sweep") {
      Value added;
      assign(added, path, value);
      if (path.size() == 1) variant.sweep = Value::table();
      flatten_sweep(added["sweep"], "", variant.sweep);
      continue;
    }
    assign(variant.settings, path, value);
    for (const auto& key : Path(variant.sweep.keys())) {
      const Path swept = split_key(key);
      if (std::ranges::mismatch(path, swept).in1 == path.end()) variant.sweep.erase(key);
    }
  }
  variant.settings.erase("sweep");
  return variant;
}

/// A swept table with a `name` and no `method` is a case: it sets its own keys, as a variant does,
/// and the key that it is swept under only names the factor.
bool is_case(const Value& value) { return value.has("name") && !value.has("method"); }

void assign_swept(Value& settings, const std::string& key, const Value& value) {
  if (!is_case(value)) return assign(settings, split_key(key), value);
  for (const auto& own : value.keys()) {
    if (own != "name") assign(settings, split_key(own), value[own]);
  }
}

std::string label_of(const Value& value) {
  if (is_case(value)) return value["name"].text();
  return value.is(Type::text) ? value.text() : value.toml();
}

std::string name_part(const std::string& key, const Value& value) {
  const Path path = split_key(key);
  const bool method = path.back() == "method" && path.size() > 1;
  std::string label = label_of(value);
  if (value.is(Type::text)) label = std::filesystem::path(label).filename();
  if (value.is(Type::table) && !is_case(value)) {
    label.clear();
    for (const Value& item : value.items()) label += label_of(item) + " ";
  }
  return file_name(path[path.size() - (method ? 2 : 1)] + "-" + label);
}

std::size_t replicates_of(const Value& settings) {
  const Value& given = settings["replicates"];
  if (given.empty()) return std::max<std::size_t>(listed_splits(settings["data"]["split"]), 1);
  if (!given.is(Type::integer) || given.integer() < 1) {
    given.fail("'replicates' must be an integer, at least 1, not " + given.toml());
  }
  return given.integer();
}

void add_runs(const Variant& variant, const std::vector<Override>& sets, std::size_t depth,
              PlannedRun run, std::vector<PlannedRun>& runs) {
  if (depth < variant.sweep.keys().size()) {
    const std::string& key = variant.sweep.keys()[depth];
    std::set<std::string> seen;
    for (const Value& value : variant.sweep[key].items()) {
      const std::string text = (is_case(value) ? value["name"] : value).toml();
      if (!seen.insert(text).second) {
        value.fail(fmt::format("the sweep over '{}' has {} twice; remove one", key, text));
      }
      PlannedRun next = run;
      assign_swept(next.settings, key, value);
      next.swept.emplace_back(key, label_of(value));
      next.name += (next.name.empty() ? "" : "_") + name_part(key, value);
      add_runs(variant, sets, depth + 1, std::move(next), runs);
    }
    return;
  }
  for (const auto& [path, value] : sets) {
    if (path[0] != "sweep") assign(run.settings, path, value);
  }
  if (run.name.empty()) run.name = "base";
  const std::size_t replicates = replicates_of(run.settings);
  const Value& split = run.settings["data"]["split"];
  if (const std::size_t listed = listed_splits(split); listed > 0) {
    if (replicates > listed) {
      run.settings["replicates"].fail(fmt::format(
          "'replicates' is {}, but split.{} gives {}, one for each; lower it, or leave it out",
          replicates, split.has("folds") ? "folds" : "test_rows",
          listed == 1 ? "1 split" : fmt::format("{} splits", listed)));
    }
    run.settings.set("replicates", replicates);
  }
  for (run.replicate = 1; run.replicate <= replicates; ++run.replicate) runs.push_back(run);
}

/// Names that are too long, or that two runs would share, get a hash of what they stand for.
void finish_names(std::vector<PlannedRun>& runs) {
  constexpr std::size_t longest = 100;
  const auto suffix = [](const PlannedRun& run) {
    return run.replicate == 1 ? "" : fmt::format("_r{}", run.replicate);
  };
  std::map<std::string, int> uses;
  for (const PlannedRun& run : runs) ++uses[run.name + suffix(run)];
  for (PlannedRun& run : runs) {
    if (uses[run.name + suffix(run)] > 1 || run.name.size() > longest) {
      std::string meaning = run.variant;
      for (const auto& [key, value] : run.swept) meaning += "\n" + key + "=" + value;
      run.name = run.name.substr(0, longest) + "_" + hash_text(meaning).substr(0, 8);
    }
    run.name += suffix(run);
  }
}

double bytes_held(const Value& value) {
  auto bytes = static_cast<double>(sizeof value + value.place.size() + value.folder.size());
  if (value.is(Type::text)) bytes += static_cast<double>(value.text().size());
  for (const std::string& key : value.keys()) bytes += static_cast<double>(key.size());
  for (const Value& item : value.items()) bytes += bytes_held(item);
  return bytes;
}

/// Each run holds its own settings, and there is a second copy while they are resolved or stored.
void check_memory(double bytes) {
  if (2 * bytes <= available_memory()) return;
  throw InputError(fmt::format(
      "the runs' settings alone need {:.1f} GB of memory, and there is {:.1f} GB; plan fewer runs",
      2 * bytes / 1e9, available_memory() / 1e9));
}

void check_size(const std::vector<Variant>& variants, const Value& limit) {
  double count = 0;
  double bytes = 0;
  for (const Variant& variant : variants) {
    auto runs = static_cast<double>(replicates_of(variant.settings));
    double each = sizeof(PlannedRun) + bytes_held(variant.settings);
    for (const Value& values : variant.sweep.items()) {
      runs *= static_cast<double>(values.items().size());
      each += bytes_held(values) / static_cast<double>(values.items().size());
    }
    count += runs;
    bytes += runs * each;
  }
  const std::int64_t most = limit.empty() ? default_max_runs : limit.integer();
  if (count > static_cast<double>(most)) {
    throw InputError(
        fmt::format("the experiment has {:.0f} runs, and the limit is {}; sweep fewer values or "
                    "raise `max_runs`",
                    count, most));
  }
  check_memory(bytes);
}

/// Writes into `shared` whatever all of `values` agree on.
void fill_shared(Value& shared, const std::vector<const Value*>& values) {
  const Value& first = *values.front();
  const std::string text = first.toml();
  if (std::ranges::all_of(values, [&](const Value* value) { return value->toml() == text; })) {
    shared = first;
    return;
  }
  if (!first.is(Type::table) || std::ranges::any_of(values, &Value::empty)) return;
  shared = shared.is(Type::boolean) ? Value() : as_method_table(shared);
  for (const auto& key : first.keys()) {
    std::vector<const Value*> entries;
    entries.reserve(values.size());
    for (const Value* value : values) entries.push_back(&(*value)[key]);
    fill_shared(shared.entry(key), entries);
  }
}

/// Where a model chose differently for different runs, one document can repeat them all only by
/// leaving these keys as they were given.
std::set<std::string> keys_chosen_apart(const std::vector<PlannedRun>& runs) {
  std::set<std::string> choices;
  std::set<std::string> keys;
  for (const PlannedRun& run : runs) {
    choices.insert(run.chosen.toml());
    keys.insert(run.chosen.keys().begin(), run.chosen.keys().end());
  }
  keys.erase("note");
  return choices.size() > 1 ? keys : std::set<std::string>();
}

/// A swept path is written as it was resolved, since the document will be in another folder.
void take_paths(Value& value, const std::string& key, const Value& resolved) {
  if (is_case(value)) {
    for (const auto& own : Path(value.keys())) take_paths(value.entry(own), own, resolved);
    return;
  }
  const Value* at = &resolved;
  for (const auto& part : split_key(key)) at = &(*at)[part];
  if (value.is(Type::text) && at->is(Type::text) && at->text().starts_with('/')) value = *at;
  if (value.has("file") && at->has("file")) value = *at;
}

Value resolved_sweep(const Variant& variant, const std::vector<const PlannedRun*>& runs) {
  Value sweep = variant.sweep;
  for (std::size_t k = 0; k < sweep.keys().size(); ++k) {
    for (Value& value : sweep.items()[k].items()) {
      const std::string label = label_of(value);
      const auto user = std::ranges::find_if(
          runs, [&](const PlannedRun* run) { return run->swept[k].second == label; });
      take_paths(value, sweep.keys()[k], (*user)->settings);
    }
  }
  return sweep;
}

}  // namespace

Override parse_override(const std::string& text) {
  const std::size_t equals = text.find('=');
  if (equals == std::string::npos || equals == 0) {
    throw InputError("--set " + text + ": write KEY=VALUE, as in --set model.hidden=3");
  }
  const std::string key = text.substr(0, equals);
  Override result{split_key(key), text.substr(equals + 1)};
  try {
    const Value parsed = Value::parse("value = " + result.value.text());
    if (parsed.keys().size() == 1) result.value = parsed["value"];
  } catch (const InputError&) {  // NOLINT(bugprone-empty-catch): what is not TOML is a string
  }
  set_place(result.value, "--set " + key);
  return result;
}

void assign(Value& root, const Path& path, const Value& value) {
  Value* at = &root;
  for (const auto& key : path) at = &descend(*at, key, value);
  *at = value;
}

Value as_method_table(const Value& value) {
  if (!value.is(Type::text)) return value;
  Value table = Value::table().set("method", value);
  table.place = value.place;
  return table;
}

Expansion expand(const Value& document, const std::vector<std::string>& overrides) {
  Value base = document;
  std::vector<Override> sets;
  for (const auto& text : overrides) {
    Override set = parse_override(text);
    if (set.path[0] == "variant" || set.path[0] == "plugins" || set.path[0] == "max_runs") {
      assign(base, set.path, set.value);
    } else {
      sets.push_back(std::move(set));
    }
  }
  Expansion result;
  const Value plugins = base["plugins"];
  for (const Value& folder : plugins.is(Type::text) ? std::vector{plugins} : plugins.items()) {
    const auto path = std::filesystem::path(folder.folder) / folder.text();
    result.plugins.push_back(std::filesystem::absolute(path).lexically_normal());
    if (!std::filesystem::exists(result.plugins.back())) {
      folder.fail("'plugins' names " + result.plugins.back() + ", which does not exist");
    }
  }
  const Value variants = base["variant"];
  const Value limit = base["max_runs"];
  if (!variants.empty() && !variants.is(Type::list))
    variants.fail("write [[variant]], with two brackets");
  for (const char* key : {"variant", "plugins", "max_runs"}) base.erase(key);

  check_memory(static_cast<double>(variants.items().size()) * bytes_held(base));
  std::set<std::string> names;
  for (const Value& changes : variants.items().empty() ? std::vector<Value>(1) : variants.items()) {
    result.variants.push_back(make_variant(base, changes, sets));
    if (!names.insert(result.variants.back().name).second) {
      changes.fail("two variants are named " + changes["name"].toml() + "; rename one");
    }
  }
  check_size(result.variants, limit);
  for (const Variant& variant : result.variants) {
    add_runs(variant, sets, 0,
             {.name = variant.name.empty() ? "" : file_name(variant.name),
              .variant = variant.name,
              .settings = variant.settings},
             result.runs);
  }
  finish_names(result.runs);
  std::ranges::stable_sort(result.runs, {}, &PlannedRun::replicate);
  return result;
}

Value filled_in(const Expansion& expansion, const std::vector<PlannedRun>& resolved) {
  Value document = Value::table();
  const std::set<std::string> chosen_anew = keys_chosen_apart(resolved);
  for (const Variant& variant : expansion.variants) {
    std::vector<const PlannedRun*> runs;
    std::vector<const Value*> settings;
    for (const PlannedRun& run : resolved) {
      if (run.variant != variant.name || run.replicate != 1) continue;
      runs.push_back(&run);
      settings.push_back(&run.settings);
    }
    Value shared = variant.settings;
    fill_shared(shared, settings);
    for (const std::string& key : chosen_anew) shared.set(key, variant.settings[key]);
    if (!variant.sweep.keys().empty()) shared.set("sweep", resolved_sweep(variant, runs));
    if (variant.name.empty()) {
      document = std::move(shared);
      continue;
    }
    Value named = Value::table().set("name", variant.name);
    for (const auto& key : shared.keys()) named.set(key, shared[key]);
    document.entry("variant").push(std::move(named));
  }
  document.set("plugins", Value::list({expansion.plugins.begin(), expansion.plugins.end()}));
  if (resolved.size() > default_max_runs) document.set("max_runs", resolved.size());
  return document;
}

}  // namespace bann
