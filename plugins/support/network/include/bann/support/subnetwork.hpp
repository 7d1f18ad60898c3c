// Smaller networks inside a larger one, for samplers that move between models.
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include "bann/target.hpp"

namespace bann::support {

/// Whether the model has one hidden layer, each of whose nodes feeds its one output, and names the
/// option that sets the layer's size.
bool has_one_hidden_layer(const Target& target);
/// Throws Refusal, in the name of `method`, if not.
void require_one_hidden_layer(const Target& target, const std::string& method);

Target with_nodes(const Target& target, std::size_t count);

/// The coordinates of the output bias, and of the likelihood's and the prior's own parameters.
std::vector<std::size_t> outside_nodes(const Target& target);

/// For each coordinate of `part`, its place in `whole`. The part's node j is the whole's nodes[j],
/// and its input k the whole's inputs[k]; with no `inputs` it has them all.
std::vector<std::size_t> embedding(const Target& part, const Target& whole,
                                   std::span<const std::size_t> nodes,
                                   std::span<const std::size_t> inputs = {});

/// The normal group of each coordinate; groups().size() for one that is in none.
std::vector<std::size_t> groups_of(const Target& target);

/// The variance that its normal group gives each coordinate, or 0 if it is in none.
std::vector<double> prior_variances(const Target& target, const Point& point);

/// Whether each of these coordinates belongs to one of the prior's normal groups.
bool all_normal(const Target& target, std::span<const std::size_t> coordinates);

}  // namespace bann::support
