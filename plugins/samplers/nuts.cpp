// The No-U-Turn Sampler: Hoffman and Gelman (2014), with the multinomial choice of a state and the
// generalised turning criterion of Betancourt (2017), A Conceptual Introduction to HMC.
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
      : GradientSampler("nuts", options, target), spare_(options.count("max_depth")) {}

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
    return {.acceptance = trajectory_.acceptance / trajectory_.steps,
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
    double acceptance = 0;  ///< summed over the steps
    bool divergent = false;
  };

  /// Makes `tree` of the next 2^depth steps. False if any part of it turned or diverged.
  bool grow(Tree& tree, size_t depth, Rng& rng) {
    if (depth > 0) {
      Tree& next = spare_[depth - 1];
      return grow(tree, depth - 1, rng) && grow(next, depth - 1, rng) &&
             join(tree, next, false, rng);
    }
    leapfrog(growing_, trajectory_.step_size);
    tree.reset(growing_, growing_.energy(), trajectory_.start_energy);
    trajectory_.steps += 1;
    trajectory_.acceptance += acceptance_probability(tree.log_weight);
    trajectory_.divergent = !(tree.log_weight > -support::divergence);
    return !trajectory_.divergent;
  }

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
  registry.add<bann::NoUTurn>(
      {.name = "nuts",
       .summary = "Hamiltonian Monte Carlo that runs each trajectory until it turns back",
       .details = "Hoffman and Gelman (2014), with multinomial sampling (Betancourt 2017) and dual "
                  "averaging. The metric is learnt in windows of doubling length, as in Stan, but "
                  "from draws and their gradients together, as in nutpie (Seyboldt et al. 2026). A "
                  "trajectory whose "
                  "energy rises by 1000 is reported as divergent.",
       .options = std::move(options),
       .defaults = "chains = { warmup = 1000, draws = 1000, thin = 1 }"});
}
