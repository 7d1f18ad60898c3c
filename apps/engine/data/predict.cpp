#include "bann/predict.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "bann/error.hpp"
#include "bann/text.hpp"
#include "data/calendar.hpp"
#include "data/load.hpp"
#include "data/series.hpp"
#include "data/term_values.hpp"

namespace bann {
namespace {

/// Lags must count the step that they did in training.
void match_step(const Recipe& recipe, const Value& data, Frame& frame) {
  const bool lagged = std::ranges::any_of(recipe.terms, &Term::lagged);
  const std::string& source = frame.sources.front().name;
  if (frame.times.empty()) {
    if (!lagged || recipe.step == TimeStep{}) return;
    frame.warnings.push_back(fmt::format("{} has no dates, so its rows are taken to be {} apart.",
                                         source, recipe.step.text()));
    return;
  }
  if (!data.has("step") && frame.size() > 1 && is_finer(frame.step, recipe.step)) {
    throw InputError(
        fmt::format("{} has a row every {}, but the run was trained on one every {}; "
                    "give it the same step, or insist with --set data.step={}",
                    source, frame.step.text(), recipe.step.text(), recipe.step.text()));
  }
  frame.step = recipe.step;
}

/// Makes the frame end `steps` after this row, whether its other columns go further or less far.
void end_at(Frame& frame, std::size_t row, std::size_t steps) {
  frame.extend(steps);
  const std::size_t last = frame.before(-static_cast<std::int64_t>(steps))[row];
  if (last == Frame::none) {
    const std::vector<std::size_t> next = frame.before(-1);
    while (next[row] != Frame::none) row = next[row];
    frame.keep(0, row + 1);
    frame.extend(1);
    throw InputError(fmt::format("{} has no row for {}, which the forecast must pass; add that row",
                                 frame.sources.front().name, frame.date(row + 1)));
  }
  frame.keep(0, last + 1);
}

/// How each training file was read, less the keys that the command line changes.
Value training_of(const Run& run, const Recipe& recipe, const std::vector<std::string>& settings) {
  const Value& data = run.settings["data"];
  const std::vector<Value>& stored = run.target.data().recipe["readings"].items();
  std::vector<Value> readings{data};
  std::ranges::copy(data["join"].items(), std::back_inserter(readings));
  for (std::size_t i = 0; i < readings.size(); ++i) {
    Value& reading = readings[i];
    if (recipe.step == TimeStep{} && !data.has("step")) reading.set("date", Value::list());
    for (const std::string& key : i < stored.size() ? stored[i].keys() : std::vector<std::string>())
      reading.set(key, stored[i][key]);
    const std::string prefix = i == 0 ? "data." : "data.join.";
    for (const std::string& setting : settings) {
      if (setting.starts_with(prefix))
        reading.erase(setting.substr(prefix.size(), setting.find('=') - prefix.size()));
    }
  }
  return Value::table().set("step", recipe.step.text()).set("readings", Value::list(readings));
}

/// How many of the frame's steps make so many of the target's, which may be longer, from this row.
std::size_t frame_steps(const Frame& frame, std::size_t row, const TimeStep& step,
                        std::size_t steps) {
  if (frame.times.empty() || frame.step == TimeStep{} || step == TimeStep{}) return steps;
  double end = frame.times[row];
  for (std::size_t i = 0; i < steps; ++i) end = next_time(end, step);
  const std::int64_t ticks = tick(end, frame.step) - tick(frame.times[row], frame.step);
  const std::size_t count = ticks / (frame.step.milliseconds + frame.step.months);
  if (count > frame.size() + longest_lag) {
    throw InputError(fmt::format("--steps {} reaches {}, and the rows end at {}; ask for fewer",
                                 steps, date_text(end), frame.date(frame.size() - 1)));
  }
  return count;
}

/// The files' rows, and one more for each step to forecast.
Frame frame_of(const OpenedRun& opened, const Recipe& recipe, const DataFiles& files,
               std::size_t steps) {
  Value data = opened.run.settings["data"];
  if (!data.has("file")) data = Value::table();  // The run was trained on generated data.
  data.erase("to");
  data.erase("split");
  data = with_files(data, files);
  Frame frame = read_files(*opened.registry, data, training_of(opened.run, recipe, files.settings));
  match_step(recipe, data, frame);
  // As in training, the record starts at `from`, unless it ends before.
  const bool starts =
      data.has("from") && !frame.times.empty() && frame.rows_before(data["from"]) < frame.size();
  keep_period(frame, starts ? data["from"] : Value(), data["to"]);

  if (frame.find(recipe.target) == Frame::none && recipe.nearest_target_lag() == 0) {
    frame.columns.push_back({recipe.target, std::vector(frame.size(), double{NAN})});
    frame.owners.push_back(0);
  }
  const std::vector<double>& target = frame.columns[frame.numeric(recipe.target, {})].values;
  const auto unknown = static_cast<std::size_t>(
      std::find_if(target.rbegin(), target.rend(), [](double y) { return !std::isnan(y); }) -
      target.rbegin());
  if (steps == 0) {
    const bool one_more = recipe.nearest_target_lag() > 0 && unknown == 0;
    frame.extend(std::max<std::size_t>(recipe.lead, one_more ? 1 : 0));
    return frame;
  }
  if (unknown == frame.size()) {
    throw InputError(fmt::format("{}: --steps counts from the last known '{}', and there is none",
                                 frame.sources.front().name, recipe.target));
  }
  const std::size_t last_known = frame.size() - unknown - 1;
  const TimeStep step = target_step(opened.run.target.data().recipe);
  end_at(frame, last_known, frame_steps(frame, last_known, step, steps));
  return frame;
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
  if (options.ahead > 1 && options.steps > 0) {
    throw InputError("--ahead tests forecasts on the past and --steps makes one; give only one");
  }
  if (std::max(options.ahead, options.steps) > longest_lag) {
    throw InputError(fmt::format("a forecast may reach at most {} steps ahead", longest_lag));
  }
}

/// "P, Q[t-1]": the inputs that cannot be made on one of these rows.
std::string lacking_on(std::span<const std::size_t> rows, const Frame& frame,
                       const Recipe& recipe) {
  std::vector<std::string> names;
  for (const Term& term : recipe.terms) {
    const std::vector<double> values = term_values(term, frame);
    if (std::ranges::any_of(rows, [&](std::size_t row) { return std::isnan(values[row]); }))
      names.push_back(term.name);
  }
  return names.empty() ? "enough earlier rows" : fmt::to_string(fmt::join(names, ", "));
}

/// Refuses a forecast whose last rows, which may be all, cannot be predicted.
[[noreturn]] void refuse(std::span<const std::size_t> rows, const Frame& frame,
                         const Recipe& recipe) {
  const auto name = [&](std::size_t row) {
    return frame.times.empty() ? fmt::format("row {}", row + 1) : frame.date(row);
  };
  throw InputError(fmt::format(
      "{}: {}{} cannot be predicted; rows lack {}. Give the earlier rows that lags need, and a row "
      "for each future step with its inputs and an empty target",
      frame.sources.front().name, name(rows.front()),
      rows.size() > 1 ? " to " + name(rows.back()) : "", lacking_on(rows, frame, recipe)));
}

Table table_of(const Forecasts& forecasts, const Frame& frame, const Recipe& recipe,
               const Questions& questions) {
  Table table{.name = "predictions",
              .columns = {"row", "date", "observed", "mean", "median", "lower", "upper",
                          "mean_lower", "mean_upper"}};
  for (const double p : questions.probabilities)
    table.columns.push_back("quantile_" + number_text(p));
  for (const double t : questions.thresholds) table.columns.push_back("exceeds_" + number_text(t));
  table.columns.insert(table.columns.end(),
                       {"ahead", "outside_range", "outside_inputs", "outside_share"});
  const auto count = [](std::size_t n) { return n > 0 ? std::to_string(n) : ""; };
  const std::size_t target = frame.find(recipe.target);
  for (const auto& [row, p, ahead, outside] : forecasts.rows) {
    auto& cells = table.rows.emplace_back(
        std::vector<Cell>{count(frame.source_of(target).rows[row]), frame.date(row),
                          frame.columns[target].values[row], p.mean, p.median, p.lower, p.upper,
                          p.mean_lower, p.mean_upper});
    cells.insert(cells.end(), p.quantiles.begin(), p.quantiles.end());
    cells.insert(cells.end(), p.exceedances.begin(), p.exceedances.end());
    std::string names;
    for (const std::size_t k : outside) names += (names.empty() ? "" : "; ") + recipe.terms[k].name;
    cells.insert(cells.end(),
                 {count(ahead), fmt::to_string(p.outside_range()), names, p.outside_share});
  }
  return table;
}

/// A decay or a snow store that starts later than it did in training takes other values for a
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
          "time constants for a decay, and a year for snow.",
          all ? "Every row has" : fmt::format("The first {} rows have", count), slowest.name));
}

