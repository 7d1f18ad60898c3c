// Normal priors whose variance falls with the number of values that a node takes in, so that the
// prior on functions stays much the same as layers widen (Neal 1996, chapter 2).
#include <algorithm>
#include <cmath>

#include "bann/plugin.hpp"
#include "bann/prior.hpp"
#include "groups.hpp"

namespace {

using namespace bann;

double variance_for(const Group& group, const Options& options) {
  if (group.role == Role::other) {
    throw Refusal("fan-in needs a model of weights and biases, and '" + group.name +
                  "' is neither");
  }
  if (group.role == Role::hidden_bias || group.role == Role::output_bias) {
    return std::pow(options.real("bias"), 2);
  }
  const std::size_t count = std::max<std::size_t>(fan_in(group), 1);
  return std::pow(options.real("gain"), 2) / static_cast<double>(count);
}

constexpr double input_degrees = 0.5;
constexpr double output_degrees = 1;  // firmer, since a large output can send a limit far out

/// An inverse-χ² prior is a wall below its scale. This one lets a group that the rows do not need
/// fall far below its usual size, and with few `degrees` barely holds back one that they do.
Variance shrinkable(const Variance& usual, double degrees) {
  constexpr double least_a_degree = 0.1;  // as a share of the usual deviation
  return {usual.name, usual.scale * std::pow(least_a_degree * degrees, 2), degrees};
}

/// The weights of each output. A network's noise may then stay constant while its mean varies.
std::vector<NormalGroup> split_by_output(const Group& group, const Variance& variance) {
  const std::size_t count = fan_in(group);
  std::vector<NormalGroup> parts(group.size() / count, {variance});
  for (std::size_t i = 0; i < group.size(); ++i)
    parts[i / count].members.push_back(group.offset + i);
  for (std::size_t k = 0; k < parts.size() && parts.size() > 1; ++k) {
    parts[k].variance.name += "[" + std::to_string(k + 1) + "]";
  }
  return parts;
}

class FanIn : public Prior {
 public:
  FanIn(const Options& options, const PriorContext& context) {
    for (const Group& group : context.model.layout().groups) {
      Variance variance{group.name + "_variance", variance_for(group, options),
                        options.flag("infer") ? options.real("degrees") : 0};
      std::vector parts{whole_group(group, variance)};
      if (options.flag("ard") && group.role == Role::input_weight) {
        parts =
            split_by_input(group, shrinkable(variance, input_degrees), context.data.input_names);
      } else if (options.flag("infer") && group.role == Role::output_weight) {
        parts = split_by_output(group, shrinkable(variance, output_degrees));
      }
      groups_.insert(groups_.end(), parts.begin(), parts.end());
    }
  }

  std::vector<NormalGroup> normal_groups() const override { return groups_; }
  bool only_normal_groups() const override { return true; }

 private:
  std::vector<NormalGroup> groups_;
};

}  // namespace

BANN_PLUGIN(registry) {
  registry.add<FanIn>({
      .name = "fan-in",
      .summary = "normal weights, with a variance that falls as a layer's inputs grow in number",
      .details = "A weight into a node that has n inputs is N(0, gain² / n), and a bias is "
                 "N(0, bias²), after Neal (1996). An inferred variance is "
                 "scaled-inverse-χ²(degrees, S), where S is that fixed value. So that they can "
                 "shrink, each input's has ν = 0.5 and S / 400 instead, and each output's ν = 1 "
                 "and S / 100. The defaults suit "
                 "standardised data.",
      .options = {Option::real("gain", 1.0, "the weights' standard deviation, times √n").above(0),
                  Option::real("bias", 1.0, "the biases' standard deviation").above(0),
                  Option::flag("infer", false,
                               "infers a variance for each layer's weights, and biases"),
                  Option::flag("ard", false, "infers a variance for the weights on each input"),
                  Option::real("degrees", 4.0, "ν of each inferred variance's prior").above(0)},
  });
}
