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

class FanIn : public Prior {
 public:
  FanIn(const Options& options, const PriorContext& context) {
    for (const Group& group : context.model.layout().groups) {
      const bool by_input = options.flag("ard") && group.role == Role::input_weight;
      const Variance variance{group.name + "_variance", variance_for(group, options),
                              by_input || options.flag("infer") ? options.real("degrees") : 0};
      if (by_input) {
        const auto parts = split_by_input(group, variance, context.data.input_names);
        groups_.insert(groups_.end(), parts.begin(), parts.end());
      } else {
        groups_.push_back(whole_group(group, variance));
      }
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
                 "scaled-inverse-χ²(degrees, S), where S is that fixed value. The defaults suit "
                 "standardised data.",
      .options = {Option::real("gain", 1.0, "the weights' standard deviation, times √n").above(0),
                  Option::real("bias", 1.0, "the biases' standard deviation").above(0),
                  Option::flag("infer", false,
                               "infers a variance for each layer's weights, and biases"),
                  Option::flag("ard", false, "infers a variance for the weights on each input"),
                  Option::real("degrees", 4.0, "ν of each inferred variance's prior").above(0)},
  });
}
