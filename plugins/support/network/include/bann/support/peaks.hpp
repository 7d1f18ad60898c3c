// The search for the peaks of a collapsed network's posterior, by many climbs.
#pragma once

#include <cmath>

#include "bann/support/collapsed_network.hpp"

namespace bann::support::collapsed {

struct Peak {
  State state;  ///< evaluated
  double height = 0;
};

/// A peak this many nats below another of its size holds no mass that matters.
inline constexpr double negligible_depth = 25;

/// Quasi-Newton ascent of the marginal form. It gives up once it is too slow to come near `rival`.
Peak climb(CollapsedNetwork& network, State start, double rival = -INFINITY);

/// Whether two climbs ended at one peak: at much the same height and, but for the nodes' order and
/// signs, with much the same weights. Heights alone would merge the modes of symmetric data.
bool same_peak(const CollapsedNetwork& network, const Peak& a, const Peak& b);

/// Random weights, whose weighted sum has about the deviation `scale`.
void set_node(const CollapsedNetwork& network, State& state, size_t node, double scale, Rng& rng);

/// Finds the peaks at one size, in rounds. A round begins with new starts, and goes on with the
/// highest peaks, each with a node replaced: peaks share most of their nodes.
class PeakSearch {
 public:
  /// Most new starts grow from the highest of the `smaller` peaks, if there are any.
  PeakSearch(CollapsedNetwork& network, size_t nodes, std::vector<Peak> smaller = {})
      : network_(network), nodes_(nodes), smaller_(std::move(smaller)) {}

  size_t climbs_in_a_round() const { return new_starts() + (2 * (nodes_ - 1)); }
  /// Returns true if the climb reached a new peak.
  bool climb_again(Rng& rng);
  /// Distinct, the highest first.
  const std::vector<Peak>& peaks() const { return peaks_; }

 private:
  size_t new_starts() const { return 3 + nodes_; }  ///< a larger network has more peaks
  State next_start(Rng& rng);

  CollapsedNetwork& network_;
  size_t nodes_;
  std::vector<Peak> smaller_;
  std::vector<Peak> peaks_;
  size_t climbs_ = 0;
};

}  // namespace bann::support::collapsed
