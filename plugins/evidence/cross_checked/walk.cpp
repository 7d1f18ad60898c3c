#include "walk.hpp"

#include <algorithm>
#include <cmath>

#include "bann/error.hpp"
#include "bann/support/statistics.hpp"
#include "bann/support/weights.hpp"

namespace bann::evidence {
namespace {

using support::choose;

constexpr size_t least_batches = 20;  // enough for a jackknife's error to hold
constexpr size_t batch_steps = 200;   // for each size: several round trips
constexpr int size_moves = 8;         // in a step: most births fail, and a death costs no pass

/// Time at each size divided by its weight, as a log; and time in the pause.
struct Batch {
  std::vector<double> log_times;
  double pauses = 0;
};

double log_ratio(std::span<const Batch> batches, size_t nodes, size_t skip_from = 0,
                 size_t skip_to = 0) {
  std::vector<double> times;
  double pauses = 0;
  for (size_t b = 0; b < batches.size(); ++b) {
    if (b >= skip_from && b < skip_to) continue;
    times.push_back(batches[b].log_times[nodes]);
    pauses += batches[b].pauses;
  }
  return support::log_sum_exp(times) - std::log(pauses);
}

class Walk {
 public:
  Walk(CollapsedNetwork& network, Moves& moves, const Modes& modes, std::uint64_t limit, Rng& rng)
      : network_(network),
        moves_(moves),
        modes_(modes),
        limit_(limit),
        rng_(rng),
        full_(network.most_nodes()),
        log_weights_(full_ + 1) {
    double log_mass = -INFINITY;
    for (size_t nodes = 1; nodes <= full_; ++nodes) {
      for (const Mode& mode : modes[nodes]) {
        sources_.push_back(&mode);
        log_mass = std::max(log_mass, mode.core().value);
      }
      log_weights_[nodes] = -log_mass;
    }
    result_.modes = sources_.size();
    result_.fewest_nodes = fewest_ = sources_.front()->nodes();
    result_.log_variances = support::RunningCovariance(network.posterior(full_).priors.size());
    normalise_weights();
  }

  Walked run(double tolerance) {
    const std::uint64_t patience = part_way(8);  // leaves most of them, should it be trapped
    tune();
    std::vector<Batch> batches;
    do {
      batches.push_back(batch());
      result_.evidence = support::jackknife(
          batches.size(), least_batches,
          [&](size_t from, size_t to) { return log_ratio(batches, full_, from, to); });
      if (batches.size() >= least_batches && result_.evidence.error <= tolerance &&
          longest_share() < Walked::longest_allowed / 4) {
        break;
      }
      // A walk that is caught in a trap leaves its evaluations to tempering.
      if (network_.evaluations() > patience && longest_share() > 2 * Walked::longest_allowed) break;
      balance_weights(batches);
    } while (!spent());
    result_.longest = longest_share();
    return result_;
  }

 private:
  bool spent() const { return network_.evaluations() >= limit_; }
  /// The count of evaluations once one in `parts` of those left is used.
  std::uint64_t part_way(std::uint64_t parts) const {
    return network_.evaluations() + (spent() ? 0 : (limit_ - network_.evaluations()) / parts);
  }
  size_t sizes() const { return full_ + 1 - fewest_; }
  double longest_share() const { return time_ > 0 ? std::max(longest_, excursion_) / time_ : 1; }

  /// Makes the weighted envelopes' total mass 1, that of the pause.
  void normalise_weights() {
    source_logs_.clear();
    for (const Mode* mode : sources_) {
      source_logs_.push_back(log_weights_[mode->nodes()] + mode->log_scale());
    }
    const double total = support::log_sum_exp(source_logs_);
    for (double& weight : log_weights_) weight -= total;
  }

  /// Weights move ever more slowly toward those that give each size the same time.
  void balance_weights(std::span<const Batch> batches) {
    constexpr double delay = 10;  // batches: the first few are too noisy to follow
    const double gain = 1 / std::sqrt(static_cast<double>(batches.size()) + delay);
    const double own = log_weights_[full_] + result_.evidence.value;
    for (size_t nodes = fewest_; nodes < full_; ++nodes) {
      const double excess = log_weights_[nodes] + log_ratio(batches, nodes) - own;
      if (!std::isnan(excess)) log_weights_[nodes] -= gain * std::clamp(excess, -1.0, 1.0);
    }
    normalise_weights();
  }

