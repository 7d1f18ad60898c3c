#include "metric.hpp"

#include <algorithm>
#include <cmath>

#include "bann/support/curvature.hpp"

namespace bann::curvature_hmc {

using support::Matrix;

namespace {

// The rows of the sums for a diagonal metric.
constexpr std::size_t from_data = 0;
constexpr std::size_t from_prior = 1;
constexpr std::size_t squares = 2;

/// Leaves the other coordinates the curvature of their marginal: the Schur complement.
void eliminate(Matrix& curvature, std::size_t k) {
  const std::vector<double> row(curvature.row(k).begin(), curvature.row(k).end());
  support::add_outer(-1 / row[k], row, curvature);
  for (std::size_t i = 0; i < row.size(); ++i) curvature(i, k) = curvature(k, i) = 0;
  curvature(k, k) = 1e-12;  // next to no mass, yet a matrix that can be factorised
}

}  // namespace

CurvatureMetric::CurvatureMetric(const Target& target, bool dense, bool from_gradients,
                                 std::size_t collapsed)
    : dense_(dense),
      from_gradients_(from_gradients),
      collapsed_(collapsed),
      sum_(dense ? target.dimension() : squares + 1, target.dimension()),
      inverse_(dense ? Matrix::identity(target.dimension()) : Matrix(1, target.dimension())) {
  if (dense_) factor_.factor(inverse_);
  if (!dense_) std::ranges::fill(inverse_.values, 1.0);
  if (!dense_ && !from_gradients_) by_node_ = NodeMetric(target);
}

void CurvatureMetric::observe(Target& target, const Point& point) {
  ++observed_;
  if (from_gradients_) {
    Point at = point;
    target.evaluate_with_gradient(at);
    if (dense_) return support::add_outer(1, at.gradient, sum_);
    for (std::size_t i = 0; i < sum_.columns; ++i)
      sum_(from_data, i) += std::pow(at.gradient[i], 2);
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
  if (!dense_) return add_diagonal(target, point, precision);
  Matrix curvature = support::curvature(target, point);
  // A node with weights beyond 10⁴ is a step. A metric as wide as that tail of a vague prior would
  // diverge wherever the weights are smaller, so the tail is left to the moves that rescale.
  constexpr double least = 1e-8;
  for (const Node& node : target.layout().nodes) {
    for (const std::size_t i : node.incoming) curvature(i, i) = std::max(curvature(i, i), least);
  }
  for (std::size_t k = sum_.rows - collapsed_; k < sum_.rows; ++k) eliminate(curvature, k);
  support::add_scaled(1, curvature.values, sum_.values);
}

// Other likelihoods are taken to be as sharp as normal noise of the residuals' size, and those of
// whole numbers as their mean row.
void CurvatureMetric::add_diagonal(Target& target, const Point& point,
                                   std::span<const double> prior) {
  const Rows& rows = target.rows();
  const auto parameters = target.model_parameters(point.position);
  const double count = target.beta() * target.weight() * static_cast<double>(rows.size());
  double weight = target.noise_precision(point);
  if (target.likelihood().support().discrete) {
    const std::vector<double> roots = support::inverse_deviations(target, point, rows);
    weight *= support::dot(roots, roots) / static_cast<double>(rows.size());
  } else if (!target.noise()) {
    weight = count / target.model().squared_error(parameters, rows, {}, Precision::full);
  }
  support::add_scaled(weight, support::gauss_newton_diagonal(target, parameters, rows),
                      sum_.row(from_data));
  const std::size_t own = target.likelihood().parameters().size();
  for (std::size_t i = 0; i < own; ++i) sum_(from_data, parameters.size() + i) += count;
  support::add_scaled(1, prior, sum_.row(from_prior));
  for (std::size_t i = 0; i < sum_.columns; ++i) sum_(squares, i) += std::pow(point.position[i], 2);
}

void CurvatureMetric::update(double memory) {
  if (observed_ == 0) return;
  Matrix mean(sum_.rows, sum_.columns);
  support::add_scaled(1 / observed_, sum_.values, mean.values);
  if (!(dense_ ? set_dense(std::move(mean)) : set_diagonal(mean))) memory = 0;
  for (double& value : sum_.values) value = memory > 0 ? memory * value : 0;
  observed_ *= memory;
}

/// These two return false if the mean is spoilt, and must be forgotten.
bool CurvatureMetric::set_dense(Matrix mean) {
  constexpr double rounding = 1e-10;  // which could leave the matrix indefinite
  // A few gradients span few directions, so their mean is shrunk to its diagonal.
  const double ridge = from_gradients_ ? static_cast<double>(mean.columns) / observed_ : rounding;
  for (std::size_t i = 0; i < mean.columns; ++i) {
    if (!std::isnormal(mean(i, i))) return false;
    mean(i, i) *= 1 + ridge;
  }
  if (factor_.factor(mean)) inverse_ = factor_.inverse();
  return true;
}

bool CurvatureMetric::set_diagonal(const Matrix& mean) {
  Matrix inverse(1, mean.columns);
  for (std::size_t i = 0; i < mean.columns; ++i) {
    inverse(0, i) = 1 / (mean(from_data, i) + mean(from_prior, i));
    if (!std::isnormal(inverse(0, i))) return false;
  }
  inverse_ = std::move(inverse);
  return by_node_.empty() ||
         by_node_.fit(mean.row(from_data), mean.row(from_prior), mean.row(squares));
}

void CurvatureMetric::colour(std::span<double> values) const {
  if (dense_) {
    factor_.solve_upper(values);
  } else {
    for (std::size_t i = 0; i < values.size(); ++i) values[i] *= std::sqrt(inverse_(0, i));
  }
}

void CurvatureMetric::whiten(std::span<double> values) const {
  if (dense_) {
    factor_.multiply_upper(values);
  } else {
    for (std::size_t i = 0; i < values.size(); ++i) values[i] /= std::sqrt(inverse_(0, i));
  }
}

void CurvatureMetric::solve(std::span<const double> gradient, std::span<double> out) const {
  if (dense_) {
    support::multiply(inverse_, gradient, out);
  } else {
    for (std::size_t i = 0; i < out.size(); ++i) out[i] = inverse_.values[i] * gradient[i];
  }
}

double CurvatureMetric::log_scale() const {
  double sum = 0;
  for (std::size_t i = 0; i + collapsed_ < factor_.size(); ++i) {
    sum += std::log(factor_.lower()(i, i));
  }
  return sum;
}

}  // namespace bann::curvature_hmc
