#include "data/new_rows.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <iterator>
#include <utility>

#include "bann/error.hpp"
#include "bann/support/comparison.hpp"
#include "bann/text.hpp"
#include "data/calendar.hpp"
#include "data/clocks.hpp"
#include "data/load.hpp"
#include "data/series.hpp"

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

/// How each training file was read, less the keys that the command line changes. Any further file
/// is read like the last, since a forecast of a few days cannot show how its dates are written.
Value training_of(const Run& run, const Recipe& recipe, const DataFiles& files) {
  const Value& data = run.settings["data"];
  const std::vector<Value>& stored = run.target.data().recipe["readings"].items();
  std::vector<Value> readings{data};
  std::ranges::copy(data["join"].items(), std::back_inserter(readings));
  for (std::size_t i = 0; i < readings.size(); ++i) {
    Value& reading = readings[i];
    if (recipe.step == TimeStep{} && !data.has("step")) reading.set("date", Value::list());
    for (const std::string& key : i < stored.size() ? stored[i].keys() : std::vector<std::string>())
      reading.set(key, stored[i][key]);
  }
  readings.resize(std::max(readings.size(), files.paths.size()), Value(readings.back()));
  for (std::size_t i = 0; i < readings.size(); ++i) {
    const std::string prefix = i == 0 ? "data." : "data.join.";
    for (const std::string& setting : files.settings) {
      if (setting.starts_with(prefix))
        readings[i].erase(setting.substr(prefix.size(), setting.find('=') - prefix.size()));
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

bool is_number(double value) { return !std::isnan(value); }

bool is_used(const std::string& column, const Recipe& recipe) {
  return column == recipe.target ||
         std::ranges::any_of(recipe.terms, [&](const Term& term) { return term.reads(column); });
}

/// How many rows there are up to the last known target; 0 if none is known.
std::size_t rows_observed(const Frame& frame, const Recipe& recipe) {
  const std::size_t column = frame.find(recipe.target);
  if (column == Frame::none) return 0;
  const std::vector<double>& target = frame.columns[column].values;
  return target.rend() - std::find_if(target.rbegin(), target.rend(), is_number);
}

/// The autumn's repeated hour stands twice in a record, and has a mend of its own.
void refuse_unnamed_ensemble(const DataTable& table, bool continues) {
  std::vector<double> times = table.times;
  std::ranges::sort(times);
  const std::size_t apart = continues ? 1 : 2;
  for (std::size_t i = apart; i < times.size(); ++i) {
    if (times[i] != times[i - apart]) continue;
    throw InputError(fmt::format(
        "{} has several rows for {}; if they are an ensemble, name its column with --member, or "
        "else keep one",
        table.source, table.date(std::ranges::find(table.times, times[i]) - table.times.begin())));
  }
}

/// One of its rows would otherwise stand for a whole step.
void refuse_finer_rows(const DataTable& table, const Value& join, const TimeStep& step) {
  if (table.times.size() < 2 || join.has("aggregate") || join.has("match")) return;
  if (!is_finer(regular_step(table), step)) return;
  throw InputError(fmt::format(
      "{} has more than one row every {}, which is the run's step; give it that step, or "
      "aggregate it, as in --set 'data.join.aggregate={{P=\"sum\"}}'",
      table.source, step.text()));
}

/// Merges a later column of a name into the first. It fills that one's gaps, and from its own first
/// value on it alone gives the rows from `future` on.
void continue_column(Frame& frame, const std::string& name, std::size_t future) {
  const std::vector<std::string> names = frame.names();
  const std::size_t first = std::ranges::find(names, name) - names.begin();
  for (std::size_t c = first + 1; c < frame.columns.size(); ++c) {
    if (frame.columns[c].name != name || frame.owners[c] == frame.owners[first]) continue;
    const DataColumn& later = frame.columns[c];
    std::vector<double>& values = frame.columns[first].values;
    if (!later.problem.empty()) throw InputError(later.problem);
    if (values.empty() || later.values.empty()) continue;
    std::vector<std::int8_t>& sides = frame.columns[first].censoring;
    if (!later.censoring.empty()) sides.resize(values.size());
    const std::size_t start = std::ranges::find_if(later.values, is_number) - later.values.begin();
    for (std::size_t row = start; row < values.size(); ++row) {
      if (row < future && !std::isnan(values[row])) continue;
      values[row] = later.values[row];
      if (!sides.empty())
        sides[row] = later.censoring.empty() ? std::int8_t{0} : later.censoring[row];
    }
    // Their spelling no longer covers the values.
    frame.columns[first].labels.clear();
    frame.columns[first].label_numbers.clear();
    frame.columns.erase(frame.columns.begin() + c);
    frame.owners.erase(frame.owners.begin() + c--);
  }
}

}  // namespace

NewRows::NewRows(const OpenedRun& opened, const DataFiles& files, const std::string& member)
    : opened_(opened),
      recipe_(Recipe::from(opened.run.target.data().recipe)),
      trained_(training_of(opened.run, recipe_, files)) {
  Value data = opened.run.settings["data"];
  if (!data.has("file")) data = Value::table();  // The run was trained on generated data.
  data.erase("to");
  data.erase("split");
  data = with_files(data, files);
  try {
    data_ = resolve_data(*opened.registry, data);
    Rng unused;
    tables_ = read_tables(*opened.registry, data_, unused, trained_);
    for (DataTable& table : tables_) table.file.clear();  // Nothing here needs its hash.
    if (!member.empty()) take_ensemble(member);
  } catch (const InputError& error) {
    fail_in_files(error, data);
  }
  mark_continuations();
}

/// The rows that all members share keep the table's place, and a member's then come last.
void NewRows::take_ensemble(const std::string& column) {
  std::vector<std::string> names;
  for (std::size_t i = tables_.size(); i-- > 0;) {
    const std::vector<DataColumn>& columns = tables_[i].columns;
    std::ranges::transform(columns, std::back_inserter(names), &DataColumn::name);
    const std::size_t found =
        std::ranges::find(columns, column, &DataColumn::name) - columns.begin();
    if (found == columns.size()) continue;
    ensemble_.emplace(std::move(tables_[i]), found);
    members_ = ensemble_->names();
    ensemble_place_ = i;
    if (std::optional<DataTable> shared = ensemble_->shared()) {
      tables_[i] = std::move(*shared);
      data_.entry("join").push(i > 0 ? Value(data_["join"].items()[i - 1]) : Value::table());
      ensemble_place_ = tables_.size();
      tables_.emplace_back();
    }
    tables_[ensemble_place_] = ensemble_->member(0);
    return;
  }
  throw InputError(
      fmt::format("--member: no file has a column '{}'{}", column, suggest(column, names)));
}

void NewRows::mark_continuations() {
  std::vector<std::string> earlier;
  for (std::size_t i = 0; i < tables_.size(); ++i) {
    const Value& prefix = i > 0 ? data_["join"].items()[i - 1]["prefix"] : Value();
    std::vector<std::string> used;
    bool repeats = false;
    for (const DataColumn& column : tables_[i].columns) {
      const std::string name = (prefix.empty() ? "" : prefix.text()) + column.name;
      if (!is_used(name, recipe_)) continue;
      if (name != recipe_.target) used.push_back(name);
      repeats = repeats || std::ranges::count(earlier, name) > 0;
      earlier.push_back(name);
    }
    const bool of_members = ensemble_ && i == ensemble_place_;
    if (of_members && used.empty()) {
      std::vector<std::string> inputs;
      std::ranges::transform(recipe_.terms, std::back_inserter(inputs), &Term::name);
      throw InputError(fmt::format(
          "{} has no column that the model reads, so its members cannot differ; name its columns "
          "as in training, for the inputs {}",
          tables_[i].source, support::listed(inputs)));
    }
    const bool continues = i > 0 && (repeats || of_members);
    refuse_unnamed_ensemble(tables_[i], continues);
    if (!continues) continue;
    Value& join = data_.entry("join").items()[i - 1].set("continues", true);
    if (repeats) refuse_finer_rows(tables_[i], join, recipe_.step);
    if (used.empty()) continue;
    notes_.push_back(fmt::format(
        "The forecast takes {} from {}{}.", support::listed(used, used.size()),
        of_members ? fmt::format("the {} members in ", members_.size()) : "", tables_[i].source));
  }
}

Frame NewRows::joined(std::size_t member) const {
  std::vector<DataTable> tables = tables_;
  if (ensemble_) tables[ensemble_place_] = ensemble_->member(member);
  try {
    Frame frame = join_tables(std::move(tables), data_, trained_);
    continue_column(frame, recipe_.target, frame.size());
    const std::size_t future = rows_observed(frame, recipe_);
    for (const std::string& name : frame.names()) {
      if (is_used(name, recipe_)) continue_column(frame, name, future);
    }
    return frame;
  } catch (const InputError& error) {
    fail_in_files(error, data_);
  }
}

Frame NewRows::frame(std::size_t member, std::size_t steps,
                     std::vector<UnseenLabel>* unseen) const {
  Frame frame = joined(member);
  match_step(recipe_, data_, frame);
  // As in training, the record starts at `from`, unless it ends before.
  const bool starts =
      data_.has("from") && !frame.times.empty() && frame.rows_before(data_["from"]) < frame.size();
  keep_period(frame, starts ? data_["from"] : Value(), data_["to"]);

  if (frame.find(recipe_.target) == Frame::none && recipe_.nearest_target_lag() == 0) {
    frame.columns.push_back({recipe_.target, std::vector(frame.size(), double{NAN})});
    frame.owners.push_back(0);
  }
  std::vector<UnseenLabel> labels = match_labels(opened_.run.target.data(), frame);
  frame.numeric(recipe_.target, {});
  const std::size_t first = first_forecast(frame);
  if (steps == 0) {
    const bool one_more = recipe_.nearest_target_lag() > 0 && first == frame.size();
    frame.extend(std::max<std::size_t>(recipe_.lead, one_more ? 1 : 0));
  } else if (first == Frame::none || first == 0) {
    throw InputError(fmt::format("{}: --steps counts from the last known '{}', and there is none",
                                 frame.sources.front().name, recipe_.target));
  } else {
    const TimeStep step = target_step(opened_.run.target.data().recipe);
    end_at(frame, first - 1, frame_steps(frame, first - 1, step, steps));
  }
  std::erase_if(labels, [&](const UnseenLabel& label) { return label.row >= frame.size(); });
  if (unseen != nullptr) *unseen = std::move(labels);
  return frame;
}

std::size_t NewRows::first_forecast(const Frame& frame) const {
  if (const std::size_t observed = rows_observed(frame, recipe_); observed > 0) return observed;
  for (std::size_t i = frame.sources.size(); i-- > 0;) {
    const bool continues = i > 0 && data_["join"].items()[i - 1].has("continues");
    if (!continues && !(ensemble_ && i == ensemble_place_)) continue;
    const auto& rows = frame.sources[i].rows;
    return std::ranges::find_if(rows, [](auto number) { return number > 0; }) - rows.begin();
  }
  return Frame::none;
}

}  // namespace bann
