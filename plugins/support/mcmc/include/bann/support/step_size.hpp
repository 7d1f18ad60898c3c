// Tuning a step size to a mean probability of acceptance. An Archive takes both tuners as they are.
#pragma once

#include <algorithm>
#include <cmath>

namespace bann::support {

/// Stochastic approximation (Robbins and Monro 1951): each correction is in proportion to the last
/// miss, so the step size is usable at any time, and follows a target that changes.
struct StepSizeTuner {
  double step_size = 1;
  double target_acceptance = 0.234;  ///< the best for a random walk (Roberts and others 1997)
  double updates = 0;                ///< set to 0 when the proposal changes, to be bold again

  void update(double acceptance, double gain) {
    step_size *= std::exp(gain * (acceptance - target_acceptance));
  }
  /// With a gain that starts at ½ and falls as 1/√n. It ends as 1/n, so that the step size suits
  /// the whole run and not its last few states.
  void update(double acceptance) {
    constexpr double bold_updates = 100;  // enough to cross several powers of ten
    ++updates;
    const double gain =
        updates < bold_updates ? 1 / std::sqrt(updates + 3) : std::sqrt(bold_updates) / updates;
    step_size *= 1 + ((acceptance - target_acceptance) * gain);
  }
};

/// Dual averaging, with the constants of Hoffman and Gelman (2014), §3.2. It differs in trying
/// steps far from its answer, which is their average: it settles within a short window of warm-up,
/// but must be told when that ends.
class DualAveraging {
 public:
  explicit DualAveraging(double step_size = 1, double target_acceptance = 0.8)
      : target_(target_acceptance),
        centre_(std::log(optimism * step_size)),
        log_current_(std::log(step_size)),
        log_average_(log_current_) {}

  void update(double acceptance) {
    count_ += 1;
    shortfall_ += (target_ - acceptance - shortfall_) / (count_ + delay);
    log_current_ =
        std::clamp(centre_ - std::sqrt(count_) / shrinkage * shortfall_, -log_bound, log_bound);
    log_average_ += std::pow(count_, -forgetting) * (log_current_ - log_average_);
  }

  double current() const { return std::exp(log_current_); }  ///< for the next step of tuning
  double average() const { return std::exp(log_average_); }  ///< for when tuning is over

 private:
  static constexpr double optimism = 10;      // in their μ: long steps are the cheaper to try
  static constexpr double shrinkage = 0.05;   // γ
  static constexpr double delay = 10;         // t₀
  static constexpr double forgetting = 0.75;  // κ
  static constexpr double log_bound = 200;    // for a chain that always or never accepts

  double target_;
  double centre_;
  double log_current_;
  double log_average_;
  double shortfall_ = 0;
  double count_ = 0;
};

}  // namespace bann::support
