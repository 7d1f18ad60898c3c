// The inputs and the transform that are proposed for a table.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "bann/dataset.hpp"
#include "bann/frame.hpp"

namespace bann {

struct InputChoice {
  struct Input {
    std::string name;
    double information = 0;  ///< in nats; 0 if it was not chosen by that
  };
  std::vector<Input> inputs;
  Scale transform;  ///< of the target
  std::vector<std::string> remarks;
};

/// Those that may be inputs, judged on these rows alone. Adds a remark for each column of numbers
/// that is left out.
std::vector<std::size_t> eligible_columns(const Frame& frame, std::size_t target,
                                          std::span<const std::size_t> rows,
                                          std::vector<std::string>& remarks);

/// Looks at these rows alone, except to see that a log is defined on the others.
InputChoice choose_inputs(const Frame& frame, std::size_t target, std::int64_t lead,
                          const std::vector<std::size_t>& rows);

}  // namespace bann
