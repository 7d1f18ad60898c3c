// R-hat and effective sample sizes of Vehtari, Gelman, Simpson, Carpenter and Bürkner (2021).
// `draws` holds `chains` chains of equal length, one after another. NaN if there are too few draws.
#pragma once

#include <cstddef>
#include <span>

namespace bann::support {

struct Convergence {
  double rhat = 0;  ///< rank-normalised and split; the larger of bulk and folded
  double ess_bulk = 0;
  double ess_tail = 0;
};
Convergence convergence(std::span<const double> draws, std::size_t chains);

/// For the mean of the values as they are, with split chains.
double ess_mean(std::span<const double> draws, std::size_t chains);
/// The Monte Carlo standard error of that mean.
double standard_error(std::span<const double> draws, std::size_t chains);

}  // namespace bann::support
