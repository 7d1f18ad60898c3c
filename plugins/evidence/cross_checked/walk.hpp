// The evidence from a walk over sizes that starts afresh whenever it meets a known mode.
//
// The walk has one more state than the networks: a pause, of mass 1. From the pause it tries a
// draw from the modes' envelopes by rejection sampling; from a network it returns to the pause with
// probability min(1, envelope / posterior). Time at a size over time in the pause is then that
// size's evidence (regeneration: Mykland, Tierney and Yu 1995; Brockwell and Kadane 2005).
//
// Modes need no path between them, and the envelopes need not fit well: what they leave out, be
// it a tail or a network with surplus nodes, is measured by the excursions that reach it.
#pragma once

#include "bann/support/bridge.hpp"
#include "modes.hpp"
#include "moves.hpp"

namespace bann::evidence {

struct Walked {
  support::LogMass evidence;
  size_t modes = 0;
  size_t fewest_nodes = 0;
  size_t round_trips = 0;  ///< from the pause to the full size, and back
  double longest = 1;      ///< the share of the estimate that the longest one gave
  support::RunningCovariance log_variances;  ///< of the posterior at the full size

  /// With more than this, the walk may hold traps that it met too seldom to weigh.
  static constexpr double longest_allowed = 0.2;
  bool trapped() const { return longest > longest_allowed; }
};

/// Walks until the standard error is within `tolerance` or evaluations reach `limit`. It tunes
/// `moves` on the way. Some size must have a mode.
Walked walk(CollapsedNetwork& network, Moves& moves, const Modes& modes, double tolerance,
            std::uint64_t limit, Rng& rng);

}  // namespace bann::evidence
