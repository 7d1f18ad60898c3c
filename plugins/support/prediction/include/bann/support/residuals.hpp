// Quantile residuals (Dunn and Smyth 1996), which are standard normal if the likelihood suits.
#pragma once

#include <span>
#include <vector>

#include "bann/likelihood.hpp"

namespace bann::support {

/// For each row, the normal value that has the probability which the likelihood gives its target.
/// For a whole number, that is drawn from within its step of the distribution function, and for a
/// censored row from beyond its limit. Whole numbers give NaN without a distribution function.
std::vector<double> quantile_residuals(Likelihood& likelihood, std::span<const double> own,
                                       const Rows& rows, std::span<const double> outputs, Rng& rng);

}  // namespace bann::support
