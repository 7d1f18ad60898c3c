// The search for the peaks of a collapsed network's posterior, by many climbs.
#pragma once

#include <functional>
#include <utility>
#include <vector>

#include "bann/support/collapsed_network.hpp"

namespace bann::support::collapsed {

struct Peak {
  State state;  ///< evaluated
  double height = 0;
  double log_mass = 0;
};

/// Whether two climbs ended at one peak: at much the same height and, but for the nodes' order and
/// signs, with much the same weights. Heights alone would merge the modes of symmetric data.
bool same_peak(const CollapsedNetwork& network, const Peak& a, const Peak& b);

/// Finds peaks by basin hopping (Wales and Doye 1997). After a few new starts, a hop adds a node to
/// the present peak, climbs, takes another away and climbs again: a spare node lets the others
/// rearrange, where one replaced in place mostly falls back.
class PeakSearch {
 public:
  /// `log_mass` weighs a peak. The highest is often a narrow one, tens of nats above the heaviest.
  PeakSearch(CollapsedNetwork& network, std::function<double(const State&)> log_mass)
      : network_(network), log_mass_(std::move(log_mass)) {}

  void climb_again(Rng& rng);
  /// Distinct, the heaviest first.
  const std::vector<Peak>& peaks() const { return peaks_; }

 private:
  State next_start(Rng& rng);

  CollapsedNetwork& network_;
  std::function<double(const State&)> log_mass_;
  std::vector<Peak> peaks_;
  Peak present_;
  size_t climbs_ = 0;
};

}  // namespace bann::support::collapsed
