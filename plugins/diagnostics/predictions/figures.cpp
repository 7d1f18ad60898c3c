#include "figures.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <limits>
#include <string>

#include "bann/support/statistics.hpp"
#include "scores.hpp"

namespace bann::predictions {
namespace {

constexpr double gap = std::numeric_limits<double>::quiet_NaN();

/// A log axis suits positive values whose peaks dwarf the rest, as flows do.
Axis value_axis(const Dataset& data, std::span<const Prediction> predictions,
                std::span<const std::size_t> rows) {
  std::vector<double> observed;
  for (const std::size_t i : rows) {
    if (!(data.observed[i] > 0 && predictions[i].lower > 0)) return {data.target_name};
    observed.push_back(data.observed[i]);
  }
  const bool peaked = std::ranges::max(observed) > 8 * support::quantile(observed, 0.5);
  return {data.target_name, peaked ? Axis::Type::log : Axis::Type::linear};
}

std::vector<std::size_t> evenly(std::span<const std::size_t> rows, std::size_t most) {
  std::vector<std::size_t> chosen(std::min(most, rows.size()));
  for (std::size_t i = 0; i < chosen.size(); ++i) {
    chosen[i] = rows[i * (rows.size() - 1) / std::max<std::size_t>(chosen.size() - 1, 1)];
  }
  return chosen;
}

Series censored_points() {
  return {.mark = Series::Mark::points, .label = "censored, at its limit", .colour = 1};
}

/// Unless it is empty.
std::vector<Series> with(std::vector<Series> all, const Series& more) {
  if (!more.x.empty()) all.push_back(more);
  return all;
}

Figure series_figure(const Dataset& data, std::span<const Prediction> predictions,
                     std::span<const double> points, std::span<const std::size_t> rows) {
  const char* split = name_of(data.split[rows.front()]);
  const bool dated = !data.times.empty();
  const bool unbroken = rows.back() - rows.front() + 1 == rows.size();
  const bool in_time = unbroken && (dated || !data.persistence.empty());
  std::vector<std::size_t> shown(rows.begin(), rows.end());
  std::string caption;
  Axis across{"rank of the prediction"};
  if (in_time) {
    // Thinning a series would hide its peaks, so a long one is shown around the highest.
    const auto length = std::min<std::ptrdiff_t>(std::ssize(rows), dated ? 366 : 150);
    const auto peak = std::ranges::max_element(rows, {}, [&](auto i) { return data.observed[i]; });
    const auto first = std::clamp(peak - rows.begin() - (length / 2), std::ptrdiff_t{0},
                                  std::ssize(rows) - length);
    shown.assign(rows.begin() + first, rows.begin() + first + length);
    caption = shown.size() == rows.size()
                  ? fmt::format("All {} {} rows.", rows.size(), split)
                  : fmt::format("{} of the {} {} rows, around the highest value.", shown.size(),
                                rows.size(), split);
    across = dated ? Axis{"date", Axis::Type::time} : Axis{"row"};
  } else {
    std::ranges::stable_sort(shown, {}, [&](std::size_t i) { return points[i]; });
    shown = evenly(shown, 200);
    caption = fmt::format("{} of the {} {} rows, in order of their predictions.", shown.size(),
                          rows.size(), split);
  }

  Series limits{Series::Mark::band, "95% prediction limits"};
  Series centre{Series::Mark::line, "predicted"};
  Series observed{Series::Mark::points, "observed"};
  observed.colour = -1;
  Series censored = censored_points();
  const auto add = [&](double x, double lower, double upper, double point) {
    limits.x.push_back(x);
    limits.lower.push_back(lower);
    limits.upper.push_back(upper);
    centre.x.push_back(x);
    centre.y.push_back(point);
  };
  for (const std::size_t i : shown) {
    const double place = dated ? data.times[i] : static_cast<double>(data.row_numbers[i]);
    const double x = in_time ? place : static_cast<double>(centre.x.size() + 1);
    if (in_time && i != shown.front() && data.all.follows()[i] == 0) add(x, gap, gap, gap);
    add(x, predictions[i].lower, predictions[i].upper, points[i]);
    Series& own = side_of(data, i) == 0 ? observed : censored;
    own.x.push_back(x);
    own.y.push_back(data.observed[i]);
  }
  return {"series",
          data.target_name + " with its prediction limits",
          caption + " The limits include the noise.",
          {{"", across, value_axis(data, predictions, shown),
            with({limits, centre, observed}, censored)}}};
}

Figure scatter_figure(const Dataset& data, std::span<const Prediction> predictions,
                      std::span<const double> points, std::span<const std::size_t> rows) {
  std::vector<std::size_t> ranked(rows.begin(), rows.end());
  std::ranges::stable_sort(ranked, {}, [&](std::size_t i) { return data.observed[i]; });
  const std::vector<std::size_t> shown = evenly(ranked, 400);
  Series dots{Series::Mark::points};
  Series censored = censored_points();
  for (const std::size_t i : shown) {
    Series& own = side_of(data, i) == 0 ? dots : censored;
    own.x.push_back(data.observed[i]);
    own.y.push_back(points[i]);
  }
  const std::vector ends{data.observed[shown.front()], data.observed[shown.back()]};
  const Series equal{Series::Mark::dashed, "", ends, ends, {}, {}, -1};
  const Axis::Type type = value_axis(data, predictions, shown).type;
  return {"predicted-observed",
          "Predicted against observed",
          fmt::format("{} of the {} {} rows, from the lowest to the highest. On the dashed line "
                      "the two are equal.",
                      shown.size(), rows.size(), name_of(data.split[rows.front()])),
          {{"",
            {"observed " + data.target_name, type},
            {"predicted " + data.target_name, type},
            with({dots, equal}, censored)}}};
}

}  // namespace

std::vector<Figure> draw(const Dataset& data, std::span<const Prediction> predictions,
                         std::span<const double> points, std::span<const std::size_t> rows) {
  return {series_figure(data, predictions, points, rows),
          scatter_figure(data, predictions, points, rows)};
}

}  // namespace bann::predictions