  /// Finds step sizes, and weights by lowering that of the size that it is at (Wang and Landau).
  /// It takes three batches, or a tenth of the evaluations. Both gains are flat for the first few
  /// tens of steps at a size, and then fall as 1/n.
  void tune() {
    const std::uint64_t end = part_way(10);
    for (size_t i = 1; i <= 3 * batch_steps * sizes() && network_.evaluations() < end; ++i) {
      const double progress = static_cast<double>(i) / static_cast<double>(sizes());
      const size_t nodes = step(std::min(0.5, 30 / progress));
      if (nodes == 0) return;
      log_weights_[nodes] -= std::min(0.1, 4 / progress);
      normalise_weights();
    }
  }

  Batch batch() {
    pauses_ = 0;
    Batch result{.log_times = std::vector<double>(full_ + 1)};
    for (size_t i = 0; i < batch_steps * sizes() && !spent(); ++i) {
      const size_t nodes = step(0);
      ++result.log_times[nodes];
      if (nodes == full_) {
        ++time_;
        ++excursion_;
        std::vector<double> logs = walker_.state.variances;
        for (double& value : logs) value = std::log(value);
        result_.log_variances.add(logs);
      }
      if (paused_ && excursion_ > 0) {
        ++result_.round_trips;
        longest_ = std::max(longest_, std::exchange(excursion_, 0));
      }
    }
    for (size_t nodes = fewest_; nodes <= full_; ++nodes) {
      result.log_times[nodes] = std::log(result.log_times[nodes]) - log_weights_[nodes];
    }
    result.pauses = pauses_;
    return result;
  }

  /// Returns the size at which the step ended, or 0 if evaluations ran out in the pause.
  size_t step(double gain) {
    check_interrupt();
    if (paused_ && !leave_pause()) return 0;
    State& state = walker_.state;
    moves_.sweep(walker_, network_.posterior(state.nodes), rng_, gain);
    for (int attempt = 0; attempt < size_moves && sizes() > 1; ++attempt) {
      moves_.birth_or_death(walker_, log_weights_, fewest_, rng_);
    }
    if (!modes_[state.nodes].empty()) paused_ = rng_.accept(move_near_modes());
    return state.nodes;
  }

  bool leave_pause() {
    State& state = walker_.state;
    while (paused_ && !spent()) {
      ++pauses_;
      const Mode& mode = *sources_[choose(source_logs_, rng_)];
      const double needed = std::log(rng_.uniform());
      // Its own envelope alone rejects most draws, and spares working out the others.
      paused_ = !(mode.draw(state, rng_) - mode.log_scale() > needed && -cover(state) > needed);
    }
    if (paused_) return false;
    network_.draw_hidden_variances(state, network_.posterior(state.nodes), rng_);
    walker_.launch(rng_);
    return true;
  }

  /// ln(envelope / posterior). It leaves each mode's term in terms_.
  double cover(const State& state) {
    return log_envelope(modes_[state.nodes], state, terms_) - network_.log_marginal(state);
  }

  /// A trajectory in the coordinates of a mode chosen by its share of the envelope: in a mode's
  /// tails it goes much further than a sweep. Returns cover() of the state that it leaves.
  double move_near_modes() {
    constexpr double far = -40;  // nats, where such a trajectory would be wasted
    State& state = walker_.state;
    const double before = cover(state);
    if (!(before > far)) return before;
    const size_t chosen = choose(terms_, rng_);
    const auto log_share = [&] { return terms_[chosen] - support::log_sum_exp(terms_); };
    const double forward = log_share();
    const double log_ratio = modes_[state.nodes][chosen].propose(state, candidate_, rng_);
    if (!std::isfinite(log_ratio)) return before;
    const double after = cover(candidate_);
    if (!(after > far) || !rng_.accept(log_ratio + log_share() - forward)) return before;
    std::swap(state, candidate_);
    network_.draw_hidden_variances(state, network_.posterior(state.nodes), rng_);
    return after;
  }

  CollapsedNetwork& network_;
  Moves& moves_;
  const Modes& modes_;
  std::uint64_t limit_;
  Rng& rng_;
  size_t full_;
  size_t fewest_ = 0;
  std::vector<double> log_weights_;  // by number of nodes
  std::vector<const Mode*> sources_;
  std::vector<double> source_logs_;

  Walker walker_;
  bool paused_ = true;
  State candidate_;
  std::vector<double> terms_;

  double pauses_ = 0;
  // Steps at the full size: in all, since the last pause, and the most between two pauses.
  double time_ = 0;
  double excursion_ = 0;
  double longest_ = 0;
  Walked result_;
};

}  // namespace

Walked walk(CollapsedNetwork& network, Moves& moves, const Modes& modes, double tolerance,
            std::uint64_t limit, Rng& rng) {
  return Walk(network, moves, modes, limit, rng).run(tolerance);
}

}  // namespace bann::evidence
