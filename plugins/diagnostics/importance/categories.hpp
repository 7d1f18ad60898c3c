// The indicators of a category are one input to the user, and are given one share.
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include "bann/dataset.hpp"

namespace bann::importance {

/// An input as `inputs` names it.
struct NamedInput {
  std::string name;
  std::vector<std::size_t> inputs;  ///< of the model
  /// For a category: the share of the training rows that each indicator marks, and its step.
  std::vector<double> shares;
  double step = 0;

  bool is_category() const { return !shares.empty(); }
  /// Given a slope for each of the model's inputs: its own, or for a category the deviation of its
  /// effect over the rows, which a shift that all its indicators share does not change.
  double slope(std::span<const double> slopes) const;
  double sum(std::span<const double> values) const;
};

std::vector<NamedInput> named_inputs(const Dataset& data);

}  // namespace bann::importance
