// Methods that fit something once, and then draw from the fit. They are what papers set a sampler
// against. Each chain makes a fit of its own.
#pragma once

#include <cmath>
#include <span>
#include <utility>

#include "bann/registry.hpp"
#include "bann/sampler.hpp"

namespace bann::baselines {

class Baseline : public Sampler {
 public:
  Transition step(Point& point, Rng& rng) final {
    if (std::exchange(fitted_beta_, target_.beta()) != target_.beta()) {
      fit(point, rng);
      target_.evaluate(point);
    }
    proposal_ = point;
    if (!draw(proposal_.position, rng)) return {1};
    target_.evaluate(proposal_);
    if (!std::isfinite(proposal_.log_density)) return {0};
    std::swap(point, proposal_);
    return {1};
  }

  void state(Archive& archive) override { archive(fitted_beta_); }
  bool markov_chain() const final { return false; }

 protected:
  explicit Baseline(Target& target) : target_(target) {}

  /// Moves the point to the fit's centre, which must have a density.
  virtual void fit(Point& point, Rng& rng) = 0;
  /// False if the fit is a single point.
  virtual bool draw(std::span<double> position, Rng& rng) = 0;

  Target& target() const { return target_; }

 private:
  Target& target_;
  double fitted_beta_ = -1;
  Point proposal_;
};

void add_deep_ensemble(Registry& registry);
void add_laplace(Registry& registry);
void add_variational(Registry& registry);

}  // namespace bann::baselines
