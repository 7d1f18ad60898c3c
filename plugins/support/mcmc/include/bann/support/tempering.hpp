// What methods that move from prior to posterior through prior × likelihood^β share.
#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "bann/options.hpp"
#include "bann/sampler.hpp"

namespace bann::support {

/// The effective sample size of these weights, as a share of their number.
double effective_share(std::span<const double> log_weights);
/// Systematic resampling: as many indices as weights, in ascending order.
std::vector<std::size_t> resample(std::span<const double> log_weights, Rng& rng);

/// The option that names the sampler inside a tempering method.
Option inner_sampler_option();

/// Any sampler, at a β of its own.
class Rung {
 public:
  /// Throws Refusal, in the name of `method`, if the target or the sampler cannot be tempered.
  Rung(const std::string& method, const Options& options, const Target& target);

  double beta() const { return target_->beta(); }
  void set_beta(double beta);
  /// With the noise's variance integrated out, which brings neighbouring β closer together.
  double log_likelihood(const Point& point, double beta) const;
  Point draw_from_prior(Rng& rng) { return target_->draw_from_prior(rng); }

  void start(Point& point, std::size_t warmup, Rng& rng);
  /// Makes a point from another β its own, by drawing the variances.
  void receive(Point& point, Rng& rng) const { target_->draw_variances(point, rng); }
  /// Stretches one group of weights, then takes the sampler's step. Near the prior a group's scale
  /// spans many decades, which no step of a fixed size could cross.
  Transition move(Point& point, Rng& rng);
  Sampler& sampler() { return *sampler_; }

  void state(Archive& archive) { archive(*target_, integrated_, *sampler_); }

 private:
  void stretch(Point& point, Rng& rng);

  std::unique_ptr<Target> target_;  ///< the sampler keeps a reference to it
  Target integrated_;
  std::unique_ptr<Sampler> sampler_;
  std::vector<std::size_t> stretchable_;
};

}  // namespace bann::support
