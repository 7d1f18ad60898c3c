// Most of a long trajectory's energy error is a quick ripple, which a window of states at each end
// averages away (Neal 1994), so that steps can be longer. The windows are weighed in single
// precision. That makes a move which is reversible for the rough density, and a second accept step
// corrects it to the true one.
#include <cmath>
#include <utility>

#include "bann/sampler.hpp"
#include "bann/support/leapfrog.hpp"
#include "trajectory.hpp"

namespace bann::curvature_hmc {

using std::size_t;

Outcome follow_windowed_trajectory(Target& target, const NodeMetric& metric, double step_size,
                                   size_t steps, Point& point, Rng& rng) {
  constexpr size_t steps_a_state = 16;  // a longer window would shorten the move
  const size_t window = 1 + (steps / steps_a_state);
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
    Point at = start;
    Momentum momentum = first;
    const auto kick = [&](double time) { metric.kick(time, at.gradient, momentum); };
    const auto drift = [&](double time) {
      metric.drift(time, at.position, momentum);
      target.evaluate_with_gradient(at, Precision::single);
      return std::isfinite(at.log_density);
    };
    for (size_t taken = 0; taken < (forward ? steps - before : before);) {
      const bool near = !forward || before + taken + 1 < window;
      // From the last state of the near window to the first of the far one is a single stretch.
      const size_t stretch = !near && before + taken < window ? steps + 2 - (2 * window) : 1;
      if (!support::leapfrog(stretch, forward ? step_size : -step_size, kick, drift)) return {};
      taken += stretch;
      const double error = level - at.log_density + metric.energy(at.position, momentum);
      if (!(std::abs(error) < support::divergence)) return {.divergent = true};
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
