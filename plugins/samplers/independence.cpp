// The independence sampler (Tierney 1994) with the prior as its proposal, variances included. The
// ratio is then that of the likelihoods, so with no likelihood it gives the prior's own draws.
#include <cmath>
#include <utility>

#include "bann/plugin.hpp"
#include "bann/sampler.hpp"

namespace bann {
namespace {

class Independence final : public Sampler {
 public:
  Independence(const Options& /*options*/, Target& target) : target_(target) {
    if (!target.prior().proper()) throw Refusal("an improper prior has no draws; choose another");
  }

  Transition step(Point& point, Rng& rng) override {
    Point proposal = target_.draw_from_prior(rng);
    if (!std::isfinite(proposal.log_density)) return {};
    const double log_ratio = proposal.log_likelihood - point.log_likelihood;
    if (rng.accept(log_ratio)) point = std::move(proposal);
    return {acceptance_probability(log_ratio)};
  }

  Variances variances() const override { return Variances::held; }
  bool markov_chain() const override { return target_.meets(Need::fitted); }

 private:
  Target& target_;
};

}  // namespace
}  // namespace bann

BANN_PLUGIN(registry) {
  registry.add<bann::Independence>(
      {.name = "independence",
       .summary = "proposes draws from the prior; it makes those of `temperature = \"prior\"`",
       .details =
           "Tierney (1994). It is exact for any posterior, but accepts enough only where the "
           "data say very little.",
       .defaults =
           "init = { method = \"prior\" }\nchains = { warmup = 1000, draws = 1000, thin = 10 }"});
}
