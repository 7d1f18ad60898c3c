// What is proposed for targets of any kind and number, on top of choose_inputs().
#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "data/input_choice.hpp"

namespace bann {

/// The inputs that any of the targets calls for, with categories. Classes must be numbered already.
/// `rows` are the training rows.
InputChoice choose_for_targets(const Frame& frame, std::span<const std::size_t> targets,
                               TargetKind kind, ProposalOptions options,
                               const std::vector<std::size_t>& rows);

}  // namespace bann
