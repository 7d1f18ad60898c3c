// The values that a term takes.
#include "data/term_values.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numbers>

#include "bann/error.hpp"
#include "bann/support/statistics.hpp"
#include "data/calendar.hpp"
#include "data/categories.hpp"

namespace bann {
namespace {

using Values = std::vector<double>;

/// After this many time constants, the start holds 5% of a decay's weight.
constexpr double decay_spin_up = 3;
/// Values share a gap's weight up to this much. Beyond it the mean takes the rest, or else the
/// first value after a long gap would stand for all of it.
constexpr double most_shared_weight = 0.5;

/// The values that a series has, looked up by time as its source is matched.
struct Known {
  std::vector<std::int64_t> ticks;
  Values values;
  Frame::Match match;
  std::int64_t within;

  Known(const Values& series, const Frame& frame, const Frame::Source& source)
      : match(source.match), within(source.within) {
    const std::vector<std::int64_t> all = frame.ticks();
    for (std::size_t row = 0; row < series.size(); ++row) {
      if (std::isnan(series[row])) continue;
      ticks.push_back(all[row]);
      values.push_back(series[row]);
    }
  }

  std::size_t count_through(std::int64_t tick) const {
    return std::ranges::upper_bound(ticks, tick) - ticks.begin();
  }

  /// `count` is count_through(tick). Of two that are as near, the earlier is taken.
  double at(std::int64_t tick, std::size_t count) const {
    const std::int64_t back = count > 0 ? tick - ticks[count - 1] : within + 1;
    const bool later = match == Frame::Match::nearest && count < ticks.size() &&
                       ticks[count] - tick < std::min(back, within + 1);
    if (later) return values[count];
    return back <= within ? values[count - 1] : NAN;
  }
  double at(std::int64_t tick) const { return at(tick, count_through(tick)); }
};

const Frame::Source& source_of(const std::string& column, const Frame& frame) {
  return frame.source_of(column_named(frame, column, {}));
}

/// A table without dates has a row a day.
double days_in_step(const Frame& frame) {
  if (frame.step != TimeStep{}) return seconds_in(frame.step) / seconds_in_day;
  return seconds_in(usual_step(frame.times)) / seconds_in_day;
}

Values celsius(const std::string& name, const std::string& unit, const Frame& frame) {
  const std::size_t column = frame.numeric(name, {});
  Values degrees = frame.columns[column].values;
  for (std::size_t row = 0; row < degrees.size(); ++row) {
    const double given = degrees[row];
    if (unit == "F") degrees[row] = (given - 32) / 1.8;
    if (unit == "K") degrees[row] = given - 273.15;
    if (degrees[row] < support::SnowStore::coldest || degrees[row] > support::SnowStore::hottest) {
      throw InputError(fmt::format(
          "{}: '{}' is {}, which is no air temperature in {}; give its unit, C, F or K, as in "
          "snowmelt(P, T, F), or list the value under `missing`",
          frame.place(column, row), name, given, unit));
    }
  }
  return degrees;
}

/// Replaces each row's water by `pass` of it and of another column. A store waits through a gap.
template <class Pass>
void pass_through(Values& water, const Values& other, const Frame::Source& source,
                  const Frame& frame, Pass pass) {
  const Known known(other, frame, source);
  const std::vector<std::int64_t> ticks = frame.ticks();
  for (std::size_t row = 0; row < water.size(); ++row) {
    const double value = known.at(ticks[row]);
    water[row] = std::isnan(water[row] + value) ? NAN : pass(water[row], value);
  }
}

/// `days` is the length of a row of the water.
void pass_through_soil(Values& series, Term::Soil soil, const Frame& frame, double days) {
  constexpr double evaporating = -5;  // °C, in Oudin's formula
  const bool measured = soil.unit.empty();
  const Values drying = measured ? frame.columns[frame.numeric(soil.evaporation, {})].values
                                 : celsius(soil.evaporation, soil.unit, frame);
  std::optional<support::Router> router;
  if (soil.routing) router.emplace(*soil.routing, days);
  double deficit = 0;
  pass_through(
      series, drying, source_of(soil.evaporation, frame), frame, [&](double water, double given) {
        const double demand =
            measured ? given : soil.rate * days * std::max(given - evaporating, 0.0);
        if (soil.memory) {
          return deficit =
                     std::max(0.0, (deficit * std::exp(-days / *soil.memory)) + demand - water);
        }
        const double passing = soil.store.pass(water, demand, days);
        return router ? router->pass(passing) : passing;
      });
}

/// The column, or what its stores let through.
Values series_of(const Term& term, const Frame& frame) {
  if (term.form == Term::Form::category)
    return indicator(frame, column_named(frame, term.column, {}), term.label);
  Values series = frame.columns[frame.numeric(term.column, {})].values;
  if (!term.stores) return series;
  // Precipitation may come from a file that is coarser than the frame.
  const TimeStep own = source_of(term.column, frame).step;
  const bool coarser = frame.sources.size() > 1 && is_finer(frame.step, own);
  const double days = coarser ? seconds_in(own) / seconds_in_day : days_in_step(frame);
  if (auto snow = term.stores.snow) {
    pass_through(series, celsius(snow->temperature, snow->unit, frame),
                 source_of(snow->temperature, frame), frame, [&](double water, double degrees) {
                   return snow->store.pass(water, degrees, days);
                 });
  }
  if (term.stores.soil) pass_through_soil(series, *term.stores.soil, frame, days);
  return series;
}

Values date_values(const Term& term, const Frame& frame) {
  if (frame.times.empty()) {
    throw InputError(fmt::format("{}: the input {} needs dates; name their column with `date`",
                                 frame.sources.front().name, term.name));
  }
  Values values = frame.times;
  for (double& value : values) {
    const double time = value;
    if (term.form == Term::Form::trend) {
      value = 1970 + (time / seconds_in_year);
      continue;
    }
    const double part =
        term.column == "year" ? part_of_year(time) : (time - start_of_day(time)) / seconds_in_day;
    const double angle = 2 * std::numbers::pi * part;
    value = term.form == Term::Form::sine ? std::sin(angle) : std::cos(angle);
  }
  return values;
}

/// The window whose nearest lag falls at `tick`.
double window_at(const Term& term, const Known& known, std::int64_t tick, std::int64_t step) {
  const std::int64_t length = term.farthest - term.nearest + 1;
  const std::int64_t most_gaps =
      term.form == Term::Form::change ? length : length - fewest_present(length, term.coverage);
  WindowSummary summary;
  std::size_t count = known.count_through(tick);
  for (std::int64_t lag = 0; lag < length; ++lag, tick -= step) {
    while (count > 0 && known.ticks[count - 1] > tick) --count;
    summary.add(known.at(tick, count));
    if (summary.gaps() > most_gaps) return NAN;
  }
  return summary.value(term);
}

/// `known` holds the decay on each row that has a value.
double decay_at(const Term& term, const Known& known, std::int64_t tick, std::int64_t step) {
  const std::size_t count = known.count_through(tick);
  const double matched = known.at(tick, count);
  if (!std::isnan(matched) || count == 0) return matched;
  const double steps = static_cast<double>(tick - known.ticks[count - 1]) / step;
  return steps <= ((1 - term.coverage) * term.decay.steps) + 1e-9 ? known.values[count - 1] : NAN;
}

}  // namespace

std::int64_t fewest_present(std::int64_t length, double coverage) {
  return std::max<std::int64_t>(1, std::llround(std::ceil((coverage * length) - 1e-9)));
}

void WindowSummary::add(double value) {
  if (length_++ == 0) nearest_ = value;
  farthest_ = value;
  if (std::isnan(value)) return;
  ++present_;
  sum_ += value;
  lowest_ = std::min(lowest_, value);
  highest_ = std::max(highest_, value);
}

double WindowSummary::value(const Term& term) const {
  if (term.form == Term::Form::change) {
    if (std::isnan(nearest_ + farthest_)) return NAN;
    const double change = term.transform.to_model(nearest_) - term.transform.to_model(farthest_);
    return std::isnan(change) ? HUGE_VAL : change;  // A value with no transform is no gap.
  }
  if (present_ < fewest_present(length_, term.coverage)) return NAN;
  if (term.form == Term::Form::max) return highest_;
  if (term.form == Term::Form::min) return lowest_;
  if (term.form == Term::Form::mean) return sum_ / present_;
  return sum_ * (static_cast<double>(length_) / present_);
}

void DecayState::add(const Term::Decay& decay, double value, double steps) {
  const double kept = std::exp(-steps / decay.steps);
  const double own = -std::expm1(-decay.spacing / decay.steps);
  departure = (kept * departure) + (own * (value - decay.mean));
  weight = (kept * weight) + own;
}

double DecayState::value(const Term::Decay& decay) const {
  return decay.mean + (departure / std::max(weight, 1 - most_shared_weight));
}

std::vector<DecayState> decay_states(const Term& term, const Frame& frame) {
  const Values series = series_of(term, frame);
  const std::vector<std::int64_t> ticks = frame.ticks();
  const auto step = static_cast<double>(frame.step_ticks());
  std::vector<DecayState> states(series.size());
  DecayState state;
  std::size_t last = Frame::none;
  for (std::size_t row = 0; row < series.size(); ++row) {
    if (!std::isnan(series[row])) {
      state.add(term.decay, series[row],
                last == Frame::none ? term.decay.spacing : (ticks[row] - ticks[last]) / step);
      last = row;
    }
    states[row] = state;
  }
  return states;
}

void fit_decay(Term& term, const Frame& frame, std::span<const std::size_t> rows) {
  const Values series = series_of(term, frame);
  const std::vector<std::int64_t> ticks = frame.ticks();
  Values values;
  Values intervals;
  std::size_t last = Frame::none;
  for (const std::size_t row : rows) {
    if (std::isnan(series[row])) continue;
    values.push_back(series[row]);
    if (last != Frame::none) intervals.push_back(ticks[row] - ticks[last]);
    last = row;
  }
  if (intervals.empty()) return;
  term.decay.mean = support::mean(values);
  term.decay.spacing = support::quantile(intervals, 0.5) / frame.step_ticks();
}

std::size_t spin_up_end(const Term& term, const Frame& frame) {
  if (term.form != Term::Form::decay && !term.stores) return 0;
  const Known known(series_of(term, frame), frame, source_of(term.column, frame));
  if (known.ticks.empty()) return frame.size();
  // Whatever snow or water lay at the start is gone within a year. A deficit may have to fade.
  const double memory = term.stores.soil ? term.stores.soil->memory.value_or(0) : 0;
  const double days = std::max(seconds_in_year / seconds_in_day, decay_spin_up * memory);
  const double stores = term.stores ? days / days_in_step(frame) : 0;
  const double steps = term.farthest + std::max(stores, decay_spin_up * term.decay.steps);
  const std::vector<std::int64_t> ticks = frame.ticks();
  return std::ranges::lower_bound(ticks,
                                  known.ticks.front() + std::llround(steps * frame.step_ticks())) -
         ticks.begin();
}

double first_time(const Term& term, const Frame& frame) {
  const Values series = series_of(term, frame);
  const auto first = std::ranges::find_if(series, [](double x) { return !std::isnan(x); });
  return first == series.end() ? NAN : frame.times[first - series.begin()];
}

std::string place_of(const Term& term, const Frame& frame, std::size_t row) {
  const std::size_t read = frame.before(term.nearest)[row];
  return read == Frame::none ? source_of(term.column, frame).name
                             : frame.place(frame.find(term.column), read);
}

std::vector<double> term_values(const Term& term, const Frame& frame) {
  if (term.of_date()) return date_values(term, frame);
  Values values = series_of(term, frame);
  const Frame::Source& source = source_of(term.column, frame);
  if (!term.lagged() && source.match == Frame::Match::exact) return values;
  if (term.form == Term::Form::decay) {
    const std::vector<DecayState> states = decay_states(term, frame);
    // Rounding must not take a mean of rain below zero, where it has no root.
    double lowest = term.decay.mean;
    for (std::size_t row = 0; row < values.size(); ++row) {
      if (std::isnan(values[row])) continue;
      lowest = std::min(lowest, values[row]);
      values[row] = std::max(lowest, states[row].value(term.decay));
    }
  }
  const Known known(values, frame, source);
  const std::vector<std::int64_t> ticks = frame.ticks();
  const std::int64_t step = frame.step_ticks();
  for (std::size_t row = 0; row < values.size(); ++row) {
    const std::int64_t tick = ticks[row] - (term.nearest * step);
    if (term.form == Term::Form::decay) {
      values[row] = decay_at(term, known, tick, step);
    } else if (term.form == Term::Form::previous) {
      // Anything before the next step counts, since samples need not fall on the steps.
      const std::size_t count = known.count_through(tick + step - 1);
      values[row] = count > 0 ? known.values[count - 1] : NAN;
    } else {
      values[row] = window_at(term, known, tick, step);
    }
  }
  return values;
}

}  // namespace bann
