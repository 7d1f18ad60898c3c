#include "data/calendar.hpp"

#include <date/date.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <map>
#include <sstream>
#include <string>
#include <utility>

namespace bann {
namespace {

namespace chrono = std::chrono;

constexpr std::int64_t day_length = 86'400'000;

chrono::year_month_day date_of(double time) {
  return chrono::sys_days(chrono::days(std::llround(start_of_day(time) / seconds_in_day)));
}

double time_of(chrono::year_month_day date) {
  return static_cast<double>(chrono::sys_days(date).time_since_epoch().count()) * seconds_in_day;
}

std::int64_t commonest_interval(std::span<const double> times, const TimeStep& unit) {
  std::map<std::int64_t, std::size_t> counts;
  for (std::size_t i = 1; i < times.size(); ++i) {
    ++counts[tick(times[i], unit) - tick(times[i - 1], unit)];
  }
  return std::ranges::max_element(counts, {}, [](const auto& c) { return c.second; })->first;
}

/// The time, and whether a time of day was written.
std::pair<double, bool> parse_iso(const Value& written) {
  const std::string& text = written.text();
  for (const char* format : {"%F", "%FT%T", "%F %T", "%FT%R", "%F %R"}) {
    std::istringstream stream(text);
    date::sys_seconds time;
    if (text.size() >= 10 && stream >> date::parse(format, time) && stream.peek() == EOF) {
      return {time.time_since_epoch().count(), format[2] != 0};
    }
  }
  written.fail("'" + text + "' is not a date; write 1995-01-31 or 1995-01-31T09:00:00");
}

}  // namespace

double start_of_day(double time) { return std::floor(time / seconds_in_day) * seconds_in_day; }

double start_of_month(std::int64_t tick) {
  return time_of(chrono::year(0) / 1 / 1 + chrono::months(tick - 1));
}

bool is_regular(std::span<const double> times) {
  const TimeStep step = usual_step(times);
  std::size_t on_step = 0;
  for (std::size_t i = 1; i < times.size(); ++i) {
    if (tick(times[i], step) - tick(times[i - 1], step) == step.milliseconds + step.months)
      ++on_step;
  }
  return 2 * on_step >= times.size();
}

double period_start(const Value& date) { return parse_iso(date).first; }

double period_end(const Value& date) {
  const auto [time, timed] = parse_iso(date);
  return timed ? time : time + seconds_in_day - 0.0005;
}

std::int64_t tick(double time, const TimeStep& step) {
  if (step.months == 0) return std::llround(time * 1000);
  const auto date = date_of(time);
  return (std::int64_t{12} * static_cast<int>(date.year())) + static_cast<unsigned>(date.month());
}

TimeStep usual_step(std::span<const double> times) {
  if (times.size() < 2) return {.milliseconds = day_length};
  const std::int64_t interval = commonest_interval(times, {});
  // Months differ in length, so rows one to a month, quarter or year are counted in months.
  const TimeStep monthly{.months = 1};
  const auto same_month = [&](double a, double b) { return tick(a, monthly) == tick(b, monthly); };
  if (interval >= 28 * day_length && std::ranges::adjacent_find(times, same_month) == times.end()) {
    return {.months = commonest_interval(times, monthly)};
  }
  return {.milliseconds = std::max<std::int64_t>(interval, 1)};
}

bool in_days(const TimeStep& step) {
  return step != TimeStep{} && step.milliseconds % day_length == 0;
}

double seconds_in(const TimeStep& step) {
  return (static_cast<double>(step.milliseconds) / 1000) + (step.months * seconds_in_year / 12);
}

bool is_finer(const TimeStep& step, const TimeStep& than) {
  return seconds_in(step) < 0.9 * seconds_in(than);
}

double next_time(double time, const TimeStep& step) {
  if (step.months == 0) return time + (static_cast<double>(step.milliseconds) / 1000);
  const auto date = date_of(time);
  auto next = date + chrono::months(step.months);
  if (!next.ok() || date == date.year() / date.month() / chrono::last) {
    next = next.year() / next.month() / chrono::last;
  }
  return time_of(next) + (time - start_of_day(time));
}

double part_of_year(double time) {
  const chrono::year year = date_of(time).year();
  return (time - time_of(year / 1 / 1)) / ((year.is_leap() ? 366 : 365) * seconds_in_day);
}

}  // namespace bann
