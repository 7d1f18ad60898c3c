// A degree-day snow store, as in the HBV model (Lindström and others 1997, Journal of Hydrology
// 201), without refreezing or water held in the pack.
#pragma once

#include <algorithm>

namespace bann::support {

struct SnowStore {
  /// Air temperatures on Earth lie between these, in °C. Others are in another unit.
  static constexpr double coldest = -95;
  static constexpr double hottest = 60;
  /// Snow turns to rain over this many degrees, centred on the threshold.
  static constexpr double mixed_range = 2;

  double threshold = 0;  ///< in °C
  double melt = 3;       ///< for each degree above it, each day: a usual value, in mm
  double depth = 0;      ///< as water

  /// The rain and the melt that reach the ground in one step.
  double pass(double precipitation, double celsius, double days = 1) {
    const double warmth = celsius - threshold;
    const double snowfall = precipitation * std::clamp(0.5 - (warmth / mixed_range), 0.0, 1.0);
    const double melted = std::min(depth + snowfall, melt * days * std::max(warmth, 0.0));
    depth = depth + snowfall - melted;
    return precipitation - snowfall + melted;
  }
};

}  // namespace bann::support
