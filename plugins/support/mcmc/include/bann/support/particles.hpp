// The weighted particles of sequential Monte Carlo (Del Moral, Doucet and Jasra 2006). A method
// reweights, resamples and moves them in turn, along any sequence of distributions.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <vector>

#include "bann/archive.hpp"
#include "bann/support/optimise.hpp"
#include "bann/support/statistics.hpp"
#include "bann/support/weights.hpp"

namespace bann::support {

template <class Particle>
struct Particles {
  std::vector<Particle> members;
  std::vector<double> log_weights;

  explicit Particles(std::size_t count = 0) : members(count), log_weights(count) {}

  /// The log of the present distribution's mass over the first one's.
  double log_evidence() const { return log_mean_exp(log_weights); }

  /// Adds `log_ratio(particle)` to each log weight; a ratio that is not finite leaves no weight.
  /// Returns false if no particle has any.
  template <class LogRatio>
  bool reweight(LogRatio log_ratio) {
    for (std::size_t p = 0; p < members.size(); ++p) {
      const double change = log_ratio(members[p]);
      log_weights[p] += std::isfinite(change) ? change : -INFINITY;
    }
    return std::isfinite(log_evidence());
  }

  double effective_share() const { return support::effective_share(log_weights); }

  /// The highest power of the likelihood, from `beta` up to 1, at which particles of equal weight
  /// keep this effective share (Jasra, Stephens, Doucet and Tsagaris 2011).
  template <class LogLikelihood>
  double next_beta(double beta, double kept_share, LogLikelihood log_likelihood) const {
    // The step is sought on a log scale, since under a vague prior the first can be minute.
    constexpr double least_first_log_step = -600;  // near the least that a double holds
    constexpr double least_log_growth = -14;       // a millionth of β
    constexpr double log_step_tolerance = 1e-3;
    const auto log_ratios = [&](double next) {
      std::vector<double> values(members.size());
      std::ranges::transform(members, values.begin(), [&](const Particle& particle) {
        return log_likelihood(particle, next) - log_likelihood(particle, beta);
      });
      return values;
    };
    // Particles of no likelihood are lost at any β, and must not count against the step.
    const auto lost = static_cast<double>(std::ranges::count(log_ratios(1), -INFINITY));
    const double wanted = kept_share * (1 - (lost / static_cast<double>(members.size())));
    const auto keeps_enough = [&](double next) {
      return support::effective_share(log_ratios(next)) >= wanted;
    };
    if (keeps_enough(1)) return 1;
    const double log_step = bisect(
        beta > 0 ? std::log(beta) + least_log_growth : least_first_log_step, std::log(1 - beta),
        log_step_tolerance, [&](double trial) { return keeps_enough(beta + std::exp(trial)); });
    return std::min(1.0, beta + std::exp(log_step));
  }

  /// Leaves every particle with the mean weight.
  void resample(Rng& rng) {
    std::vector<Particle> offspring;
    offspring.reserve(members.size());
    for (const std::size_t parent : support::resample(log_weights, members.size(), rng)) {
      offspring.push_back(members[parent]);
    }
    members = std::move(offspring);
    log_weights.assign(members.size(), log_evidence());
  }

  void state(Archive& archive) { archive(members, log_weights); }
};

}  // namespace bann::support
