// What samplers on minibatch gradients share: the batches, and a scale for each coordinate.
//
// Warm-up sets the scales from the mean squared gradient, which is the curvature plus the batches'
// noise, and shrinks them all until that is 1 in the stiffest direction. A step size is then a pure
// number that bounds both sources of bias. Unlike those of Li et al. (2016), the scales do not
// follow the position after warm-up, so the dynamics need no correction for them.
#pragma once

#include <span>
#include <vector>

#include "bann/registry.hpp"
#include "bann/sampler.hpp"

namespace bann::stochastic_gradient {

class MinibatchSampler : public Sampler {
 public:
  /// `method` with the options, defaults and needs that all such samplers have.
  static Method declared(Method method);

  void start(Point& point, std::size_t warmup, Rng& rng) override;
  Transition step(Point& point, Rng& rng) final;
  void state(Archive& archive) override { archive(squares_, stiffest_, updates_); }
  bool adjusted() const final { return false; }

 protected:
  MinibatchSampler(const Options& options, Target& target);

  /// One update, in the scaled coordinates: from the gradient to the change in position.
  virtual void update(std::span<const double> force, std::span<double> change, Rng& rng) = 0;
  /// The last update led to where there is no density, and was undone.
  virtual void rebound() {}

 private:
  void estimate(Point& point, Rng& rng);
  void learn(std::span<const double> gradient);
  void set_scales();

  Target& target_;
  std::size_t batch_size_;
  std::size_t steps_;
  std::vector<Rows> batches_;
  std::size_t tuned_updates_ = 0;

  std::size_t updates_ = 0;
  std::vector<double> squares_;   ///< the mean squared gradient
  std::vector<double> stiffest_;  ///< the top eigenvector of its correlations, times the eigenvalue

  std::vector<double> precisions_, scales_, force_, change_;
  Point before_;
};

void add_sgld(Registry& registry);
void add_sghmc(Registry& registry);

}  // namespace bann::stochastic_gradient
