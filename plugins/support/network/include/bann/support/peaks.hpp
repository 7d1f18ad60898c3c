// The steps of a search for the peaks of a collapsed network's posterior.
#pragma once

#include "bann/support/collapsed_network.hpp"

namespace bann::support::collapsed {

/// A peak this many nats below another of its size holds no mass that matters.
inline constexpr double hopeless = 25;

/// Quasi-Newton ascent of the marginal form. It gives up once it is too slow to come near `rival`.
/// Leaves the state evaluated, and returns its height.
double climb(Network& network, State& state, double rival);

/// Random weights, whose weighted sum has about the deviation `scale`.
void set_node(const Network& network, State& state, size_t node, double scale, Rng& rng);
/// Adds the best of a few random nodes.
void add_node(Network& network, State& state, Rng& rng);

}  // namespace bann::support::collapsed
