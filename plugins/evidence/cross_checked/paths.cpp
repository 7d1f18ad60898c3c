#include "paths.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <utility>

#include "bann/support/statistics.hpp"

namespace bann::evidence {
namespace {

using std::size_t;

/// Stretches of the draws that a jackknife leaves out: a few to each of the usual four chains.
constexpr size_t blocks = 16;

/// Between the typical log weights of the two directions: about the variance of either.
double gap(std::vector<double> out, std::vector<double> in) {
  const auto median = [](std::vector<double>& values) {
    std::ranges::nth_element(values, values.begin() + (std::ssize(values) / 2));
    return values[values.size() / 2];
  };
  return median(out) - median(in);
}

/// The nth of a sequence that stays evenly spread over so many draws, however far it goes.
size_t spread_over(size_t draws, size_t n) {
  return static_cast<size_t>(std::fmod(n * std::numbers::phi, 1) * static_cast<double>(draws));
}

std::uint64_t pair_cost(size_t levels) { return 2 * (1 + (levels * AnnealedPath::level_cost)); }

}  // namespace

std::optional<Reference> fit_reference(Posterior& posterior, const Sample& sample, Rng& rng) {
  constexpr size_t most_charts = 8;
  constexpr size_t draws_a_dimension = 5;  // of a chart, on average
  constexpr size_t trials = 100;
  const Positions& draws = sample.fitted;
  if (std::min(draws.size(), sample.scored.size()) < 2 * support::Charts::fewest_members)
    return std::nullopt;
  Positions gradients;
  for (size_t i = 0; i < draws.size() && posterior.has_gradient(); ++i) {
    auto& gradient = gradients.emplace_back(draws[i].size());
    if (!posterior.gradient(draws[i], gradient, Precision::full)) std::ranges::fill(gradient, 0.0);
  }
  std::optional<Reference> best;
  double least_gap = HUGE_VAL;
  const size_t room = draws.size() / (draws_a_dimension * draws[0].size());
  for (size_t charts = 1; charts <= std::clamp<size_t>(room, 1, most_charts); charts *= 2) {
    Reference reference(posterior, draws, gradients, charts, rng);
    if (reference.empty()) continue;
    std::vector<double> out;
    std::vector<double> in;
    for (size_t n = 0; n < trials; ++n) {
      const auto& draw = sample.scored[spread_over(sample.scored.size(), n)];
      out.push_back(reference.out_of(posterior, {}, draw, rng).log_weight);
      in.push_back(reference.into(posterior, {}, rng).log_weight);
    }
    const double own_gap = gap(std::move(out), std::move(in));
    if (best && own_gap >= least_gap) continue;
    least_gap = own_gap;
    best = std::move(reference);
  }
  return best;
}

void Paths::extend(const Reference& reference, const Sample& sample,
                   std::deque<Posterior>& posteriors, std::uint64_t limit,
                   const ParallelFor& parallel_for, Rng& rng) {
  constexpr std::uint64_t task_cost = 400;  // evaluations: worth waking a thread for
  constexpr std::uint64_t most_in_a_task = 16;
  const size_t each =
      std::clamp<std::uint64_t>(task_cost / pair_cost(path_.levels), 1, most_in_a_task);
  std::vector<Pair> batch(tasks * each);
  const std::uint64_t seed = rng();
  parallel_for(tasks, [&](size_t task) {
    Rng own(seed, 0, task);
    for (size_t n = task; n < batch.size(); n += tasks) {
      Pair& pair = batch[n];
      pair.draw = spread_over(sample.scored.size(), pairs_.size() + n);
      pair.out = reference.out_of(posteriors[task], path_, sample.scored[pair.draw], own);
      pair.in = reference.into(posteriors[task], path_, own);
    }
  });
  spent_ += batch.size() * pair_cost(path_.levels);
  std::vector<double> acceptances;
  for (const Pair& pair : batch) {
    acceptances.push_back(pair.out.acceptance);
    acceptances.push_back(pair.in.acceptance);
    pairs_.push_back(pair);
  }
  std::ranges::stable_sort(pairs_, {}, &Pair::draw);
  // The median, since paths in a far tail may accept nothing at any step size.
  path_.tune(support::quantile(acceptances, 0.5));
  constexpr double enough_overlap = 0.4;  // at which a pair is worth a third of a perfect one
  long_enough_ = long_enough_ || (sample.faults.empty() && bridged().overlap >= enough_overlap);
  if (!long_enough_) lengthen(limit - std::min(limit, spent_));
}

// The gap falls as one over the levels. For a given cost, the bridge's error is least near 2 nats.
void Paths::lengthen(std::uint64_t left) {
  constexpr double best_gap = 2;
  constexpr double least_growth = 1.5;  // that repays beginning again
  constexpr double most_growth = 4;     // since the step size must keep up
  constexpr double first_levels = 2;
  std::vector<double> out;
  std::vector<double> in;
  for (const Pair& pair : pairs_) {
    out.push_back(pair.out.log_weight);
    in.push_back(pair.in.log_weight);
  }
  const double levels = std::max<double>(path_.levels, first_levels);
  const double affordable =
      static_cast<double>(left) / (2 * fewest_pairs * 2 * AnnealedPath::level_cost);
  const double growth =
      std::min({gap(std::move(out), std::move(in)) / best_gap, most_growth, affordable / levels});
  long_enough_ = growth < least_growth;
  if (long_enough_) return;
  path_.levels = static_cast<size_t>(growth * levels);
  pairs_.clear();
}

support::Bridged Paths::bridged() const {
  const auto without = [&](size_t first, size_t end) {
    std::vector<double> out;
    std::vector<double> in;
    for (size_t n = 0; n < pairs_.size(); ++n) {
      if (n >= first && n < end) continue;
      out.push_back(pairs_[n].out.log_weight);
      in.push_back(pairs_[n].in.log_weight);
    }
    return out.empty() ? support::Bridged() : support::bridge(out, in);
  };
  support::Bridged result = without(0, 0);
  // Slow changes along the chains, and differences between them, show only in long stretches.
  const support::LogMass left_out =
      support::jackknife(pairs_.size(), blocks,
                         [&](size_t first, size_t end) { return without(first, end).mass.value; });
  result.mass.error = std::max(result.mass.error, left_out.error);
  return result;
}

support::LogMass Paths::importance_sampled() const {
  return support::jackknife(pairs_.size(), blocks, [&](size_t first, size_t end) {
    std::vector<double> logs;
    for (size_t n = 0; n < pairs_.size(); ++n) {
      if (n < first || n >= end) logs.push_back(pairs_[n].in.log_weight);
    }
    return support::log_mean_exp(logs);
  });
}

}  // namespace bann::evidence
