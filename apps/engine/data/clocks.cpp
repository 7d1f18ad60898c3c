#include "data/clocks.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "bann/error.hpp"
#include "data/calendar.hpp"

namespace bann {
namespace {

bool zoned(const DataTable& table) { return !table.offsets.empty(); }

std::vector<double> local_times(const DataTable& table) {
  std::vector<double> times = table.times;
  for (std::size_t i = 0; i < table.offsets.size(); ++i) times[i] += table.offsets[i];
  return times;
}

std::vector<double> sorted_days(const DataTable& table) {
  std::vector<double> days = local_times(table);
  std::ranges::transform(days, days.begin(), start_of_day);
  std::ranges::sort(days);
  return days;
}

bool one_time_of_day(const DataTable& table) {
  const std::vector<double> times = local_times(table);
  return std::ranges::all_of(
      times, [&](double t) { return std::fmod(t - times.front(), seconds_in_day) == 0; });
}

bool dates_alone(const DataTable& table) {
  return !zoned(table) &&
         std::ranges::all_of(table.times, [](double t) { return t == start_of_day(t); });
}

/// Whether most rows follow the last by the same number of days, as a gauge read each morning does.
bool regular_in_days(const DataTable& table) {
  const auto on_step = [](std::vector<double> times) {
    std::ranges::sort(times);
    const TimeStep step = usual_step(times);
    std::size_t count = 0;
    for (std::size_t i = 1; i < times.size(); ++i) {
      count += tick(times[i], step) - tick(times[i - 1], step) == step.milliseconds + step.months
                   ? 1
                   : 0;
    }
    return count;
  };
  const std::size_t by_day = on_step(sorted_days(table));
  return 2 * by_day > table.times.size() && by_day >= on_step(table.times);
}

/// The same offset as on the last row at or before each time, on one of the table's two clocks.
std::vector<double> offsets_by(std::span<const double> own, const DataTable& table,
                               std::span<const double> times) {
  std::vector<std::pair<double, double>> known;
  known.reserve(own.size());
  for (std::size_t i = 0; i < own.size(); ++i) known.emplace_back(own[i], table.offsets[i]);
  std::ranges::sort(known);
  std::vector<double> offsets;
  for (const double time : times) {
    const auto after = std::ranges::upper_bound(known, std::pair(time, HUGE_VAL));
    offsets.push_back((after == known.begin() ? after : after - 1)->second);
  }
  return offsets;
}

void drop_zone(DataTable& table) {
  table.times = local_times(table);
  table.offsets.clear();
}

void count_in_days(std::vector<DataTable>& tables) {
  const bool all_in_utc =
      std::ranges::none_of(tables, &std::string::empty, &DataTable::unknown_day);
  for (DataTable& table : tables) {
    if (!table.unknown_day.empty() && !all_in_utc) throw InputError(table.unknown_day);
    drop_zone(table);
    if (dates_alone(table) || (tables.size() == 1 && one_time_of_day(table))) continue;
    std::ranges::transform(table.times, table.times.begin(), start_of_day);
    table.notes.push_back(table.source +
                          ": rows are matched by their local day, whatever the time of day");
  }
}

}  // namespace

bool one_row_a_day(const DataTable& table) {
  const std::vector<double> days = sorted_days(table);
  return std::ranges::adjacent_find(days) == days.end();
}

TimeStep regular_step(const DataTable& table) {
  const bool daily = one_row_a_day(table);
  std::vector<double> times = daily ? sorted_days(table) : table.times;
  std::ranges::sort(times);
  if (is_regular(times)) return usual_step(times);
  return daily ? one_day : TimeStep{};
}

void share_clock(std::vector<DataTable>& tables, const Value& trained, const Value& step) {
  const Value& known_step = step.empty() ? trained["step"] : step;
  const bool daily = std::ranges::all_of(tables, one_row_a_day) &&
                     (known_step.empty() ? tables.size() > 1 || one_time_of_day(tables[0]) ||
                                               regular_in_days(tables[0])
                                         : in_days(TimeStep::parse(known_step)) ||
                                               (tables.size() > 1 && known_step.text() == "row"));
  if (daily) return count_in_days(tables);

  const auto with_zone = std::ranges::find_if(tables, zoned);
  if (with_zone == tables.end()) return;
  // A run keeps the clock that it was trained on.
  const std::vector<Value>& readings = trained["readings"].items();
  if (!readings.empty() && std::ranges::all_of(readings, [](const Value& r) {
        return r.has("spelling") && !r.has("zoned");
      })) {
    for (DataTable& table : tables) {
      if (zoned(table))
        table.warnings.push_back(
            table.source +
            ": the training times had no zone, so these are taken as their clock shows them. If "
            "that is not the training clock, give that one with `zone`.");
      drop_zone(table);
    }
    return;
  }
  for (DataTable& table : tables) {
    if (zoned(table)) continue;
    if (!dates_alone(table)) {
      throw InputError(fmt::format(
          "the times of {} have a zone and those of {} have none, so they cannot be matched; give "
          "it under "
          "{}, as in zone = \"America/New_York\" or \"-05:00\"",
          with_zone->source, table.source, &table == tables.data() ? "[data]" : "[[data.join]]"));
    }
    table.offsets = offsets_by(local_times(*with_zone), *with_zone, table.times);
    for (std::size_t i = 0; i < table.times.size(); ++i) table.times[i] -= table.offsets[i];
  }
}

std::vector<double> offsets_at(const DataTable& table, std::span<const double> times) {
  return zoned(table) ? offsets_by(table.times, table, times) : std::vector<double>();
}

}  // namespace bann
