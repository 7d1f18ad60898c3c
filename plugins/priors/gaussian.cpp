// One fixed normal prior on every parameter.
#include <numeric>

#include "bann/plugin.hpp"
#include "bann/prior.hpp"

namespace {

using namespace bann;

class Gaussian : public Prior {
 public:
  Gaussian(const Options& options, const PriorContext& context)
      : group_{{"prior_variance", options.real("variance")},
               std::vector<std::size_t>(context.model.layout().size())} {
    std::iota(group_.members.begin(), group_.members.end(), 0);
  }

  std::vector<NormalGroup> normal_groups() const override { return {group_}; }
  bool only_normal_groups() const override { return true; }

 private:
  NormalGroup group_;
};

}  // namespace

BANN_PLUGIN(registry) {
  registry.add<Gaussian>({
      .name = "gaussian",
      .summary = "N(0, variance) on every weight and bias",
      .options = {Option::real("variance", 1.0, "of each parameter").above(0)},
  });
}
