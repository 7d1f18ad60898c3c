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
constexpr std::array penalties{1e-6, 1e-4, 1e-3, 1e-2, 1e-1, 1.0};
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
    Matrix& block = blocks_.emplace_back(total_.rows, ((b + 1) * series.columns / blocks) - first);
    for (std::size_t k = 0; k < series.rows; ++k) {
      std::ranges::copy(series.row(k).subspan(first, block.columns), block.row(k).begin());
    }
    std::ranges::fill(block.row(series.rows), 1.0);
    support::add_gram(1, block, products_.emplace_back(total_.rows, total_.rows));
    support::add_scaled(1, products_.back().values, total_.values);
  }
}

BlockedRidge::Indices BlockedRidge::every_term() const {
  Indices terms(total_.rows - 1);
  std::iota(terms.begin(), terms.end(), 0);
  terms.back() = total_.rows - 1;
  return terms;
}

BlockedRidge::Fit BlockedRidge::fit(const Indices& terms, double penalty,
                                    const Matrix& left_out) const {
  const std::size_t constant = total_.rows - 1;
  const std::size_t target = constant - 1;
  const auto seen = [&](std::size_t i, std::size_t j) { return total_(i, j) - left_out(i, j); };
  Matrix normal(terms.size(), terms.size());
  Fit result{.slopes = std::vector<double>(terms.size())};
  for (std::size_t i = 0; i < terms.size(); ++i) {
    for (std::size_t j = 0; j <= i; ++j) normal(i, j) = seen(terms[i], terms[j]);
    if (terms[i] != constant) normal(i, i) += penalty * seen(constant, constant);
    result.slopes[i] = seen(terms[i], target);
  }
  result.curvature.factor(normal);  // The penalty makes it positive definite.
  result.curvature.solve(result.slopes);
  return result;
}

BlockedRidge::Scored BlockedRidge::best_penalty(const Indices& terms) const {
  const std::size_t constant = total_.rows - 1;
  const std::size_t target = constant - 1;
  Scored best;
  for (const double penalty : penalties) {
    BlockErrors errors;
    for (const Matrix& own : products_) {
      const std::vector<double> slopes = fit(terms, penalty, own).slopes;
      double squares = own(target, target);
      for (std::size_t i = 0; i < terms.size(); ++i) {
        squares -= 2 * slopes[i] * own(terms[i], target);
        for (std::size_t j = 0; j < terms.size(); ++j)
          squares += slopes[i] * slopes[j] * own(terms[i], terms[j]);
      }
      errors.push_back(std::max(squares, least_error * own(constant, constant)));
    }
    if (best.errors.empty() || sum_of(errors) < sum_of(best.errors)) best = {errors, penalty};
  }
  return best;
}

BlockErrors BlockedRidge::errors(std::span<const std::size_t> features) const {
  Indices terms(features.begin(), features.end());
  terms.push_back(total_.rows - 1);
  return best_penalty(terms).errors;
}

double BlockedRidge::squared_error() const { return sum_of(best_penalty(every_term()).errors); }

BlockedRidge::HeldOut BlockedRidge::held_out() const {
  const Indices terms = every_term();
  const std::size_t target = total_.rows - 2;
  const double penalty = best_penalty(terms).penalty;
  const Fit whole = fit(terms, penalty, Matrix(total_.rows, total_.rows));
  HeldOut result;
  double by_rows = 0;
  std::vector<double> row(terms.size());
  for (std::size_t b = 0; b < blocks; ++b) {
    const std::vector<double> slopes = fit(terms, penalty, products_[b]).slopes;
    std::vector<double> gradient(terms.size());
    for (std::size_t i = 0; i < blocks_[b].columns; ++i) {
      std::ranges::transform(terms, row.begin(), [&](std::size_t k) { return blocks_[b](k, i); });
      const double error = blocks_[b](target, i) - support::dot(slopes, row);
      result.mean_square += error * error / total_.values.back();
      result.residuals.push_back(blocks_[b](target, i) - support::dot(whole.slopes, row));
      whole.curvature.solve_lower(row);
      support::add_scaled(error, row, gradient);
      by_rows += error * error * support::dot(row, row);
    }
    result.design_effects.push_back(support::dot(gradient, gradient));
  }
  for (double& effect : result.design_effects) effect *= blocks / by_rows;
  return result;
}

}  // namespace bann
