#include "predict_rows.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "bann/error.hpp"
#include "bann/text.hpp"
#include "data_arguments.hpp"

namespace bann::app {
namespace {

/// Lags must count the step that they did in training.
void match_step(const Recipe& recipe, const Value& data, Frame& frame) {
  const bool lagged =
      std::ranges::any_of(recipe.terms, [](const Term& t) { return t.farthest != 0; });
  const std::string& source = frame.sources.front().name;
  if (frame.times.empty()) {
    if (!lagged || recipe.step == TimeStep{}) return;
    frame.warnings.push_back(fmt::format("{} has no dates, so its rows are taken to be {} apart.",
                                         source, recipe.step.text()));
    return;
  }
  const auto length = [](const TimeStep& s) { return s.milliseconds + (s.months * 2'629'746'000); };
  if (!data.has("step") && frame.size() > 1 && length(frame.step) < 0.9 * length(recipe.step)) {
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
    const std::string source = frame.sources.front().name;
    frame.keep(0, row + 1);
    frame.extend(1);
    throw InputError(fmt::format("{} has no row for {}, which the forecast must pass; add that row",
                                 source, frame.date(row + 1)));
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

}  // namespace

Frame frame_of(const Arguments& arguments, const OpenedRun& opened, const Recipe& recipe) {
  Value data = opened.run.settings["data"];
  if (!data.has("file")) data = Value::table();  // The run was trained on generated data.
  data.erase("to");
  data.erase("split");
  data = with_files(data, std::span(arguments.positional).subspan(1), arguments.all("set"));
  Frame frame =
      read_files(*opened.registry, data, training_of(opened.run, recipe, arguments.all("set")));
  match_step(recipe, data, frame);
  // As in training, the record starts at `from`, unless it ends before.
  const bool starts =
      data.has("from") && !frame.times.empty() && frame.rows_before(data["from"]) < frame.size();
  keep_period(frame, starts ? data["from"] : Value(), data["to"]);

  if (frame.find(recipe.target) == Frame::none && recipe.nearest_target_lag() == 0) {
    frame.columns.push_back(
        {recipe.target, std::vector(frame.size(), std::numeric_limits<double>::quiet_NaN())});
    frame.owners.push_back(0);
  }
  const std::vector<double>& target = frame.columns[frame.numeric(recipe.target, {})].values;
  const auto unknown = static_cast<std::size_t>(
      std::find_if(target.rbegin(), target.rend(), [](double y) { return !std::isnan(y); }) -
      target.rbegin());
  if (!arguments.has("steps")) {
    const bool one_more = recipe.nearest_target_lag() > 0 && unknown == 0;
    frame.extend(std::max<std::size_t>(recipe.lead, one_more ? 1 : 0));
    return frame;
  }
  if (unknown == frame.size()) {
    throw InputError(fmt::format("{}: --steps counts from the last known '{}', and there is none",
                                 frame.sources.front().name, recipe.target));
  }
  end_at(frame, frame.size() - unknown - 1, arguments.count("steps", 1));
  return frame;
}

std::size_t first_row_of(const Arguments& arguments, const Frame& frame) {
  if (!arguments.has("from")) return 0;
  Value from = arguments.text("from");
  from.place = "--from";
  if (frame.times.empty()) from.fail("no dates were found in " + frame.sources.front().name);
  const std::size_t row = frame.rows_before(from);
  if (row == frame.size()) from.fail("the rows end at " + frame.date(row - 1));
  return row;
}

}  // namespace bann::app
