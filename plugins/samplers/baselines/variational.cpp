// Mean-field variational inference (Blundell et al. 2015; Kucukelbir et al. 2017): independent
// normals, whose means and log deviations climb the evidence lower bound by the reparameterisation
// gradient of one draw at a time.
#include <algorithm>
#include <cmath>

#include "bann/support/adam.hpp"
#include "baseline.hpp"

namespace bann::baselines {
namespace {

class MeanField final : public Baseline {
 public:
  MeanField(const Options& options, Target& target)
      : Baseline(target), training_(options), size_(target.dimension()) {}

  Variances variances() const override { return Variances::integrated; }
  void state(Archive& archive) override {
    Baseline::state(archive);
    archive(normals_);
  }

 private:
  void fit(Point& point, Rng& rng) override {
    constexpr double first_deviation = 0.01;  // small, so that the start's fit is not lost
    normals_ = point.position;
    normals_.resize(2 * size_, std::log(first_deviation));
    const auto batches = support::shuffled_batches(target(), training_.batch, rng);
    support::Adam adam(training_, normals_.size());
    std::vector<double> gradient(normals_.size());
    Point trial = point;
    for (std::size_t step = 0; step < training_.steps; ++step) {
      draw(trial.position, rng);
      support::training_gradient(target(), trial, batches, rng);
      if (!std::isfinite(trial.log_density)) continue;
      point.position = trial.position;
      for (std::size_t i = 0; i < size_; ++i) {
        gradient[i] = trial.gradient[i];
        gradient[size_ + i] = (trial.gradient[i] * (trial.position[i] - normals_[i])) + 1;
      }
      adam.climb(gradient, normals_);
    }
  }

  bool draw(std::span<double> position, Rng& rng) override {
    for (std::size_t i = 0; i < size_; ++i) {
      position[i] = normals_[i] + (std::exp(normals_[size_ + i]) * rng.normal());
    }
    return true;
  }

  support::Training training_;
  std::size_t size_;
  std::vector<double> normals_;  ///< the means, and then the log deviations
};

}  // namespace

void add_variational(Registry& registry) {
  registry.add<MeanField>(
      {.name = "variational",
       .summary = "a baseline: independent normals, fitted by variational inference",
       .details = "Bayes by backprop (Blundell et al. 2015), by Adam from a trained network, with "
                  "inferred variances integrated out. Each chain makes a fit of its own, so more "
                  "than one gives a mixture of them.",
       .options = support::Training::options(5000),
       .defaults = "init = { method = \"adam\" }\n"
                   "chains = { count = 1, warmup = 1, draws = 2000, thin = 1 }",
       .approximate = "it takes the parameters to be independent and normal",
       .needs = {Need::gradient, Need::no_bounds}});
}

}  // namespace bann::baselines
