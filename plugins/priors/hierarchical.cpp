// Normal priors on groups of weights, with the variances inferred (Kingston 2006, §4.2.3.2 and
// §4.4.1.1), and automatic relevance determination, which gives each input a group (Neal 1996).
#include <algorithm>
#include <cmath>
#include <memory>

#include "bann/plugin.hpp"
#include "bann/prior.hpp"
#include "groups.hpp"

namespace {

using namespace bann;

// The chapter's ν and S, which suit parameters of any size.
constexpr double vague_degrees = 0.1;
constexpr double vague_scale = 0.01;

Variance variance_for(const Group& group, const Layout& layout, const Options& options) {
  const std::string name = group.name + "_variance";
  if (group.role == Role::output_bias) return {name, options.real("output_bias_variance")};
  double scale = options.real("scale");
  if (group.role == Role::output_weight && !layout.nodes.empty()) {
    scale = std::pow(options.real("output_deviation") / static_cast<double>(fan_in(group)), 2);
  }
  return {name, scale, options.real("degrees")};
}

/// With S near a standardised problem's own scale, and enough degrees to hold the weights there.
Variance firmer_variance_for(const Group& group, const Layout& layout, const Options& options) {
  const std::string name = group.name + "_variance";
  const auto count = static_cast<double>(std::max<std::size_t>(fan_in(group), 1));
  if (group.role == Role::output_bias) return {name, options.real("output_bias_variance")};
  if (group.role == Role::other) return {name, vague_scale, vague_degrees};
  if (group.role == Role::hidden_bias)
    return {name, options.real("scale"), options.real("degrees")};
  const bool last = group.role == Role::output_weight || layout.nodes.empty();
  const double scale = last ? std::pow(options.real("output_deviation"), 2) : options.real("scale");
  return {name, scale / count, options.real("degrees")};
}

class Hierarchical : public Prior {
 public:
  using Rule = Variance (*)(const Group&, const Layout&, const Options&);

  Hierarchical(const Options& options, const PriorContext& context, Rule rule = variance_for) {
    const Layout& layout = context.model.layout();
    for (const Group& group : layout.groups) {
      groups_.push_back(whole_group(group, rule(group, layout, options)));
    }
  }

  std::vector<NormalGroup> normal_groups() const override { return groups_; }
  bool only_normal_groups() const override { return true; }

 private:
  std::vector<NormalGroup> groups_;
};

// At two levels, each input's variance is scaled-inverse-χ²(input_degrees, s), and s has the prior
// that the variance of all the input weights has under `hierarchical`. The position holds ln(s /
// S).
class Relevance : public Prior {
 public:
  Relevance(const Options& options, const PriorContext& context)
      : two_levels_(options.count("levels") == 2), top_{"", 1, options.real("degrees")} {
    const auto& groups = context.model.layout().groups;
    const auto shared = Hierarchical(options, context).normal_groups();
    for (std::size_t g = 0; g < groups.size(); ++g) {
      if (groups[g].role != Role::input_weight) {
        groups_.push_back(shared[g]);
        continue;
      }
      for (auto& group : split_by_input(groups[g], shared[g].variance, context.data.input_names)) {
        if (two_levels_) {
          group.variance.degrees = options.real("input_degrees");
          group.log_scale = 0;
        }
        groups_.push_back(std::move(group));
      }
      has_inputs_ = true;
    }
    if (!has_inputs_) throw Refusal("ard needs a model with weights on its inputs");
  }

  std::vector<NormalGroup> normal_groups() const override { return groups_; }
  bool only_normal_groups() const override { return !two_levels_; }

  std::vector<OwnParameter> parameters() const override {
    if (!two_levels_) return {};
    return {{"log_input_scale", 2}};
  }

  double log_density(std::span<const double> /*model*/, std::span<const double> own,
                     std::span<double> /*model_gradient*/,
                     std::span<double> own_gradient) override {
    if (!two_levels_) return 0;
    if (!own_gradient.empty()) own_gradient[0] += top_.degrees * std::expm1(-own[0]) / 2;
    return top_.log_density(std::exp(own[0])) + own[0];
  }

  void draw(std::span<double> /*model*/, std::span<double> own, Rng& rng) override {
    if (two_levels_) own[0] = std::log(top_.draw(0, 0, rng));
  }

 private:
  bool two_levels_;
  bool has_inputs_ = false;
  Variance top_;
  std::vector<NormalGroup> groups_;
};

}  // namespace

BANN_PLUGIN(registry) {
  registry.add<Prior>(
      {.name = "weakly-informative",
       .summary = "as hierarchical, but firm enough that weights do not grow without need",
       .details = "Each layer's weights, and its biases, are N(0, σ²) with σ² ~ "
                  "scaled-inverse-χ²(degrees, S). For the weights into a node that has n inputs, S "
                  "is scale / n (Neal 1996), which keeps the node's sum near unit size. The last "
                  "layer's S, and a linear model's, is smaller, so that a fit can shrink where the "
                  "signal is weak. Parameters that are neither weights nor biases have the prior "
                  "that hierarchical gives by default. The defaults suit standardised data.",
       .options =
           {Option::real("degrees", 4.0, "ν of each variance's prior").above(0),
            Option::real("scale", 1.0, "S of the biases, a variance").above(0),
            Option::real("output_deviation", 0.25, "S of n last weights is this² / n").above(0),
            Option::real("output_bias_variance", 1.0, "fixed").above(0)}},
      [](const Options& options, const PriorContext& context) {
        return std::make_unique<Hierarchical>(options, context, firmer_variance_for);
      });
  std::vector options{
      Option::real("degrees", vague_degrees, "ν of each variance's prior").above(0),
      Option::real("scale", vague_scale, "S of each variance's prior, a variance").above(0),
      Option::real("output_deviation", 0.01, "S of J output weights is (this / J)²").above(0),
      Option::real("output_bias_variance", 1.0, "fixed").above(0),
  };
  registry.add<Hierarchical>({
      .name = "hierarchical",
      .summary = "a normal prior on each group of weights, with its variance inferred",
      .details = "Each group is N(0, σ²) with σ² ~ scaled-inverse-χ²(degrees, scale), as in "
                 "Kingston (2006), §4.4.1.1. The groups are each layer's weights and each layer's "
                 "biases. The defaults suit standardised data.",
      .options = options,
  });
  options.push_back(
      Option::integer("levels", 1, "2 ties the inputs' variances together").at_least(1).at_most(2));
  options.push_back(
      Option::real("input_degrees", 1.0, "at two levels, ν of each input's variance").above(0));
  registry.add<Relevance>({
      .name = "ard",
      .summary = "as hierarchical, with a variance for each input",
      .details = "Automatic relevance determination (Neal 1996). At two levels each input's "
                 "variance is scaled-inverse-χ²(input_degrees, s), where s is "
                 "scaled-inverse-χ²(degrees, scale) and is stored as log_input_scale = "
                 "ln(s / scale). The variances measure nonlinearity more than importance.",
      .options = options,
  });
}
