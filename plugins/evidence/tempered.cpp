// The evidence as a product of ratios between neighbouring powers of the likelihood.
//
// stepping-stone: Xie, Lewis, Fan, Kuo and Chen (2011), Systematic Biology 60, from the rungs of
// parallel tempering. smc: Del Moral, Doucet and Jasra (2006), from a particle method's weights.
// Each reads its sampler's results if the run used that sampler, and otherwise runs it.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "bann/driver.hpp"
#include "bann/evidence.hpp"
#include "bann/plugin.hpp"
#include "bann/support/bridge.hpp"
#include "bann/support/statistics.hpp"

namespace {

using namespace bann;
using std::size_t;
using support::LogMass;

using Records = std::vector<ChainRecord>;

/// A chain of a tempering sampler, run for its results alone.
struct SideChain {
  SideChain(const Run& run, const Value& settings, size_t warmup, Rng& parent)
      : driver(settings, run.target),
        point(run.point(parent.below(run.positions.total()), run.target)),
        rng(parent.split()) {
    driver.start(point, warmup, rng);
  }
  ChainRecord record() const { return {.results = driver.sampler().results()}; }

  Driver driver;
  Point point;
  Rng rng;
};

class Tempered : public EvidenceEstimator {
 public:
  Estimate estimate(const Run& run, Rng& rng) final {
    limit_ = run.target.counts().evaluations + cap_;
    const Records records = reads_run_ ? run.chains : sample(run, rng);
    std::vector<std::string> faults;
    if (records.size() < 2) faults.emplace_back("too few independent repeats: " + remedy());
    if (records.empty()) return support::judged({}, std::move(faults), "");
    const LogMass evidence = pool(records, faults);
    if (misses_best_fit(run, records)) {
      faults.emplace_back("a repeat ended at poorer fits than a chain found, so it missed a mode");
    }
    return support::judged(evidence, std::move(faults),
                           "It starts from the prior, so symmetric copies are counted.");
  }

 protected:
  Tempered(const Options& options, const EvidenceContext& context, const std::string& sampler)
      : tolerance_(options.real("tolerance")), cap_(options.count("max_evaluations")) {
    const Value& used = context.sampler;
    reads_run_ = !options.has("sampler") && used.has("method") && used["method"].text() == sampler;
    settings_.set("method", sampler);
    if (options.has("sampler")) {
      settings_.set("sampler", options.value("sampler"));
    } else if (!used.empty()) {
      settings_.set("sampler", used.has("sampler") ? used["sampler"] : used);
    }
    context.target.registry().create<Sampler>(settings_, context.target);  // to refuse early
  }

  virtual Records sample(const Run& run, Rng& rng) = 0;
  virtual LogMass pool(const Records& records, std::vector<std::string>& faults) const = 0;

  bool spent(const Run& run) const { return run.target.counts().evaluations >= limit_; }
  /// False if the evaluations run out first.
  bool warm_up(SideChain& side, const Run& run) const {
    while (!side.driver.warm() && !spent(run)) side.driver.iterate(side.point, side.rng);
    return side.driver.warm();
  }
  bool settled(const Records& records) const {
    std::vector<std::string> faults;
    return pool(records, faults).error <= tolerance_ && faults.empty();
  }
  std::string remedy() const {
    return reads_run_ ? "run more or longer chains" : "raise max_evaluations";
  }

  double tolerance_;
  std::uint64_t cap_;
  Value settings_;

 private:
  /// Tempering can settle in a poorer mode with every sign of health.
  static bool misses_best_fit(const Run& run, const Records& records) {
    const std::vector<double> misfits = run.statistics.column("misfit");
    const size_t count = run.statistics.count;
    constexpr size_t least_draws = 20;  // for a mean and a deviation
    if (count < least_draws || !run.target.layout().has_outputs) return false;
    double bound = INFINITY;
    for (size_t first = 0; first < misfits.size(); first += count) {
      const auto chain = std::span(misfits).subspan(first, count);
      bound = std::min(bound, support::mean(chain) + (2 * std::sqrt(support::variance(chain))));
    }
    return std::ranges::any_of(records, [&](const ChainRecord& record) {
      return record.result("mean_misfit")[0] > bound;
    });
  }

  bool reads_run_ = false;
  std::uint64_t limit_ = 0;
};

class SteppingStone : public Tempered {
 public:
  SteppingStone(const Options& options, const EvidenceContext& context)
      : Tempered(options, context, "parallel-tempering") {}

 private:
  Records sample(const Run& run, Rng& rng) override {
    constexpr size_t chains = 2;
    constexpr size_t probes = 20;
    constexpr size_t least_warmup = 100;  // spaces the rungs a few times
    constexpr size_t most_warmup = 3000;
    constexpr size_t check_every = 500;  // iterations; the error is trusted from the second check
    // A short trial finds what an iteration costs, so that warm-up takes a third of the cap.
    const std::uint64_t before = run.target.counts().evaluations;
    SideChain probe(run, settings_, probes, rng);
    warm_up(probe, run);
    const std::uint64_t cost = 1 + ((run.target.counts().evaluations - before) / probes);
    const size_t warmup = std::clamp<size_t>(cap_ / (3 * chains * cost), least_warmup, most_warmup);

    std::vector<SideChain> sides;
    while (sides.size() < chains) warm_up(sides.emplace_back(run, settings_, warmup, rng), run);
    Records records;
    for (size_t steps = 1; !spent(run); ++steps) {
      for (auto& side : sides) side.driver.iterate(side.point, side.rng);
      if (steps % check_every > 0 && !spent(run)) continue;
      records.clear();
      for (const auto& side : sides) records.push_back(side.record());
      if (steps >= 2 * check_every && settled(records)) break;
    }
    return records;
  }

