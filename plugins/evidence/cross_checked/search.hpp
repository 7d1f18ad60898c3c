// Searches for the posterior's peaks, at each size that the data need, until the searches agree.
#pragma once

#include "bann/support/peaks.hpp"
#include "polar.hpp"

namespace bann::evidence {

/// In nats. Laplace's approximation is good to a few, so a peak this much lighter cannot matter.
inline constexpr double laplace_margin = 8;

/// A peak about which a mode may be fitted.
struct Candidate {
  Peak peak;
  State centre;         ///< the peak's own state, unless that has no direction
  double log_mass = 0;  ///< by Laplace's approximation
  size_t finders = 1;   ///< how many searches reached it
  size_t last_finder = 0;
};

struct Search {
  std::vector<Candidate> candidates;  ///< distinct, of every size, the heaviest first
  size_t searches = 0;                ///< independent ones
  size_t agreeing = 0;  ///< those that found the heaviest peak, or one of its size about as high
};

/// Stops sooner if the network's evaluations reach `limit`. It also climbs from each of `hints`.
Search search_modes(CollapsedNetwork& network, std::span<const State> hints, std::uint64_t limit,
                    Rng& rng);

}  // namespace bann::evidence
