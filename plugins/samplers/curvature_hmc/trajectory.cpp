#include "trajectory.hpp"

#include <cmath>
#include <utility>
#include <vector>

#include "bann/sampler.hpp"

namespace bann::curvature_hmc {

// Leapfrog is reversible and keeps volume under any force that depends on the position alone, so
// single precision costs no exactness. It begins and ends with half a drift, so that the ends need
// only the density, which is taken in full precision.
Outcome follow_trajectory(Landscape& landscape, Atlas& atlas, const Metric& fallback,
                          double step_size, std::size_t steps, Point& point, Rng& rng) {
  constexpr double divergence = 1000;
  // Where rounding spoils the collapsed density, any proposal at all would look better.
  if (!std::isfinite(point.log_density)) return {};
  const Choice choice = atlas.choose(point.position, rng);
  const Metric& metric = atlas.empty() ? fallback : atlas.charts()[choice.chart].metric;

  // All but `drift` are in the chart's labelling.
  const std::size_t size = point.position.size();
  std::vector<double> velocity(size);
  std::vector<double> force(size);
  std::vector<double> acceleration(size);
  std::vector<double> drift(size);
  rng.normals(velocity);
  metric.colour(velocity);

  Point proposal = point;
  const auto move = [&](double time) {
    choice.from_chart(velocity, drift);
    support::add_scaled(time, drift, proposal.position);
  };
  double kinetic_change = 0;
  for (std::size_t step = 0; step < steps; ++step) {
    move(step == 0 ? step_size / 2 : step_size);
    landscape.evaluate_with_rough_gradient(proposal);
    if (!std::isfinite(proposal.log_density)) return {};
    choice.to_chart(proposal.gradient, force);
    metric.solve(force, acceleration);
    kinetic_change += step_size * (support::dot(force, velocity) +
                                   (step_size / 2 * support::dot(force, acceleration)));
    support::add_scaled(step_size, acceleration, velocity);
  }
  move(step_size / 2);
  landscape.evaluate(proposal);
  if (!std::isfinite(proposal.log_density)) return {};

  const double energy_error = point.log_density - proposal.log_density + kinetic_change;
  const double log_ratio =
      atlas.log_probability(choice, proposal.position) - choice.log_probability - energy_error;
  if (rng.accept(log_ratio)) point = std::move(proposal);
  return {.acceptance = acceptance_probability(log_ratio),
          .energy_acceptance = acceptance_probability(-energy_error),
          .divergent = !(energy_error < divergence)};
}

}  // namespace bann::curvature_hmc
