// Deep ensembles (Lakshminarayanan, Pritzel and Blundell 2017): each chain trains one network from
// random weights, and stays there.
#include "bann/support/adam.hpp"
#include "baseline.hpp"

namespace bann::baselines {
namespace {

class Member final : public Baseline {
 public:
  Member(const Options& options, Target& target) : Baseline(target), training_(options) {}

 private:
  void fit(Point& point, Rng& rng) override {
    const auto batches = support::shuffled_batches(target(), training_.batch, rng);
    point.position = support::train(target(), point, training_, batches, rng);
  }
  bool draw(std::span<double> /*position*/, Rng& /*rng*/) override { return false; }

  support::Training training_;
};

}  // namespace

void add_deep_ensemble(Registry& registry) {
  registry.add<Member>(
      {.name = "deep-ensemble",
       .summary = "a baseline: one network for each chain, trained from random weights",
       .details = "Lakshminarayanan, Pritzel and Blundell (2017), with no adversarial training. "
                  "Adam climbs the log posterior with the prior's variances held, as in the "
                  "initialiser `adam`. A member's draws differ only in their variances. For "
                  "members that predict their own noise, as in the paper, use the likelihood "
                  "`heteroscedastic`.",
       .options = support::Training::options(2000),
       .defaults = "init = { method = \"adam\", steps = 0 }\n"
                   "chains = { count = 10, warmup = 1, draws = 20, thin = 1 }",
       .approximate = "its members are modes, with none of the spread about them",
       .needs = {Need::gradient, Need::no_bounds}});
}

}  // namespace bann::baselines
