#include "bann/support/laplace.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numbers>
#include <utility>

#include "bann/support/curvature.hpp"
#include "bann/support/optimise.hpp"

namespace bann::support {
namespace {

using std::size_t;

constexpr double two_pi = 2 * std::numbers::pi;

/// With the variances held.
void maximise(Target& target, Point& point) {
  constexpr double first_damping = 1e-9;  // next to none, since it starts near the mode
  constexpr double least_gain = 1e-4;     // nats
  int steps_left = 50;
  const auto objective = [&](std::span<const double> position, std::span<double> gradient) {
    point.position.assign(position.begin(), position.end());
    gradient.empty() ? target.evaluate(point) : target.evaluate_with_gradient(point);
    std::ranges::transform(point.gradient, gradient.begin(), std::negate());
    return -point.log_density;
  };
  const auto matrix = [&](auto /*position*/) { return curvature(target, point); };
  double before = INFINITY;
  const auto monitor = [&](const Iterate& at) {
    const double gain = std::exchange(before, at.value) - at.value;
    return --steps_left > 0 && gain >= least_gain;
  };
  objective(minimise_levenberg(objective, matrix, point.position, first_damping, monitor).position,
            {});
}

/// Re-estimates the variances. Returns the log evidence that the ones before gave, or NaN.
double re_estimate(Target& target, Point& point) {
  Cholesky factor;
  if (!factor.factor(curvature(target, point))) return NAN;
  const Matrix covariance = factor.inverse();
  const auto dimension = static_cast<double>(target.dimension());
  double log_evidence =
      point.log_density + (((dimension * std::log(two_pi)) - factor.log_determinant()) / 2);
  // The log of a variance is taken as normal too, with variance 2 / (degrees + count).
  const auto update = [&](const Variance& prior, double& variance, double count, double squares) {
    if (prior.fixed()) return;
    log_evidence += prior.log_density(variance) + std::log(variance) +
                    (std::log(2 * two_pi / (prior.degrees + count)) / 2);
    variance = 1 / prior.precision(count, squares);
  };
  auto determined = static_cast<double>(target.layout().size());
  for (size_t g = 0; g < target.groups().size(); ++g) {
    const NormalGroup& group = target.groups()[g];
    const Variance prior = target.group_variance(g, point.position);
    double undetermined = 0;
    double squares = 0;
    for (const size_t i : group.members) {
      undetermined += covariance(i, i) / point.variances[g];
      squares += point.position[i] * point.position[i];
    }
    determined -= undetermined;
    // The target's density already holds the prior of a variance whose scale is a parameter.
    if (group.log_scale) log_evidence -= prior.log_density(point.variances[g]);
    const double count = static_cast<double>(group.members.size()) - undetermined;
    update(prior, point.variances[g], std::max(0.0, count), squares);
  }
  if (target.noise()) {
    const double count = (target.weight() * static_cast<double>(target.rows().size())) - determined;
    update(*target.noise(), point.variances.back(), std::max(0.0, count),
           target.weight() * point.misfit);
  }
  return log_evidence;
}

}  // namespace

double fit_laplace(Target& target, Point& point) {
  constexpr int most_rounds = 30;   // a surplus node's variance can shrink for ever
  constexpr double settled = 1e-3;  // nats: far below the approximation's own error
  double log_evidence = NAN;
  for (int round = 0; round < most_rounds; ++round) {
    maximise(target, point);
    const double before = std::exchange(log_evidence, re_estimate(target, point));
    if (std::isnan(log_evidence) || std::abs(log_evidence - before) < settled) break;
  }
  return log_evidence;
}

}  // namespace bann::support
