// The Metropolis-adjusted Langevin algorithm: Roberts and Tweedie (1996).
//
// It proposes θ* = θ + ε²/2 · Σ ∇ log p(θ) + ε Σ^½ z. That is one leapfrog step from the momentum
// z, and the Metropolis–Hastings ratio is the change in energy (Neal 2011, §5.2).
#include <utility>

#include "bann/plugin.hpp"
#include "bann/support/gradient_sampler.hpp"

namespace bann {
namespace {

class Langevin final : public support::GradientSampler {
 public:
  Langevin(const Options& options, Target& target) : GradientSampler("mala", options, target) {}

  Transition step(Point& point, Rng& rng) override {
    draw_momentum(point, proposal_, rng);
    const double energy = proposal_.energy();
    leapfrog(proposal_, step_size());
    const double log_ratio = energy - proposal_.energy();
    if (rng.accept(log_ratio)) std::swap(point, proposal_.point);
    return {.acceptance = acceptance_probability(log_ratio),
            .divergent = log_ratio < -support::divergence};
  }

  std::vector<std::string> statistic_names() const override { return {"step_size"}; }
  void statistics(std::span<double> out) const override { out[0] = step_size(); }

 private:
  support::PhasePoint proposal_;
};

}  // namespace
}  // namespace bann

BANN_PLUGIN(registry) {
  registry.add<bann::Langevin>(
      {.name = "mala",
       .summary = "Metropolis proposals that drift up the gradient",
       .details = "The Metropolis-adjusted Langevin algorithm of Roberts and Tweedie (1996), tuned "
                  "to the 57% acceptance of Roberts and Rosenthal (1998). Warm-up learns a metric "
                  "from draws and their gradients.",
       .options = bann::Langevin::options(0.574, "integrated"),
       .defaults = "chains = { warmup = 20000, draws = 1000, thin = 50 }"});
}
