// The No-U-Turn Sampler: Hoffman and Gelman (2014), with the multinomial choice of a state and the
// generalised turning criterion of Betancourt (2017), A Conceptual Introduction to HMC. A step that
// meets a stiff place is split, as in WALNUTS (Bou-Rabee, Carpenter, Kleppe and Liu 2025).
#include <algorithm>
#include <array>
#include <cmath>
#include <string>
#include <utility>

#include "bann/plugin.hpp"
#include "bann/support/gradient_sampler.hpp"
#include "bann/support/statistics.hpp"

namespace bann {
namespace {

using std::size_t;
using support::dot;
using support::PhasePoint;
using Momentum = std::vector<double>;

/// A stretch of trajectory. It grows at its `last` end.
struct Tree {
  Momentum first;
  Momentum last;
  Momentum sum;
  Point chosen;
  double chosen_energy = 0;
  double log_weight = 0;

  void reset(const PhasePoint& phase, double energy, double start_energy) {
    first = last = sum = phase.momentum;
    chosen = phase.point;
    chosen_energy = energy;
    log_weight = start_energy - energy;
  }
};

/// Whether a stretch with these ends, whose momenta add up to a + b, has begun to come back.
bool turned(const Momentum& one_end, const Momentum& other_end, const Momentum& a,
            const Momentum& b) {
  return dot(one_end, a) + dot(one_end, b) <= 0 || dot(other_end, a) + dot(other_end, b) <= 0;
}

/// Joins `next` to the end of `tree`, and returns false if the whole has turned. A state is chosen
/// in proportion to its density or, with `favour_next`, as far from the start as balance allows.
bool join(Tree& tree, Tree& next, bool favour_next, Rng& rng) {
  const double log_weight = support::log_sum_exp(std::array{tree.log_weight, next.log_weight});
  if (rng.accept(next.log_weight - (favour_next ? tree.log_weight : log_weight))) {
    std::swap(tree.chosen, next.chosen);
    tree.chosen_energy = next.chosen_energy;
  }
  // The last two catch a turn at the seam, which the ends alone can miss.
  const bool stop = turned(tree.first, next.last, tree.sum, next.sum) ||
                    turned(tree.first, next.first, tree.sum, next.first) ||
                    turned(tree.last, next.last, tree.last, next.sum);
  tree.log_weight = log_weight;
  support::add_scaled(1, next.sum, tree.sum);
  std::swap(tree.last, next.last);
  return !stop;
}

class NoUTurn final : public support::GradientSampler {
 public:
  NoUTurn(const Options& options, Target& target)
      : GradientSampler("nuts", options, target),
        halvings_(options.count("halvings")),
        spare_(options.count("max_depth")) {}

  Transition step(Point& point, Rng& rng) override {
    draw_momentum(point, growing_, rng);
    resting_ = growing_;
    trajectory_ = {.start_energy = growing_.energy(), .step_size = step_size()};
    tree_.reset(growing_, trajectory_.start_energy, trajectory_.start_energy);
    bool open = true;
    while (open && trajectory_.depth < spare_.size()) {
      if (rng.uniform() < 0.5) {
        trajectory_.step_size = -trajectory_.step_size;
        std::swap(growing_, resting_);
        std::swap(tree_.first, tree_.last);
      }
      Tree& next = spare_[trajectory_.depth];
      open = grow(next, trajectory_.depth, rng) && join(tree_, next, true, rng);
      ++trajectory_.depth;
    }
    ++transitions_;
    if (open) ++cut_short_;
    std::swap(point, tree_.chosen);
    return {.acceptance = trajectory_.acceptance / trajectory_.tries,
            .divergent = trajectory_.divergent};
  }

  void adapt(Point& point, Transition last, Warmup warmup, Rng& rng) override {
    GradientSampler::adapt(point, last, warmup, rng);
    transitions_ = cut_short_ = 0;
  }

  void state(Archive& archive) override {
    GradientSampler::state(archive);
    archive(transitions_, cut_short_);
  }

  std::vector<std::string> statistic_names() const override {
    return {"step_size", "tree_depth", "n_steps", "energy"};
  }
  void statistics(std::span<double> out) const override {
    std::ranges::copy(std::array{step_size(), static_cast<double>(trajectory_.depth),
                                 trajectory_.steps, tree_.chosen_energy},
                      out.begin());
  }