void add_cautions(const Forecasts& forecasts, PredictedRows& result) {
  const auto outside = std::ranges::count_if(
      forecasts.rows, [](const Forecast& f) { return f.prediction.outside_range(); });
  if (outside > 0) {
    result.warnings.push_back(
        fmt::format("{} rows lie outside the training range; see outside_range.", outside));
  }
  if (!forecasts.has_mean) {
    result.notes.emplace_back(
        "With the transform undone, the likelihood's heavy tails leave no mean; use the median.");
  } else if (const auto withheld = std::ranges::count_if(
                 forecasts.rows, [](const Forecast& f) { return std::isnan(f.prediction.mean); })) {
    result.notes.push_back(fmt::format(
        "{} rows have no mean, since a few samples dominate it; use the median.", withheld));
  }
}

}  // namespace

PredictedRows predict_rows(const OpenedRun& opened, const DataFiles& files,
                           const PredictOptions& options) {
  check_options(options);
  if (!opened.run.target.layout().has_outputs) {
    throw InputError(opened.run.name + ": the run's model has no outputs to predict");
  }
  const Recipe recipe = Recipe::from(opened.run.target.data().recipe);
  const Frame frame = frame_of(opened, recipe, files, options.steps);
  const std::size_t first = options.from.empty() ? 0 : first_row_from(options.from, frame);
  const Forecasts forecasts =
      forecast(opened.run, frame, {options.questions, options.ahead, first});

  std::vector<std::size_t> left_out;
  for (std::size_t row = first; row < frame.size(); ++row) {
    if (!std::ranges::binary_search(forecasts.rows, row, {}, &Forecast::row))
      left_out.push_back(row);
  }
  if (forecasts.rows.empty()) refuse(left_out, frame, recipe);
  const std::size_t cut_off = frame.size() - 1 - forecasts.rows.back().row;
  if (cut_off > 0 && options.steps > 0) refuse(std::span(left_out).last(cut_off), frame, recipe);

  PredictedRows result{table_of(forecasts, frame, recipe, options.questions), frame.warnings};
  std::ranges::copy(opened.warnings, std::back_inserter(result.warnings));
  if (!left_out.empty()) {
    result.notes.push_back(fmt::format("{} rows are left out, for lack of {}.", left_out.size(),
                                       lacking_on(left_out, frame, recipe)));
  }
  check_history(forecasts, frame, opened.run.target.data().recipe, result);
  add_cautions(forecasts, result);
  return result;
}

}  // namespace bann
