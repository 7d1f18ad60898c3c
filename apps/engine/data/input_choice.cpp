// What is proposed for a table, and what is offered for a series, in which order.
#include "data/input_choice.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "bann/error.hpp"
#include "bann/information.hpp"
#include "bann/support/statistics.hpp"
#include "data/catchment.hpp"
#include "data/stepwise.hpp"
#include "data/term_values.hpp"

namespace bann {
namespace {

using Indices = std::vector<std::size_t>;
using Values = std::vector<double>;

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

/// What keeps the transform of a target that reaches zero finite: about a hundredth of its mean.
double offset_for(const Values& column, const Indices& rows) {
  if (std::ranges::count(column, 0.0) == 0) return 0;
  return std::pow(10, std::round(std::log10(support::mean(known(column, rows)) / 100)));
}

/// A log, if the values are skewed as flows are and it mends most of that. Where they reach zero,
/// it has an offset for the target, and is a root for an input.
Scale choose_transform(const Values& column, const Indices& rows, bool is_target) {
  Values values = known(column, rows);
  if (values.empty() || std::ranges::any_of(column, [](double y) { return y < 0; })) return {};
  const double before = skewness(values);
  Scale scale{.transformed = true, .offset = is_target ? offset_for(column, rows) : 0};
  if (!is_target && std::ranges::count(column, 0.0) > 0) scale.power = 0.5;
  for (double& value : values) value = scale.to_model(value);
  return before > 1.5 && std::abs(skewness(values)) < 0.7 * before ? scale : Scale{};
}

Features features_of(const std::vector<Candidate>& candidates) {
  return std::accumulate(candidates.begin(), candidates.end(), Features(), with);
}

class Chooser {
 public:
  Chooser(const Frame& frame, std::size_t target, const ProposalOptions& options,
          const Indices& rows, InputChoice& choice)
      : frame_(frame),
        target_(frame.columns[target]),
        target_column_(target),
        options_(options),
        training_(rows),
        candidates_(frame, rows, options.lead),
        trials_(frame, target, options.lead, rows, choice.transforms),
        choice_(choice) {}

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
  Features select(const std::vector<Candidate>& offered) {
    return select_stepwise(trials_, start_, offered);
  }

  void keep_most_informative(Indices& columns) {
    constexpr std::size_t most_columns = 30;  // which bounds the time taken
    if (columns.size() <= most_columns) return;
    std::map<std::size_t, double> information;
    for (const std::size_t c : columns) {
      const std::string& name = frame_.columns[c].name;
      const Values values = term_values(parse_terms(name, frame_, options_.lead).front(), frame_);
      Values x;
      Values y;
      for (const std::size_t row : trials_.rows()) {
        if (std::isnan(values[row])) continue;
        x.push_back(values[row]);
        y.push_back(target_.values[row]);
      }
      information[c] = trials_.enough(x.size()) ? mutual_information(x, y) : 0;
    }
    std::ranges::stable_sort(columns, std::greater(),
                             [&](std::size_t c) { return information[c]; });
    choice_.remarks.push_back(fmt::format("Of {} columns, the {} that tell most alone were tried.",
                                          columns.size(), most_columns));
    columns.resize(most_columns);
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
        if (!trials_.enough(trials_.complete(both).size())) continue;
        const Judge judge = trials_.judge_of(both);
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
      const Term& term =
          trials_.input(std::ranges::find(chosen, variable, &Feature::variable)->entry).term;
      if (term.of_date()) continue;
      std::ranges::move(candidates_.water_balances(variable, frame_.find(term.column), columns),
                        std::back_inserter(balances));
    }
    std::erase_if(balances, [&](const auto& balance) {
      return trials_.complete(features_of(balance)).size() <
             FeatureTrials::most_of_them * trials_.complete(chosen).size();
    });
    if (balances.empty()) return false;
    start_ = features_of(std::ranges::max(balances, {}, [&](const auto& balance) {
      const Judge judge = trials_.judge_of(features_of(balance));
      return gain_of(judge.errors({}), judge.errors(judge.offered)).log_ratio;
    }));
    start_from_river(start_.front().entry);
    for (Candidate& candidate : offered) {
      if (without(start_, candidate.variable).size() == start_.size())
        candidate.clarity = Candidate::beyond_doubt;
    }
    return true;
  }

  /// If that runoff, once routed and calibrated, follows the target, it is a river's flow. The two
  /// then share one transform, so that a straight line between them holds in any flood.
  void start_from_river(const std::string& entry) {
    const Term runoff = trials_.input(entry).term;
    const auto stores = calibrated(runoff, frame_, target_column_, training_);
    if (!stores) return;
    start_ = features_of(candidates_.river(runoff.column, *stores));
    choice_.transforms[runoff.column] = {.transformed = true, .power = flow_power};
    choice_.transforms[target_.name] = {
        .transformed = true, .power = flow_power, .offset = offset_for(target_.values, training_)};
  }

  /// A forecast is judged against persistence, so it has the latest target if that tells anything.
  void add_latest_target(Features& chosen) {
    const Candidate latest = candidates_.of_target(target_.name).front();
    const Features alone = with({}, latest);
    if (!trials_.enough(trials_.complete(with(chosen, latest)).size()) ||
        count_inputs(chosen) >= most_proposed)
      return;
    const Judge judge = trials_.judge_of(alone);
    const Gain gain = net_gain(trials_, {}, judge.errors({}), alone, judge.errors(alone));
    if (gain.log_ratio > 0 && gain.clarity >= Candidate::strict) chosen = with(chosen, latest);
  }

  bool reads(const Features& features, const std::string& column) {
    return std::ranges::any_of(
        features, [&](const Feature& f) { return trials_.input(f.entry).term.column == column; });
  }

  /// Keeps an input's transform only if the regression is the better for it. Says if any went.
  bool drop_needless_transforms(Features chosen) {
    std::erase_if(chosen, [](const Feature& feature) { return feature.knot > 0; });
    bool dropped = false;
    for (auto& [column, scale] : choice_.transforms) {
      // A river's precipitation keeps the transform that it shares with the target.
      if (column == target_.name || !scale.transformed || scale.power == flow_power ||
          !reads(chosen, column))
        continue;
      const BlockErrors transformed = trials_.judge_of(chosen).errors(chosen);
      const Scale transform = std::exchange(scale, {});
      if (gain_of(trials_.judge_of(chosen).errors(chosen), transformed).log_ratio >= 0)
        scale = transform;
      dropped = dropped || !scale.transformed;
    }
    return dropped;
  }

  void report(const Features& chosen) {
    if (chosen.empty()) return;
    const Judge judge = trials_.judge_of(chosen);
    for (const std::string& variable : variables_of(chosen)) {
      std::vector<Term> terms;
      for (const Feature& feature : chosen) {
        if (feature.variable == variable && feature.knot == 0)
          terms.push_back(trials_.input(feature.entry).term);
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
  std::size_t target_column_;
  const ProposalOptions& options_;
  const Indices& training_;
  Candidates candidates_;
  FeatureTrials trials_;
  InputChoice& choice_;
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
  if (frame.is_series() && rows.size() >= FeatureTrials::fewest_rows) {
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
