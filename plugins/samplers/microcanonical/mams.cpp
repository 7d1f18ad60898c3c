// The Metropolis-adjusted microcanonical sampler (Robnik, Cohn-Gordon and Seljak 2025): a
// trajectory of isokinetic steps from a fresh direction, accepted by its change in energy.
//
// The change in kinetic energy is the steps' log Jacobian whatever force turns them. So with the
// densities at both ends in full precision, single-precision gradients leave the draws exact.
#include <algorithm>
#include <cmath>
#include <utility>

#include "bann/sampler.hpp"
#include "bann/support/leapfrog.hpp"
#include "bann/support/step_size.hpp"
#include "dynamics.hpp"
#include "samplers.hpp"

namespace bann::microcanonical {
namespace {

class Adjusted final : public Sampler {
 public:
  Adjusted(const Options& options, Target& target)
      : target_(target),
        dynamics_(target),
        acceptance_(options.real("target_acceptance")),
        most_steps_(options.real("max_steps")),
        averaging_(step_size_, acceptance_) {}

  Transition step(Point& point, Rng& rng) override {
    // The same force must act at the start as a trajectory that ended there would meet.
    moving_ = point;
    target_.evaluate_with_gradient(moving_, Precision::single);
    dynamics_.start_at(moving_);
    dynamics_.redirect(rng);
    // Of a random length, so that no direction comes back to where it began.
    const double longest = std::min(2 * dynamics_.length() / step_size_, most_steps_);
    steps_ = static_cast<std::size_t>(std::ceil(rng.uniform() * std::max(longest, 2.0)));
    const double kinetic = dynamics_.leapfrog(moving_, steps_, step_size_);
    target_.evaluate(moving_);
    const double log_ratio =
        dynamics_.log_density(moving_) - dynamics_.log_density(point) - kinetic;
    if (rng.accept(log_ratio)) {
      std::swap(point, moving_);
      dynamics_.accept();
    } else {
      dynamics_.reject();
    }
    return {.acceptance = acceptance_probability(log_ratio),
            .divergent = !(log_ratio > -support::divergence)};
  }

  void adapt(Point& point, Transition last, Warmup warmup, Rng& /*rng*/) override {
    averaging_.update(last.acceptance);
    step_size_ = warmup.last() ? averaging_.average() : averaging_.current();
    // The last iterations fit the step size to the final coordinates.
    if (warmup.iteration + std::max(Dynamics::window, warmup.length / 5) >= warmup.length) return;
    moving_ = point;
    target_.evaluate_with_gradient(moving_, Precision::single);
    dynamics_.start_at(moving_);
    if (dynamics_.observe()) averaging_ = support::DualAveraging(averaging_.average(), acceptance_);
  }

  void state(Archive& archive) override { archive(dynamics_, step_size_, averaging_); }
  Variances variances() const override { return Variances::held; }
  std::vector<std::string> statistic_names() const override { return {"step_size", "n_steps"}; }
  void statistics(std::span<double> out) const override {
    out[0] = step_size_;
    out[1] = static_cast<double>(steps_);
  }

 private:
  Target& target_;
  Dynamics dynamics_;
  double acceptance_;
  double most_steps_;

  double step_size_ = 0.1;
  support::DualAveraging averaging_;
  std::size_t steps_ = 0;
  Point moving_;
};

}  // namespace

void add_mams(Registry& registry) {
  registry.add<Adjusted>(
      {.name = "mams",
       .summary = "the exact, Metropolis-adjusted form of mclmc",
       .details = "Robnik, Cohn-Gordon and Seljak (2025), in the coordinates that `mclmc` learns. "
                  "A trajectory is on average as long as the draws of warm-up were spread. Its "
                  "steps are in single precision, and its Metropolis test in full.",
       .options = {Option::real("target_acceptance", 0.9, "what the step size is tuned to")
                       .above(0)
                       .below(1),
                   Option::integer("max_steps", 256, "in a trajectory").at_least(2)},
       .defaults = "init = { method = \"adam\" }\n"
                   "chains = { warmup = 1000, draws = 1000, thin = 1 }",
       .needs = {Need::gradient}});
}

}  // namespace bann::microcanonical
