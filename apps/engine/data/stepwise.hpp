// The stepwise choice of a series' inputs, in groups.
#pragma once

#include <cstddef>
#include <vector>

#include "data/feature_trials.hpp"

namespace bann {

inline constexpr std::size_t most_proposed = 30;  ///< inputs, which bounds the time of the run
inline constexpr double group_cost = 0.005;  ///< the share of the squared error that one must gain

/// The gain from `fewer` to `more`, less the cost of its inputs and of the rows that they lack.
Gain net_gain(FeatureTrials& trials, const Features& fewer, const BlockErrors& before,
              const Features& more, const BlockErrors& after);

/// `start`, and those of the candidates that earn their cost.
Features select_stepwise(FeatureTrials& trials, const Features& start,
                         const std::vector<Candidate>& offered);

}  // namespace bann
