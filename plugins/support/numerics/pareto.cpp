#include "bann/support/pareto.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <vector>

#include "bann/support/linear_algebra.hpp"
#include "bann/support/statistics.hpp"
#include "bann/support/weights.hpp"

namespace bann::support {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();

struct Pareto {
  double shape = infinity;
  double scale = 0;
};

/// Zhang and Stephens' (2009) estimate from sorted exceedances, drawn a little toward shape ½.
Pareto fit(const std::vector<double>& x) {
  const auto count = static_cast<double>(x.size());
  const double quartile = x[static_cast<std::size_t>((count / 4) - 0.5)];
  if (!(quartile > x.front())) return {};
  const auto shape_at = [&](double theta) {
    double sum = 0;
    for (const double value : x) sum += std::log1p(-theta * value);
    return sum / count;
  };
  std::vector<double> grid(30 + static_cast<std::size_t>(std::sqrt(count)));
  std::vector<double> profile(grid.size());
  for (std::size_t j = 0; j < grid.size(); ++j) {
    grid[j] = (1 / x.back()) + ((1 - std::sqrt(grid.size() / (j + 0.5))) / (3 * quartile));
    const double shape = shape_at(grid[j]);
    profile[j] = count * (std::log(-grid[j] / shape) - shape - 1);
  }
  const double theta = dot(grid, normalised(profile));
  const double shape = shape_at(theta);
  if (!std::isfinite(shape)) return {};
  constexpr double prior_count = 10;  // the weight of shape ½, as in Vehtari and others
  return {((count * shape) + (prior_count / 2)) / (count + prior_count), -shape / theta};
}

double smooth_tail(std::span<double> log_weights, std::size_t length) {
  if (length < 5) return infinity;
  std::vector<std::size_t> order(log_weights.size());
  std::iota(order.begin(), order.end(), std::size_t{0});
  const auto key = [&](std::size_t s) { return std::pair(log_weights[s], s); };
  const auto tail = order.end() - static_cast<std::ptrdiff_t>(length);
  std::ranges::nth_element(order, tail - 1, {}, key);
  std::ranges::sort(tail, order.end(), {}, key);

  const double cutoff = std::exp(log_weights[tail[-1]]);
  if (cutoff == 1) return -infinity;
  std::vector<double> exceedances;
  for (auto s = tail; s != order.end(); ++s)
    exceedances.push_back(std::exp(log_weights[*s]) - cutoff);
  const auto [shape, scale] = fit(exceedances);
  if (!std::isfinite(shape)) return infinity;
  for (auto s = tail; s != order.end(); ++s) {
    const double depth = -std::log1p(-((s - tail) + 0.5) / length);
    const double excess = shape == 0 ? depth : std::expm1(shape * depth) / shape;
    log_weights[*s] = std::min(0.0, std::log(cutoff + (scale * excess)));
  }
  return shape;
}

}  // namespace

double pareto_smooth(std::span<double> log_weights, double efficiency) {
  if (log_weights.empty()) return infinity;
  const double largest = std::ranges::max(log_weights);
  for (double& value : log_weights) value -= largest;
  if (std::ranges::any_of(log_weights, [](double x) { return std::isnan(x); })) return infinity;
  const auto count = static_cast<double>(log_weights.size());
  // The paper's length of the tail.
  const double length = count * efficiency > 225 ? 3 * std::sqrt(count / efficiency) : count / 5;
  const double shape = smooth_tail(log_weights, static_cast<std::size_t>(length));
  const double total = log_sum_exp(log_weights);
  for (double& value : log_weights) value -= total;
  return shape;
}

double pareto_limit(std::size_t draws) { return std::min(0.7, 1 - (1 / std::log10(draws))); }

}  // namespace bann::support
