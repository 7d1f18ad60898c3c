#include "data/candidates.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <cmath>
#include <optional>
#include <regex>
#include <utility>

#include "bann/support/statistics.hpp"
#include "data/calendar.hpp"
#include "data/term_values.hpp"

namespace bann {
namespace {

/// Time constants about threefold apart. A mix of two neighbours is close to any decay between
/// them.
constexpr std::array<std::int64_t, 8> ladder{3, 10, 30, 100, 300, 1000, 3000, 10'000};
/// A memory can be told from a trend only if training lasts several times as long.
constexpr std::int64_t memories_in_training = 5;
constexpr std::int64_t target_lags = 12;  // a year of months

std::vector<double> present(const DataColumn& column, std::span<const std::size_t> rows) {
  std::vector<double> values;
  for (const std::size_t row : rows) {
    if (!std::isnan(column.values[row])) values.push_back(column.values[row]);
  }
  return values;
}

std::string lower_case_name(const DataColumn& column) {
  std::string name = column.name;
  for (char& c : name) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return name;
}

/// Wind and sunshine take the same values, so its name must say so too. `daily` is 1 mm a day, in
/// the units of a row.
bool is_evaporation(const DataColumn& column, std::span<const std::size_t> rows, double daily) {
  static const std::regex usual_names(
      "evap|verdunst|penman|makkink|turc|(^|[^a-z])(p?e|[pr]?et[op]?|ep|ev)($|[^a-z])");
  const std::vector<double> values = present(column, rows);
  if (values.empty() || !std::regex_search(lower_case_name(column), usual_names)) return false;
  // From the Arctic to the deserts, with a little dew.
  const double mean = support::mean(values) / daily;
  constexpr double least_mean = 0.4;
  constexpr double most_mean = 8;
  return mean > least_mean && mean < most_mean && std::ranges::min(values) > -daily;
}

bool is_named_temperature(const DataColumn& column) {
  static const std::regex usual_names(
      "temp|(^|[^a-z])t(a[sv]?g?|air|g|m(ean|oy|ed|in|ax|k|p)?|n|x)?($|[^a-z])");
  return std::regex_search(lower_case_name(column), usual_names);
}

std::string lagged(const std::string& series, std::int64_t lag) {
  return lag == 0 ? series : fmt::format("{}[t-{}]", series, lag);
}

std::string decay_of(const std::string& series, std::int64_t steps) {
  return fmt::format("decay({}, {})", series, steps);
}

/// The unit of these, if they can be air temperatures that fall below `coldest` °C.
std::optional<std::string> temperature_unit(const DataColumn& column,
                                            std::span<const std::size_t> rows, double coldest) {
  const std::vector<double> training = present(column, rows);
  if (training.empty()) return std::nullopt;
  const auto fits = [&](double freezing, double degree, double frost) {
    const auto impossible = [&](double given) {
      const double celsius = (given - freezing) / degree;
      return celsius < support::SnowStore::coldest || celsius > support::SnowStore::hottest;
    };
    const auto [lowest, highest] = std::ranges::minmax(training);
    return std::ranges::none_of(column.values, impossible) &&
           lowest < freezing + (frost * degree) && highest > freezing;
  };
  // A day's highest may stay above freezing while snow falls, but so do wind and humidity.
  const bool named = is_named_temperature(column);
  if (fits(0, 1, named ? coldest : 0)) return "C";
  if (named && fits(32, 1.8, coldest)) return "F";
  if (named && fits(273.15, 1, coldest)) return "K";
  return std::nullopt;
}

}  // namespace

Candidates::Candidates(const Frame& frame, std::span<const std::size_t> rows, std::int64_t lead)
    : frame_(frame), rows_(rows), lead_(lead) {
  const std::vector<std::int64_t> ticks = frame.ticks();
  span_ = (ticks[rows.back()] - ticks[rows.front()]) / frame.step_ticks();
  std::vector<double> intervals;
  for (std::size_t i = 1; i < rows.size(); ++i) {
    intervals.push_back(static_cast<double>(ticks[rows[i]] - ticks[rows[i - 1]]) /
                        frame.step_ticks());
  }
  stride_ = std::max(1LL, std::llround(support::quantile(intervals, 0.5)));
  constexpr double nearly_all = 0.8;
  regular_ = std::ranges::count(intervals, stride_) >= nearly_all * intervals.size() &&
             (target_lags + 1) * stride_ <= longest_lag;
}

void Candidates::add_ladders(const std::string& variable, const std::string& latest,
                             std::vector<Candidate>& list) const {
  Candidate candidate{variable, {latest}};
  for (const std::int64_t steps : ladder) {
    if (steps * memories_in_training > span_) break;
    candidate.entries.push_back(decay_of(latest, steps));
    list.push_back(candidate);
  }
}

std::vector<Candidate> Candidates::of_target(const std::string& target) const {
  if (!regular_) return {{target, {"previous(" + target + ")"}, Candidate::plain, true}};
  // The latest lag that is known at t and falls on one of the target's own steps.
  const std::int64_t first =
      ((std::max<std::int64_t>(lead_, 1) + stride_ - 1) / stride_ * stride_) - lead_;
  std::vector<Candidate> list;
  for (std::int64_t k = 0; k < target_lags; ++k) {
    for (const bool curved : {false, true}) {
      list.push_back({target,
                      {lagged(target, first + (k * stride_))},
                      k == 0 ? Candidate::plain : Candidate::strict,
                      curved});
    }
  }
  add_ladders(target, lagged(target, first), list);
  return list;
}

std::vector<Candidate> Candidates::of_forcing(const std::string& series) const {
  std::vector<Candidate> list{{series, {series}}, {series, {series}, Candidate::strict, true}};
  for (const std::int64_t lag : {1, 2, 3})
    list.push_back({series, {lagged(series, lag)}, Candidate::strict});
  if (regular_ && stride_ > 1)
    list.push_back({series, {fmt::format("mean({}[t-0..{}])", series, stride_ - 1)}});
  add_ladders(series, series, list);
  return list;
}

std::vector<Candidate> Candidates::of_date() const {
  if (frame_.times.empty()) return {};
  const double length = frame_.times[rows_.back()] - frame_.times[rows_.front()];
  std::vector<Candidate> list;
  // A cycle must be seen twice, and at four points or more.
  for (const auto& [name, period] : {std::pair{"year", seconds_in_year}, {"day", seconds_in_day}}) {
    if (length < 2 * period || 4 * seconds_in(frame_.step) > 1.01 * period) continue;
    list.push_back({name, {fmt::format("sin({})", name), fmt::format("cos({})", name)}});
  }
  // Over fewer years, a slow swing of the weather looks the same.
  constexpr double years_for_trend = 10;
  if (length > years_for_trend * seconds_in_year)
    list.push_back({"trend", {"trend"}, Candidate::beyond_doubt});
  return list;
}

std::optional<double> Candidates::millimetre_of(std::size_t column) const {
  const std::vector<double> water = present(frame_.columns[column], rows_);
  if (frame_.times.empty() || is_finer(one_day, frame_.step) || water.size() < 2) return {};
  // Precipitation is never negative, and often next to nothing.
  const double mean = support::mean(water);
  if (std::ranges::min(water) < 0 || !(support::quantile(water, 0.1) < mean / 20)) return {};
  // Outside deserts, under 0.4 a day is inches and under 0.01 is metres.
  const double daily = mean * seconds_in_day / seconds_in(frame_.source_of(column).step);
  return daily < 0.01 ? 0.001 : (daily < 0.4 ? 0.04 : 1);
}

std::vector<std::string> Candidates::snowmelts(std::size_t column,
                                               std::span<const std::size_t> others) const {
  const std::optional<double> millimetre = millimetre_of(column);
  if (!millimetre) return {};
  constexpr double near_freezing = 3;
  std::vector<std::string> entries;
  for (const std::size_t other : others) {
    const auto unit = other == column
                          ? std::nullopt
                          : temperature_unit(frame_.columns[other], rows_, near_freezing);
    if (!unit) continue;
    // The thresholds allow for a day's lowest or highest, and for a station below its catchment.
    for (const int threshold : {0, -3, 3}) {
      for (const double melt : {3.0, 1.5, 6.0}) {
        entries.push_back(fmt::format("snowmelt({}, {}, {}, threshold = {}, melt = {:g})",
                                      frame_.columns[column].name, frame_.columns[other].name,
                                      *unit, threshold, melt * *millimetre));
      }
    }
  }
  return entries;
}

Candidate Candidates::ladder_to(const std::string& series, std::int64_t steps) const {
  std::vector<Candidate> list{{series, {series}}};
  add_ladders(series, series, list);
  const std::size_t rungs = std::ranges::upper_bound(ladder, steps) - ladder.begin();
  return list[std::min(rungs, list.size() - 1)];
}

std::vector<std::vector<Candidate>> Candidates::water_balances(
    const std::string& water, std::size_t column, std::span<const std::size_t> others) const {
  const std::optional<double> millimetre = millimetre_of(column);
  if (!millimetre) return {};
  const double days = seconds_in(frame_.source_of(column).step) / seconds_in_day;
  const Term::Soil usual;
  std::vector<std::vector<Candidate>> by_evaporation;
  std::vector<std::vector<Candidate>> by_temperature;
  for (const std::size_t index : others) {
    const DataColumn& other = frame_.columns[index];
    // The soil is wet for months and the ground for a year, and a storm passes in days.
    const auto balance = [&](const std::string& options) {
      const auto name_of = [&](const std::string& entry) {
        return parse_terms(entry, frame_).front().name;
      };
      const std::string runoff =
          name_of(fmt::format("runoff({}, {}{}, capacity = {:g})", water, other.name, options,
                              usual.store.capacity * *millimetre));
      const std::string deficit =
          name_of(fmt::format("deficit({}, {}{})", water, other.name, options));
      return std::vector{ladder_to(runoff, 300), ladder_to(water, 10), ladder_to(other.name, 100),
                         Candidate{deficit, {deficit}}};
    };
    if (index == column) continue;
    if (is_evaporation(other, rows_, *millimetre * days)) {
      by_evaporation.push_back(balance(""));
    } else if (const auto unit = temperature_unit(other, rows_, support::SnowStore::hottest);
               unit && is_named_temperature(other)) {
      by_temperature.push_back(
          balance(fmt::format(", {}, rate = {:g}", *unit, usual.rate * *millimetre)));
    }
  }
  return by_evaporation.empty() ? by_temperature : by_evaporation;
}

std::vector<Candidate> Candidates::river(const std::string& column, Term::Stores stores) const {
  // The flow's past tells how its errors drift, and the weather of late what it missed.
  const auto with_decays = [](const std::string& series, std::initializer_list<int> constants) {
    Candidate candidate{series, {series}};
    for (const int steps : constants) candidate.entries.push_back(decay_of(series, steps));
    return candidate;
  };
  const Candidate flow = with_decays(series_text(column, stores), {10, 100});
  const Term::Soil soil = std::exchange(stores.soil, {}).value_or(Term::Soil());
  return {flow, with_decays(series_text(column, stores), {3}), with_decays(soil.evaporation, {30})};
}

}  // namespace bann
