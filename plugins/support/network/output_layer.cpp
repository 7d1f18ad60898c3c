#include "bann/support/output_layer.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>

#include "bann/error.hpp"

namespace bann::support {
namespace {

constexpr double impossible = -std::numeric_limits<double>::infinity();

double beyond_groups(const Target& target, const Point& point) {
  const std::span<const double> position = point.position;
  // A likelihood with normal noise has no parameters in the position.
  return target.prior().log_density(target.model_parameters(position),
                                    position.subspan(target.layout().size()), {}, {});
}

}  // namespace

void OutputLayer::require(const Target& target, const std::string& method) {
  if (!target.layout().has_outputs || target.layout().linear == 0) {
    throw Refusal(method + " needs a linear output layer; " + target.model_name() + " has none");
  }
  if (!target.noise()) {
    throw Refusal(method + " integrates out the output layer, which needs the gaussian likelihood");
  }
}

double OutputLayer::log_marginal(const Target& target, const Point& point) {
  return integrate(target, point) + beyond_groups(target, point);
}

double OutputLayer::redraw(const Target& target, Point& point, Rng& rng) {
  const double log_integral = integrate(target, point);
  if (!std::isfinite(log_integral)) return impossible;
  const std::size_t count = whitened_mean_.size();
  const auto layer = std::span(point.position).subspan(target.layout().size() - count, count);
  rng.normals(layer);
  add_scaled(1, whitened_mean_, layer);
  precision_.solve_upper(layer);
  return log_integral + beyond_groups(target, point);
}

double OutputLayer::integrate(const Target& target, const Point& point) {
  check_interrupt();
  const Rows& rows = target.rows();
  const std::size_t count = target.layout().linear;
  const std::size_t first = target.layout().size() - count;
  basis_.rows = count;
  basis_.columns = rows.size();
  basis_.values.resize(count * rows.size());
  target.model().basis(target.model_parameters(point.position), rows, basis_.values);
  ++target.counts().evaluations;

  const double noise_precision = target.beta() / point.variances.back();
  Matrix precision(count, count);
  add_gram(noise_precision, basis_, precision);

  double log_prior = 0;
  for (std::size_t g = 0; g < target.groups().size(); ++g) {
    const double variance = point.variances[g];
    const std::vector<std::size_t>& members = target.groups()[g].members;
    log_prior -= 0.5 * members.size() * std::log(2 * std::numbers::pi * variance);
    for (const std::size_t i : members) {
      if (i < first) {
        log_prior -= 0.5 * point.position[i] * point.position[i] / variance;
      } else {
        precision(i - first, i - first) += 1 / variance;
      }
    }
  }

  bool sound = precision_.factor(precision);
  for (std::size_t i = 0; sound && i < count; ++i) {
    const double pivot = precision_.lower()(i, i);
    sound = pivot * pivot > 1e-13 * precision(i, i);
  }
  if (!sound) {
    ++target.counts().non_finite;
    return impossible;
  }
  whitened_mean_.resize(count);
  multiply(basis_, rows.target(), whitened_mean_);
  for (double& value : whitened_mean_) value *= noise_precision;
  precision_.solve_lower(whitened_mean_);
  return log_prior + (0.5 * (dot(whitened_mean_, whitened_mean_) - precision_.log_determinant() +
                             (count * std::log(2 * std::numbers::pi))));
}

}  // namespace bann::support
