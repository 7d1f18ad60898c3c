// One trajectory and its accept step.
#pragma once

#include <cstddef>

#include "atlas.hpp"
#include "landscape.hpp"

namespace bann::curvature_hmc {

struct Outcome {
  double acceptance = 0;
  double energy_acceptance = 0;  ///< what it would be with one metric everywhere
  bool divergent = false;
};

/// Takes its metric from the atlas or, while that is empty, uses `fallback`. The point must have
/// entered the landscape.
Outcome follow_trajectory(Landscape& landscape, Atlas& atlas, const Metric& fallback,
                          double step_size, std::size_t steps, Point& point, Rng& rng);

/// For a wide layer, which is never collapsed.
Outcome follow_windowed_trajectory(Target& target, const NodeMetric& metric, double step_size,
                                   std::size_t steps, Point& point, Rng& rng);

}  // namespace bann::curvature_hmc
