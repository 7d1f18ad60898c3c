// A rainfall–runoff model as an input: its stores are calibrated to the target, and the network
// then has only to correct it. Unlike a network, it keeps to the water balance in a record flood.
#pragma once

#include <cstddef>
#include <optional>
#include <span>

#include "bann/frame.hpp"

namespace bann {

/// Of the Box–Cox transform under which flows are fitted. A logarithm would turn a flood's errors
/// into multiples, and a root would leave the limits of high flows too narrow.
inline constexpr double flow_power = 0.3;

/// Routes the term, which is a `runoff`, and fits its stores so that a multiple of it follows the
/// target on these rows, which all have one. Nothing if the target is no flow that it can follow.
std::optional<Term::Stores> calibrated(Term runoff, const Frame& frame, std::size_t target,
                                       std::span<const std::size_t> rows);

}  // namespace bann
