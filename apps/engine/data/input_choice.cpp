// A series' inputs are chosen stepwise, in groups, by how well a ridge regression on them predicts
// blocks of the training rows that it has not seen.
#include "data/input_choice.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <utility>

#include "bann/error.hpp"
#include "bann/information.hpp"
#include "bann/support/statistics.hpp"
#include "data/blocked_ridge.hpp"
#include "data/candidates.hpp"
#include "data/term_values.hpp"

namespace bann {
namespace {

using Indices = std::vector<std::size_t>;
using Values = std::vector<double>;
using Names = std::vector<std::string>;

constexpr std::size_t fewest_rows = 3 * BlockedRidge::blocks;
// These three bound the time taken, here and in the run.
constexpr std::size_t most_rows = 10'000;
constexpr std::size_t most_columns = 30;
constexpr std::size_t most_proposed = 30;
// What a group must gain, as a share of the squared error: so much, so much for each of its inputs,
// and so much for the share of the rows that it lacks.
constexpr double group_cost = 0.005;
constexpr double input_cost = 0.002;
constexpr double gap_cost = 0.5;
constexpr double harmless_loss = 0.02;        // of the squared error, which is 1% of the error
constexpr double most_of_them = 0.9;          // of the rows
constexpr std::array knots{0.25, 0.5, 0.75};  // the quantiles at which a broken line bends

Values known(const Values& values, const Indices& rows) {
  Values result;
  for (const std::size_t row : rows) {
    if (!std::isnan(values[row])) result.push_back(values[row]);
  }
  return result;
}

double skewness(const Values& values) {
  const double mean = support::mean(values);
  double squares = 0;
  double cubes = 0;
  for (const double value : values) {
    squares += std::pow(value - mean, 2);
    cubes += std::pow(value - mean, 3);
  }
  return cubes * std::sqrt(values.size()) / std::pow(squares, 1.5);
}

/// A log, if the values are skewed as flows are and it mends most of that. Where they reach zero,
/// it has an offset for the target, and is a root for an input.
Scale choose_transform(const Values& column, const Indices& rows, bool is_target) {
  Values values = known(column, rows);
  if (values.empty() || std::ranges::any_of(column, [](double y) { return y < 0; })) return {};
  const double before = skewness(values);
  Scale scale{.transformed = true};
  if (std::ranges::count(column, 0.0) > 0) {
    if (is_target) scale.offset = std::pow(10, std::round(std::log10(support::mean(values) / 100)));
    if (!is_target) scale.power = 0.5;
  }
  for (double& value : values) value = scale.to_model(value);
  return before > 1.5 && std::abs(skewness(values)) < 0.7 * before ? scale : Scale{};
}

/// An input as the regression sees it: as it is, or else its excess over one of the knots.
struct Feature {
  std::string variable;
  std::string entry;
  std::size_t knot = 0;  ///< from 1

  bool operator==(const Feature& other) const = default;
};
using Features = std::vector<Feature>;

Features with(Features features, const Candidate& candidate) {
  const auto add = [&](const Feature& feature) {
    if (std::ranges::count(features, feature) == 0) features.push_back(feature);
  };
  for (const std::string& entry : candidate.entries) add({candidate.variable, entry});
  for (std::size_t knot = 1; candidate.curved && knot <= knots.size(); ++knot) {
    add({candidate.variable, candidate.entries.front(), knot});
  }
  return features;
}

Features without(Features features, const std::string& variable) {
  std::erase_if(features, [&](const Feature& feature) { return feature.variable == variable; });
  return features;
}

std::size_t count_inputs(const Features& features) {
  return std::ranges::count(features, std::size_t{0}, &Feature::knot);
}

/// Scores any of some features, all on the same rows.
struct Judge {
  Features offered;
  BlockedRidge ridge;

  BlockErrors errors(const Features& features) const {
    Indices indices;
    for (const Feature& feature : features)
      indices.push_back(std::ranges::find(offered, feature) - offered.begin());
    return ridge.errors(indices);
  }
};

class Chooser {
 public:
  Chooser(const Frame& frame, std::size_t target, const ProposalOptions& options,
          const Indices& rows, InputChoice& choice)
      : frame_(frame),
        target_(frame.columns[target]),
        options_(options),
        training_(rows),
        candidates_(frame, rows, options.lead),
        choice_(choice) {
    const std::size_t count = std::min(rows.size(), most_rows);
    for (std::size_t i = 0; i < count; ++i) rows_.push_back(rows[i * rows.size() / count]);
  }

