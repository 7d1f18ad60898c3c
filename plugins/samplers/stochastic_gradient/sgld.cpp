// Stochastic gradient Langevin dynamics (Welling and Teh 2011): θ += h/2 · ∇ log p(θ) + √h z, with
// the gradient of a minibatch and no Metropolis test.
#include <cmath>

#include "minibatch_sampler.hpp"

namespace bann::stochastic_gradient {
namespace {

class Langevin final : public MinibatchSampler {
 public:
  Langevin(const Options& options, Target& target)
      : MinibatchSampler(options, target), step_size_(options.real("step_size")) {}

 private:
  void update(std::span<const double> force, std::span<double> change, Rng& rng) override {
    rng.normals(change);
    const double spread = std::sqrt(step_size_);
    for (std::size_t i = 0; i < change.size(); ++i) {
      change[i] = (step_size_ / 2 * force[i]) + (spread * change[i]);
    }
  }

  double step_size_;
};

}  // namespace

void add_sgld(Registry& registry) {
  registry.add<Langevin>(MinibatchSampler::declared(
      {.name = "sgld",
       .summary = "Langevin steps on minibatch gradients: unadjusted",
       .details = "Welling and Teh (2011), with a constant step. The variance in the stiffest "
                  "direction is too large by about a quarter of `step_size`.",
       .options = {Option::real("step_size", 0.2, "h, in the learnt scales").above(0)}}));
}

}  // namespace bann::stochastic_gradient
