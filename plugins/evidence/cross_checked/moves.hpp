// Moves that work anywhere in the posterior, at any size and level, with no knowledge of its modes.
#pragma once

#include <map>

#include "persistent_hmc.hpp"

namespace bann::evidence {

class Moves {
 public:
  explicit Moves(CollapsedNetwork& network) : network_(network) {}

  /// Each move that keeps the size, once. With a gain above zero it also tunes the steps.
  void sweep(Walker& walker, const Level& level, Rng& rng, double gain = 0);

  /// Proposes a node from the prior, or the loss of one (Green 1995). The walk's density at a size
  /// is the posterior's times e^log_weights[size], and it stays at or above `fewest` nodes.
  void birth_or_death(Walker& walker, std::span<const double> log_weights, size_t fewest, Rng& rng);

 private:
  PersistentHmc& dynamics_for(size_t nodes, double beta);
  void shift_variance(State& state, const Level& level, size_t slot, Rng& rng);
  void rescale(State& state, const Level& level, Rng& rng);
  void redraw_node(State& state, double beta, Rng& rng);
  void accept_candidate(State& state, const Level& level, double log_hastings, Rng& rng);

  CollapsedNetwork& network_;
  std::map<std::pair<int, size_t>, PersistentHmc>
      dynamics_;  ///< by the octave of 1 / β, then by size
  State candidate_;
};

}  // namespace bann::evidence