  void choose(Indices columns) {
    keep_most_informative(columns);
    std::vector<Candidate> offered = candidates_.of_date();
    const auto offer = [&](const std::vector<Candidate>& more) {
      offered.insert(offered.end(), more.begin(), more.end());
    };
    if (!options_.simulate) offer(candidates_.of_target(target_.name));
    for (const std::size_t c : columns) {
      choice_.transforms[frame_.columns[c].name] =
          choose_transform(frame_.columns[c].values, training_, false);
      offer(candidates_.of_forcing(frame_.columns[c].name));
    }
    Features chosen = select(offered);
    if (drop_needless_transforms(chosen)) chosen = select(offered);
    if (const std::string snowmelt = best_snowmelt(chosen, columns); !snowmelt.empty()) {
      offer(candidates_.of_forcing(snowmelt));
      chosen = select(offered);
    }
    if (!options_.simulate) add_latest_target(chosen);
    if (!reads(chosen, target_.name) && start_from_water_balance(chosen, columns, offered)) {
      chosen = select(offered);
    }
    drop_needless_transforms(chosen);
    std::erase_if(choice_.transforms, [&](const auto& entry) {
      return entry.first != target_.name && !reads(chosen, entry.first);
    });
    report(chosen);
  }

 private:
  struct Input {
    Term term;
    Values values;  ///< on the rows that are judged
  };

  const Input& input(const std::string& entry) {
    if (const auto found = inputs_.find(entry); found != inputs_.end()) return found->second;
    check_interrupt();
    Input made{parse_terms(entry, frame_, options_.lead).front()};
    if (made.term.form == Term::Form::decay) {
      Indices history(training_.back() + 1);
      std::iota(history.begin(), history.end(), 0);
      fit_decay(made.term, frame_, made.term.reads(target_.name) ? training_ : history);
    }
    const Values values = term_values(made.term, frame_);
    for (const std::size_t row : rows_) made.values.push_back(values[row]);
    return inputs_[entry] = std::move(made);
  }

  /// Which of the rows that are judged have all these features.
  Indices complete(const Features& features) {
    Indices kept(rows_.size());
    std::iota(kept.begin(), kept.end(), 0);
    for (const Feature& feature : features) {
      const Values& values = input(feature.entry).values;
      std::erase_if(kept, [&](std::size_t i) { return std::isnan(values[i]); });
    }
    return kept;
  }

  bool enough(std::size_t count) const { return 2 * count >= rows_.size() && count >= fewest_rows; }

  Judge judge_of(const Features& features) {
    const Indices kept = complete(features);
    support::Matrix series(features.size() + 1, kept.size());
    for (std::size_t k = 0; k < features.size(); ++k) {
      const auto& [term, values] = input(features[k].entry);
      const Scale scale = term.of_date() ? Scale{} : choice_.transforms[term.column];
      const std::span<double> x = series.row(k);
      std::ranges::transform(kept, x.begin(),
                             [&](std::size_t i) { return scale.to_model(values[i]); });
      if (features[k].knot == 0) continue;
      const double knot = support::quantile({x.begin(), x.end()}, knots.at(features[k].knot - 1));
      for (double& value : x) value = std::max(value, knot);
    }
    const Scale& scale = choice_.transforms[target_.name];
    std::ranges::transform(kept, series.row(features.size()).begin(),
                           [&](std::size_t i) { return scale.to_model(target_.values[rows_[i]]); });
    return {features, BlockedRidge(std::move(series))};
  }

  void keep_most_informative(Indices& columns) {
    if (columns.size() <= most_columns) return;
    std::map<std::size_t, double> information;
    for (const std::size_t c : columns) {
      Values x;
      Values y;
      for (const std::size_t i : complete({{"", frame_.columns[c].name}})) {
        x.push_back(input(frame_.columns[c].name).values[i]);
        y.push_back(target_.values[rows_[i]]);
      }
      information[c] = enough(x.size()) ? mutual_information(x, y) : 0;
      inputs_.clear();
    }
    std::ranges::stable_sort(columns, std::greater(),
                             [&](std::size_t c) { return information[c]; });
    choice_.remarks.push_back(fmt::format("Of {} columns, the {} that tell most alone were tried.",
                                          columns.size(), most_columns));
    columns.resize(most_columns);
  }

