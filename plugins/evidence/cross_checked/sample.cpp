#include "sample.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "bann/chain.hpp"
#include "bann/diagnostic.hpp"
#include "bann/study.hpp"
#include "bann/support/convergence.hpp"
#include "bann/support/mixing.hpp"
#include "bann/support/statistics.hpp"

namespace bann::evidence {
namespace {

using std::size_t;

/// The run's settings, with the default sampler and its own initialiser and chains.
Value default_settings(const Run& run, std::int64_t seed) {
  const Registry& registry = run.target.registry();
  Target sampled = run.target.reparameterised();
  const Value sampler = registry.resolve<Sampler>("auto", sampled).settings;
  const Value own = Value::parse(registry.find(Kind::sampler, sampler["method"]).defaults);
  Value chains = registry.defaults()["experiment"]["chains"];
  for (const auto& key : own["chains"].keys()) chains.set(key, own["chains"][key]);
  const char* init = run.target.layout().nodes.empty() ? "auto" : "mode-search";
  Value settings = run.settings;
  settings.set("seed", seed).set("sampler", sampler).set("chains", chains).set("annealing", "auto");
  return settings.set("init", Value::table().set("method", init));
}

struct Verdict {
  std::vector<std::string> faults;
  bool settled = false;  ///< so that more draws would not help
};

Verdict verdict_on(const Run& run) {
  const Registry& registry = run.target.registry();
  Rng rng;
  const StoredRun found{
      .summary = registry.create<Diagnostic>("convergence", {})->diagnose(run, rng).summary};
  Verdict verdict{support::faults_of_draws(run), found.number("rhat_max") <= support::settled_rhat};
  if (!run.adjusted || !run.markov_chain) verdict.faults.emplace_back("the sampler is not exact");
  if (run.positions.chains < 2) verdict.faults.emplace_back("one chain could be in any mode");
  if (const double missed = found.number("missed_mass"); missed > support::most_missed_mass) {
    verdict.faults.push_back(
        fmt::format("modes that were not found or not reached may hold {:.0f}% of the posterior",
                    100 * missed));
  } else if (support::mixing_of(found) != "converged") {
    verdict.faults.push_back(fmt::format("the chains have not converged (R-hat is up to {:.2f})",
                                         found.number("rhat_max")));
  }
  return verdict;
}

}  // namespace

std::uint64_t Sampling::spent() const {
  std::uint64_t sum = searching_;
  for (const Chain& chain : chains_) sum += chain.evaluations;
  return sum;
}

bool Sampling::advance(const Run& run, const ParallelFor& parallel_for, Rng& rng) {
  if (ready_) return true;
  if (chains_.empty()) {
    begin(run, rng);
    return ready_;
  }
  parallel_for(chains_.size(), [&](size_t index) { go_on(run, index); });
  const bool out_of_passes = spent() - searching_ >= limit_;
  const auto is_short = [&](const Chain& chain) { return chain.rows.size() < goal_; };
  if (!out_of_passes && std::ranges::any_of(chains_, is_short)) return false;
  const Run own = own_run(run);
  if (own.positions.count == 0) return ready_ = true;
  Verdict verdict = verdict_on(own);
  take(own, std::move(verdict.faults));
  ready_ = out_of_passes || (verdict.settled && !(sample_.share.error > tolerance_ / 2));
  if (ready_) chains_.clear();
  goal_ += goal_ / 2;
  return ready_;
}

/// Takes the run's draws, or else finds where its own chains are to start.
void Sampling::begin(const Run& run, Rng& rng) {
  seed_ = static_cast<std::int64_t>(rng() >> 1U);
  const Value settings = default_settings(run, seed_);
  const bool by_default =
      settings["sampler"]["method"].toml() == run.settings["sampler"]["method"].toml();
  std::vector<std::string> faults = verdict_on(run).faults;
  // Chains can agree in one of a network's modes, unless they were told of the others.
  const bool informed = run.target.layout().nodes.empty() || (by_default && run.unseen_mass);
  // The same sampler would do no better than a run that went on for as long as it was allowed.
  const bool exhausted = by_default && run.settings["chains"].has("target_ess");
  if (informed && (faults.empty() || exhausted)) return take(run, std::move(faults));

  Start start{.modes = run.modes, .unseen_mass = run.unseen_mass};
  if (run.unseen_mass) {
    start.positions = run.modes;
  } else {
    const Target target = apart(run.target);
    start = initialise({settings}, target);
    searching_ = target.counts().evaluations;
  }
  // With no search to be had, the best is chains that began apart.
  const bool began_apart =
      run.own_starts || run.settings["init"]["method"].toml() == settings["init"]["method"].toml();
  if (!start.unseen_mass && (faults.empty() ? began_apart : exhausted))
    return take(run, std::move(faults));
  starts_ = std::move(start.positions);
  modes_ = std::move(start.modes);
  unseen_mass_ = start.unseen_mass;
  goal_ = ChainPlan::of(settings).draws;
  chains_.resize(ChainPlan::of(settings).count);
}

void Sampling::go_on(const Run& run, size_t index) {
  constexpr std::uint64_t stretch = 20'000;  // evaluations, between chances to save
  Chain& kept = chains_[index];
  const Value settings =
      default_settings({.target = apart(run.target), .settings = run.settings}, seed_);
  bann::Chain chain({settings}, apart(run.target), index, starts_, modes_);
  if (!kept.saved.empty()) {
    Archive restored(kept.saved);
    restored(chain);
  }
  while (chain.draws() < goal_ && chain.counts().evaluations < kept.evaluations + stretch) {
    if (chain.iterate()) kept.rows.emplace_back(chain.row().begin(), chain.row().end());
  }
  Archive archive;
  archive(chain);
  kept.saved = archive.bytes();
  kept.results = chain.sampler().results();
  kept.evaluations = chain.counts().evaluations;
}

Run Sampling::own_run(const Run& run) const {
  Run own{.target = run.target,
          .settings = default_settings(run, seed_),
          .own_starts = starts_.empty(),
          .unseen_mass = unseen_mass_};
  Target sampled = own.target.reparameterised();
  const auto sampler = sampled.registry().create<Sampler>(own.settings["sampler"], sampled);
  size_t count = goal_;
  for (const Chain& chain : chains_) count = std::min(count, chain.rows.size());
  name_columns(own, Columns::of(sampled, *sampler), chains_.size(), count);
  for (const Chain& chain : chains_) {
    for (size_t i = 0; i < count; ++i) append_row(own, chain.rows[i]);
    own.chains.push_back({.results = chain.results});
  }
  return own;
}

void Sampling::take(const Run& run, std::vector<std::string> faults) {
  constexpr size_t most = 3000;  // of each kind: a fit would gain little by more
  constexpr double reach = 10;   // times the lower quartile: all of a posterior with light tails
  Posterior posterior(run.target);
  std::vector<double> distances(run.positions.total());
  for (size_t row = 0; row < distances.size(); ++row)
    distances[row] = distance_from_origin(posterior.coordinates(run, row));
  const double radius = reach * support::quantile(distances, 0.25);
  std::vector<double> within(distances.size());
  for (size_t row = 0; row < within.size(); ++row) within[row] = distances[row] <= radius ? 1 : 0;
  const double share = support::mean(within);
  const double error = share < 1 ? support::standard_error(within, run.positions.chains) : 0;
  sample_ = {.radius = radius,
             .share = {std::log(share), error / share},
             .faults = std::move(faults),
             .unseen_mass = run.unseen_mass,
             .own_evaluations = spent()};

  const size_t half = run.positions.count / 2;
  const size_t kept = std::min(half, static_cast<size_t>(most / (share * run.positions.chains)));
  for (size_t chain = 0; chain < run.positions.chains; ++chain) {
    for (size_t i = 0; i < kept; ++i) {
      const size_t row = (chain * run.positions.count) + (i * half / kept);
      if (within[row] > 0) sample_.fitted.push_back(posterior.coordinates(run, row));
      if (within[row + half] > 0) sample_.scored.push_back(posterior.coordinates(run, row + half));
    }
  }
  ready_ = true;
}

}  // namespace bann::evidence
