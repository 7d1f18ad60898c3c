#include "bann/support/output_layer.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>

#include "bann/error.hpp"
#include "bann/support/subnetwork.hpp"

namespace bann::support {
namespace {

/// A pivot's square below this share of its diagonal element is mostly rounding.
constexpr double least_pivot = 1e-13;

std::size_t first_of_layer(const Target& target) {
  return target.layout().size() - target.layout().linear;
}

/// Of all that lies below the layer.
double log_prior(const Target& target, const Point& point) {
  const std::vector<double> variances = prior_variances(target, point);
  double sum = log_prior_beyond_groups(target, point);
  for (std::size_t i = 0; i < first_of_layer(target); ++i) {
    if (variances[i] == 0) continue;
    const double square = point.position[i] * point.position[i];
    sum -= (std::log(2 * std::numbers::pi * variances[i]) + (square / variances[i])) / 2;
  }
  return sum;
}

}  // namespace

double log_prior_beyond_groups(const Target& target, const Point& point) {
  const auto own = std::span(point.position).last(target.prior().parameters().size());
  return target.prior().log_density(target.model_parameters(point.position), own, {}, {});
}

void fill_basis(const Target& target, const Point& point, Matrix& basis) {
  check_interrupt();
  basis.rows = target.layout().linear;
  basis.columns = target.rows().size();
  basis.values.resize(basis.rows * basis.columns);
  target.model().basis(target.model_parameters(point.position), target.rows(), basis.values);
  ++target.counts().evaluations;
}

bool OutputLayer::suits(const Target& target) {
  return target.layout().has_outputs && target.layout().linear > 0 && target.noise();
}

void OutputLayer::require(const Target& target, const std::string& method) {
  if (suits(target)) return;
  if (target.layout().linear > 0 && !target.noise()) {
    throw Refusal(method + " integrates out the output layer, which needs the gaussian likelihood");
  }
  throw Refusal(method + " needs a linear output layer; " + target.model_name() + " has none");
}

double OutputLayer::log_marginal(const Target& target, const Point& point) {
  regress(target, point);
  const double log_integral = integrate(target, point);
  if (!std::isfinite(log_integral)) ++target.counts().non_finite;
  return log_integral + log_prior(target, point);
}

double OutputLayer::redraw(const Target& target, Point& point, Rng& rng) {
  regress(target, point);
  const double log_integral = integrate(target, point);
  if (std::isfinite(log_integral)) draw(target, point, rng);
  if (!std::isfinite(log_integral)) ++target.counts().non_finite;
  return log_integral + log_prior(target, point);
}

void OutputLayer::regress(const Target& target, const Point& point) {
  fill_basis(target, point, basis_);
  gram_ = Matrix(basis_.rows, basis_.rows);
  add_gram(1, basis_, gram_);
  projection_.resize(basis_.rows);
  multiply(basis_, target.rows().target(), projection_);
}

void OutputLayer::swap_input(const Target& target, std::size_t input, std::span<double> values) {
  std::ranges::swap_ranges(basis_.row(input), values);
  multiply(basis_, basis_.row(input), gram_.row(input));
  for (std::size_t k = 0; k < gram_.rows; ++k) gram_(k, input) = gram_(input, k);
  projection_[input] = dot(basis_.row(input), target.rows().target());
}

double OutputLayer::integrate(const Target& target, const Point& point) {
  const double noise_precision = target.beta() * target.weight() / point.variances.back();
  const std::vector<double> variances = prior_variances(target, point);
  Matrix precision = gram_;
  for (double& value : precision.values) value *= noise_precision;
  double log_determinant = 0;
  rounding_ = 0;
  for (std::size_t i = 0, at = first_of_layer(target); i < precision.rows; ++i, ++at) {
    if (variances[at] == 0) continue;
    rounding_ += precision(i, i) * variances[at] * std::numeric_limits<double>::epsilon();
    precision(i, i) += 1 / variances[at];
    log_determinant += std::log(variances[at]);
  }
  if (!precision_.factor(precision)) return -INFINITY;
  for (std::size_t i = 0; i < precision.rows; ++i) {
    if (!(std::pow(precision_.lower()(i, i), 2) > least_pivot * precision(i, i))) return -INFINITY;
  }
  whitened_mean_ = projection_;
  for (double& value : whitened_mean_) value *= noise_precision;
  precision_.solve_lower(whitened_mean_);
  return (dot(whitened_mean_, whitened_mean_) - log_determinant - precision_.log_determinant()) / 2;
}

void OutputLayer::draw(const Target& target, Point& point, Rng& rng) const {
  const auto layer = std::span(point.position).subspan(first_of_layer(target), gram_.rows);
  rng.normals(layer);
  add_scaled(1, whitened_mean_, layer);
  precision_.solve_upper(layer);
}

}  // namespace bann::support
