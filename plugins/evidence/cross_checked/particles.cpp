#include "particles.hpp"

#include <algorithm>
#include <cmath>

#include "bann/error.hpp"
#include "bann/support/statistics.hpp"
#include "bann/support/tempering.hpp"
#include "bann/support/weights.hpp"

namespace bann::evidence {
namespace {

constexpr size_t particles = 6;
constexpr size_t repeats = 6;
constexpr double heating = 0.9;  // the share of the path on which β rises

Level held_level(const Network& network, const support::RunningCovariance& log_variances) {
  Level level = network.posterior(network.most_nodes());
  const Matrix spread = log_variances.covariance();
  for (size_t slot = 0; slot < level.priors.size(); ++slot) {
    Variance& prior = level.priors[slot];
    if (prior.fixed()) continue;
    prior.scale = std::exp(log_variances.mean()[slot]);
    // These degrees give the log variance about the spread that it has in the posterior.
    prior.degrees = std::clamp(2 / spread(slot, slot), 2.0, 2 + network.rows());
  }
  return level;
}

/// The level a fraction of the way from the held prior to the posterior.
Level level_at(double fraction, const Level& held, const Level& posterior) {
  Level level = held;
  level.beta = std::pow(std::min(1.0, fraction / heating), 4);
  const double relaxed = std::max(0.0, (fraction - heating) / (1 - heating));
  for (size_t slot = 0; slot < level.priors.size() && relaxed > 0; ++slot) {
    Variance& prior = level.priors[slot];
    if (prior.fixed()) continue;
    const Variance& own = posterior.priors[slot];
    prior.degrees *= std::pow(own.degrees / prior.degrees, relaxed);
    prior.scale *= std::pow(own.scale / prior.scale, relaxed * relaxed);
  }
  return level;
}

double one_repeat(Network& network, Moves& moves, const Level& held, size_t levels, Rng& rng,
                  double gain = 0) {
  const size_t nodes = network.most_nodes();
  Level level = level_at(0, held, held);
  std::vector<Walker> walkers(particles);
  for (Walker& walker : walkers) {
    State& state = walker.state;
    state.nodes = nodes;
    state.hidden.resize(nodes * network.width());
    for (const Variance& prior : held.priors) state.variances.push_back(prior.draw(0, 0, rng));
    for (size_t node = 0; node < nodes; ++node) network.draw_node(state, node, rng);
    network.evaluate(state, 0);
    walker.launch(rng);
  }
  std::vector<double> log_weights(particles);
  for (size_t step = 1; step <= levels; ++step) {
    check_interrupt();
    const Level next = level_at(static_cast<double>(step) / static_cast<double>(levels), held,
                                network.posterior(nodes));
    for (size_t p = 0; p < particles; ++p) {
      State& state = walkers[p].state;
      const double before = state.log_likelihood + level.log_prior(state.variances);
      network.integrate(state, next.beta);
      const double change = state.log_likelihood + next.log_prior(state.variances) - before;
      log_weights[p] += std::isfinite(change) ? change : -INFINITY;
    }
    level = next;
    if (!std::isfinite(support::log_mean_exp(log_weights))) break;
    if (support::effective_share(log_weights) < 0.5) {
      const std::vector<Walker> parents = walkers;
      const auto chosen = support::resample(log_weights, particles, rng);
      for (size_t p = 0; p < particles; ++p) walkers[p] = parents[chosen[p]];
      std::ranges::fill(log_weights, support::log_mean_exp(log_weights));
    }
    for (Walker& walker : walkers) moves.sweep(walker, level, rng, gain);
  }
  return support::log_mean_exp(log_weights);
}

}  // namespace

support::LogMass temper(Network& network, Moves& moves,
                        const support::RunningCovariance& log_variances, double tolerance,
                        std::uint64_t limit, Rng& rng) {
  if (log_variances.count() < 2) return {};
  const Level held = held_level(network, log_variances);
  const auto left = [&] {
    return static_cast<double>(limit - std::min(limit, network.evaluations()));
  };
  support::LogMass result;
  double level_cost = 20.0 * particles * repeats;  // the most that it can be
  // Tuning would bias a repeat, so it has one to itself.
  one_repeat(network, moves, held, std::lround(std::min(500.0, left() / level_cost / 2)), rng, 0.3);
  for (double levels = std::min(100.0, left() / level_cost); levels >= 10;) {
    const double before = left();
    std::vector<double> logs(repeats);
    for (double& log : logs) log = one_repeat(network, moves, held, std::lround(levels), rng);
    result = support::pool_repeats(logs);
    if (result.error <= tolerance) break;
    // Variance falls as one over the levels. Only the last, longest repeats are used.
    level_cost = (before - left()) / levels;
    const double wanted = levels * std::fmax(3, 2 * std::pow(result.error / tolerance, 2));
    const double affordable = 0.97 * left() / level_cost;
    if (affordable < 1.5 * levels) break;
    levels = std::min(wanted, affordable);
  }
  return result;
}

}  // namespace bann::evidence
