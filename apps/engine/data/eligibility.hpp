// Which columns `bann init` may propose as inputs.
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include "bann/frame.hpp"

namespace bann {

/// Judged on these rows alone. Adds a remark for each column of numbers that is left out.
std::vector<std::size_t> eligible_columns(const Frame& frame, std::size_t target,
                                          std::span<const std::size_t> rows,
                                          std::vector<std::string>& remarks);

}  // namespace bann
