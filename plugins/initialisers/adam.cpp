// Each chain starts where Adam (Kingma and Ba 2015) takes a random network of its own, as in
// microcanonical Langevin ensembles (Sommer, Robnik, Nozadze, Seljak and Rügamer 2025).
#include "bann/support/adam.hpp"

#include <cmath>

#include "bann/initialiser.hpp"
#include "bann/plugin.hpp"

namespace {

using namespace bann;

class Adam final : public Initialiser {
 public:
  Adam(const Options& options, Target& target)
      : target_(target.reparameterised()), training_(options) {
    // With the variances integrated out, the highest point has every weight at zero.
    target_.set_integrated(false);
  }

  Start initialise(std::size_t /*chains*/, Rng& /*rng*/) override { return {}; }

  std::vector<double> start_of(std::size_t /*chain*/, Rng& rng) override {
    const std::vector<Rows> batches = support::shuffled_batches(target_, training_.batch, rng);
    std::vector<double> start =
        support::train(target_, target_.point_at(random_weights(rng)), training_, batches, rng);
    target_.rescale(start, 1);
    return start;
  }

 private:
  /// Each of variance 1 / fan-in, which keeps the nodes' values near unit size (LeCun et al. 1998).
  std::vector<double> random_weights(Rng& rng) const {
    std::vector<double> weights;
    for (const Group& group : target_.layout().groups) {
      const auto fan_in = static_cast<double>(group.shape.empty() ? 1 : group.shape.back());
      for (std::size_t i = 0; i < group.size(); ++i)
        weights.push_back(rng.normal() / std::sqrt(fan_in));
    }
    return weights;
  }

  Target target_;
  support::Training training_;
};

}  // namespace

BANN_PLUGIN(registry) {
  registry.add<Adam>({
      .name = "adam",
      .summary = "each chain starts from a network of its own, trained by Adam",
      .details = "Kingma and Ba (2015), from random weights, on the log posterior with the prior's "
                 "variances held. The rate falls to zero along a cosine. The chains are "
                 "independent, so their spread measures the Monte Carlo error even where they do "
                 "not mix.",
      .options = support::Training::options(2000),
      .needs = {Need::gradient, Need::no_bounds},
  });
}
