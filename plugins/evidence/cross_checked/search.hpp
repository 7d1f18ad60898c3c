// Finds the posterior's modes, at each size that the data need.
#pragma once

#include <cmath>

#include "network.hpp"

namespace bann::evidence {

struct Peak {
  State state;
  double height = 0;           ///< of the density that was maximised
  double laplace = -INFINITY;  ///< a rough log mass; −∞ if a node is surplus or the fit is poor
  size_t finders = 0;          ///< how many searches reached it
  size_t last_finder = 0;
};

struct Search {
  std::vector<Peak> peaks;  ///< distinct, of every size, the heaviest first
  size_t searches = 0;      ///< independent ones
  size_t agreeing = 0;  ///< those that found the heaviest peak, or one of its size about as high
};

/// Repeats a search until several agree, or until the network's evaluations reach `limit`. While a
/// peak that may matter has been found only once, it makes at least 24 searches. It also climbs
/// from each of `hints`.
Search search_modes(Network& network, std::span<const State> hints, std::uint64_t limit, Rng& rng);

}  // namespace bann::evidence
