#include "bann/support/curvature.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "bann/support/statistics.hpp"

namespace bann::support {
namespace {

/// Calls `visit(jacobian, first_row)` for blocks of rows, so that the Jacobian stays in the cache
/// and memory does not grow with the rows.
template <class Visit>
void for_each_jacobian(Target& target, std::span<const double> parameters, const Rows& all,
                       std::size_t block, Visit visit) {
  if (target.layout().sequential) block = all.size();
  Matrix jacobian(parameters.size(), 0);
  for (std::size_t first = 0; first < all.size(); first += block) {
    jacobian.columns = std::min(block, all.size() - first);
    jacobian.values.resize(jacobian.rows * jacobian.columns);
    const Rows rows = all.size() <= block ? all : all.slice(first, jacobian.columns);
    target.model().jacobian(parameters, rows, jacobian.values);
    visit(jacobian, first);
  }
  ++target.counts().evaluations;
}

/// The root of how sharply each row's log probability bends with its output.
std::vector<double> roots_of_bends(Likelihood& likelihood, std::span<const double> own,
                                   const Rows& rows, std::vector<double> outputs) {
  constexpr double step = 1e-2;  // such an output is a log or a logit, of order 1
  std::vector<double> bends(rows.size());
  if (likelihood.has_curvature()) {
    likelihood.curvature(own, rows, outputs, bends);
  } else {
    std::vector<double> logs(rows.size());
    for (const auto& [shift, factor] : {std::pair(-step, -1), {step, 2}, {step, -1}}) {
      for (double& output : outputs) output += shift;
      likelihood.pointwise(own, rows, outputs, logs);
      add_scaled(factor / (step * step), logs, bends);
    }
  }
  for (double& bend : bends) bend = std::sqrt(std::max(bend, 0.0));
  return bends;
}

double second_difference(Target& target, const Point& point, std::size_t coordinate) {
  constexpr double step = 1e-2;  // these coordinates are logs and the like, of order 1
  constexpr double least = 0.1;  // a deviation of about 3, where the density is flat or convex
  double sum = -2 * point.log_density;
  for (const double shift : {-step, step}) {
    Point moved = point;
    moved.position[coordinate] += shift;
    target.evaluate(moved);
    sum += moved.log_density;
  }
  return std::isfinite(sum) ? std::max(-sum / (step * step), least) : 1;
}

}  // namespace

std::vector<double> inverse_deviations(Target& target, const Point& point, const Rows& rows) {
  if (target.noise()) return {};
  std::vector<double> outputs(rows.size());
  const auto own = target.likelihood_parameters(point.position, point.variances);
  target.model().predict(target.model_parameters(point.position), rows, outputs);
  if (target.likelihood().support().discrete)
    return roots_of_bends(target.likelihood(), own, rows, std::move(outputs));
  std::vector<double> lower(rows.size());
  std::vector<double> upper(rows.size());
  target.likelihood().quantiles(own, rows, outputs, normal_cdf(-1), lower);
  target.likelihood().quantiles(own, rows, outputs, normal_cdf(1), upper);
  for (std::size_t i = 0; i < rows.size(); ++i) upper[i] = 2 / (upper[i] - lower[i]);
  return upper;
}

Matrix gauss_newton(Target& target, std::span<const double> parameters, const Rows& rows,
                    std::span<const double> root_weights) {
  constexpr std::size_t block = 416;  // no power of two, whose rows would collide in the cache
  Matrix sum(parameters.size(), parameters.size());
  for_each_jacobian(target, parameters, rows, block, [&](Matrix& jacobian, std::size_t first) {
    for (std::size_t p = 0; p < jacobian.rows && !root_weights.empty(); ++p) {
      for (std::size_t i = 0; i < jacobian.columns; ++i) jacobian(p, i) *= root_weights[first + i];
    }
    add_gram(1, jacobian, sum);
  });
  return sum;
}

std::vector<double> gauss_newton_diagonal(Target& target, std::span<const double> parameters,
                                          const Rows& rows) {
  constexpr std::size_t block = 64;  // with thousands of parameters, more would leave the cache
  std::vector<double> sums(parameters.size());
  for_each_jacobian(target, parameters, rows, block, [&](Matrix& jacobian, std::size_t /*first*/) {
    for (std::size_t p = 0; p < sums.size(); ++p) sums[p] += dot(jacobian.row(p), jacobian.row(p));
  });
  return sums;
}

Matrix curvature(Target& target, const Point& point) {
  const Rows& rows = target.data().train;
  const Matrix data = gauss_newton(target, target.model_parameters(point.position), rows,
                                   inverse_deviations(target, point, rows));
  const double weight = target.noise_precision(point);
  Matrix result(target.dimension(), target.dimension());
  std::vector<double> precision(target.dimension());
  target.prior_precision(point, precision);
  for (std::size_t i = 0; i < result.rows; ++i) {
    if (i < data.rows) add_scaled(weight, data.row(i), result.row(i));
    result(i, i) += i < data.rows ? precision[i] : second_difference(target, point, i);
  }
  return result;
}

}  // namespace bann::support