  /// The error leaves out runs of batches, since neighbours are correlated.
  static LogMass of_chain(const ChainRecord& record) {
    const auto counts = record.result("stone_counts");
    const auto log_sums = record.result("stone_log_sums");
    if (counts.empty()) return {};
    const size_t gaps = log_sums.size() / counts.size();
    const auto without = [&](size_t from, size_t to) {
      double total = 0;
      for (size_t gap = 0; gap < gaps; ++gap) {
        std::vector<double> sums;
        double count = 0;
        for (size_t b = 0; b < counts.size(); ++b) {
          if (b >= from && b < to) continue;
          sums.push_back(log_sums[(b * gaps) + gap]);
          count += counts[b];
        }
        total += support::log_sum_exp(sums) - std::log(count);
      }
      return total;
    };
    constexpr size_t runs = 8;  // of at least two batches each, once the sampler has 16
    return support::jackknife(counts.size(), runs, without);
  }

  LogMass pool(const Records& records, std::vector<std::string>& faults) const override {
    std::vector<LogMass> chains;
    constexpr double trips_needed = 10;  // with fewer, a rare mode may never have been reached
    double fewest_trips = INFINITY;
    for (const ChainRecord& record : records) {
      chains.push_back(of_chain(record));
      fewest_trips = std::min(fewest_trips, record.result("round_trips")[0]);
    }
    if (fewest_trips < trips_needed) {
      faults.push_back(fmt::format("a chain made {} round trips, and {} are needed: {}",
                                   fewest_trips, trips_needed, remedy()));
    }
    const auto [lowest, highest] = std::ranges::minmax(chains, {}, &LogMass::value);
    if (support::exceeds(highest, lowest)) {
      faults.push_back(fmt::format("chains disagree by {:.1f} nats", highest.value - lowest.value));
    }
    return support::average_chains(chains);
  }
};

class ParticleEstimate : public Tempered {
 public:
  ParticleEstimate(const Options& options, const EvidenceContext& context)
      : Tempered(options, context, "smc") {
    settings_.set("particles", options.value("particles"));
  }

 private:
  Records sample(const Run& run, Rng& rng) override {
    constexpr size_t least_repeats = 8;  // fewer could agree by chance, and stop it early
    Records records;
    while (!spent(run) && (records.size() < least_repeats || !settled(records))) {
      SideChain side(run, settings_, 0, rng);
      if (warm_up(side, run)) records.push_back(side.record());
    }
    return records;
  }

  LogMass pool(const Records& records, std::vector<std::string>& faults) const override {
    std::vector<double> values;
    std::vector<double> correlations;
    for (const ChainRecord& record : records) {
      values.push_back(record.result("log_evidence")[0]);
      correlations.push_back(std::ranges::max(record.result("move_correlations")));
    }
    if (values.size() == 2 || values.size() == 3) {
      faults.push_back("the error needs at least four repeats: " + remedy());
    }
    if (values.size() > 1 && support::variance(values) > 1) {
      faults.emplace_back("repeats differ by more than a nat, so their weights are heavy-tailed");
    }
    constexpr double hardly_moved = 0.8;  // most of the likelihoods' variance outlasts the moves
    if (support::mean(correlations) > hardly_moved) {
      faults.emplace_back("at some levels the particles hardly moved");
    }
    return support::pool_repeats(values);
  }
};

}  // namespace

BANN_PLUGIN(registry) {
  std::vector options{
      Option::method("sampler", {},
                     "makes the moves if it samples for itself; if absent, the run's"),
      Option::real("tolerance", 0.05, "the standard error at which its own sampling stops")
          .above(0),
      Option::integer("max_evaluations", 3'000'000, "the cap on its own passes over the data")
          .at_least(1000)};
  registry.add<SteppingStone>({
      .name = "stepping-stone",
      .summary = "a product of ratios along parallel tempering's ladder; for any model",
      .details =
          "Xie and others (2011). It is free if the run's sampler is parallel-tempering, and "
          "otherwise runs two such chains. The error is the larger of a jackknife over "
          "stretches of each chain and the spread between chains.",
      .options = options,
  });
  options.push_back(
      Option::integer("particles", 200, "in each repeat of its own").at_least(10).at_most(1e7));
  registry.add<ParticleEstimate>({
      .name = "smc",
      .summary = "the estimate that sequential Monte Carlo gives; for any model",
      .details = "Del Moral, Doucet and Jasra (2006). It is free if the run's sampler is smc, and "
                 "otherwise repeats that sampler. The error is from the spread of the repeats. For "
                 "a network that is too small, every repeat can miss the best mode.",
      .options = options,
  });
}
