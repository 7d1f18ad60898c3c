// The multilayer perceptron: y = c + Σⱼ vⱼ f(bⱼ + Σᵢ wᵢⱼ xᵢ), with one hidden layer or several.
// Kingston (2006), chapter 4; Neal (1996), Bayesian Learning for Neural Networks.
#include <algorithm>
#include <string>

#include "bann/model.hpp"
#include "bann/plugin.hpp"
#include "network.hpp"

namespace bann::mlp {
namespace {

using std::size_t;

Activation activation_of(const std::string& name) {
  if (name == "logistic") return Activation::logistic;
  return name == "softplus" ? Activation::softplus : Activation::tanh;
}

std::vector<size_t> sizes_of(const Options& options, size_t inputs) {
  auto hidden = options.counts("hidden");
  if (hidden.empty()) {
    options.fail("hidden", "`hidden` needs at least one layer; for none, use the model 'linear'");
  }
  // The layout alone takes tens of bytes for each, and a thousand draws of so many take 32 GB.
  constexpr size_t most_parameters = 4'000'000;
  size_t parameters = hidden.back() + 1;
  for (const size_t nodes : hidden) {
    parameters += nodes * (inputs + 1);
    inputs = nodes;
  }
  if (parameters > most_parameters) {
    options.fail("hidden", "the network has " + std::to_string(parameters) +
                               " parameters, and the draws of more than " +
                               std::to_string(most_parameters) +
                               " need too much memory; use fewer nodes");
  }
  return hidden;
}

// Each node's parameters. A layer's groups are its weights and biases; the next weights follow.
void add_nodes(Layout& layout, const std::vector<size_t>& hidden, const std::string& activation) {
  for (size_t layer = 0; layer < hidden.size(); ++layer) {
    const Group& weights = layout.groups[2 * layer];
    const Group& biases = layout.groups[2 * layer + 1];
    const Group& next = layout.groups[2 * layer + 2];
    const size_t inputs = weights.shape.back();
    for (size_t j = 0; j < hidden[layer]; ++j) {
      Node node{.layer = layer, .odd = activation == "tanh", .activation = activation};
      for (size_t i = 0; i < inputs; ++i) node.incoming.push_back(weights.offset + j * inputs + i);
      node.incoming.push_back(biases.offset + j);
      for (size_t k = j; k < next.size(); k += hidden[layer]) {
        node.outgoing.push_back(next.offset + k);
      }
      layout.nodes.push_back(std::move(node));
    }
  }
}

Layout layout_of(size_t inputs, const std::vector<size_t>& hidden, const std::string& activation) {
  Layout layout;
  std::string below = "input";
  for (size_t layer = 0; layer < hidden.size(); ++layer) {
    const std::string suffix = layer == 0 ? "" : "_" + std::to_string(layer + 1);
    const std::string node = "node" + suffix;
    layout.add({layer == 0 ? "input_weights" : "hidden_weights" + suffix,
                layer == 0 ? Role::input_weight : Role::hidden_weight,
                {node, below},
                {hidden[layer], inputs}});
    layout.add({"hidden_biases" + suffix, Role::hidden_bias, {node}, {hidden[layer]}});
    below = node;
    inputs = hidden[layer];
  }
  layout.add({"output_weights", Role::output_weight, {below}, {inputs}});
  layout.add({"output_bias", Role::output_bias, {}, {}});
  add_nodes(layout, hidden, activation);
  layout.size_option = "hidden";
  layout.linear = inputs + 1;
  layout.has_gradient = true;
  layout.has_curvature = true;
  layout.interpolates = true;
  return layout;
}

class Perceptron final : public Model {
 public:
  Perceptron(const Options& options, const Dataset& data)
      : Perceptron(data.train.inputs(), sizes_of(options, data.train.inputs()),
                   options.text("activation")) {}

  const Layout& layout() const override { return layout_; }

  void predict(std::span<const double> parameters, const Rows& rows,
               std::span<double> outputs) override {
    full_.predict(parameters.data(), inputs_of(rows), outputs.data());
  }

  void backpropagate(std::span<const double> parameters, const Rows& rows,
                     std::span<const double> weights, std::span<double> gradient) override {
    full_.backpropagate(parameters.data(), inputs_of(rows), weights.data(), gradient.data());
  }

  double squared_error(std::span<const double> parameters, const Rows& rows,
                       std::span<double> gradient, Precision precision) override {
    const auto pass = [&]<class T>(Network<T>& network, const T* values) {
      const Inputs<T> inputs{{values, rows.stride()}, rows.size()};
      const T* targets = inputs.columns[rows.inputs()];
      if (gradient.empty()) return network.squared_error(parameters.data(), inputs, targets);
      return network.squared_error(parameters.data(), inputs, targets, gradient.data());
    };
    if (precision == Precision::single) {
      // Single precision rounds an output by 1e-7 or more, which would swamp smaller errors.
      constexpr double least_mean_square = 1e-8;
      const double rough = pass(single_, rows.single());
      if (!(rough < least_mean_square * rows.size())) return rough;
    }
    return pass(full_, rows.data());
  }

  void jacobian(std::span<const double> parameters, const Rows& rows,
                std::span<double> out) override {
    full_.jacobian(parameters.data(), inputs_of(rows), out.data(), rows.size());
  }

  void basis(std::span<const double> parameters, const Rows& rows, std::span<double> out) override {
    full_.last_layer(parameters.data(), inputs_of(rows), out.data(), rows.size());
    std::ranges::fill(out.subspan((layout_.linear - 1) * rows.size(), rows.size()), 1.0);
  }

 private:
  Perceptron(size_t inputs, const std::vector<size_t>& hidden, const std::string& activation)
      : layout_(layout_of(inputs, hidden, activation)),
        full_(inputs, hidden, choose_kernels(activation_of(activation)).in_double),
        single_(inputs, hidden, choose_kernels(activation_of(activation)).in_single) {}

  static Inputs<double> inputs_of(const Rows& rows) {
    return {{rows.data(), rows.stride()}, rows.size()};
  }

  Layout layout_;
  Network<double> full_;
  Network<float> single_;
};

}  // namespace
}  // namespace bann::mlp

BANN_PLUGIN(registry) {
  using bann::Option;
  registry.add<bann::mlp::Perceptron>(
      {.name = "mlp",
       .summary = "A feed-forward network with one or more hidden layers and a linear output",
       .details = "y = c + Σ v f(b + Σ w x), as in Kingston (2006). Each further layer has its own "
                  "groups of weights and biases, as in Neal (1996). Only tanh nodes keep their "
                  "function when all their signs are flipped.",
       .options = {Option::integers("hidden", 3, "nodes in the hidden layer, or in each of several")
                       .at_least(1)
                       .at_most(4096),
                   Option::text("activation", "tanh", "the hidden nodes' function")
                       .one_of({"tanh", "logistic", "softplus"})}});
}
