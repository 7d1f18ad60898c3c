// What samplers that follow the gradient share: the leapfrog step, and a warm-up that tunes the
// step size throughout and the metric in windows of doubling length, as Stan's does. A sampler
// that derives from this writes only step().
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include "bann/options.hpp"
#include "bann/sampler.hpp"
#include "bann/support/leapfrog.hpp"
#include "bann/support/metric.hpp"
#include "bann/support/step_size.hpp"

namespace bann::support {

/// A point with a momentum, which is standard normal: the metric maps it to a move.
struct PhasePoint {
  Point point;
  std::vector<double> momentum;
  std::vector<double> force;

  /// The Hamiltonian; +∞ where it is not finite.
  double energy() const;
};

class GradientSampler : public Sampler {
 public:
  /// The options that the constructor reads, with these defaults.
  static std::vector<Option> options(double target_acceptance, const std::string& variances);

  void start(Point& point, std::size_t warmup, Rng& rng) override;
  void adapt(Point& point, Transition last, Warmup warmup, Rng& rng) override;
  void tune_to(std::span<const Point> population, Rng& rng) override;
  void state(Archive& archive) override;
  Variances variances() const override { return variances_; }

 protected:
  /// `name` is for the refusal of a target with no gradient.
  GradientSampler(const std::string& name, const Options& options, Target& target);

  /// Puts `phase` at the point, with a fresh momentum.
  void draw_momentum(Point& point, PhasePoint& phase, Rng& rng);
  void leapfrog(PhasePoint& phase, double step_size);
  /// Called by draw_momentum(), for a sampler that makes its own metric. It must not use the
  /// position.
  virtual void set_metric(const Point& /*point*/, Metric& /*metric*/) {}
  void stop_learning_metric() { learns_metric_ = false; }

  Target& target() const { return target_; }
  double step_size() const { return step_size_; }

 private:
  void restart_step_size(Point& point, Rng& rng);
  void collect(Point& point);
  void learn_metric();
  std::size_t most_draws() const;

  Target& target_;
  double target_acceptance_;
  Variances variances_;
  bool tunes_step_size_;
  bool learns_metric_;
  Metric::Form form_;
  std::size_t rank_;

  double step_size_;
  DualAveraging averaging_;
  Metric metric_;
  Matrix draws_;  ///< of the current window
  Matrix gradients_;
};

}  // namespace bann::support
