#include "bann/support/subnetwork.hpp"

#include <algorithm>

#include "bann/error.hpp"

namespace bann::support {

std::vector<std::size_t> outside_nodes(const Target& target) {
  std::vector<bool> inside(target.dimension());
  for (const Node& node : target.layout().nodes) {
    for (const std::size_t i : node.incoming) inside[i] = true;
    for (const std::size_t i : node.outgoing) inside[i] = true;
  }
  std::vector<std::size_t> outside;
  for (std::size_t i = 0; i < inside.size(); ++i) {
    if (!inside[i]) outside.push_back(i);
  }
  return outside;
}

bool has_one_hidden_layer(const Target& target) {
  const Layout& layout = target.layout();
  const auto feeds_output = [](const Node& node) {
    return node.layer == 0 && node.outgoing.size() == 1;
  };
  return layout.outputs == 1 && !layout.size_option.empty() && !layout.nodes.empty() &&
         std::ranges::all_of(layout.nodes, feeds_output);
}

void require_one_hidden_layer(const Target& target, const std::string& method) {
  if (!has_one_hidden_layer(target)) {
    throw Refusal(method + " needs a network with one hidden layer, such as mlp with hidden = 8");
  }
}

Target with_nodes(const Target& target, std::size_t count) {
  return target.with_model(Value::table().set(target.layout().size_option, count));
}

std::vector<std::size_t> embedding(const Target& part, const Target& whole,
                                   std::span<const std::size_t> nodes,
                                   std::span<const std::size_t> inputs) {
  std::vector<std::size_t> places(part.dimension());
  for (std::size_t j = 0; j < nodes.size(); ++j) {
    const Node& from = part.layout().nodes[j];
    const Node& to = whole.layout().nodes[nodes[j]];
    for (std::size_t k = 0; k + 1 < from.incoming.size(); ++k) {
      places[from.incoming[k]] = to.incoming[inputs.empty() ? k : inputs[k]];
    }
    places[from.incoming.back()] = to.incoming.back();
    places[from.outgoing.front()] = to.outgoing.front();
  }
  const std::vector<std::size_t> from = outside_nodes(part);
  const std::vector<std::size_t> to = outside_nodes(whole);
  if (from.size() != to.size()) {
    throw Refusal("the number of parameters outside the hidden nodes changes with the network");
  }
  for (std::size_t i = 0; i < from.size(); ++i) places[from[i]] = to[i];
  return places;
}

std::vector<std::size_t> groups_of(const Target& target) {
  std::vector<std::size_t> result(target.dimension(), target.groups().size());
  for (std::size_t g = 0; g < target.groups().size(); ++g) {
    for (const std::size_t i : target.groups()[g].members) result[i] = g;
  }
  return result;
}

std::vector<double> prior_variances(const Target& target, const Point& point) {
  std::vector<double> variances(target.dimension());
  for (std::size_t g = 0; g < target.groups().size(); ++g) {
    for (const std::size_t i : target.groups()[g].members) variances[i] = point.variances[g];
  }
  return variances;
}

bool all_normal(const Target& target, std::span<const std::size_t> coordinates) {
  const std::vector<std::size_t> group = groups_of(target);
  return std::ranges::all_of(coordinates,
                             [&](auto i) { return group[i] < target.groups().size(); });
}

}  // namespace bann::support
