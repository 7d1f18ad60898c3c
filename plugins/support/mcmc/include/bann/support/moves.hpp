// Pieces of random-walk moves, for samplers that update a few coordinates at a time.
#pragma once

#include <cmath>

#include "bann/target.hpp"

namespace bann::support {

/// A random factor for a step, mostly between 1/10 and 10. It does not depend on the state, so a
/// symmetric proposal stays symmetric.
inline double mixed_scale(Rng& rng) { return std::exp(1.2 * rng.normal()); }

/// Evaluates `proposal`, and swaps it with `point` if Metropolis–Hastings accepts it.
/// `log_correction` is the rest of the log ratio. Returns the probability of accepting.
double try_proposal(Target& target, Point& point, Point& proposal, Rng& rng,
                    double log_correction = 0);

/// A Metropolis move for each of the likelihood's and the prior's own parameters.
void walk_own_parameters(Target& target, Point& point, Rng& rng);

}  // namespace bann::support
