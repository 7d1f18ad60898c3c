#pragma once

#include <cstddef>
#include <memory>

#include "bann/registry.hpp"
#include "bann/sampler.hpp"

namespace bann {

/// Takes a sampler, with a target of its own, through warm-up and beyond. A run's chains are driven
/// by this, and so is any sampler that another method runs.
class Driver {
 public:
  Driver(const Value& settings, const Target& target)
      : target_(std::make_unique<Target>(target)),
        sampler_(target.registry().create<Sampler>(settings, *target_)) {}

  void start(Point& point, std::size_t warmup, Rng& rng) {
    begin(*sampler_, *target_, point, warmup, rng);
    warmup_ = {0, warmup};
    warm_ = sampler_->warmed_up(0, warmup);
  }
  /// A step, the Gibbs draw after it and, until the sampler is warm, its adaptation.
  Transition iterate(Point& point, Rng& rng) {
    const Transition transition = advance(*sampler_, *target_, point, rng);
    if (warm_) return transition;
    sampler_->adapt(point, transition, warmup_, rng);
    warm_ = sampler_->warmed_up(++warmup_.iteration, warmup_.length);
    return transition;
  }

  bool warm() const { return warm_; }
  std::size_t adapted() const { return warmup_.iteration; }  ///< iterations of warm-up so far
  Target& target() const { return *target_; }
  Sampler& sampler() const { return *sampler_; }
  void state(Archive& archive) { archive(*target_, *sampler_, warmup_, warm_); }

 private:
  std::unique_ptr<Target> target_;  ///< the sampler keeps a reference to it
  std::unique_ptr<Sampler> sampler_;
  Warmup warmup_;
  bool warm_ = false;
};

}  // namespace bann
