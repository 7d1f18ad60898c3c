// The production store of GR4J (Perrin, Michel and Andréassian 2003, Journal of Hydrology 279): a
// soil that passes on more of the rain the wetter it is, and evaporates less the drier it is.
#pragma once

#include <cmath>

namespace bann::support {

/// The share of a store that leaves it in so many days, at a rate that goes as the fifth power of
/// its fill: 1 − (1 + days fill⁴)^(−1/4).
inline double outflow_share(double fill, double days) {
  return 1 - (1 / std::sqrt(std::sqrt(1 + (days * fill * fill * fill * fill))));
}

struct SoilStore {
  double capacity = 300;  ///< in mm: near the median of that paper's 429 catchments
  double fill = 0.5;      ///< as a share of the capacity

  /// The water that runs off or percolates in one step.
  double pass(double water, double potential_evaporation, double days = 1) {
    const double net = water - potential_evaporation;
    const double demand = std::tanh(std::abs(net) / capacity);
    double passing = 0;
    if (net > 0) {
      const double stored = (1 - (fill * fill)) * demand / (1 + (fill * demand));
      fill += stored;
      passing = std::fmax(net - (stored * capacity), 0.0);
    } else {
      fill -= fill * (2 - fill) * demand / (1 + ((1 - fill) * demand));
    }
    const double percolation = fill * outflow_share(fill * (4.0 / 9), days);
    fill -= percolation;
    return passing + (percolation * capacity);
  }
};

}  // namespace bann::support
