#include "metric.hpp"

#include <algorithm>
#include <cmath>

#include "bann/support/curvature.hpp"

namespace bann::curvature_hmc {

using support::Matrix;

namespace {

/// Leaves the other coordinates the curvature of their marginal: the Schur complement.
void eliminate(Matrix& curvature, std::size_t k) {
  const std::vector<double> row(curvature.row(k).begin(), curvature.row(k).end());
  support::add_outer(-1 / row[k], row, curvature);
  for (std::size_t i = 0; i < row.size(); ++i) curvature(i, k) = curvature(k, i) = 0;
  curvature(k, k) = 1e-12;
}

// Other likelihoods are taken to be as sharp as normal noise of the residuals' size.
std::vector<double> gauss_newton_diagonal(Target& target, const Point& point) {
  constexpr std::size_t block = 64;
  const Rows& rows = target.rows();
  const auto parameters = target.model_parameters(point.position);
  const auto count = static_cast<double>(rows.size());
  const double weight =
      target.noise() ? target.noise_precision(point)
                     : target.beta() * count /
                           target.model().squared_error(parameters, rows, {}, Precision::full);
  std::vector<double> result(target.dimension());
  const std::size_t step = target.layout().sequential ? rows.size() : block;
  for (std::size_t first = 0; first < rows.size(); first += step) {
    Matrix jacobian(parameters.size(), std::min(step, rows.size() - first));
    target.model().jacobian(parameters, rows.slice(first, jacobian.columns), jacobian.values);
    for (std::size_t i = 0; i < jacobian.rows; ++i) {
      result[i] += weight * support::dot(jacobian.row(i), jacobian.row(i));
    }
  }
  ++target.counts().evaluations;
  const std::size_t own = target.likelihood().parameters().size();
  for (std::size_t i = 0; i < own; ++i) result[parameters.size() + i] = target.beta() * count;
  return result;
}

}  // namespace

Metric::Metric(const Target& target, bool dense, bool from_gradients, std::size_t collapsed)
    : dense_(dense),
      from_gradients_(from_gradients),
      collapsed_(collapsed),
      sum_(dense ? target.dimension() : 1, target.dimension()),
      inverse_(sum_) {
  for (std::size_t i = 0; i < inverse_.columns; ++i) diagonal(inverse_, i) = 1;
  if (dense_) factor_.factor(inverse_);
  if (!dense_ && !from_gradients_) by_node_ = NodeMetric(target);
}

void Metric::observe(Target& target, const Point& point) {
  ++observed_;
  if (from_gradients_) {
    add_gradient(target, point);
    return;
  }
  std::vector<double> precision(target.dimension());
  target.prior_precision(point, precision);
  for (std::size_t i = 0; i < precision.size(); ++i) {
    if (precision[i] != 0) continue;
    // The data may give none either, as for a dead node's weights.
    precision[i] = 1 / (1 + std::pow(point.position[i], 2));
    if (dense_) sum_(i, i) += precision[i];
  }
  if (dense_) {
    Matrix curvature = support::curvature(target, point);
    for (std::size_t k = curvature.rows - collapsed_; k < curvature.rows; ++k)
      eliminate(curvature, k);
    support::add_scaled(1, curvature.values, sum_.values);
    return;
  }
  const std::vector<double> from_data = gauss_newton_diagonal(target, point);
  support::add_scaled(1, from_data, sum_.values);
  support::add_scaled(1, precision, sum_.values);
  by_node_.observe(point.position, from_data, precision);
}

void Metric::add_gradient(Target& target, Point point) {
  target.evaluate_with_gradient(point);
  if (dense_) {
    support::add_outer(1, point.gradient, sum_);
  } else {
    for (std::size_t i = 0; i < sum_.columns; ++i) sum_(0, i) += std::pow(point.gradient[i], 2);
  }
}

void Metric::update(double memory) {
  if (observed_ == 0) return;
  by_node_.update(memory);
  Matrix mean(sum_.rows, sum_.columns);
  support::add_scaled(1 / observed_, sum_.values, mean.values);
  // A few gradients span few directions, so their mean is shrunk to its diagonal.
  const double ridge = from_gradients_ ? static_cast<double>(mean.columns) / observed_ : 1e-10;
  bool usable = true;
  for (std::size_t i = 0; i < mean.columns; ++i) {
    usable = usable && std::isnormal(diagonal(mean, i));
    if (dense_) mean(i, i) *= 1 + ridge;
  }
  if (usable && dense_ && factor_.factor(mean)) inverse_ = factor_.inverse();
  if (usable && !dense_) {
    for (std::size_t i = 0; i < mean.columns; ++i) inverse_(0, i) = 1 / mean(0, i);
  }
  if (!usable) memory = 0;
  for (double& value : sum_.values) value = memory > 0 ? memory * value : 0;
  observed_ *= memory;
}

void Metric::colour(std::span<double> values) const {
  if (dense_) {
    factor_.solve_upper(values);
  } else {
    for (std::size_t i = 0; i < values.size(); ++i) values[i] *= std::sqrt(inverse_(0, i));
  }
}

void Metric::whiten(std::span<double> values) const {
  if (dense_) {
    factor_.multiply_upper(values);
  } else {
    for (std::size_t i = 0; i < values.size(); ++i) values[i] /= std::sqrt(inverse_(0, i));
  }
}

void Metric::solve(std::span<const double> gradient, std::span<double> out) const {
  if (dense_) {
    support::multiply(inverse_, gradient, out);
  } else {
    for (std::size_t i = 0; i < out.size(); ++i) out[i] = inverse_.values[i] * gradient[i];
  }
}

double Metric::log_scale() const {
  double sum = 0;
  for (std::size_t i = 0; i + collapsed_ < factor_.size(); ++i) {
    sum += std::log(factor_.lower()(i, i));
  }
  return sum;
}

}  // namespace bann::curvature_hmc