  /// Candidates are judged on the rows that all of them have. Where those that are not chosen cost
  /// many rows, the choice is made again without them.
  Features select(const std::vector<Candidate>& offered) {
    std::vector<std::pair<double, Candidate>> by_gaps;
    by_gaps.reserve(offered.size());
    for (const Candidate& candidate : offered) {
      by_gaps.emplace_back(
          1 - (static_cast<double>(complete(with({}, candidate)).size()) / rows_.size()),
          candidate);
    }
    std::ranges::stable_sort(by_gaps, {}, [](const auto& pair) { return pair.first; });
    const auto choose_among = [&](Features all, double least_rows) {
      std::vector<Candidate> usable;
      for (const auto& [gaps, candidate] : by_gaps) {
        const Features more = with(all, candidate);
        const std::size_t count = complete(more).size();
        if (!enough(count) || count < least_rows) continue;
        all = more;
        usable.push_back(candidate);
      }
      return std::pair(usable.empty() ? start_ : stepwise(judge_of(all), usable),
                       complete(all).size());
    };
    const auto [chosen, judged] = choose_among(start_, 0);
    const double wanted = most_of_them * complete(chosen).size();
    return judged >= wanted ? chosen : choose_among(chosen, wanted).first;
  }

  /// The gain from `fewer` to `more`, less its cost.
  Gain net_gain(const Features& fewer, const BlockErrors& before, const Features& more,
                const BlockErrors& after) {
    Gain gain = gain_of(before, after);
    gain.log_ratio -= group_cost + (input_cost * (count_inputs(more) - count_inputs(fewer)));
    if (gain.log_ratio > 0) {
      gain.log_ratio -=
          gap_cost * std::log(static_cast<double>(complete(fewer).size()) / complete(more).size());
    }
    return gain;
  }

  Features stepwise(const Judge& judge, const std::vector<Candidate>& offered) {
    Features chosen = start_;
    for (bool grown = true; grown;) {
      check_interrupt();
      const BlockErrors before = judge.errors(chosen);
      Features best = chosen;
      double best_gain = 0;
      for (const Candidate& candidate : offered) {
        const Features more = with(chosen, candidate);
        if (more.size() == chosen.size() || count_inputs(more) > most_proposed) continue;
        const Gain gain = net_gain(chosen, before, more, judge.errors(more));
        if (gain.log_ratio <= best_gain || gain.clarity < candidate.clarity) continue;
        best = more;
        best_gain = gain.log_ratio;
      }
      grown = best_gain > 0;
      chosen = best;
    }
    return with_stand_ins(judge, offered, pruned(judge, chosen));
  }

  /// An early choice may have stood in for later ones, and goes if it no longer earns its cost.
  Features pruned(const Judge& judge, Features chosen) {
    const auto drop = [&](double clarity, const auto& doubtful) {
      Features fewer = chosen;
      const auto may_go = [&](const Feature& feature) {
        return doubtful(feature) && std::ranges::count(start_, feature) == 0;
      };
      if (std::erase_if(fewer, may_go) == 0) return;
      const Gain gain = net_gain(fewer, judge.errors(fewer), chosen, judge.errors(chosen));
      if (gain.log_ratio <= 0 || gain.clarity < clarity) chosen = fewer;
    };
    for (const std::string& variable : variables_of(chosen)) {
      drop(-HUGE_VAL, [&](const Feature& feature) { return feature.variable == variable; });
    }
    // The target's own past holds the memory that decays and distant lags were chosen for.
    if (without(chosen, target_.name).size() == chosen.size()) return chosen;
    for (const std::string& variable : variables_of(chosen)) {
      drop(Candidate::plain, [&](const Feature& feature) {
        return feature.variable == variable && input(feature.entry).term.form == Term::Form::decay;
      });
    }
    for (const Feature& lag : Features(chosen)) {
      const Term& term = input(lag.entry).term;
      if (term.form != Term::Form::value ||
          term.nearest <= std::max<std::int64_t>(options_.lead, 1))
        continue;
      drop(Candidate::plain, [&](const Feature& feature) { return feature.entry == lag.entry; });
    }
    return chosen;
  }

