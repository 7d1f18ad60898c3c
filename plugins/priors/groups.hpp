// Normal groups made from a model's groups of parameters.
#pragma once

#include <numeric>
#include <string>
#include <vector>

#include "bann/prior.hpp"

namespace bann {

/// How many values each node, or each output, takes in through a group of weights.
inline std::size_t fan_in(const Group& group) {
  return group.shape.empty() ? 1 : group.shape.back();
}

inline NormalGroup whole_group(const Group& group, const Variance& variance) {
  NormalGroup whole{variance, std::vector<std::size_t>(group.size())};
  std::iota(whole.members.begin(), whole.members.end(), group.offset);
  return whole;
}

/// The weights on each input, each with a copy of `variance` that bears the input's name.
inline std::vector<NormalGroup> split_by_input(const Group& group, const Variance& variance,
                                               const std::vector<std::string>& input_names) {
  std::vector<NormalGroup> parts(fan_in(group), {variance});
  for (std::size_t k = 0; k < parts.size(); ++k) {
    parts[k].variance.name += "[" + input_names.at(k) + "]";
    for (std::size_t i = k; i < group.size(); i += parts.size()) {
      parts[k].members.push_back(group.offset + i);
    }
  }
  return parts;
}

}  // namespace bann
