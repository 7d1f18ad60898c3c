// Most of a long trajectory's energy error is a quick ripple, which a window of states at each end
// averages away (Neal 1994), so that steps can be longer. The windows are weighed in single
// precision. That makes a move which is reversible for the rough density, and a second accept step
// corrects it to the true one.
#include <cmath>
#include <utility>

#include "bann/sampler.hpp"
#include "trajectory.hpp"

namespace bann::curvature_hmc {

using std::size_t;

Outcome follow_windowed_trajectory(Target& target, const NodeMetric& metric, double step_size,
                                   size_t steps, Point& point, Rng& rng) {
  constexpr double divergence = 1000;
  const size_t window = 1 + (steps / 16);
  const size_t before = rng.below(window);  // how many states precede the start
  Point start = point;
  target.evaluate_with_gradient(start, Precision::single);
  if (!std::isfinite(start.log_density)) return {};
  Momentum first = metric.draw(start.position, rng);
  const double level = start.log_density - metric.energy(start.position, first);

  // Of the two windows, relative to the start's.
  double near_weight = 1;
  double far_weight = 0;
  Point proposal;
  for (const bool forward : {false, true}) {
    const double time = forward ? step_size : -step_size;
    Point at = start;
    Momentum momentum = first;
    double owed = time / 2;  // a step's last half kick waits for the next step's first
    for (size_t taken = 1; taken <= (forward ? steps - before : before); ++taken) {
      metric.kick(std::exchange(owed, time), at.gradient, momentum);
      metric.drift(time, at.position, momentum);
      target.evaluate_with_gradient(at, Precision::single);
      if (!std::isfinite(at.log_density)) return {};
      const bool near = !forward || before + taken < window;
      if (!near && before + taken + window <= steps) continue;

      metric.kick(owed = time / 2, at.gradient, momentum);
      const double error = level - at.log_density + metric.energy(at.position, momentum);
      if (!(std::abs(error) < divergence)) return {.divergent = true};
      const double weight = std::exp(-error);
      (near ? near_weight : far_weight) += weight;
      if (!near && rng.uniform() * far_weight < weight) proposal = at;
    }
  }
  const double log_ratio = std::log(far_weight / near_weight);
  if (!proposal.position.empty() && rng.accept(log_ratio)) {
    const double rough_gain = proposal.log_density - start.log_density;
    target.evaluate(proposal);
    if (rng.accept(proposal.log_density - point.log_density - rough_gain)) {
      point = std::move(proposal);
    }
  }
  const double acceptance = acceptance_probability(log_ratio);
  return {.acceptance = acceptance, .energy_acceptance = acceptance};
}

}  // namespace bann::curvature_hmc
