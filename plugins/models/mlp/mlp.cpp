// The multilayer perceptron: y = c + Σⱼ vⱼ f(bⱼ + Σᵢ wᵢⱼ xᵢ), with one hidden layer or several.
// Kingston (2006), chapter 4; Neal (1996), Bayesian Learning for Neural Networks.
#include <algorithm>
#include <cmath>
#include <memory>
#include <string>

#include "bann/likelihood.hpp"
#include "bann/model.hpp"
#include "bann/plugin.hpp"
#include "chunks.hpp"
#include "compression.hpp"

namespace bann::mlp {
namespace {

using std::size_t;

// Single precision rounds an output by 1e-7 or more, which would swamp smaller errors than these.
constexpr double least_mean_square = 1e-8;
constexpr double most_mean_log_density = 7.8;  // of normal errors with that variance

Activation activation_of(const std::string& name) {
  if (name == "logistic") return Activation::logistic;
  if (name == "relu") return Activation::relu;
  if (name == "silu") return Activation::silu;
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

Layout layout_of(size_t inputs, const std::vector<size_t>& hidden, size_t outputs,
                 const std::string& activation) {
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
  if (outputs == 1) {
    layout.add({"output_weights", Role::output_weight, {below}, {inputs}});
    layout.add({"output_bias", Role::output_bias, {}, {}});
    layout.linear = inputs + 1;
    layout.has_curvature = true;
  } else {
    layout.add({"output_weights", Role::output_weight, {"output", below}, {outputs, inputs}});
    layout.add({"output_bias", Role::output_bias, {"output"}, {outputs}});
  }
  add_nodes(layout, hidden, activation);
  layout.size_option = "hidden";
  layout.outputs = outputs;
  layout.has_gradient = true;
  layout.fuses = true;
  layout.interpolates = true;
  return layout;
}

/// The same network in both precisions.
struct Networks {
  Networks(const std::vector<size_t>& sizes, const Kernels& kernels)
      : full(sizes, kernels.in_double), single(sizes, kernels.in_single) {}
  ChunkedNetwork<double> full;
  ChunkedNetwork<float> single;
};

class Perceptron final : public Model {
 public:
  Perceptron(const Options& options, const Dataset& data)
      : inputs_(data.train.inputs()),
        hidden_(sizes_of(options, inputs_)),
        activation_(options.text("activation")),
        compressed_(options, inputs_) {
    build(1);
  }

  const Layout& layout() const override { return layout_; }

  bool provide_outputs(size_t count) override {
    if (count > 1) build(count);
    return count > 0;
  }

  void share_rows(ParallelFor parallel_for) override {
    networks_->full.share(parallel_for);
    networks_->single.share(std::move(parallel_for));
  }

  void predict(std::span<const double> parameters, const Rows& rows,
               std::span<double> outputs) override {
    const auto copy_out = [&](const Outputs<double>& block, std::span<double> /*own_gradient*/) {
      for (size_t k = 0; k < layout_.outputs; ++k) {
        std::copy_n(block.column(k), block.count, &outputs[k * rows.size() + block.first]);
      }
      return 0.0;
    };
    networks_->full.pass(parameters, compressed_(rows, rows.data()), std::cref(copy_out), {}, {});
  }

  void backpropagate(std::span<const double> parameters, const Rows& rows,
                     std::span<const double> weights, std::span<double> gradient) override {
    const auto copy_in = [&](const Outputs<double>& block, std::span<double> /*own_gradient*/) {
      for (size_t k = 0; k < layout_.outputs; ++k) {
        std::copy_n(&weights[k * rows.size() + block.first], block.count, block.column(k));
      }
      return 0.0;
    };
    networks_->full.pass(parameters, compressed_(rows, rows.data()), std::cref(copy_in), gradient,
                         {});
  }

  double squared_error(std::span<const double> parameters, const Rows& rows,
                       std::span<double> gradient, Precision precision) override {
    const auto pass = [&]<class T>(ChunkedNetwork<T>& network, const T* values) {
      const T* targets = values + rows.inputs() * rows.stride();
      const auto score = [&](const Outputs<T>& block, std::span<double> /*own_gradient*/) {
        std::fill(block.column(1), block.column(layout_.outputs), T(0));
        return network.kernel().residuals(targets + block.first, block.count, block.values);
      };
      const double sum =
          network.pass(parameters, compressed_(rows, values), std::cref(score), gradient, {});
      for (double& slope : gradient) slope *= -2;
      return sum;
    };
    if (precision == Precision::single) {
      const double rough = pass(networks_->single, rows.single());
      if (!(rough < least_mean_square * rows.size())) return rough;
    }
    return pass(networks_->full, rows.data());
  }

  double log_likelihood(std::span<const double> parameters, const Rows& rows,
                        const Likelihood& likelihood, std::span<const double> own,
                        std::span<double> gradient, std::span<double> own_gradient,
                        Precision precision) override {
    const auto pass = [&]<class T>(ChunkedNetwork<T>& network, const T* values) {
      const T* targets = values + rows.inputs() * rows.stride();
      const auto score = [&](const Outputs<T>& block, std::span<double> by_own) {
        RowBlock<T> scored{block.count, targets + block.first, rows.stride(), block.values,
                           block.stride};
        if (rows.censored()) scored.censoring = scored.targets + (rows.targets() * rows.stride());
        return likelihood.score(own, scored, by_own);
      };
      return network.pass(parameters, compressed_(rows, values), std::cref(score), gradient,
                          own_gradient);
    };
    if (precision == Precision::single) {
      const double rough = pass(networks_->single, rows.single());
      if (std::isfinite(rough) && rough < most_mean_log_density * rows.size()) return rough;
    }
    return pass(networks_->full, rows.data());
  }

  void jacobian(std::span<const double> parameters, const Rows& rows,
                std::span<double> out) override {
    networks_->full.network().jacobian(parameters.data(), compressed_(rows, rows.data()),
                                       out.data());
  }

  void basis(std::span<const double> parameters, const Rows& rows, std::span<double> out) override {
    networks_->full.network().last_layer(parameters.data(), compressed_(rows, rows.data()),
                                         out.data());
    std::ranges::fill(out.subspan((layout_.linear - 1) * rows.size(), rows.size()), 1.0);
  }

 private:
  void build(size_t outputs) {
    layout_ = layout_of(inputs_, hidden_, outputs, activation_);
    for (Node& node : layout_.nodes) {
      if (node.layer == 0 && !compressed_.empty()) node.activation.clear();
    }
    std::vector<size_t> sizes = hidden_;
    sizes.insert(sizes.begin(), inputs_);
    sizes.push_back(outputs);
    networks_ = std::make_unique<Networks>(sizes, choose_kernels(activation_of(activation_)));
  }

  size_t inputs_;
  std::vector<size_t> hidden_;
  std::string activation_;
  InputCompression compressed_;
  Layout layout_;
  std::unique_ptr<Networks> networks_;
};

}  // namespace
}  // namespace bann::mlp

BANN_PLUGIN(registry) {
  using bann::Option;
  registry.add<bann::mlp::Perceptron>(
      {.name = "mlp",
       .summary = "A feed-forward network with one or more hidden layers and linear outputs",
       .details = "y = c + Σ v f(b + Σ w x), as in Kingston (2006). Each further layer has its own "
                  "groups of weights and biases, as in Neal (1996). Only tanh nodes keep their "
                  "function when all their signs are flipped. relu is max(0, x), and silu is x "
                  "times its logistic. There are as many outputs as the likelihood takes.",
       .options = {Option::integers("hidden", 3, "nodes in the hidden layer, or in each of several")
                       .at_least(1)
                       .at_most(4096),
                   Option::text("activation", "tanh", "the hidden nodes' function")
                       .one_of({"tanh", "logistic", "softplus", "relu", "silu"}),
                   Option::any(
                       "compress", {},
                       "a list of { input, from, width }. That input, counted from 1 and on the "
                       "model's scale, enters as about ln(1 + (x - from) / width), rescaled")},
       .defaults = "data = { kind = 'auto' }"});
}
