// ChEES-HMC (Hoffman, Radul and Sountsov 2021): Hamiltonian trajectories of a jittered length. The
// chains warm up together, and tune that length to maximise the mean squared change in the squared
// distance from the posterior's mean.
#include <algorithm>
#include <bit>
#include <cmath>
#include <utility>

#include "bann/plugin.hpp"
#include "bann/sampler.hpp"
#include "bann/support/leapfrog.hpp"
#include "bann/support/metric.hpp"
#include "bann/support/step_size.hpp"

namespace bann {
namespace {

using std::size_t;
using Shared = std::span<const std::vector<double>>;

/// The van der Corput sequence, which fills (0, 1) evenly.
double halton(size_t index) {
  double value = 0;
  for (double digit = 0.5; index > 0; index /= 2, digit /= 2) value += digit * (index % 2);
  return value;
}

/// What a chain shares of its last trajectory.
struct Trajectory {
  explicit Trajectory(std::span<const double> all) : acceptance(all.back()) {
    const size_t size = all.size() / 4;
    start = all.first(size);
    gradient = all.subspan(size, size);
    end = all.subspan(2 * size, size);
    momentum = all.subspan(3 * size, size);
  }
  std::span<const double> start, gradient, end, momentum;
  double acceptance;
};

class Chees final : public Sampler {
 public:
  Chees(const Options& options, Target& target)
      : target_(target),
        target_acceptance_(options.real("target_acceptance")),
        most_steps_(options.real("max_steps")),
        averaging_(step_size_, target_acceptance_),
        metric_(target.dimension()),
        mean_(target.dimension()),
        momentum_(target.dimension()),
        force_(target.dimension()) {}

  Transition step(Point& point, Rng& rng) override {
    if (point.gradient.empty()) target_.evaluate_with_gradient(point);
    steps_ = std::clamp(std::ceil(halton(++iteration_) * length_ / step_size_), 1.0, most_steps_);
    proposal_ = point;
    rng.normals(momentum_);
    const double before = energy();
    const auto kick = [&](double time) {
      metric_.transform_gradient(proposal_.gradient, force_);
      support::add_scaled(time, force_, momentum_);
    };
    const bool whole =
        support::leapfrog(static_cast<size_t>(steps_), step_size_, kick, [&](double time) {
          metric_.move(time, momentum_, proposal_.position);
          target_.evaluate_with_gradient(proposal_);
          return std::isfinite(proposal_.log_density);
        });
    const double log_ratio = whole ? before - energy() : -HUGE_VAL;
    shared_.clear();
    for (const auto* part : {&point.position, &point.gradient, &proposal_.position, &momentum_}) {
      shared_.insert(shared_.end(), part->begin(), part->end());
    }
    shared_.push_back(acceptance_probability(log_ratio));
    if (rng.accept(log_ratio)) std::swap(point, proposal_);
    return {.acceptance = shared_.back(), .divergent = !(log_ratio > -support::divergence)};
  }

  bool steps_together() const override { return true; }
  std::vector<double> share(const Point& /*point*/) const override { return shared_; }
  void adapt_together(Shared shared, Warmup warmup) override {
    together_ = true;
    tune(shared, warmup);
  }
  /// Inside another method it has no fellows, and learns from its own past alone.
  void adapt(Point& /*point*/, Transition /*last*/, Warmup warmup, Rng& /*rng*/) override {
    if (!together_ && warmup.iteration > 0) tune({&shared_, 1}, warmup);
  }

  Variances variances() const override { return Variances::integrated; }
  void state(Archive& archive) override {
    archive(iteration_, together_, step_size_, averaging_, length_, log_average_, squared_slope_,
            metric_, mean_, draws_, gradients_);
  }
  std::vector<std::string> statistic_names() const override { return {"step_size", "n_steps"}; }
  void statistics(std::span<double> out) const override {
    out[0] = step_size_;
    out[1] = steps_;
  }

 private:
  double energy() const { return (support::dot(momentum_, momentum_) / 2) - proposal_.log_density; }

