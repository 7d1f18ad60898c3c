// The inputs and the transforms that are proposed for a table.
#pragma once

#include <cstddef>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "bann/dataset.hpp"
#include "bann/frame.hpp"
#include "bann/proposal.hpp"

namespace bann {

struct InputChoice {
  /// The inputs that are made of one column.
  struct Variable {
    std::vector<std::string> inputs;
    double worth = 0;  ///< the share by which the error rises without them
  };
  std::vector<Variable> variables;  ///< of a series, the most telling first
  std::vector<std::string> inputs;  ///< in their place, where nothing was judged
  std::map<std::string, Scale> transforms;
  std::vector<std::string> remarks;
};

/// Those that may be inputs, judged on these rows alone. Adds a remark for each column of numbers
/// that is left out.
std::vector<std::size_t> eligible_columns(const Frame& frame, std::size_t target,
                                          std::span<const std::string> excluded,
                                          std::span<const std::size_t> rows,
                                          std::vector<std::string>& remarks);

/// Looks at these rows alone, except to see that a transform or a unit suits the others.
InputChoice choose_inputs(const Frame& frame, std::size_t target, const ProposalOptions& options,
                          const std::vector<std::size_t>& rows);

}  // namespace bann
