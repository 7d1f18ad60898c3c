// Each kind of trajectory, with its accept step. A point must be collapsed for those that take a
// CollapsedTarget.
#pragma once

#include <cstdint>

#include "collapsed_target.hpp"
#include "mixture.hpp"

namespace bann::curvature_hmc {

struct Outcome {
  double acceptance = 0;
  double energy_acceptance = 0;  ///< what it would be with one metric everywhere
  bool divergent = false;
};

/// Takes its metric from the mixture or, while that is empty, uses `fallback`.
Outcome follow_trajectory(CollapsedTarget& target, MetricMixture& mixture,
                          const CurvatureMetric& fallback, double step_size, std::size_t steps,
                          Point& point, Rng& rng);

/// For a wide layer, which is never collapsed.
Outcome follow_windowed_trajectory(Target& target, const NodeMetric& metric, double step_size,
                                   std::size_t steps, Point& point, Rng& rng);

enum class Jump : std::uint8_t { untried, hopeless, rejected, accepted };

/// From the mode whose chart was chosen at the point to `destination`. `log_odds` is that of
/// proposing the jump back against this one.
Jump jump(CollapsedTarget& target, MetricMixture& modes, const Choice& choice,
          std::size_t destination, double log_odds, double step_size, Point& point, Rng& rng);

}  // namespace bann::curvature_hmc
