// Stochastic gradient Hamiltonian Monte Carlo (Chen, Fox and Guestrin 2014): a momentum that
// minibatch gradients push, and whose friction takes their noise out again.
#include <cmath>

#include "bann/support/leapfrog.hpp"
#include "minibatch_sampler.hpp"

namespace bann::stochastic_gradient {
namespace {

class Hamiltonian final : public MinibatchSampler {
 public:
  Hamiltonian(const Options& options, Target& target)
      : MinibatchSampler(options, target),
        step_size_(options.real("step_size")),
        kept_(std::exp(-options.real("friction") * step_size_)),
        momentum_(target.dimension()) {}

  void state(Archive& archive) override {
    MinibatchSampler::state(archive);
    archive(momentum_);
  }

 private:
  void update(std::span<const double> force, std::span<double> change, Rng& rng) override {
    support::refresh_momentum(kept_, momentum_, rng);
    for (std::size_t i = 0; i < change.size(); ++i) {
      momentum_[i] += step_size_ * force[i];
      change[i] = step_size_ * momentum_[i];
    }
  }
  void rebound() override {
    for (double& value : momentum_) value = -value;
  }

  double step_size_;
  double kept_;  ///< of the momentum, at each update
  std::vector<double> momentum_;
};

}  // namespace

void add_sghmc(Registry& registry) {
  registry.add<Hamiltonian>(MinibatchSampler::declared(
      {.name = "sghmc",
       .summary = "Hamiltonian steps with friction on minibatch gradients: unadjusted",
       .details = "Chen, Fox and Guestrin (2014), with no estimate of the gradients' noise, which "
                  "raises the temperature by at most `step_size` / (2 `friction`).",
       .options = {Option::real("step_size", 0.1, "ε, in the learnt scales").above(0),
                   Option::real("friction", 0.5, "the rate at which momentum is lost").above(0)}}));
}

}  // namespace bann::stochastic_gradient