  /// Two variables that tell a line the same may differ to a network, and in other years. So each
  /// that is chosen brings the one that best makes up for its loss, if that makes up half of it.
  Features with_stand_ins(const Judge& judge, const std::vector<Candidate>& offered,
                          const Features& chosen) {
    Features all = chosen;
    for (const std::string& variable : variables_of(chosen)) {
      const Features fewer = without(chosen, variable);
      const BlockErrors before = judge.errors(fewer);
      double best_gain = gain_of(before, judge.errors(chosen)).log_ratio / 2;
      const Names taken = variables_of(all);
      Features best = all;
      for (const Candidate& candidate : offered) {
        if (std::ranges::count(taken, candidate.variable) > 0 ||
            candidate.clarity > Candidate::plain ||
            count_inputs(with(all, candidate)) > most_proposed)
          continue;
        const Features more = with(fewer, candidate);
        const Gain gain = net_gain(fewer, before, more, judge.errors(more));
        if (gain.log_ratio <= best_gain || gain.clarity < Candidate::strict) continue;
        const Gain beside = gain_of(judge.errors(all), judge.errors(with(all, candidate)));
        if (beside.log_ratio < -harmless_loss) continue;
        best = with(all, candidate);
        best_gain = gain.log_ratio;
      }
      all = best;
    }
    return all;
  }

  static Names variables_of(const Features& features) {
    Names names;
    for (const Feature& feature : features) {
      if (std::ranges::count(names, feature.variable) == 0) names.push_back(feature.variable);
    }
    return names;
  }

  /// The snowmelt that does best in the place of its precipitation, if it clearly does better.
  std::string best_snowmelt(const Features& chosen, const Indices& columns) {
    std::string best;
    double best_gain = 0;
    for (const std::size_t c : columns) {
      const std::string& name = frame_.columns[c].name;
      const Features others = without(chosen, name);
      const Features as_rain = with(others, candidates_.of_forcing(name).back());
      for (const std::string& entry : candidates_.snowmelts(c, columns)) {
        const std::string snowmelt = parse_terms(entry, frame_).front().name;
        const Candidate ladder = candidates_.of_forcing(snowmelt).back();
        const Features both = with(as_rain, ladder);
        if (!enough(complete(both).size())) continue;
        const Judge judge = judge_of(both);
        const Gain gain = gain_of(judge.errors(as_rain), judge.errors(with(others, ladder)));
        if (gain.log_ratio <= std::max(best_gain, group_cost) || gain.clarity < Candidate::strict)
          continue;
        best = snowmelt;
        best_gain = gain.log_ratio;
      }
    }
    return best;
  }

  /// A line cannot see that wet ground sheds more of the rain, and picks odd columns to make up for
  /// that. So where precipitation was chosen, the choice starts again from the water balance that
  /// predicts best, and any other variable must gain beyond doubt. Says whether there was one.
  bool start_from_water_balance(const Features& chosen, const Indices& columns,
                                std::vector<Candidate>& offered) {
    std::vector<std::vector<Candidate>> balances;
    for (const std::string& variable : variables_of(chosen)) {
      const Term& term = input(std::ranges::find(chosen, variable, &Feature::variable)->entry).term;
      if (term.of_date()) continue;
      std::ranges::move(candidates_.water_balances(variable, frame_.find(term.column), columns),
                        std::back_inserter(balances));
    }
    const auto features_of = [](const std::vector<Candidate>& balance) {
      return std::accumulate(balance.begin(), balance.end(), Features(), with);
    };
    std::erase_if(balances, [&](const auto& balance) {
      return complete(features_of(balance)).size() < most_of_them * complete(chosen).size();
    });
    if (balances.empty()) return false;
    start_ = features_of(std::ranges::max(balances, {}, [&](const auto& balance) {
      const Judge judge = judge_of(features_of(balance));
      return gain_of(judge.errors({}), judge.errors(judge.offered)).log_ratio;
    }));
    for (Candidate& candidate : offered) {
      if (without(start_, candidate.variable).size() == start_.size())
        candidate.clarity = Candidate::beyond_doubt;
    }
    return true;
  }