  std::vector<std::string> warnings() const override {
    if (4 * cut_short_ <= transitions_) return {};
    return {"nuts cut more than a quarter of its trajectories short at max_depth = " +
            std::to_string(spare_.size()) +
            ". The draws are valid but move slowly: try a longer warm-up or a greater max_depth."};
  }

 private:
  /// What one transition has met so far.
  struct Trajectory {
    double start_energy = 0;
    double step_size = 0;  ///< negative when going back in time
    size_t depth = 0;
    double steps = 0;
    double tries = 0;       ///< at the full step size
    double acceptance = 0;  ///< summed over those
    bool divergent = false;
  };

  /// Makes `tree` of the next 2^depth steps. False if any part of it turned or diverged.
  bool grow(Tree& tree, size_t depth, Rng& rng) {
    if (depth > 0) {
      Tree& next = spare_[depth - 1];
      return grow(tree, depth - 1, rng) && grow(next, depth - 1, rng) &&
             join(tree, next, false, rng);
    }
    before_ = growing_;
    const double error = cross(growing_, trajectory_.step_size, 0);
    trajectory_.acceptance += acceptance_probability(trajectory_.start_energy - growing_.energy());
    ++trajectory_.tries;
    if (is_stiff(error) && !cross_in_shorter_steps()) return false;
    tree.reset(growing_, growing_.energy(), trajectory_.start_energy);
    trajectory_.divergent = !(tree.log_weight > -support::divergence);
    return !trajectory_.divergent;
  }

  /// Goes on for `time` in steps that are halved so often, and returns the error in the energy.
  double cross(PhasePoint& phase, double time, size_t halvings) {
    const double energy = phase.energy();
    const size_t steps = size_t{1} << halvings;
    for (size_t i = 0; i < steps && (i == 0 || std::isfinite(phase.point.log_density)); ++i) {
      leapfrog(phase, time / static_cast<double>(steps));
      ++trajectory_.steps;
    }
    return std::abs(phase.energy() - energy);
  }

  /// Where the density is zero, shorter steps would not help.
  static bool is_stiff(double error) {
    constexpr double tolerance = 4;  // which a tuned step seldom passes, and an unstable one soon
    return error > tolerance && std::isfinite(error);
  }

  /// Takes the last step again, halved until it is not stiff. That is reversible only if the way
  /// back would be halved as often, and otherwise the trajectory ends.
  bool cross_in_shorter_steps() {
    size_t halvings = 0;
    for (bool stiff = true; stiff && halvings < halvings_;) {
      growing_ = before_;
      stiff = is_stiff(cross(growing_, trajectory_.step_size, ++halvings));
    }
    while (halvings-- > 0 && std::isfinite(growing_.energy())) {
      before_ = growing_;
      if (!is_stiff(cross(before_, -trajectory_.step_size, halvings))) return false;
    }
    return true;
  }

  size_t halvings_;
  PhasePoint before_;   ///< the last step
  PhasePoint growing_;  ///< the trajectory's two ends
  PhasePoint resting_;
  Tree tree_;
  std::vector<Tree> spare_;  ///< one for each depth, so that steps need not allocate
  Trajectory trajectory_;
  size_t transitions_ = 0;  ///< since warm-up
  size_t cut_short_ = 0;
};

}  // namespace
}  // namespace bann

BANN_PLUGIN(registry) {
  auto options = bann::NoUTurn::options(0.8, "integrated");
  options.push_back(
      bann::Option::integer("max_depth", 10, "a trajectory doubles at most this often")
          .at_least(1)
          .at_most(20));
  options.push_back(
      bann::Option::integer("halvings", 6, "of a step in a stiff place; 0 gives Stan's sampler")
          .at_least(0)
          .at_most(20));
  registry.add<bann::NoUTurn>(
      {.name = "nuts",
       .summary = "Hamiltonian Monte Carlo that runs each trajectory until it turns back",
       .details = "Hoffman and Gelman (2014), with multinomial sampling (Betancourt 2017) and dual "
                  "averaging. The metric is learnt in windows of doubling length, as in Stan, but "
                  "from draws and their gradients together, as in nutpie (Seyboldt et al. 2026). "
                  "A step that changes the energy by over 4 is halved until it does not (Bou-Rabee "
                  "et al. 2025). A trajectory whose energy still rises by 1000 is divergent.",
       .options = std::move(options),
       .defaults = "chains = { warmup = 1000, draws = 1000, thin = 1 }"});
}
