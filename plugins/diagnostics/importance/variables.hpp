// A variable's inputs, such as its lags, stand in for one another, so they are judged together.
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include "responses.hpp"

namespace bann::importance {

struct Variable {
  std::string name;
  std::vector<std::size_t> inputs;
  /// In each draw: the root mean square change in the responses when all those inputs are taken
  /// from another row, which is permutation importance.
  std::vector<double> effects;
  std::size_t leading = 0;  ///< the input whose change goes most closely with that of the responses
};

/// In the order of their first inputs.
std::vector<Variable> variables_of(const Run& run, const Responses& responses,
                                   std::size_t most_rows, Rng& rng);

/// `rows`, with a variable's inputs taken from the rows `donors` of `source`, in rotation.
Rows with_inputs_of(const Rows& rows, const Variable& variable, const Rows& source,
                    std::span<const std::size_t> donors);

}  // namespace bann::importance
