// Which rows follow which. Lags count the steps of the frame, which is as fine as its finest file.
// Errors persist from one value of the target to the next, and those may lie further apart.
#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "bann/dataset.hpp"
#include "bann/frame.hpp"

namespace bann {

/// Whether `[data]` counts rows as steps of time, by a lag, a lead or a `step`. Unless it does, a
/// table without dates has no order: it may have been sorted by its target.
bool counts_steps(const Recipe& recipe, const Value& data);

/// The usual interval between the target's values in training, from Dataset::recipe.
TimeStep target_step(const Value& recipe);

/// For each row, the row one `step` of the target before it, or Frame::none. No row is given twice.
std::vector<std::size_t> previous_targets(const Frame& frame, std::size_t target,
                                          const TimeStep& step);

/// Why the inputs cannot be made one step after `row`, with the file and the date.
std::string gap_after(const Frame& frame, std::span<const Term> terms, std::size_t row);

}  // namespace bann
