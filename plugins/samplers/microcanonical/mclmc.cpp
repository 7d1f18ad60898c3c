// Microcanonical Langevin Monte Carlo (Robnik, De Luca, Silverstein and Seljak 2023): isokinetic
// steps with a direction that is slowly forgotten, and no Metropolis test. The step size is set by
// the variance of the energy's error, which bounds the bias.
#include <algorithm>
#include <cmath>
#include <utility>

#include "bann/sampler.hpp"
#include "dynamics.hpp"
#include "samplers.hpp"

namespace bann::microcanonical {
namespace {

/// A step whose squared error is this many times the variance asked for has left the region where
/// the integrator is stable, and is undone.
constexpr double unstable = 400;
/// Steps undone more often than this count as a divergence.
constexpr double rarely_undone = 0.1;
/// The direction is refreshed after this share of a length, since normal deviates are costly.
constexpr double refresh_after = 0.2;

/// The step size follows the squared error's excess over its aim, by these gains: quickly while it
/// may be far off, and then so that it wanders by only 3%.
constexpr double first_gain = 0.05;
constexpr double later_gain = 0.004;
constexpr std::size_t first_steps = 200;
constexpr double largest_excess = 20;  // so that one wild step does not decide
/// Steps between observations double from window to window, up to this.
constexpr std::size_t widest_spacing = 20;

class Langevin final : public Sampler {
 public:
  Langevin(const Options& options, Target& target)
      : target_(target),
        dynamics_(target),
        aim_(options.real("energy_variance") * static_cast<double>(dynamics_.dimension())),
        steps_(options.count("steps")),
        keeps_tuning_(options.flag("keep_tuning")) {}

  void start(Point& /*point*/, std::size_t warmup, Rng& rng) override {
    dynamics_.redirect(rng);
    tuning_.end = warmup * steps_;
  }

  Transition step(Point& point, Rng& rng) override {
    if (point.gradient.empty()) target_.evaluate_with_gradient(point, Precision::single);
    dynamics_.start_at(point);
    std::size_t undone = 0;
    for (std::size_t i = 0; i < steps_; ++i) {
      const double error = leap(point, rng);
      undone += std::isfinite(error) ? 0 : 1;
      if (keeps_tuning_ || tuning_.done < tuning_.end) tune(point, error, rng);
    }
    const double share = static_cast<double>(undone) / static_cast<double>(steps_);
    return {.acceptance = 1 - share, .divergent = share > rarely_undone};
  }

  void state(Archive& archive) override { archive(dynamics_, step_size_, travelled_, tuning_); }
  Variances variances() const override { return Variances::held; }
  bool adjusted() const override { return false; }
  std::vector<std::string> statistic_names() const override { return {"step_size", "length"}; }
  void statistics(std::span<double> out) const override {
    out[0] = step_size_;
    out[1] = dynamics_.length();
  }

 private:
  /// Returns the error in energy, which is infinite if the step was undone.
  double leap(Point& point, Rng& rng) {
    travelled_ += step_size_ / dynamics_.length();
    if (travelled_ > refresh_after) dynamics_.redirect(std::exchange(travelled_, 0), rng);
    before_ = point;
    const double kinetic = dynamics_.leapfrog(point, 1, step_size_);
    const double error = kinetic + dynamics_.log_density(before_) - dynamics_.log_density(point);
    if (!(error * error < unstable * aim_)) {
      std::swap(point, before_);
      dynamics_.reject();
      dynamics_.start_at(point);
      if (std::isfinite(kinetic)) {
        dynamics_.redirect(rng);
      } else {
        dynamics_.rebound(step_size_);
      }
      return HUGE_VAL;
    }
    dynamics_.accept();
    return error;
  }

  void tune(const Point& point, double error, Rng& rng) {
    const double gain = tuning_.done < first_steps ? first_gain : later_gain;
    step_size_ *= std::exp(-gain * (std::min(error * error / aim_, largest_excess) - 1));
    ++tuning_.done;
    // The last steps of warm-up fit the step size to the final coordinates.
    const bool closing = !keeps_tuning_ && tuning_.done + (2 * first_steps) > tuning_.end;
    if (closing || tuning_.done % tuning_.spacing != 0 || !dynamics_.observe()) return;
    tuning_.spacing = std::min(2 * tuning_.spacing, widest_spacing);
    dynamics_.start_at(point);
    dynamics_.redirect(rng);
  }

  struct Tuning {
    std::size_t done = 0;  ///< in steps
    std::size_t end = 0;
    std::size_t spacing = 4;
  };

  Target& target_;
  Dynamics dynamics_;
  double aim_;  ///< for the variance of the energy's error
  std::size_t steps_;
  bool keeps_tuning_;

  double step_size_ = 0.01;
  double travelled_ = 0;  ///< in lengths, since the direction was refreshed
  Tuning tuning_;
  Point before_;
};

}  // namespace

void add_mclmc(Registry& registry) {
  registry.add<Langevin>(
      {.name = "mclmc",
       .summary = "microcanonical Langevin Monte Carlo: fast, and unadjusted",
       .details =
           "Robnik, De Luca, Silverstein and Seljak (2023), with leapfrog steps in single "
           "precision. No Metropolis test corrects them, so the draws have a bias that falls with "
           "`energy_variance`; `mams` is the exact form. Inferred variances move with the weights, "
           "in non-centred coordinates. Warm-up learns a scale for each coordinate and, for each "
           "layer of a network, a rotation. A step with twenty times the usual error is undone, "
           "and counts against the acceptance rate.",
       .options = {Option::real("energy_variance", 5e-4,
                                "of a step's error in energy, for each dimension")
                       .above(0),
                   Option::integer("steps", 10, "gradients in an iteration").at_least(1),
                   Option::flag("keep_tuning", false,
                                "tunes after warm-up too, for a deep network whose curvature "
                                "keeps changing")},
       .defaults = "init = { method = \"adam\" }\n"
                   "chains = { warmup = 1000, draws = 1000, thin = 1 }",
       .step_option = "energy_variance",
       .needs = {Need::gradient}});
}

}  // namespace bann::microcanonical
