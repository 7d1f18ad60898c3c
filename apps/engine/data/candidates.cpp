#include "data/candidates.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <cmath>
#include <optional>

#include "bann/support/statistics.hpp"
#include "data/calendar.hpp"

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

std::string lagged(const std::string& series, std::int64_t lag) {
  return lag == 0 ? series : fmt::format("{}[t-{}]", series, lag);
}

/// The unit argument of snowmelt, if these can be air temperatures that come near freezing.
std::optional<std::string> temperature_unit(const DataColumn& column,
                                            std::span<const std::size_t> rows) {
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
  std::string name = column.name;
  for (char& c : name) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  const bool named =
      name.starts_with('t') || name.ends_with("_t") || name.find("temp") != name.npos;
  constexpr double near_freezing = 3;
  if (fits(0, 1, named ? near_freezing : 0)) return "";
  if (named && fits(32, 1.8, near_freezing)) return ", F";
  if (named && fits(273.15, 1, near_freezing)) return ", K";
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
    candidate.entries.push_back(fmt::format("decay({}, {})", latest, steps));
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

std::vector<std::string> Candidates::snowmelts(std::size_t column,
                                               std::span<const std::size_t> others) const {
  const std::vector<double> water = present(frame_.columns[column], rows_);
  if (frame_.times.empty() || is_finer(one_day, frame_.step) || water.size() < 2) return {};
  // Precipitation is never negative, and often next to nothing.
  const double mean = support::mean(water);
  if (std::ranges::min(water) < 0 || support::quantile(water, 0.1) > mean / 20) return {};
  // Where snow falls, under 0.4 a day is inches and under 0.01 is metres.
  const double daily = mean * seconds_in_day / seconds_in(frame_.source_of(column).step);
  const double millimetre = daily < 0.01 ? 0.001 : (daily < 0.4 ? 0.04 : 1);
  std::vector<std::string> entries;
  for (const std::size_t other : others) {
    const auto unit =
        other == column ? std::nullopt : temperature_unit(frame_.columns[other], rows_);
    if (!unit) continue;
    // The thresholds allow for a day's lowest or highest, and for a station below its catchment.
    for (const int threshold : {0, -3, 3}) {
      for (const double melt : {3.0, 1.5, 6.0}) {
        entries.push_back(fmt::format("snowmelt({}, {}{}, threshold = {}, melt = {:g})",
                                      frame_.columns[column].name, frame_.columns[other].name,
                                      *unit, threshold, melt * millimetre));
      }
    }
  }
  return entries;
}

}  // namespace bann
