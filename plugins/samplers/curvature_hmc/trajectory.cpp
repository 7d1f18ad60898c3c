#include "trajectory.hpp"

#include <cmath>
#include <utility>

#include "bann/sampler.hpp"
#include "bann/support/leapfrog.hpp"

namespace bann::curvature_hmc {

using support::add_scaled;
using support::dot;

// Leapfrog is reversible and keeps volume under any force that depends on the position alone, so
// single precision costs no exactness. The ends need only the density, in full precision.
Outcome follow_trajectory(CollapsedTarget& target, MetricMixture& mixture,
                          const CurvatureMetric& fallback, double step_size, std::size_t steps,
                          Point& point, Rng& rng) {
  // Where rounding spoils the collapsed density, any proposal at all would look better.
  if (!std::isfinite(point.log_density)) return {};
  const Choice choice = mixture.choose(point.position, rng);
  const auto& metric = mixture.empty() ? fallback : mixture.charts()[choice.chart].metric;

  std::vector<double> velocity(point.position.size());  // in the chart's labelling
  std::vector<double> acceleration(velocity.size());
  std::vector<double> work(velocity.size());
  rng.normals(velocity);
  metric.colour(velocity);
  Point proposal = point;
  double kinetic_change = 0;
  const auto drift = [&](double time) {
    choice.labels.undo(velocity, work);
    add_scaled(time, work, proposal.position);
  };
  const auto kick = [&](double time) {
    if (!target.evaluate_with_rough_gradient(proposal)) return false;
    choice.labels.apply(proposal.gradient, work);
    metric.solve(work, acceleration);
    kinetic_change += time * (dot(work, velocity) + (time / 2 * dot(work, acceleration)));
    add_scaled(time, acceleration, velocity);
    return true;
  };
  if (!support::leapfrog(steps, step_size, drift, kick)) return {};
  target.evaluate(proposal);
  if (!std::isfinite(proposal.log_density)) return {};

  const double energy_error = point.log_density - proposal.log_density + kinetic_change;
  const double log_ratio =
      mixture.log_probability(choice, proposal.position) - choice.log_probability - energy_error;
  if (rng.accept(log_ratio)) point = std::move(proposal);
  return {.acceptance = acceptance_probability(log_ratio),
          .energy_acceptance = acceptance_probability(-energy_error),
          .divergent = !(energy_error < support::divergence)};
}

}  // namespace bann::curvature_hmc
