// What methods that move from prior to posterior through prior × likelihood^β share.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "bann/driver.hpp"
#include "bann/options.hpp"

namespace bann::support {

/// The option that names the sampler inside a tempering method.
Option inner_sampler_option();

/// Any sampler, at a β of its own.
class TemperedSampler {
 public:
  /// Throws Refusal, in the name of `method`, if the target or the sampler cannot be tempered.
  TemperedSampler(const std::string& method, const Options& options, const Target& target);

  double beta() const { return driver_.target().beta(); }
  void set_beta(double beta);
  /// With the noise's variance integrated out, which brings neighbouring β closer together.
  double log_likelihood(const Point& point, double beta) const;
  Point draw_from_prior(Rng& rng) { return driver_.target().draw_from_prior(rng); }

  void start(Point& point, std::size_t warmup, Rng& rng);
  /// Makes a point from another β its own, by drawing the variances.
  void draw_variances(Point& point, Rng& rng) const { driver_.target().draw_variances(point, rng); }
  /// Rescales one group of weights, then makes an iteration. Near the prior a group's scale
  /// spans many decades, which no step of a fixed size could cross.
  Transition move(Point& point, Rng& rng);
  Sampler& sampler() { return driver_.sampler(); }

  void state(Archive& archive) { archive(driver_, integrated_); }

 private:
  void rescale_group(Point& point, Rng& rng);

  Driver driver_;
  Target integrated_;
  std::vector<std::size_t> scalable_groups_;
};

}  // namespace bann::support
