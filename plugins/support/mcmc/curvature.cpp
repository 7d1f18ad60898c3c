#include "bann/support/curvature.hpp"

#include <algorithm>
#include <cmath>

#include "bann/support/statistics.hpp"

namespace bann::support {
namespace {

/// The square root of each row's weight.
std::vector<double> row_weights(Target& target, const Point& point, const Rows& rows) {
  std::vector<double> weights(rows.size(), std::sqrt(target.noise_precision(point)));
  if (target.noise()) return weights;
  std::vector<double> outputs(rows.size());
  std::vector<double> lower(rows.size());
  std::vector<double> upper(rows.size());
  const auto own = target.likelihood_parameters(point.position, point.variances);
  target.model().predict(target.model_parameters(point.position), rows, outputs);
  target.likelihood().quantiles(own, rows, outputs, normal_cdf(-1), lower);
  target.likelihood().quantiles(own, rows, outputs, normal_cdf(1), upper);
  for (std::size_t i = 0; i < rows.size(); ++i) weights[i] *= 2 / (upper[i] - lower[i]);
  return weights;
}

Matrix data_curvature(Target& target, const Point& point) {
  // In blocks, so that the Jacobian stays in cache and memory does not grow with the rows.
  const Rows& all = target.data().train;
  const std::size_t block = target.layout().sequential ? all.size() : 2048;
  const auto parameters = target.model_parameters(point.position);
  Matrix sum(parameters.size(), parameters.size());
  for (std::size_t first = 0; first < all.size(); first += block) {
    const Rows rows =
        all.size() <= block ? all : all.slice(first, std::min(block, all.size() - first));
    Matrix jacobian(parameters.size(), rows.size());
    target.model().jacobian(parameters, rows, jacobian.values);
    const auto weights = row_weights(target, point, rows);
    for (std::size_t p = 0; p < jacobian.rows; ++p) {
      for (std::size_t i = 0; i < rows.size(); ++i) jacobian(p, i) *= weights[i];
    }
    add_gram(1, jacobian, sum);
  }
  ++target.counts().evaluations;
  return sum;
}

double second_difference(Target& target, const Point& point, std::size_t coordinate) {
  constexpr double step = 1e-2;
  constexpr double least = 0.1;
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

Matrix curvature(Target& target, const Point& point) {
  const Matrix data = data_curvature(target, point);
  Matrix result(target.dimension(), target.dimension());
  std::vector<double> precision(target.dimension());
  target.prior_precision(point, precision);
  for (std::size_t i = 0; i < result.rows; ++i) {
    if (i < data.rows) std::ranges::copy(data.row(i), result.row(i).begin());
    result(i, i) += i < data.rows ? precision[i] : second_difference(target, point, i);
  }
  return result;
}

}  // namespace bann::support
