// Weights that are given as logs, and need not add up to one.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "bann/random.hpp"

namespace bann::support {

/// The weights themselves, as shares of their sum.
std::vector<double> normalised(std::span<const double> log_weights);
/// Kish's effective sample size, as a share of the number of weights; 0 if all are zero.
double effective_share(std::span<const double> log_weights);
/// An index, with probability in proportion to its weight.
std::size_t choose(std::span<const double> log_weights, Rng& rng);
/// Systematic resampling: `count` indices, in random order so that any few are a fair sample too.
std::vector<std::size_t> resample(std::span<const double> log_weights, std::size_t count, Rng& rng);

}  // namespace bann::support