  /// A forecast is judged against persistence, so it has the latest target if that tells anything.
  void add_latest_target(Features& chosen) {
    const Candidate latest = candidates_.of_target(target_.name).front();
    const Features alone = with({}, latest);
    if (!enough(complete(with(chosen, latest)).size()) || count_inputs(chosen) >= most_proposed)
      return;
    const Judge judge = judge_of(alone);
    const Gain gain = net_gain({}, judge.errors({}), alone, judge.errors(alone));
    if (gain.log_ratio > 0 && gain.clarity >= Candidate::strict) chosen = with(chosen, latest);
  }

  bool reads(const Features& features, const std::string& column) {
    return std::ranges::any_of(
        features, [&](const Feature& f) { return input(f.entry).term.column == column; });
  }

  /// Keeps an input's transform only if the regression is the better for it. Says if any went.
  bool drop_needless_transforms(Features chosen) {
    std::erase_if(chosen, [](const Feature& feature) { return feature.knot > 0; });
    bool dropped = false;
    for (auto& [column, scale] : choice_.transforms) {
      if (column == target_.name || !scale.transformed || !reads(chosen, column)) continue;
      const BlockErrors transformed = judge_of(chosen).errors(chosen);
      const Scale transform = std::exchange(scale, {});
      if (gain_of(judge_of(chosen).errors(chosen), transformed).log_ratio >= 0) scale = transform;
      dropped = dropped || !scale.transformed;
    }
    return dropped;
  }

  void report(const Features& chosen) {
    if (chosen.empty()) return;
    const Judge judge = judge_of(chosen);
    for (const std::string& variable : variables_of(chosen)) {
      std::vector<Term> terms;
      for (const Feature& feature : chosen) {
        if (feature.variable == variable && feature.knot == 0)
          terms.push_back(input(feature.entry).term);
      }
      std::ranges::stable_sort(terms, {},
                               [](const Term& t) { return std::pair(t.decay.steps, t.nearest); });
      const Gain gain = gain_of(judge.errors(without(chosen, variable)), judge.errors(chosen));
      auto& [inputs, worth] = choice_.variables.emplace_back();
      for (const Term& term : terms) inputs.push_back(term.name);
      worth = std::expm1(gain.log_ratio / 2);
    }
    std::ranges::stable_sort(choice_.variables, std::greater(), &InputChoice::Variable::worth);
  }

  const Frame& frame_;
  const DataColumn& target_;
  const ProposalOptions& options_;
  const Indices& training_;
  Indices rows_;  ///< those that are judged
  Candidates candidates_;
  InputChoice& choice_;
  std::map<std::string, Input> inputs_;
  Features start_;  ///< what every choice holds
};

/// So that a matched column can be judged on the target's rows, like any other.
Frame with_matches_filled(Frame frame) {
  for (std::size_t c = 0; c < frame.columns.size(); ++c) {
    DataColumn& column = frame.columns[c];
    const bool usable = !column.values.empty() && column.problem.empty() && !column.date_part &&
                        std::ranges::count(frame.columns, column.name, &DataColumn::name) == 1;
    if (usable && frame.sources[frame.owners[c]].match != Frame::Match::exact)
      column.values = term_values({.column = column.name}, frame);
  }
  return frame;
}

}  // namespace

InputChoice choose_inputs(const Frame& given, std::size_t target, const ProposalOptions& options,
                          const Indices& rows) {
  const Frame frame = with_matches_filled(given);
  const DataColumn& own = frame.columns[target];
  InputChoice choice;
  const Indices columns = eligible_columns(frame, target, options.exclude, rows, choice.remarks);
  if (frame.is_series()) choice.transforms[own.name] = choose_transform(own.values, rows, true);
  if (frame.is_series() && rows.size() >= fewest_rows) {
    Chooser(frame, target, options, rows, choice).choose(columns);
    if (choice.variables.empty())
      choice.remarks.emplace_back("No column or lag showed any information about the target.");
  }
  std::erase_if(choice.transforms, [](const auto& entry) { return !entry.second.transformed; });
  if (!choice.variables.empty()) return choice;
  for (const std::size_t c : columns) choice.inputs.push_back(frame.columns[c].name);
  if (!columns.empty()) return choice;
  if (options.simulate) {
    throw InputError(
        fmt::format("no column is left from which to simulate '{}'; add a file of "
                    "weather, or drop --simulate",
                    own.name));
  }
  choice.inputs.push_back(own.name + (options.lead > 0 ? "" : "[t-1]"));
  return choice;
}

}  // namespace bann
