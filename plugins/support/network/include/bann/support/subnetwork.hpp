// Smaller networks inside a larger one, for samplers that move between models.
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include "bann/target.hpp"

namespace bann::support {

/// Throws Refusal, in the name of `method`, unless the model has one hidden layer whose size is
/// its option `hidden`.
void require_one_hidden_layer(const Target& target, const std::string& method);

Target with_nodes(const Target& target, std::size_t count);

/// For each coordinate of `part`, its place in `whole`. The part's node j is the whole's nodes[j],
/// and its input k the whole's inputs[k]; with no `inputs` it has them all.
std::vector<std::size_t> embedding(const Target& part, const Target& whole,
                                   std::span<const std::size_t> nodes,
                                   std::span<const std::size_t> inputs = {});

/// The variance that its normal group gives each coordinate, or 0 if it is in none.
std::vector<double> prior_variances(const Target& target, const Point& point);

/// Whether each of these coordinates belongs to one of the prior's normal groups.
bool all_normal(const Target& target, std::span<const std::size_t> coordinates);

}  // namespace bann::support
