// Tunes a step size to a mean acceptance probability by dual averaging, with the constants of
// Hoffman and Gelman (2014), The No-U-Turn Sampler, §3.2.
#pragma once

#include <algorithm>
#include <cmath>

namespace bann::support {

/// A plain record, which an Archive takes as it is.
class DualAveraging {
 public:
  explicit DualAveraging(double step_size = 1, double target_acceptance = 0.8)
      : target_(target_acceptance),
        centre_(std::log(10 * step_size)),
        log_current_(std::log(step_size)),
        log_average_(log_current_) {}

  void update(double acceptance) {
    count_ += 1;
    shortfall_ += (target_ - acceptance - shortfall_) / (count_ + 10);
    // Bounded, so that a chain that always or never accepts still has a finite step.
    log_current_ = std::clamp(centre_ - std::sqrt(count_) / 0.05 * shortfall_, -200.0, 200.0);
    log_average_ += std::pow(count_, -0.75) * (log_current_ - log_average_);
  }

  double current() const { return std::exp(log_current_); }  ///< for the next step of tuning
  double average() const { return std::exp(log_average_); }  ///< for when tuning is over

 private:
  double target_;
  double centre_;
  double log_current_;
  double log_average_;
  double shortfall_ = 0;
  double count_ = 0;
};

}  // namespace bann::support
