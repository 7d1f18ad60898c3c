#include "particles.hpp"

#include <algorithm>
#include <cmath>

#include "bann/error.hpp"
#include "bann/support/particles.hpp"

namespace bann::evidence {
namespace {

constexpr size_t particle_count = 6;  // few, since more levels serve better than more particles
constexpr size_t repeats = 6;         // the fewest whose spread gives a fair error
constexpr double heating = 0.9;       // the share of the path on which β rises
constexpr double beta_power = 4;      // of that share: the distribution changes fastest near 0
constexpr double least_share = 0.5;   // of effective particles: the usual rule for resampling

Level held_level(const CollapsedNetwork& network, const support::RunningCovariance& log_variances) {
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
  level.beta = std::pow(std::min(1.0, fraction / heating), beta_power);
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

double one_repeat(CollapsedNetwork& network, Moves& moves, const Level& held, size_t levels,
                  Rng& rng, double gain = 0) {
  const size_t nodes = network.most_nodes();
  Level level = level_at(0, held, held);
  support::Particles<Walker> particles(particle_count);
  for (Walker& walker : particles.members) {
    State& state = walker.state;
    state.nodes = nodes;
    state.hidden.resize(nodes * network.width());
    for (const Variance& prior : held.priors) state.variances.push_back(prior.draw(0, 0, rng));
    for (size_t node = 0; node < nodes; ++node) network.draw_node(state, node, rng);
    network.evaluate(state, 0);
    walker.launch(rng);
  }
  for (size_t step = 1; step <= levels; ++step) {
    check_interrupt();
    const Level next = level_at(static_cast<double>(step) / static_cast<double>(levels), held,
                                network.posterior(nodes));
    const bool alive = particles.reweight([&](Walker& walker) {
      State& state = walker.state;
      const double before = state.log_likelihood + level.log_prior(state.variances);
      network.integrate(state, next.beta);
      return state.log_likelihood + next.log_prior(state.variances) - before;
    });
    if (!alive) break;
    level = next;
    if (particles.effective_share() < least_share) particles.resample(rng);
    for (Walker& walker : particles.members) moves.sweep(walker, level, rng, gain);
  }
  return particles.log_evidence();
}

}  // namespace

support::LogMass temper(CollapsedNetwork& network, Moves& moves,
                        const support::RunningCovariance& log_variances, double tolerance,
                        std::uint64_t limit, Rng& rng) {
  if (log_variances.count() < 2) return {};
  const Level held = held_level(network, log_variances);
  const auto left = [&] {
    return static_cast<double>(limit - std::min(limit, network.evaluations()));
  };
  support::LogMass result;
  constexpr double sweep_passes = 20;    // the most that it can take
  constexpr double tuning_levels = 500;  // some tens for each octave of β that has its own steps
  constexpr double tuning_gain = 0.3;
  constexpr double first_levels = 100;  // cheap, to learn the cost and the error
  constexpr double fewest_levels = 10;  // with fewer, it is no more than importance sampling
  double level_cost = sweep_passes * particle_count * repeats;
  // Tuning would bias a repeat, so it has one to itself.
  one_repeat(network, moves, held, std::lround(std::min(tuning_levels, left() / level_cost / 2)),
             rng, tuning_gain);
  for (double levels = std::min(first_levels, left() / level_cost); levels >= fewest_levels;) {
    const double before = left();
    std::vector<double> logs(repeats);
    for (double& log : logs) log = one_repeat(network, moves, held, std::lround(levels), rng);
    result = support::pool_repeats(logs);
    if (result.error <= tolerance) break;
    // Variance falls as one over the levels. Only the last, longest repeats are used, so it aims
    // at half the variance allowed, and goes on only if it can grow by much.
    level_cost = (before - left()) / levels;
    const double wanted = levels * std::fmax(3, 2 * std::pow(result.error / tolerance, 2));
    const double affordable = 0.97 * left() / level_cost;
    if (affordable < 1.5 * levels) break;
    levels = std::min(wanted, affordable);
  }
  return result;
}

}  // namespace bann::evidence