  void tune(Shared shared, Warmup warmup) {
    constexpr double remembered = 0.25;  // of the iterations so far, by each running average
    const double rate = 1 / (1 + (remembered * static_cast<double>(warmup.iteration)));
    const std::vector<Trajectory> all(shared.begin(), shared.end());
    for (double& value : mean_) value *= 1 - rate;
    double inverses = 0;
    for (const Trajectory& one : all) {
      support::add_scaled(rate / all.size(), one.start, mean_);
      inverses += 1 / one.acceptance;
    }
    tune_length(all);
    log_average_ += rate * (std::log(length_) - log_average_);
    averaging_.update(all.size() / inverses);  // a harmonic mean, so that no chain is left stuck
    step_size_ = warmup.last() ? averaging_.average() : averaging_.current();
    if (warmup.last()) length_ = std::exp(log_average_);
    tune_metric(all, warmup);
  }

  /// A step of Adam with no momentum on the length's log, with the paper's constants.
  void tune_length(std::span<const Trajectory> all) {
    constexpr double learning_rate = 0.025;
    constexpr double decay = 0.95;
    double slope = 0;
    double accepted = 0;
    for (const Trajectory& one : all) {
      if (one.acceptance == 0) continue;
      double change = 0;
      double outwards = 0;
      for (size_t i = 0; i < mean_.size(); ++i) {
        const double end = (one.end[i] - mean_[i]) / metric_.scales()[i];
        change += (end * end) - std::pow((one.start[i] - mean_[i]) / metric_.scales()[i], 2);
        outwards += end * one.momentum[i];
      }
      slope += one.acceptance * steps_ * step_size_ * change * outwards;
      accepted += one.acceptance;
    }
    slope /= accepted;
    if (!std::isnormal(slope * slope)) return;
    squared_slope_ += (1 - decay) * ((slope * slope) - squared_slope_);
    length_ *= std::exp(learning_rate * slope / std::sqrt(squared_slope_));
    length_ = std::min(length_, most_steps_ * averaging_.average());
  }

  /// From the chains' last draws before each power of two, which leaves time to tune the rest.
  void tune_metric(std::span<const Trajectory> all, Warmup warmup) {
    constexpr size_t first_end = 16;
    constexpr size_t enough_draws = 200;  // to know each scale to a twentieth
    const size_t end = std::max(first_end, std::bit_ceil(warmup.iteration + 1));
    if (4 * end > 3 * warmup.length || (end - warmup.iteration - 1) * all.size() >= enough_draws)
      return;
    for (const Trajectory& one : all) {
      append_row(draws_, one.start);
      append_row(gradients_, one.gradient);
    }
    if (warmup.iteration + 1 < end) return;
    metric_.learn(support::Metric::Form::diagonal, 0, std::exchange(draws_, {}),
                  std::exchange(gradients_, {}));
    averaging_ = support::DualAveraging(averaging_.average(), target_acceptance_);
    squared_slope_ = 0;
  }

  static void append_row(support::Matrix& matrix, std::span<const double> row) {
    matrix.values.insert(matrix.values.end(), row.begin(), row.end());
    matrix.columns = row.size();
    ++matrix.rows;
  }

  Target& target_;
  double target_acceptance_;
  double most_steps_;

  size_t iteration_ = 0;
  bool together_ = false;
  double step_size_ = 0.01;
  support::DualAveraging averaging_;
  double length_ = 1;  ///< of the longest trajectory
  double log_average_ = 0;
  double squared_slope_ = 0;
  support::Metric metric_;
  std::vector<double> mean_;
  support::Matrix draws_, gradients_;

  double steps_ = 0;
  Point proposal_;
  std::vector<double> momentum_, force_, shared_;
};

}  // namespace
}  // namespace bann

BANN_PLUGIN(registry) {
  using bann::Option;
  registry.add<bann::Chees>(
      {.name = "chees",
       .summary = "Hamiltonian Monte Carlo whose chains tune one trajectory length together",
       .details =
           "Hoffman, Radul and Sountsov (2021). The chains share a step size, a length and a "
           "diagonal metric. Departures: distances are from a running mean, and in the "
           "metric's units, so that a few chains are enough.",
       .options = {Option::real("target_acceptance", 0.651, "for the chains' harmonic mean")
                       .above(0)
                       .below(1),
                   Option::integer("max_steps", 1000, "in a trajectory").at_least(1)},
       .defaults = "chains = { count = 8, warmup = 500, draws = 500, thin = 1 }",
       .needs = {bann::Need::gradient}});
}
