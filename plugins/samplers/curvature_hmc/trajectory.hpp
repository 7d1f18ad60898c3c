// Each kind of trajectory, with its accept step. A point must be collapsed for those that take a
// CollapsedTarget.
#pragma once

#include "bann/support/annealed_path.hpp"
#include "collapsed_target.hpp"
#include "mixture.hpp"

namespace bann::curvature_hmc {

struct Outcome {
  double acceptance = 0;
  double energy_acceptance = 0;  ///< what it would be with one metric everywhere, at a first try
  bool divergent = false;
};

/// Takes its metric from the mixture or, while that is empty, uses `fallback`.
Outcome follow_trajectory(CollapsedTarget& target, const MetricMixture& mixture,
                          const CurvatureMetric& fallback, double step_size, std::size_t steps,
                          Point& point, Rng& rng);

/// For a wide layer, which is never collapsed.
Outcome follow_windowed_trajectory(Target& target, const NodeMetric& metric, double step_size,
                                   std::size_t steps, Point& point, Rng& rng);

/// A proposal: the paths out of one mode and into another, or into the same one again. The log
/// weight of each estimates its mode's log mass, the first from above and the second from below.
struct Crossing {
  support::PathEnd out;
  support::PathEnd in;
  Point end;
};

/// From the mode whose chart was chosen at the point. It leaves the target's variances those of the
/// destination: see CollapsedTarget::shift_variances.
Crossing cross(CollapsedTarget& target, const MetricMixture& modes, Choice choice,
               const support::AnnealedPath& out, std::size_t destination,
               const support::AnnealedPath& in, const Point& point, Rng& rng);

}  // namespace bann::curvature_hmc
