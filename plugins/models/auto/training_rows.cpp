#include "training_rows.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <string>
#include <vector>

#include "bann/support/linear_algebra.hpp"
#include "bann/support/statistics.hpp"
#include "bann/training_range.hpp"

namespace bann::automatic {
namespace {

/// The sum of squares that is left of `y`, whose mean is zero, by its line on `x`.
double left_by_line(std::vector<double> x, std::span<const double> y) {
  const double mean = support::mean(x);
  for (double& value : x) value -= mean;
  return support::dot(y, y) - (std::pow(support::dot(x, y), 2) / support::dot(x, x));
}

}  // namespace

double rounded(double value) { return std::stod(fmt::format("{:.2g}", value)); }

double rounding_step(const Dataset& data) {
  constexpr double tolerance = 1e-3;  // of a step
  std::vector<double> values;
  for (const std::size_t row : data.indices(Split::train)) values.push_back(data.observed[row]);
  std::ranges::sort(values);
  const std::size_t count = values.size();
  values.erase(std::ranges::unique(values).begin(), values.end());
  // Targets that are evenly spaced and never tie are a design, and no sign of rounding.
  if (values.size() < 2 || values.size() == count) return 0;
  std::vector<double> gaps(values.size() - 1);
  std::ranges::transform(std::span(values).subspan(1), values, gaps.begin(), std::minus());
  const double step = std::ranges::min(gaps);
  const auto whole = [&](double gap) {
    return std::abs(std::remainder(gap, step)) < tolerance * step;
  };
  return std::ranges::all_of(gaps, whole) ? step : 0;
}

double distinct_share(const Rows& rows) {
  const auto before = [&](std::size_t a, std::size_t b) {
    for (std::size_t k = 0; k < rows.inputs(); ++k) {
      if (rows.input(k)[a] != rows.input(k)[b]) return rows.input(k)[a] < rows.input(k)[b];
    }
    return false;
  };
  std::vector<std::size_t> order(rows.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, before);
  std::vector<double> counts;  // of each distinct row
  for (auto first = order.begin(); first != order.end();) {
    const auto end = std::upper_bound(first, order.end(), *first, before);
    const bool copies = std::all_of(
        first, end, [&](std::size_t i) { return rows.target()[i] == rows.target()[*first]; });
    const auto size = static_cast<std::size_t>(end - first);
    counts.insert(counts.end(), copies ? 1 : size, copies ? static_cast<double>(size) : 1);
    first = end;
  }
  // One row that stands very often, as a dry day does, is no reason to discount the others.
  const double most = 2 * support::quantile(counts, 0.5);
  for (double& count : counts) count = std::min(count, most);
  return 1 / support::mean(counts);
}

std::vector<SkewedInput> skewed_inputs(const Rows& rows) {
  constexpr double least_skewness = 1;
  constexpr double least_gain = 5;  // in log likelihood, which chance gives one input in a thousand
  const TrainingRange range = TrainingRange::of(rows);
  const auto count = static_cast<double>(rows.size());
  const auto add_input = [&](std::size_t k, double factor, std::vector<double>& values) {
    for (std::size_t i = 0; i < values.size(); ++i)
      values[i] += factor * (rows.input(k)[i] - range.mean[k]);
  };
  std::vector<double> residuals(rows.size());
  add_input(rows.inputs(), 1, residuals);
  for (std::size_t k = 0; k < rows.inputs(); ++k) add_input(k, -range.slopes[k], residuals);

  std::vector<SkewedInput> skewed;
  for (std::size_t k = 0; k < rows.inputs(); ++k) {
    const std::vector<double> x(rows.input(k).begin(), rows.input(k).end());
    double skewness = 0;
    for (const double value : x)
      skewness += std::pow((value - range.mean[k]) / range.deviation[k], 3) / count;
    if (!(std::abs(skewness) > least_skewness)) continue;
    std::vector<double> partial = residuals;
    add_input(k, range.slopes[k], partial);
    double least = left_by_line(x, partial) * std::exp(-2 * least_gain / count);
    SkewedInput best{k, {0, 0}};
    for (const double width : {1.0, 0.3, 0.1, 0.03}) {
      const support::Compression compression{skewness > 0 ? range.lowest[k] : range.highest[k],
                                             std::copysign(width, skewness)};
      std::vector<double> compressed = x;
      compression.apply(std::span(compressed));
      if (const double left = left_by_line(compressed, partial); left < least) {
        least = left;
        best.compression = compression;
      }
    }
    if (best.compression.width != 0) skewed.push_back(best);
  }
  return skewed;
}

}  // namespace bann::automatic
