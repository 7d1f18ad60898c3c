// The leapfrog integrator of Hamiltonian dynamics (Neal 2011, §2.3), for any density and metric.
#pragma once

#include <cmath>
#include <cstddef>
#include <span>

#include "bann/random.hpp"

namespace bann::support {

/// A trajectory whose energy rises by more than this has diverged. The value is Stan's.
inline constexpr double divergence = 1000;

/// Each step is half of `outer(time)`, the whole of `inner(time)` and the other half of `outer`;
/// halves that meet are taken as one. One of the two drifts the position and the other kicks the
/// momentum. `inner` also evaluates the gradient, and returns false where there is none, which ends
/// the trajectory. With the kick outside, the ends have gradients, for a trajectory to go on from;
/// with the drift outside they need none, so that every gradient may be a rough one.
template <class Outer, class Inner>
bool leapfrog(std::size_t steps, double step_size, Outer outer, Inner inner) {
  for (std::size_t step = 0; step < steps; ++step) {
    outer(step == 0 ? step_size / 2 : step_size);
    if (!inner(step_size)) return false;
  }
  if (steps > 0) outer(step_size / 2);
  return true;
}

/// Keeps the share `kept` of a standard normal momentum and draws the rest (Horowitz 1991).
inline void refresh_momentum(double kept, std::span<double> momentum, Rng& rng) {
  const double fresh = std::sqrt(1 - (kept * kept));
  for (double& value : momentum) value = (kept * value) + (fresh * rng.normal());
}

}  // namespace bann::support
