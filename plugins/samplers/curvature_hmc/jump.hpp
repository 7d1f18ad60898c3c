// A jump from one mode to another, and its accept step.
#pragma once

#include <cstddef>
#include <cstdint>

#include "atlas.hpp"
#include "landscape.hpp"

namespace bann::curvature_hmc {

enum class Jump : std::uint8_t { untried, hopeless, rejected, accepted };

/// From the chart that was chosen at the point to `destination`. `log_odds` is that of proposing
/// the jump back against this one. The point must have entered the landscape.
Jump jump(Landscape& landscape, Atlas& gates, const Choice& choice, std::size_t destination,
          double log_odds, double step_size, Point& point, Rng& rng);

}  // namespace bann::curvature_hmc
