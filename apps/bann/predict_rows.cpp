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
    throw InputError(fmt::format("{} has a gap {} steps after its last known target; add that row",
                                 frame.sources.front().name, steps));
  }
  frame.keep(0, last + 1);
}

}  // namespace

Frame frame_of(const Arguments& arguments, const OpenedRun& opened, const Recipe& recipe) {
  Value data = opened.run.settings["data"];
  if (!data.has("file")) data = Value::table();  // The run was trained on generated data.
  data.erase("to");
  data = with_files(data, std::span(arguments.positional).subspan(1), arguments.all("set"));
  Frame frame = read_files(*opened.registry, data);
  match_step(recipe, data, frame);
  // As in training, the record starts at `from`, unless it ends before.
  const bool starts =
      data.has("from") && !frame.times.empty() && frame.times.back() >= period_start(data["from"]);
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
  const std::size_t row =
      std::ranges::lower_bound(frame.times, period_start(from)) - frame.times.begin();
  if (row == frame.size()) from.fail("the rows end at " + frame.date(row - 1));
  return row;
}

}  // namespace bann::app
