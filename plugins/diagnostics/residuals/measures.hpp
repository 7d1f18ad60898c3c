// What is measured of the quantile residuals under one draw.
#pragma once

#include <span>
#include <vector>

namespace bann::residuals {

struct Measures {
  std::vector<double> correlations;  ///< between rows 1, 2, … apart
  std::vector<double> spreads;       ///< root mean squares, in equal parts by rising output
  std::vector<double> densities;     ///< of the probabilities, in equal bins

  double spread_ratio = 1;  ///< mean size in the top third of the outputs over that in the bottom
  double spread_score = 0;  ///< their difference in standard errors (Levene 1960)
  double root_mean_square = 1;
  double geary_ratio = 0;  ///< mean size over root mean square
};

/// Needs some tens of rows.
Measures measure(std::span<const double> residuals, std::span<const double> outputs);

}  // namespace bann::residuals
