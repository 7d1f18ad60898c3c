#include "moves.hpp"

#include <algorithm>
#include <cmath>

#include "bann/support/log_uniform.hpp"
#include "bann/support/statistics.hpp"
#include "bann/support/weights.hpp"

namespace bann::evidence {

using support::choose;
using support::log_mean_exp;
using support::LogUniform;

void Moves::sweep(Walker& walker, const Level& level, Rng& rng, double gain) {
  State& state = walker.state;
  dynamics_for(state.nodes, level.beta).step(walker, level.beta, rng, gain);
  shift_variance(state, level, noise_slot, rng);
  shift_variance(state, level, output_slot, rng);
  shift_variance(state, level, output_slot, rng);
  network_.draw_hidden_variances(state, level, rng);
  rescale(state, level, rng);
  if (level.beta == 1) rescale(state, level, rng);  // on the way there, the variances are held
  redraw_node(state, level.beta, rng);
}

/// One that is new starts as a copy of its neighbour.
PersistentHmc& Moves::dynamics_for(size_t nodes, double beta) {
  constexpr double most_octaves = 60;  // beyond which no data count
  const std::pair key{static_cast<int>(std::min(most_octaves, std::ceil(-std::log2(beta)))), nodes};
  const auto next = dynamics_.lower_bound(key);
  if (next != dynamics_.end()) return dynamics_.try_emplace(key, next->second).first->second;
  const bool smaller = key.first == 0 && !dynamics_.empty();
  return dynamics_.emplace(key, smaller ? dynamics_.rbegin()->second : PersistentHmc(network_))
      .first->second;
}

/// For a candidate whose hidden weights are the same multiples of their deviations.
void Moves::accept_candidate(State& state, const Level& level, double log_hastings, Rng& rng) {
  const double after = candidate_.log_likelihood + level.log_prior(candidate_.variances);
  const double before = state.log_likelihood + level.log_prior(state.variances);
  if (rng.accept(after - before + log_hastings)) std::swap(state, candidate_);
}

void Moves::shift_variance(State& state, const Level& level, size_t slot, Rng& rng) {
  const Variance& prior = level.priors[slot];
  if (prior.fixed()) return;
  const double count =
      slot == noise_slot ? level.beta * network_.rows() : static_cast<double>(state.nodes);
  const double deviation = std::sqrt(2 / (prior.degrees + count));  // of its log, given all else
  candidate_ = state;
  candidate_.variances[slot] *= std::exp(LogUniform{deviation, 6 * deviation}.normal_step(rng));
  network_.integrate(candidate_, level.beta);
  accept_candidate(state, level, 0, rng);
}

/// Stretches groups of hidden weights together with their deviations.
void Moves::rescale(State& state, const Level& level, Rng& rng) {
  const auto& priors = level.priors;
  const size_t one = first_hidden_slot + rng.below(priors.size() - first_hidden_slot);
  if (priors[one].fixed()) return;
  constexpr LogUniform widths{0.1, 8};  // from a variance that the data fix to one that is free
  const double factor = std::exp(widths.normal_step(rng));
  double log_hastings = 0;
  candidate_ = state;
  auto& variances = candidate_.variances;
  const auto stretch_all_but = [&](size_t spared) {
    for (size_t slot = first_hidden_slot; slot < priors.size(); ++slot) {
      if (slot != spared && !priors[slot].fixed()) variances[slot] *= factor;
    }
  };
  switch (rng.below(6)) {
    case 0:  // from the prior, whose tail no walk would cross
      variances[one] = priors[one].draw(0, 0, rng);
      log_hastings = level.log_prior(state.variances) - level.log_prior(variances);
      break;
    case 1:  // sharpens every node about the same place
      stretch_all_but(priors.size());
      break;
    case 2:
    case 3:  // leaves a nearly linear network's slope as it was
      stretch_all_but(network_.slot(network_.inputs()));
      if (!priors[output_slot].fixed()) variances[output_slot] /= factor;
      break;
    default:
      variances[one] *= factor;
  }
  for (size_t k = 0; k < network_.width(); ++k) {
    const size_t slot = network_.slot(k);
    const double stretch = std::sqrt(variances[slot] / state.variances[slot]);
    for (size_t i = k; i < state.hidden.size(); i += network_.width()) {
      candidate_.hidden[i] *= stretch;
    }
  }
  network_.evaluate(candidate_, level.beta);
  accept_candidate(state, level, log_hastings, rng);
}

// Here and for a death, a node is chosen in proportion to the likelihood without it. All else
// then cancels from the acceptance ratio but the mean of those likelihoods.
void Moves::redraw_node(State& state, double beta, Rng& rng) {
  const std::vector<double> ratios = CollapsedNetwork::removal_ratios(state);
  candidate_ = state;
  network_.draw_node(candidate_, choose(ratios, rng), rng);
  network_.evaluate(candidate_, beta);
  if (std::isinf(candidate_.log_likelihood)) return;
  if (rng.accept(log_mean_exp(ratios) -
                 log_mean_exp(CollapsedNetwork::removal_ratios(candidate_)))) {
    std::swap(state, candidate_);
  }
}

void Moves::birth_or_death(Walker& walker, std::span<const double> log_weights, size_t fewest,
                           Rng& rng) {
  State& state = walker.state;
  const size_t width = network_.width();
  const bool birth = rng.uniform() < 0.5;
  if (state.nodes == (birth ? network_.most_nodes() : fewest)) return;
  const auto weight = [&](size_t nodes) {
    return log_weights[nodes] + network_.posterior(nodes).log_prior(state.variances);
  };
  const double change = weight(birth ? state.nodes + 1 : state.nodes - 1) - weight(state.nodes);
  if (birth) {
    candidate_ = state;
    candidate_.hidden.resize(++candidate_.nodes * width);
    network_.draw_node(candidate_, state.nodes, rng);
    network_.evaluate(candidate_, 1);
    if (std::isinf(candidate_.log_likelihood)) return;
    if (!rng.accept(change - log_mean_exp(CollapsedNetwork::removal_ratios(candidate_)))) return;
    std::swap(state, candidate_);
    for (size_t k = 0; k < width; ++k) walker.momentum.push_back(rng.normal());
    return;
  }
  const std::vector<double> ratios = CollapsedNetwork::removal_ratios(state);
  if (!rng.accept(change + log_mean_exp(ratios))) return;
  const size_t node = choose(ratios, rng);
  network_.remove_node(state, node);
  network_.integrate(state, 1);
  const auto first = walker.momentum.begin() + static_cast<std::ptrdiff_t>(node * width);
  walker.momentum.erase(first, first + static_cast<std::ptrdiff_t>(width));
}

}  // namespace bann::evidence
