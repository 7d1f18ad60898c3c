// Hamiltonian Monte Carlo as Neal runs it: trajectories for the weights alternate with Gibbs draws
// of the variances, and each weight's step size is set from those variances.
// Neal (1996), Bayesian Learning for Neural Networks, §3.2 and appendix A.4.
#include <algorithm>
#include <array>
#include <cmath>
#include <optional>
#include <ranges>
#include <utility>

#include "bann/plugin.hpp"
#include "bann/support/gradient_sampler.hpp"

namespace bann {
namespace {

using std::size_t;

/// Neal's guess at the second derivative of the energy in each weight. It takes every node's value
/// and slope as 1 and every weight's square as its variance, for the leapfrog steps would not be
/// reversible if their size depended on the weights.
class CurvatureGuess {
 public:
  static bool suits(const Target& target) {
    const Layout& layout = target.layout();
    return !layout.nodes.empty() && target.noise().has_value();
  }

  explicit CurvatureGuess(const Target& target)
      : exposure_(target.layout().size(), static_cast<double>(target.rows().size())),
        sensitivity_(exposure_.size()),
        precision_(target.dimension()) {
    for (const Group& group : target.layout().groups) {
      if (group.role != Role::input_weight) continue;
      for (size_t i = 0; i < group.size(); ++i) {
        const auto input = target.rows().input(i % group.shape.back());
        exposure_[group.offset + i] = support::dot(input, input);
      }
    }
  }

  /// One over the root of each guess. Coordinates that are not the model's are left alone.
  void set_scales(const Target& target, const Point& point, std::span<double> scales) {
    target.prior_precision(point, precision_);
    std::ranges::fill(sensitivity_, target.noise_precision(point));
    for (const Node& node : std::views::reverse(target.layout().nodes)) {
      double sum = 0;
      for (const size_t i : node.outgoing) {
        sum += precision_[i] > 0 ? sensitivity_[i] / precision_[i] : sensitivity_[i];
      }
      for (const size_t i : node.incoming) sensitivity_[i] = sum;
    }
    for (size_t i = 0; i < exposure_.size(); ++i) {
      const double curvature = exposure_[i] * sensitivity_[i] + precision_[i];
      scales[i] = curvature > 0 ? 1 / std::sqrt(curvature) : 1;
    }
  }

 private:
  std::vector<double> exposure_;     ///< the sum of squares, over rows, of what a weight multiplies
  std::vector<double> sensitivity_;  ///< a row's curvature in the sum that a weight feeds
  std::vector<double> precision_;
};

class Hamiltonian final : public support::GradientSampler {
 public:
  Hamiltonian(const Options& options, Target& target)
      : GradientSampler("hmc", options, target), steps_(options.count("steps")) {
    if (options.text("metric") == "auto" && variances() == Variances::gibbs &&
        CurvatureGuess::suits(target)) {
      guess_.emplace(target);
      stop_learning_metric();
    }
  }

  Transition step(Point& point, Rng& rng) override {
    draw_momentum(point, end_, rng);
    energy_ = end_.energy();
    // A varied length keeps trajectories from coming back to their start, time after time.
    const size_t steps = steps_ - rng.below((steps_ + 1) / 2);
    constexpr double jitter = 0.2;  // as in Neal (2011), §3.2
    const double size = step_size() * rng.uniform(1 - jitter, 1 + jitter);
    for (steps_taken_ = 0; steps_taken_ < steps;) {
      leapfrog(end_, size);
      ++steps_taken_;
      if (!(end_.energy() - energy_ < support::divergence))
        return {.acceptance = 0, .divergent = true};
    }
    const double log_ratio = energy_ - end_.energy();
    if (rng.accept(log_ratio)) {
      energy_ = end_.energy();
      std::swap(point, end_.point);
    }
    return {.acceptance = acceptance_probability(log_ratio)};
  }

  std::vector<std::string> statistic_names() const override {
    return {"step_size", "n_steps", "energy"};
  }
  void statistics(std::span<double> out) const override {
    std::ranges::copy(std::array{step_size(), static_cast<double>(steps_taken_), energy_},
                      out.begin());
  }

 private:
  void set_metric(const Point& point, support::Metric& metric) override {
    // While a tempering method holds the variances integrated out, they follow the position.
    if (guess_ && !target().integrated()) guess_->set_scales(target(), point, metric.scales());
  }

  size_t steps_;
  std::optional<CurvatureGuess> guess_;
  support::PhasePoint end_;
  size_t steps_taken_ = 0;
  double energy_ = 0;
};

}  // namespace
}  // namespace bann

BANN_PLUGIN(registry) {
  auto options = bann::Hamiltonian::options(0.8, "gibbs");
  options.push_back(bann::Option::integer(
                        "steps", 200, "the most leapfrog steps; each trajectory takes half to all")
                        .at_least(1));
  registry.add<bann::Hamiltonian>(
      {.name = "hmc",
       .summary = "Hamiltonian Monte Carlo with Gibbs draws of the variances, as Neal runs it",
       .details = "Neal (1996). For a network with normal noise and Gibbs variances, metric = "
                  "\"auto\" sets each weight's step size from the current variances by Neal's "
                  "heuristic; otherwise a metric is learnt, as for nuts. Departures: the common "
                  "factor of the step sizes is tuned by dual averaging, and a trajectory's last "
                  "state is accepted or rejected, not a window of states.",
       .options = std::move(options),
       .defaults = "chains = { warmup = 1000, draws = 1000, thin = 1 }"});
}
