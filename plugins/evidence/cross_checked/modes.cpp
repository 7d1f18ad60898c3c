#include "modes.hpp"

#include <algorithm>
#include <cmath>

#include "bann/error.hpp"
#include "bann/sampler.hpp"
#include "bann/support/leapfrog.hpp"
#include "bann/support/optimise.hpp"
#include "bann/support/statistics.hpp"

namespace bann::evidence {

using support::add_scaled;
using support::dot;

double Mode::log_density(const State& state) const {
  const std::vector<double> at = polar_.coordinates(state);
  const double result = density_.log_density(at) - polar_.log_volume(at);
  return std::isfinite(result) ? result : -INFINITY;
}

double Mode::draw(State& state, Rng& rng) const {
  const std::vector<double> at = density_.draw(rng);
  const bool covered = polar_.place(at, state) && polar_.covers(state);
  network_->evaluate(state, 1);  // even if not, so that the cap bounds every loop
  if (!covered) return -INFINITY;
  return network_->log_marginal(state) + polar_.log_volume(at) - density_.log_density(at);
}

double Mode::propose(const State& from, State& to, Rng& rng) const {
  std::vector<double> at = polar_.coordinates(from);
  std::vector<double> momentum(at.size());
  rng.normals(momentum);
  const double before =
      network_->log_marginal(from) + polar_.log_volume(at) - (dot(momentum, momentum) / 2);
  // Lengths vary, so that none keeps returning to its start. The longest cross a normal mode.
  constexpr size_t fewest_steps = 4;
  constexpr double most_steps = 24;
  constexpr double crossing = 2.5;
  const double step_size = step_.step_size * rng.uniform(0.5, 1.3);
  const auto spare = static_cast<size_t>(std::min(most_steps, crossing / step_.step_size));
  to = from;
  const Precision precision = network_->precision_for(polar_.centre(), 1);
  std::vector<double> work(at.size());
  const auto drift = [&](double time) {
    work = momentum;
    metric_.solve_upper(work);
    add_scaled(time, work, at);
  };
  const auto kick = [&](double time) {
    if (!std::isfinite(polar_.log_density(at, to, work, precision))) return false;
    metric_.solve_lower(work);
    add_scaled(time, work, momentum);
    return true;
  };
  if (!support::leapfrog(fewest_steps + rng.below(1 + spare), step_size, drift, kick) ||
      !polar_.place(at, to) || !polar_.covers(to)) {
    return -INFINITY;
  }
  network_->evaluate(to, 1);
  return network_->log_marginal(to) + polar_.log_volume(at) - (dot(momentum, momentum) / 2) -
         before;
}

double Mode::advance(State& state, Rng& rng) const {
  check_interrupt();
  State candidate;
  const double acceptance = acceptance_probability(propose(state, candidate, rng));
  if (rng.uniform() < acceptance) state = std::move(candidate);
  return acceptance;
}

/// The metric starts as the curvature at the peak and becomes its mean over the mode, which is the
/// covariance of the gradient.
void Mode::warm_up(State& state, Rng& rng) {
  Matrix curvature = polar_.laplace().first;
  const size_t size = curvature.rows;
  if (!metric_.factor(curvature)) metric_.factor(Matrix::identity(size));
  std::vector<double> gradient(size);
  State scratch = state;
  // The metric is set after each window but the last, in which the step size settles.
  const size_t window = 30 + size;
  const size_t learning = 3 * window;
  for (size_t iteration = 1; iteration <= learning + window; ++iteration) {
    step_.update(advance(state, rng));
    step_.step_size = std::min(1.0, step_.step_size);
    if (iteration > learning) continue;
    if (std::isfinite(
            polar_.log_density(polar_.coordinates(state), scratch, gradient, Precision::full))) {
      // The curvature at the peak counts as two windows.
      const double share = 1 / static_cast<double>(iteration + (2 * window));
      for (double& value : curvature.values) value *= 1 - share;
      support::add_outer(share, gradient, curvature);
    }
    if (iteration % window == 0) metric_.factor(curvature);
  }
}

void Mode::fit_envelope() {
  constexpr double acceptance = 1.0 / 16;  // less would cover more, at more passes for each draw
  constexpr double tolerance = 0.004;      // nats: any K is valid
  // K lies within these many nats of the largest ratio, unless a few draws are all that count.
  constexpr double below = 10;
  constexpr double above = 5;
  std::vector<double> chances(reference_ratios_.size());
  const auto mean_chance = [&](double log_scale) {
    std::ranges::transform(reference_ratios_, chances.begin(),
                           [&](double ratio) { return acceptance_probability(ratio - log_scale); });
    return support::mean(chances);
  };
  const double largest = std::ranges::max(reference_ratios_);
  log_scale_ = support::bisect(largest - below, largest + above, tolerance,
                               [&](double trial) { return mean_chance(trial) > acceptance; });
  const double chance = mean_chance(log_scale_);
  const double error = std::sqrt(support::variance(chances) / static_cast<double>(chances.size()));
  core_ = {log_scale_ + std::log(chance), error / chance};
}

std::optional<Mode> Mode::fit(CollapsedNetwork& network, const State& peak, Rng& rng) {
  Mode mode(network, peak);
  State state = peak;
  network.evaluate(state, 1);
  mode.warm_up(state, rng);
  const size_t size = mode.metric_.size();
  Matrix draws(200 + (30 * size), size);  // enough for CurvedNormal's coefficients
  for (size_t row = 0; row < draws.rows; ++row) {
    mode.advance(state, rng);
    std::ranges::copy(mode.polar_.coordinates(state), draws.row(row).begin());
  }
  if (!mode.density_.fit(draws)) return std::nullopt;
  for (size_t row = 0; row < draws.rows / 4; ++row) {
    mode.advance(state, rng);
    mode.held_out_.push_back(state);
  }
  for (size_t row = 0; row < draws.rows; ++row) {
    mode.reference_ratios_.push_back(mode.draw(state, rng));
  }
  mode.fit_envelope();
  if (!std::isfinite(mode.log_scale_)) return std::nullopt;
  return mode;
}

support::Bridged bridge_modes(std::span<const Mode> modes) {
  std::vector<support::Basin> basins;
  for (const Mode& mode : modes) {
    support::Basin basin{.log_references = Matrix(mode.held_out_.size(), modes.size()),
                         .at_reference = mode.reference_ratios_};
    for (size_t i = 0; i < mode.held_out_.size(); ++i) {
      basin.log_posterior.push_back(mode.network_->log_marginal(mode.held_out_[i]));
      for (size_t m = 0; m < modes.size(); ++m) {
        basin.log_references(i, m) = modes[m].log_density(mode.held_out_[i]);
      }
    }
    basins.push_back(std::move(basin));
  }
  return support::bridge_basins(basins);
}

double log_envelope(std::span<const Mode> modes, const State& state, std::vector<double>& terms) {
  terms.clear();
  for (const Mode& mode : modes) terms.push_back(mode.log_scale() + mode.log_density(state));
  return terms.empty() ? -INFINITY : support::log_sum_exp(terms);
}

Modes fit_modes(CollapsedNetwork& network, std::span<const Candidate> candidates,
                std::uint64_t limit, Rng& rng) {
  constexpr double margin_at_a_size = 6;  // nats: Laplace errs alike for peaks of one size
  constexpr double covered = 3;  // nats: a peak this near an envelope is in a mode already fitted
  std::vector<double> heaviest(network.most_nodes() + 1, -INFINITY);
  std::vector<std::pair<double, const Candidate*>> queue;
  for (const Candidate& candidate : candidates) {
    double& best = heaviest[candidate.centre.nodes];
    best = std::max(best, candidate.log_mass);
    const double shortfall = best - candidate.log_mass;
    if (best > candidates[0].log_mass - laplace_margin && shortfall < margin_at_a_size) {
      queue.emplace_back(shortfall, &candidate);
    }
  }
  std::ranges::sort(queue);

  Modes modes(heaviest.size());
  std::vector<double> terms;
  for (const auto& [shortfall, candidate] : queue) {
    if (candidate != candidates.data() && network.evaluations() >= limit) break;
    State state = candidate->centre;
    network.evaluate(state, 1);
    auto& fitted = modes[state.nodes];
    if (log_envelope(fitted, state, terms) > network.log_marginal(state) - covered) continue;
    if (auto mode = Mode::fit(network, state, rng)) fitted.push_back(std::move(*mode));
  }
  return modes;
}

}  // namespace bann::evidence
