#include "data/aggregate.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <numeric>

#include "bann/error.hpp"
#include "data/calendar.hpp"
#include "data/term_values.hpp"

namespace bann {
namespace {

Term::Form statistic_named(const Value& name) {
  constexpr std::array statistics{Term::Form::mean, Term::Form::sum, Term::Form::max,
                                  Term::Form::min};
  const auto form = Term::form_named(name.text());
  if (!form || std::ranges::count(statistics, *form) == 0) {
    name.fail("'" + name.text() + "' is no way to aggregate; write mean, sum, max or min");
  }
  return *form;
}

/// Each column's statistic. A key may have the join's prefix, or not.
std::vector<Term::Form> statistics_of(const DataTable& table, const Value& join) {
  const Value& given = join["aggregate"];
  std::vector statistics(table.columns.size(),
                         given.is(Value::Type::text) ? statistic_named(given) : Term::Form::mean);
  Frame own{.sources = {{table.source}}, .owners = std::vector<std::size_t>(table.columns.size())};
  for (const DataColumn& column : table.columns) own.columns.push_back({column.name, {0}});
  const std::string prefix = join.has("prefix") ? join["prefix"].text() : "";
  for (const std::string& key : given.keys()) {
    const bool prefixed = own.find(key) == Frame::none && key.starts_with(prefix);
    statistics[own.numeric(key.substr(prefixed ? prefix.size() : 0), given[key])] =
        statistic_named(given[key]);
  }
  return statistics;
}

/// Counts time in the units that steps are made of: months, local days or milliseconds.
class Clock {
 public:
  explicit Clock(const Aggregation& how) : step_(how.step), by_day_(how.by_day) {}

  std::int64_t units_in_step() const {
    return step_.months + (by_day_ ? std::llround(step_.milliseconds / 1000.0 / seconds_in_day)
                                   : step_.milliseconds);
  }
  double time_of(const DataTable& table, std::size_t row) const {
    if (!by_day_) return table.times[row];
    return start_of_day(table.times[row] + (table.offsets.empty() ? 0 : table.offsets[row]));
  }
  std::int64_t unit_at(double time) const {
    return by_day_ && step_.months == 0 ? std::llround(time / seconds_in_day) : tick(time, step_);
  }
  double start_of(std::int64_t unit) const {
    if (step_.months > 0) return start_of_month(unit);
    return by_day_ ? unit * seconds_in_day : unit / 1000.0;
  }

 private:
  TimeStep step_;
  bool by_day_;
};

/// The last unit of each step, with its time: the reference's rows, and steps between and beyond
/// them, as far as the units from `first` to `last` reach.
std::map<std::int64_t, double> step_ends(const DataTable& reference, const Clock& clock,
                                         std::int64_t first, std::int64_t last) {
  std::map<std::int64_t, double> own;
  for (std::size_t row = 0; row < reference.times.size(); ++row) {
    own[clock.unit_at(clock.time_of(reference, row))] = clock.time_of(reference, row);
  }
  const std::int64_t step = clock.units_in_step();
  std::map<std::int64_t, double> ends;
  const auto add_back_from = [&](std::int64_t end, std::int64_t lowest) {
    if (end >= last + step) end -= (end - last) / step * step;
    for (; end >= std::max(lowest, first); end -= step) {
      ends[end] = own.contains(end) ? own[end] : clock.start_of(end);
    }
  };
  std::int64_t lowest = first;
  for (const auto& [end, time] : own) {
    add_back_from(end, std::min(lowest, end));
    lowest = end + step;
  }
  add_back_from(lowest + (std::max<std::int64_t>(last - lowest + step - 1, 0) / step * step),
                lowest);
  return ends;
}

}  // namespace

void check_aggregate(const Value& aggregate) {
  for (const Value& name :
       aggregate.is(Value::Type::table) ? aggregate.items() : std::vector{aggregate})
    statistic_named(name);
}

void aggregate_rows(DataTable& table, const Aggregation& how) {
  std::vector<std::size_t> order(table.times.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](std::size_t row) { return table.times[row]; });
  const Clock clock(how);
  std::vector<double> times;
  std::vector<std::int64_t> units;
  for (const std::size_t row : order) {
    times.push_back(table.times[row]);
    units.push_back(clock.unit_at(clock.time_of(table, row)));
  }
  const TimeStep own = usual_step(times);
  if (times.size() < 2 || is_finer(how.step, own)) {
    how.join["aggregate"].fail(fmt::format(
        "{} has too few rows to aggregate to steps of {}; give it rows at least that often, or "
        "join it with match = \"previous\"",
        table.source, how.step.text()));
  }

  const std::vector<Term::Form> statistics = statistics_of(table, how.join);
  std::vector<std::vector<double>> columns(table.columns.size());
  std::vector<std::size_t> lines;
  std::size_t incomplete = 0;
  times.clear();
  for (const auto& [end, time] : step_ends(how.reference, clock, units.front(), units.back())) {
    const std::int64_t start = end - clock.units_in_step() + 1;
    const std::span<const std::size_t> rows(
        order.begin() + (std::ranges::lower_bound(units, start) - units.begin()),
        order.begin() + (std::ranges::upper_bound(units, end) - units.begin()));
    if (rows.empty()) continue;
    double seconds = clock.start_of(end + 1) - clock.start_of(start);
    // A day on which the clocks change has more or fewer hours.
    if (how.by_day && !table.offsets.empty() && is_finer(own, one_day))
      seconds -= table.offsets[rows.back()] - table.offsets[rows.front()];
    const std::size_t due = own.months > 0
                                ? how.step.months / own.months
                                : static_cast<std::int64_t>((seconds / seconds_in(own)) + 1e-3);
    bool lacking = false;
    for (std::size_t c = 0; c < columns.size(); ++c) {
      if (table.columns[c].values.empty()) continue;
      WindowSummary summary;
      std::size_t count = 0;
      for (const std::size_t row : rows) {
        if (std::isnan(table.columns[c].values[row])) continue;
        summary.add(table.columns[c].values[row]);
        ++count;
      }
      for (std::size_t i = count; i < due; ++i) summary.add(NAN);
      columns[c].push_back(summary.value({.form = statistics[c], .coverage = how.coverage}));
      lacking = lacking || (count > 0 && std::isnan(columns[c].back()));
    }
    incomplete += lacking ? 1 : 0;
    times.push_back(time);
    if (!table.lines.empty()) lines.push_back(table.lines[rows.front()]);
  }
  if (times.empty()) {
    how.join["aggregate"].fail(
        fmt::format("no step of {} holds a row of {}; check each file's dates",
                    how.reference.source, table.source));
  }
  for (std::size_t c = 0; c < columns.size(); ++c) {
    table.columns[c].values = std::move(columns[c]);
    table.columns[c].labels.clear();
    table.columns[c].label_numbers.clear();
    table.columns[c].censoring.clear();
  }
  table.notes.push_back(fmt::format(
      "{}: rows every {} are aggregated to {} steps of {}{}", table.source, own.text(),
      times.size(), how.step.text(),
      incomplete == 0
          ? ""
          : fmt::format(", of which {} have more gaps than `coverage` allows", incomplete)));
  table.times = std::move(times);
  table.lines = std::move(lines);
  table.offsets.clear();
  table.unknown_day.clear();
  table.truth.clear();
}

}  // namespace bann
