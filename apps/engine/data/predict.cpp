#include "bann/predict.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <iterator>
#include <span>

#include "bann/error.hpp"
#include "bann/support/comparison.hpp"
#include "bann/targets.hpp"
#include "bann/text.hpp"
#include "data/calendar.hpp"
#include "data/new_rows.hpp"
#include "data/outlook.hpp"
#include "data/prediction_table.hpp"
#include "data/series.hpp"
#include "data/term_values.hpp"
#include "report/forecast_page.hpp"

namespace bann {
namespace {

/// Paths are cheap to draw, but each is a column.
constexpr std::size_t most_paths = 10'000;

bool looks_ahead(const PredictOptions& options) {
  return options.steps > 0 || !options.member.empty() || options.paths > 0 || options.page;
}

std::string name_of(std::size_t row, const Frame& frame) {
  return frame.times.empty() ? fmt::format("row {}", row + 1) : frame.date(row);
}

std::size_t first_row_from(Value from, const Frame& frame) {
  from.place = "--from";
  if (frame.times.empty()) from.fail("no dates were found in " + frame.sources.front().name);
  const std::size_t row = frame.rows_before(from);
  if (row == frame.size()) from.fail("the rows end at " + frame.date(row - 1));
  return row;
}

void check_options(const PredictOptions& options) {
  for (const double probability : options.questions.probabilities) {
    if (probability >= 0.001 && probability <= 0.999) continue;
    throw InputError(
        fmt::format("--quantiles must lie from 0.001 to 0.999, which is as far as the "
                    "samples resolve; {} does not",
                    probability));
  }
  if (options.ahead > 1 && looks_ahead(options)) {
    throw InputError(
        "--ahead tests forecasts on the past, and --steps, --member, --paths and --report make "
        "one; give only one kind");
  }
  if (options.paths > most_paths) {
    throw InputError(fmt::format("--paths gives at most {} paths", most_paths));
  }
  if (std::max(options.ahead, options.steps) > longest_lag) {
    throw InputError(fmt::format("a forecast may reach at most {} steps ahead", longest_lag));
  }
}

/// "P, Q[t-1]": the inputs that cannot be made on one of these rows. A `forecast` makes the
/// target's own past itself, so that is named only if nothing else is lacking.
std::string lacking_on(std::span<const std::size_t> rows, const Frame& frame, const Recipe& recipe,
                       bool forecast) {
  std::vector<std::string> names;
  std::vector<std::string> own;
  for (const Term& term : recipe.terms) {
    const std::vector<double> values = term_values(term, frame);
    if (std::ranges::any_of(rows, [&](std::size_t row) { return std::isnan(values[row]); }))
      (forecast && term.reads(recipe.target) ? own : names).push_back(term.name);
  }
  if (names.empty()) names = own;
  return names.empty() ? "enough earlier rows" : fmt::to_string(fmt::join(names, ", "));
}

/// Refuses a forecast whose last rows, which may be all, cannot be predicted.
[[noreturn]] void refuse(std::span<const std::size_t> rows, const Frame& frame,
                         const Recipe& recipe, bool forecast) {
  const std::string& source = frame.sources.front().name;
  if (rows.empty()) {
    throw InputError(fmt::format(
        "{}: no row follows the last known '{}'. Give a row for each future step with its inputs "
        "and an empty target",
        source, recipe.target));
  }
  if (forecast && rows.front() > 0 && frame.before(1)[rows.front()] == Frame::none &&
      recipe.nearest_target_lag() > 0) {
    throw InputError(fmt::format(
        "{}: the rows jump from {} to {}, and the forecast must pass the steps between; give a row "
        "for each, with its inputs and an empty target",
        source, name_of(rows.front() - 1, frame), name_of(rows.front(), frame)));
  }
  throw InputError(fmt::format(
      "{}: {}{} cannot be predicted; rows lack {}. Give the earlier rows that lags need, and a row "
      "for each future step with its inputs and an empty target",
      source, name_of(rows.front(), frame),
      rows.size() > 1 ? " to " + name_of(rows.back(), frame) : "",
      lacking_on(rows, frame, recipe, forecast)));
}

/// The outlook's rows are the table's last.
void add_outlook(const Outlook& outlook, const PredictOptions& options, Table& table) {
  if (!options.member.empty()) table.columns.emplace_back("members");
  if (options.paths > 0) {
    for (const double threshold : options.questions.thresholds)
      table.columns.push_back("exceeds_" + number_text(threshold) + "_by_then");
  }
  for (std::size_t k = 1; k <= options.paths; ++k)
    table.columns.push_back(fmt::format("path_{}", k));
  auto cells = table.rows.end() - outlook.steps.size();
  for (const Outlook::Step& step : outlook.steps) {
    if (!options.member.empty()) cells->emplace_back(static_cast<double>(step.members));
    if (options.paths > 0) cells->insert(cells->end(), step.passed.begin(), step.passed.end());
    cells->insert(cells->end(), step.paths.begin(), step.paths.end());
    ++cells;
  }
  for (auto& row : table.rows) row.resize(table.columns.size(), double{NAN});
}

void warn_of_short_members(const Outlook& outlook, const NewRows& rows, const Frame& frame,
                           PredictedRows& result) {
  if (outlook.short_members.empty()) return;
  std::vector<std::string> names;
  names.reserve(outlook.short_members.size());
  for (const std::size_t member : outlook.short_members) names.push_back(rows.members()[member]);
  const auto fewest = std::ranges::min_element(outlook.steps, {}, &Outlook::Step::members);
  result.warnings.push_back(fmt::format(
      "The inputs of member{} {} start late, stop early or have a gap, so {} rests on {} of the {} "
      "members; see `members`.",
      names.size() > 1 ? "s" : "", support::listed(names), name_of(fewest->forecast.row, frame),
      fewest->members, rows.members().size()));
}

void tell_of_passing(const Outlook& outlook, const Frame& frame, const Value& recipe,
                     const std::vector<double>& thresholds, PredictedRows& result) {
  for (std::size_t k = 0; k < thresholds.size(); ++k) {
    result.notes.push_back(fmt::format(
        "The chance of passing {} at any step from {} to {} is {:.3f}.", thresholds[k],
        name_of(outlook.steps.front().forecast.row, frame),
        name_of(outlook.steps.back().forecast.row, frame), outlook.steps.back().passed[k]));
  }
  if (outlook.tie > 0) {
    result.notes.push_back(fmt::format(
        "The errors along a path persist as in training, with a correlation of {:.2f} a step.",
        outlook.tie));
  }
  const TimeStep step = target_step(recipe);
  if (thresholds.empty() || frame.times.empty() || step == TimeStep{}) return;
  const auto gap = std::ranges::adjacent_find(outlook.steps, [&](const auto& a, const auto& b) {
    constexpr double over_a_step = 1.5;  // whatever the month
    return frame.times[b.forecast.row] - frame.times[a.forecast.row] >
           over_a_step * seconds_in(step);
  });
  if (gap == outlook.steps.end()) return;
  result.warnings.push_back(fmt::format(
      "The step after {} cannot be predicted, so the chance of passing at any step leaves it out.",
      frame.date(gap->forecast.row)));
}

/// A decay or a store that starts later than it did in training takes other values for a
/// while.
void check_history(const Forecasts& forecasts, const Frame& frame, const Value& stored,
                   PredictedRows& result) {
  const Recipe recipe = Recipe::from(stored);
  const auto end_of = [&](const Term& term) {
    const std::size_t end = spin_up_end(term, frame);
    if (end == 0 || frame.times.empty() || !stored["first_times"].has(term.name)) return end;
    return first_time(term, frame) == stored["first_times"][term.name].real() ? 0 : end;
  };
  const Term& slowest = *std::ranges::max_element(recipe.terms, {}, end_of);
  const std::size_t count =
      std::ranges::lower_bound(forecasts.rows, end_of(slowest), {}, &Forecast::row) -
      forecasts.rows.begin();
  if (count == 0) return;
  const bool all = count == forecasts.rows.size();
  (all ? result.warnings : result.notes)
      .push_back(fmt::format(
          "{} too short a history for '{}', so part of it is assumed. Give earlier rows too: three "
          "time constants for a decay or a deficit, and a year for snow or soil.",
          all ? "Every row has" : fmt::format("The first {} rows have", count), slowest.name));
}

void warn_of_unseen(const UnseenLabel& example, const Forecasts& forecasts, const Frame& frame,
                    PredictedRows& result) {
  result.warnings.push_back(fmt::format(
      "{}: '{}' is '{}', a category never seen in training. Rows with such a category ({} in all) "
      "are flagged in outside_range, and have no prediction.",
      frame.place(frame.find(example.column), example.row), example.column, example.label,
      std::ranges::count_if(forecasts.rows, &Forecast::withheld)));
}

void add_cautions(const Forecasts& forecasts, PredictedRows& result) {
  const auto outside = std::ranges::count_if(forecasts.rows, [](const Forecast& f) {
    return f.prediction.outside_range() && !f.withheld;
  });
  if (outside > 0) {
    result.warnings.push_back(
        fmt::format("{} rows lie outside the training range; see outside_range.", outside));
  }
  if (!forecasts.has_mean) {
    result.notes.emplace_back(
        "With the transform undone, the likelihood's heavy tails leave no mean; use the median.");
  } else if (const auto withheld = std::ranges::count_if(forecasts.rows, [](const Forecast& f) {
               return std::isnan(f.prediction.mean) && f.prediction.class_probabilities.empty();
             })) {
    result.notes.push_back(fmt::format(
        "{} rows have no mean, since a few samples dominate it; use the median.", withheld));
  }
}

/// The rows from `first` on that were to be predicted, and were not.
std::vector<std::size_t> left_out_of(const Forecasts& forecasts, const Outlook& outlook,
                                     std::size_t first, std::size_t end) {
  std::vector<std::size_t> rows;
  for (std::size_t row = first; row < end; ++row) {
    const bool skipped = !outlook.rows.empty() && row > outlook.rows.front() &&
                         !std::ranges::binary_search(outlook.rows, row);
    if (!skipped && !std::ranges::binary_search(forecasts.rows, row, {}, &Forecast::row))
      rows.push_back(row);
  }
  return rows;
}

/// The first row to predict, and the first of those that belong to the outlook.
std::pair<std::size_t, std::size_t> first_rows(const NewRows& rows, const Frame& frame,
                                               const Recipe& recipe,
                                               const PredictOptions& options) {
  const std::size_t from = options.from.empty() ? 0 : first_row_from(options.from, frame);
  if (!looks_ahead(options)) return {from, frame.size()};
  const std::size_t future = rows.first_forecast(frame);
  if (future != Frame::none) return {options.from.empty() ? future : from, std::max(from, future)};
  const bool table = !frame.is_series() && recipe.nearest_target_lag() == 0;
  if (!options.from.empty() || table) return {from, from};
  throw InputError(fmt::format(
      "{}: a forecast starts after the last known '{}', and there is none; give some, or a date "
      "with --from",
      frame.sources.front().name, recipe.target));
}

/// Refuses what has no meaning for classes, or would take several targets to be unrelated.
void check_targets(const Dataset& data, const PredictOptions& options) {
  const Questions& questions = options.questions;
  if (!data.classes.empty() && (!questions.probabilities.empty() || !questions.thresholds.empty() ||
                                options.paths > 0 || options.page)) {
    throw InputError(fmt::format(
        "'{}' holds classes, each of which gets its probability; --quantiles, --threshold, --paths "
        "and --report are for numbers",
        data.target_name));
  }
  if (data.other_targets.empty()) return;
  if (options.paths > 0 || options.page) {
    throw InputError("--paths and --report are for a run with one target");
  }
  const std::vector<Term> terms = Recipe::from(data.recipe).terms;
  const auto is_read = [&](const std::string& name) {
    return std::ranges::any_of(terms, [&](const Term& term) { return term.reads(name); });
  };
  if (std::max(options.ahead, options.steps) >
          std::max<std::size_t>(Recipe::from(data.recipe).lead, 1) &&
      (is_read(data.target_name) ||
       std::ranges::any_of(data.other_targets, is_read, &OtherTarget::name))) {
    throw InputError(
        "several targets cannot feed on their own forecasts; to look further ahead, train with "
        "data.lead");
  }
}

PredictedRows predict_one_target(const OpenedRun& opened, const DataFiles& files,
                                 const PredictOptions& options) {
  const Value& stored = opened.run.target.data().recipe;
  const Recipe recipe = Recipe::from(stored);
  const NewRows rows(opened, files, options.member);
  std::vector<UnseenLabel> unseen;
  const Frame frame = rows.frame(0, options.steps, &unseen);
  const auto [first, future] = first_rows(rows, frame, recipe, options);
  const bool ahead = looks_ahead(options);

  Forecasts forecasts;
  if (first < future) {
    Frame past = frame;
    past.keep(0, future);
    forecasts = forecast(opened.run, past, {options.questions, options.ahead, first});
  }
  Outlook outlook;
  if (ahead) {
    PredictOptions asked = options;
    if (options.page)
      std::ranges::copy(report::likely_range, std::back_inserter(asked.questions.probabilities));
    outlook = outlook_of(opened, rows, frame, future, asked);
    forecasts.has_mean = outlook.has_mean;
    for (const Outlook::Step& step : outlook.steps) forecasts.rows.push_back(step.forecast);
  }

  // A forecast that must pass such a row is refused below.
  const UnseenLabel* const example =
      ahead ? nullptr : flag_unseen(opened.run.target.data(), frame, unseen, first, forecasts);
  std::vector<std::size_t> left_out = left_out_of(forecasts, outlook, first, frame.size());
  const std::size_t end = outlook.steps.empty() ? future : outlook.steps.back().forecast.row;
  const std::span cut_off(std::ranges::lower_bound(left_out, end), left_out.end());
  if (ahead && (outlook.steps.empty() || (options.steps > 0 && !cut_off.empty())))
    refuse(cut_off, frame, recipe, true);
  if (forecasts.rows.empty()) refuse(left_out, frame, recipe, false);

  PredictedRows result{
      prediction_table(opened.run.target.data(), frame, unseen, forecasts, options.questions),
      frame.warnings, opened.notes};
  add_outlook(outlook, options, result.table);
  std::ranges::copy(opened.warnings, std::back_inserter(result.warnings));
  std::ranges::copy(rows.notes(), std::back_inserter(result.notes));
  // An outlook ends where its inputs do, so the rows after it are no loss.
  if (ahead) left_out.resize(left_out.size() - cut_off.size());
  if (!left_out.empty()) {
    result.notes.push_back(fmt::format("{} rows are left out, for lack of {}.", left_out.size(),
                                       lacking_on(left_out, frame, recipe, left_out[0] >= future)));
  }
  check_history(forecasts, frame, stored, result);
  if (example != nullptr) warn_of_unseen(*example, forecasts, frame, result);
  add_cautions(forecasts, result);
  warn_of_short_members(outlook, rows, frame, result);
  if (options.paths > 0 || options.page)
    tell_of_passing(outlook, frame, stored, options.questions.thresholds, result);
  if (options.page) {
    result.page = report::forecast_page({opened, frame, outlook, options,
                                         options.member.empty() ? 0 : rows.members().size(),
                                         result.warnings, result.notes});
  }
  return result;
}

}  // namespace

PredictedRows predict_rows(const OpenedRun& opened, const DataFiles& files,
                           const PredictOptions& options) {
  check_options(options);
  if (!opened.run.target.layout().has_outputs) {
    throw InputError(opened.run.name + ": the run's model has no outputs to predict");
  }
  const Dataset& data = opened.run.target.data();
  check_targets(data, options);
  if (data.other_targets.empty()) return predict_one_target(opened, files, options);
  PredictedRows all;
  std::vector<Table> tables;
  for (std::size_t k = 0; k < data.train.targets(); ++k) {
    const MarginalRun marginal(opened.run, k);
    OpenedRun alone = opened;
    alone.run = marginal.run();
    PredictedRows own = predict_one_target(alone, files, options);
    add_table_of_target(std::move(own.table), alone.run.target.data().target_name, tables);
    for (const auto texts : {&PredictedRows::warnings, &PredictedRows::notes}) {
      for (const std::string& text : own.*texts) {
        if (std::ranges::count(all.*texts, text) == 0) (all.*texts).push_back(text);
      }
    }
  }
  all.table = std::move(tables.front());
  return all;
}

}  // namespace bann
