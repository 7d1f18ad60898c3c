#include "data/blocked_ridge.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "bann/support/statistics.hpp"

namespace bann {
namespace {

using support::Matrix;

/// For each row, from next to none to enough to halve the slope of a lone feature.
constexpr std::array penalties{1e-6, 1e-3, 1e-2, 1e-1, 1.0};
/// Squared errors below this share of the target's variance are rounding.
constexpr double least_error = 1e-9;

double sum_of(const BlockErrors& errors) { return std::reduce(errors.begin(), errors.end()); }

}  // namespace

Gain gain_of(const BlockErrors& before, const BlockErrors& after) {
  std::vector<double> ratios(before.size());
  std::ranges::transform(before, after, ratios.begin(),
                         [](double a, double b) { return std::log(a / b); });
  const double error = std::sqrt(support::variance(ratios) / ratios.size());
  return {std::log(sum_of(before) / sum_of(after)), error > 0 ? support::mean(ratios) / error : 0};
}

BlockedRidge::BlockedRidge(Matrix series) : total_(series.rows + 1, series.rows + 1) {
  for (std::size_t k = 0; k < series.rows; ++k) {
    const double mean = support::mean(series.row(k));
    const double deviation = std::sqrt(support::variance(series.row(k)));
    const bool varies = deviation > 1e-12 * std::abs(mean);
    for (double& value : series.row(k)) value = varies ? (value - mean) / deviation : 0;
  }
  for (std::size_t b = 0; b < blocks; ++b) {
    const std::size_t first = b * series.columns / blocks;
    Matrix block(total_.rows, ((b + 1) * series.columns / blocks) - first);
    for (std::size_t k = 0; k < series.rows; ++k) {
      std::ranges::copy(series.row(k).subspan(first, block.columns), block.row(k).begin());
    }
    std::ranges::fill(block.row(series.rows), 1.0);
    support::add_gram(1, block, products_.emplace_back(total_.rows, total_.rows));
    support::add_scaled(1, products_.back().values, total_.values);
  }
}

BlockErrors BlockedRidge::errors(std::span<const std::size_t> features) const {
  const std::size_t constant = total_.rows - 1;
  const std::size_t target = constant - 1;
  std::vector<std::size_t> used(features.begin(), features.end());
  used.push_back(constant);
  Matrix normal(used.size(), used.size());
  std::vector<double> slopes(used.size());
  support::Cholesky cholesky;
  BlockErrors best;
  for (const double penalty : penalties) {
    BlockErrors errors;
    for (const Matrix& own : products_) {
      const auto others = [&](std::size_t i, std::size_t j) { return total_(i, j) - own(i, j); };
      for (std::size_t i = 0; i < used.size(); ++i) {
        for (std::size_t j = 0; j <= i; ++j) normal(i, j) = others(used[i], used[j]);
        if (used[i] != constant) normal(i, i) += penalty * others(constant, constant);
        slopes[i] = others(used[i], target);
      }
      cholesky.factor(normal);  // The penalty makes it positive definite.
      cholesky.solve(slopes);
      double squares = own(target, target);
      for (std::size_t i = 0; i < used.size(); ++i) {
        squares -= 2 * slopes[i] * own(used[i], target);
        for (std::size_t j = 0; j < used.size(); ++j)
          squares += slopes[i] * slopes[j] * own(used[i], used[j]);
      }
      errors.push_back(std::max(squares, least_error * own(constant, constant)));
    }
    if (best.empty() || sum_of(errors) < sum_of(best)) best = errors;
  }
  return best;
}

}  // namespace bann
