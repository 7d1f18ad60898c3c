#include "data/path_inputs.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "bann/error.hpp"
#include "bann/targets.hpp"
#include "bann/training_range.hpp"
#include "data/calendar.hpp"
#include "data/series.hpp"

namespace bann {

using Values = std::vector<double>;

PathInputs::PathInputs(const Dataset& data, const Frame& frame)
    : data_(data),
      frame_(frame),
      recipe_(Recipe::from(data.recipe)),
      ticks_(frame.ticks()),
      target_(scaled({recipe_.target, Term::Form::value, recipe_.target}, data.target_scale)) {
  if (recipe_.step != TimeStep{}) {
    stride_ = std::max(
        1LL, std::llround(seconds_in(target_step(data.recipe)) / seconds_in(recipe_.step)));
  }
  if (data.train.censored()) {
    const TrainingRange range = TrainingRange::of(data);
    if (censored_in_training(data, '<')) floor_ = range.lowest.back();
    if (censored_in_training(data, '>')) ceiling_ = range.highest.back();
    censoring_ = frame.columns[frame.find(recipe_.target)].censoring;
    censoring_.resize(frame.size());
  }
  for (std::size_t row = 0; row < frame.size(); ++row) {
    if (!std::isnan(target_[row])) last_known_ = row;
  }
  for (std::size_t k = 0; k < recipe_.terms.size(); ++k) {
    const Term& term = recipe_.terms[k];
    inputs_.push_back(scaled(term, data.input_scales[k]));
    if (!term.reads(recipe_.target)) continue;
    const bool last_seen = term.form == Term::Form::previous;
    reach_ = std::max<std::size_t>(reach_, term.farthest + (last_seen ? stride_ - 1 : 0));
    crosses_gaps_ = crosses_gaps_ || !last_seen;
    if (term.form == Term::Form::decay) decays_[k] = decay_states(term, frame);
  }
}

Values PathInputs::scaled(const Term& term, const Scale& scale) const {
  Values values = term_values(term, frame_);
  for (std::size_t row = 0; row < values.size(); ++row) {
    const double value = scale.to_model(values[row]);
    if (!std::isfinite(value) && !std::isnan(values[row])) {
      throw InputError(fmt::format(
          "{}: '{}' is {}, where the run's transform of it is not defined; correct the value, "
          "mark it as missing, or train with an offset",
          place_of(term, frame_, row), term.form == Term::Form::value ? term.column : term.name,
          values[row]));
    }
    values[row] = value;
  }
  return values;
}

bool PathInputs::complete(std::size_t row) const {
  return std::ranges::none_of(inputs_, [&](const Values& x) { return std::isnan(x[row]); });
}

bool PathInputs::driven(std::size_t row) const {
  for (std::size_t k = 0; k < count(); ++k) {
    if (std::isnan(inputs_[k][row]) && !recipe_.terms[k].reads(recipe_.target)) return false;
  }
  return true;
}

std::pair<Rows, std::vector<std::size_t>> PathInputs::complete_rows(std::size_t first,
                                                                    bool unbroken) const {
  std::vector<std::size_t> chosen;
  for (std::size_t row = first; row < frame_.size(); ++row) {
    if (complete(row)) chosen.push_back(row);
  }
  Rows rows(chosen.size(), count(), 1, censored());
  for (std::size_t i = 0; i < chosen.size() && censored(); ++i) {
    rows.edit_censoring()[i] = censoring(chosen[i]);
  }
  for (std::size_t k = 0; k <= count(); ++k) {
    const Values& column = k < count() ? inputs_[k] : target_;
    std::ranges::transform(chosen, rows.edit_input(k).begin(), [&](auto r) { return column[r]; });
  }
  const std::vector<std::size_t> previous = frame_.before(1);
  for (std::size_t i = 1; i < chosen.size(); ++i) {
    rows.edit_follows()[i] = previous[chosen[i]] == chosen[i - 1] ? 1 : 0;
    if (rows.follows()[i] == 0 && unbroken) {
      throw InputError(gap_after(frame_, recipe_.terms, chosen[i - 1]) +
                       ", and the model carries its state from step to step; fill the gap, or "
                       "start after it with --set data.from");
    }
  }
  return {rows, chosen};
}

bool PathInputs::hidden(const Path& path, std::size_t step) const {
  return step > 0 && (path.blind || std::isnan(target_[path.rows[step]]));
}

Values PathInputs::at(Path& path, std::size_t step, std::size_t input) const {
  const Term& term = recipe_.terms[input];
  const double given = inputs_[input][path.rows[step]];
  Values direct = std::isnan(given) ? Values() : Values{given};
  if (!term.reads(recipe_.target) || std::cmp_less_equal(step, term.nearest)) return direct;
  const std::size_t latest = step - term.nearest;
  if (term.form == Term::Form::decay) return scaled_input(input, decay_along(path, latest, input));
  if (term.form == Term::Form::previous) {
    // It reads across a gap in the record, as it did in training.
    const bool forecast = path.blind || path.rows[step] > last_known_;
    return forecast ? scaled_input(input, last_seen(path, latest)) : direct;
  }
  bool fed = false;
  for (auto lag = term.nearest; lag <= term.farthest; ++lag) {
    fed = fed || (std::cmp_less(lag, step) && hidden(path, step - lag));
  }
  if (!fed) return direct;
  if (term.nearest < term.farthest) return scaled_input(input, window_along(path, step, term));

  if (term.form == Term::Form::category) {
    const double place = std::ranges::find(data_.classes, term.label) - data_.classes.begin();
    Values marks = targets_at(path, latest);
    for (double& mark : marks) mark = mark == place ? 1 : 0;
    return scaled_input(input, marks);
  }

  // A column's lags share its transform, and differ only in their scaling.
  const Scale& from = data_.target_scale;
  const Scale& to = data_.input_scales[input];
  Values values = path.values[latest];
  for (double& value : values)
    value =
        ((std::clamp(value, floor_, ceiling_) * from.spread) + from.centre - to.centre) / to.spread;
  return values;
}

/// Each sample's target at a step of a path, in its own units; empty if there is none.
Values PathInputs::targets_at(const Path& path, std::size_t step) const {
  if (!hidden(path, step))
    return Values(path.samples(), data_.target_scale.to_original(target_[path.rows[step]]));
  Values values = path.values[step];
  for (double& value : values)
    value = data_.target_scale.to_original(std::clamp(value, floor_, ceiling_));
  return values;
}

/// Simulated values stand for observations only as often as the target is observed.
Values PathInputs::last_seen(const Path& path, std::size_t step) const {
  std::size_t seen = step;
  while (hidden(path, seen)) --seen;
  return targets_at(path, step - ((step - seen) % stride_));
}

Values PathInputs::decay_along(Path& path, std::size_t step, std::size_t input) const {
  const Term::Decay& decay = recipe_.terms[input].decay;
  auto& [states, last] = path.decays[input];
  states.resize(path.samples(), decays_.at(input)[path.rows.front()]);
  Values values = targets_at(path, step);
  for (std::size_t s = 0; s < values.size(); ++s) {
    states[s].add(decay, values[s], step - last);
    values[s] = states[s].value(decay);
  }
  if (!values.empty()) last = step;
  return values;
}

Values PathInputs::window_along(const Path& path, std::size_t step, const Term& term) const {
  std::vector<WindowSummary> windows(path.samples());
  const std::int64_t now = ticks_[path.rows[step]];
  for (std::int64_t lag = term.nearest; lag <= term.farthest; ++lag) {
    const Values values = std::cmp_less(lag, step) ? targets_at(path, step - lag) : Values();
    const std::int64_t tick = now - (lag * frame_.step_ticks());
    const std::size_t row = std::ranges::lower_bound(ticks_, tick) - ticks_.begin();
    const bool before_path = std::cmp_greater_equal(lag, step) && ticks_[row] == tick;
    const double known = before_path ? data_.target_scale.to_original(target_[row]) : NAN;
    for (std::size_t s = 0; s < windows.size(); ++s)
      windows[s].add(values.empty() ? known : values[s]);
  }
  Values values(windows.size());
  std::ranges::transform(windows, values.begin(), [&](const auto& w) { return w.value(term); });
  return std::ranges::all_of(values, [](double x) { return std::isfinite(x); }) ? values : Values();
}

Values PathInputs::scaled_input(std::size_t input, Values values) const {
  const Scale& to = data_.input_scales[input];
  // With an offset, simulated values may be negative enough for their sum to leave its range.
  const double floor = to.transformed ? (1e-9 * std::abs(to.offset)) - to.offset : -HUGE_VAL;
  for (double& value : values) value = to.to_model(std::max(value, floor));
  return values;
}

}  // namespace bann
