#include "trajectory.hpp"

#include <cmath>
#include <utility>

#include "bann/sampler.hpp"
#include "bann/support/leapfrog.hpp"

namespace bann::curvature_hmc {
namespace {

using support::add_scaled;
using support::dot;

struct PhasePoint {
  Point point;
  std::vector<double> velocity;  ///< in the chart's labelling
  double energy_error = 0;       ///< since the trajectory's start; NaN if it was ruled out

  bool diverged() const { return energy_error >= support::divergence; }
};

/// A trajectory, and the same in ever shorter steps.
struct Dynamics {
  CollapsedTarget& target;
  const support::Relabelling& labels;
  const CurvatureMetric& metric;
  double step_size;
  std::size_t steps;

  // Leapfrog is reversible and keeps volume under any force that depends on the position alone, so
  // single precision costs no exactness. The ends need only the density, in full precision.
  PhasePoint follow(const PhasePoint& start, std::size_t division) const {
    PhasePoint end{start.point, start.velocity, NAN};
    std::vector<double> acceleration(end.velocity.size());
    std::vector<double> work(end.velocity.size());
    double kinetic_change = 0;
    const auto drift = [&](double time) {
      labels.undo(end.velocity, work);
      add_scaled(time, work, end.point.position);
    };
    const auto kick = [&](double time) {
      if (!target.evaluate_with_rough_gradient(end.point)) return false;
      labels.apply(end.point.gradient, work);
      metric.solve(work, acceleration);
      kinetic_change += time * (dot(work, end.velocity) + (time / 2 * dot(work, acceleration)));
      add_scaled(time, acceleration, end.velocity);
      return true;
    };
    if (!support::leapfrog(steps * division, step_size / division, drift, kick)) return end;
    target.evaluate(end.point);
    if (std::isfinite(end.point.log_density)) {
      end.energy_error = start.point.log_density - end.point.log_density + kinetic_change;
    }
    return end;
  }
};

}  // namespace

// A trajectory that diverges is followed again in shorter steps. That is reversible if the way back
// diverges in the longer ones too (delayed rejection: Modi, Barnett and Carpenter 2024).
Outcome follow_trajectory(CollapsedTarget& target, const MetricMixture& mixture,
                          const CurvatureMetric& fallback, double step_size, std::size_t steps,
                          Point& point, Rng& rng) {
  constexpr std::size_t shortening = 4;
  constexpr std::size_t finest = 16;  // which passes through 256 times the usual curvature
  // Where rounding spoils the collapsed density, any proposal at all would look better.
  if (!std::isfinite(point.log_density)) return {};
  const Choice choice = mixture.charts().choose(point.position, rng);
  const auto& metric = mixture.empty() ? fallback : mixture[choice.chart].metric;
  const Dynamics dynamics{target, choice.labels, metric, step_size, steps};
  PhasePoint start{point, std::vector<double>(point.position.size())};
  rng.normals(start.velocity);
  metric.colour(start.velocity);

  PhasePoint end = dynamics.follow(start, 1);
  Outcome outcome{.energy_acceptance = acceptance_probability(-end.energy_error)};
  std::size_t division = 1;
  // While a chain explores, a divergence only shows that its metric is out of date.
  while (end.diverged() && division < finest && !mixture.empty()) {
    end = dynamics.follow(start, division *= shortening);
  }
  outcome.divergent = end.diverged();
  if (!(end.energy_error < support::divergence)) return outcome;

  const double log_ratio = mixture.charts().log_probability(choice, end.point.position) -
                           choice.log_probability - end.energy_error;
  for (double& value : end.velocity) value = -value;
  for (std::size_t longer = 1; longer < division; longer *= shortening) {
    if (!dynamics.follow(end, longer).diverged()) return outcome;
  }
  outcome.acceptance = acceptance_probability(log_ratio);
  if (rng.accept(log_ratio)) point = std::move(end.point);
  return outcome;
}

}  // namespace bann::curvature_hmc
