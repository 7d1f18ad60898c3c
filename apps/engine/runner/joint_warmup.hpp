// Warm-up for a sampler whose chains step together.
#pragma once

#include <vector>

#include "runner/sampling.hpp"

namespace bann {

/// A checkpoint at the end of warm-up for each of the first `chains`, or a blank one if the
/// sampler's chains warm up apart. Chains added beyond `chains.count` warm up in further groups of
/// that size. If a stop is asked for, it keeps what was done for the next call, and its result is
/// unfit for use.
std::vector<Checkpoint> warm_up_together(const Job& job, const RunRecord& record,
                                         std::size_t chains);

}  // namespace bann
