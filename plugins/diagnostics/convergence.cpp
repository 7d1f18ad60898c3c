// Whether the chains agree, and how many independent draws they are worth: the rank-normalised
// split R-hat and bulk and tail ESS of Vehtari, Gelman, Simpson, Carpenter and Bürkner (2021).
// They are taken over what the limits are made of: the model's outputs and the noise's parameters.
// A network's symmetries make the weights of chains that agree look as if they did not.
#include "bann/support/convergence.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "bann/diagnostic.hpp"
#include "bann/plugin.hpp"
#include "bann/row_selection.hpp"
#include "bann/support/linear_algebra.hpp"
#include "bann/support/mixing.hpp"
#include "bann/support/statistics.hpp"

namespace bann {
namespace {

/// Evenly spaced rows of Dataset::all: those of `wanted` where there are any, or else training
/// rows.
std::vector<std::size_t> watched_rows(const Run& run, std::size_t most, Split wanted) {
  const Dataset& data = run.target.data();
  std::vector<std::size_t> rows;
  for (const Split split : {wanted, Split::train}) {
    if (rows.empty()) rows = data.indices(split);
    std::erase_if(rows, [&](std::size_t row) { return row < run.target.layout().spin_up; });
  }
  std::vector<std::size_t> chosen(std::min(most, rows.size()));
  for (std::size_t i = 0; i < chosen.size(); ++i) chosen[i] = rows[i * rows.size() / chosen.size()];
  return chosen;
}

/// One row for each quantity watched, and one column for each draw.
support::Matrix watched_draws(const Run& run, std::size_t most) {
  const Layout& layout = run.target.layout();
  const std::size_t total = run.positions.total();
  if (!layout.has_outputs) {
    support::Matrix draws(layout.size(), total);
    for (std::size_t p = 0; p < draws.rows; ++p) {
      std::ranges::copy(run.positions.column(p), draws.row(p).begin());
    }
    return draws;
  }
  // Where they decide when sampling stops, no test row has a say.
  const Split split = run.settings["chains"].has("target_ess") ? Split::train : Split::test;
  RowSelection watched(run.target.model(), run.target.data().all, watched_rows(run, most, split));
  support::Matrix draws(layout.outputs * watched.rows().size(), total);
  for (std::size_t s = 0; s < total; ++s) {
    check_interrupt();
    const auto outputs = watched.predict(run.target.model_parameters(run.positions[s]));
    for (std::size_t i = 0; i < draws.rows; ++i) draws(i, s) = outputs[i];
  }
  return draws;
}

/// The draws of each of the likelihood's parameters, or of the noise's variance.
support::Matrix noise_draws(const Run& run) {
  if (!run.target.layout().has_outputs) return {};
  const Target& target = run.target;
  support::Matrix draws(target.noise() ? 1 : target.likelihood().parameters().size(),
                        run.positions.total());
  for (std::size_t s = 0; s < draws.columns; ++s) {
    const auto own = target.likelihood_parameters(run.positions[s], run.variances[s]);
    for (std::size_t k = 0; k < draws.rows; ++k) draws(k, s) = own[k];
  }
  return draws;
}

/// Of each quantity that varies.
struct Agreement {
  std::vector<double> rhat;
  std::vector<double> bulk;
  std::vector<double> tail;

  void add(const support::Matrix& draws, std::size_t chains) {
    for (std::size_t i = 0; i < draws.rows; ++i) {
      const auto result = support::convergence(draws.row(i), chains);
      if (std::isnan(result.rhat)) continue;
      rhat.push_back(result.rhat);
      bulk.push_back(result.ess_bulk);
      tail.push_back(result.ess_tail);
    }
  }
};

/// How far the marked draws lie from them all, in standard deviations, in the worst quantity.
double largest_shift(const support::Matrix& draws, std::span<const double> marks, double marked) {
  constexpr double farthest = 2;  // so that one wild draw is no gathering
  double largest = 0;
  for (std::size_t i = 0; i < draws.rows; ++i) {
    const auto values = draws.row(i);
    const double mean = support::mean(values);
    const double deviation = std::sqrt(support::variance(values));
    double sum = 0;
    for (std::size_t s = 0; s < values.size() && deviation > 0; ++s) {
      sum += marks[s] * std::clamp((values[s] - mean) / deviation, -farthest, farthest);
    }
    largest = std::max(largest, std::abs(sum) / marked);
  }
  return largest;
}

/// A divergent step is rejected, and does harm only by keeping the chain out of some region. That
/// shows as divergences that gather at one edge of the draws, or that are common everywhere.
void judge_divergences(const Run& run, const support::Matrix& outputs, const support::Matrix& noise,
                       Findings& findings) {
  // Well-mixed networks with surplus nodes reach a share of 0.04 and a shift of 0.5; the shift on
  // Neal's funnel is about 1.1.
  constexpr double common = 0.1;       // of the iterations
  constexpr double at_an_edge = 0.75;  // standard deviations
  constexpr double beyond_chance = 4;  // standard errors, for the worst of a hundred quantities
  const std::vector<double> diverging = run.statistics.column("diverging");
  const double count = std::accumulate(diverging.begin(), diverging.end(), 0.0);
  if (count == 0) return;
  const Value& thin = run.settings["chains"]["thin"];
  const double share =
      1 - std::pow(1 - (count / diverging.size()), thin.empty() ? 1 : 1.0 / thin.integer());
  const double shift =
      std::max(largest_shift(outputs, diverging, count), largest_shift(noise, diverging, count));
  const std::string fact =
      fmt::format("{:.0f} of {} draws followed a divergent step", count, diverging.size());
  if (share > common || shift > std::max(at_an_edge, beyond_chance / std::sqrt(count))) {
    findings.warnings.push_back(fmt::format(
        "{}{}, so part of the posterior may be missed. Aim the sampler at a higher acceptance "
        "rate, for smaller steps, or lengthen chains.warmup.",
        fact, share > common ? "" : ", and they gather at one edge of the draws"));
  } else {
    findings.notes.push_back(fact + "; so few, and so scattered, are no sign of a missed region.");
  }
}

double prediction_error(const Run& run, Split split) {
  constexpr std::size_t most_rows = 50;  // for a median that is known to a tenth
  if (!run.target.meets(Need::outputs)) return std::numeric_limits<double>::quiet_NaN();
  RowSelection rows(run.target.model(), run.target.data().all, watched_rows(run, most_rows, split));
  return support::monte_carlo_error(run, rows);
}

/// The share of the posterior that may be in modes which no search found, or which a chain knew of
/// and never reached. NaN if there was no search.
double missed_mass(const Run& run) {
  if (!run.unseen_mass) return std::numeric_limits<double>::quiet_NaN();
  double stranded = 0;
  for (const ChainRecord& chain : run.chains) {
    for (const double share : chain.result("stranded_mass")) stranded += share / run.chains.size();
  }
  return *run.unseen_mass + ((1 - *run.unseen_mass) * stranded);
}

/// For independent chains that do not mix, longer warm-up is no cure, and more chains are.
bool judge_ensemble(const Run& run, const std::string& fault, double error, double largest,
                    Findings& findings) {
  const std::string facts = fmt::format(
      "The {} chains {}, so they are an ensemble of models and not a converged posterior. The "
      "Monte "
      "Carlo error of their predictions is {:.1f}% of the limits' width",
      run.positions.chains, fault, 100 * error);
  if (error <= largest) {
    findings.headlines.push_back(facts + ".");
    return true;
  }
  findings.warnings.push_back(
      fmt::format("{}, and should be at most {:g}%. Set chains.count to about {:.0f}.", facts,
                  100 * largest, std::ceil(run.positions.chains * std::pow(error / largest, 2))));
  return false;
}

class ConvergenceCheck final : public Diagnostic {
 public:
  explicit ConvergenceCheck(const Options& options)
      : rows_(options.count("rows")),
        largest_rhat_(options.real("max_rhat")),
        least_ess_(options.real("min_ess")),
        largest_error_(options.real("max_error")) {}

  Findings diagnose(const Run& run, Rng& /*rng*/) override {
    if (!run.markov_chain) return {};
    const support::Matrix draws = watched_draws(run, rows_);
    const support::Matrix noise = noise_draws(run);
    Agreement outputs;
    outputs.add(draws, run.positions.chains);
    // A variance drawn afresh at each step says nothing of a chain whose outputs never moved.
    Agreement all = outputs;
    if (!outputs.rhat.empty()) all.add(noise, run.positions.chains);
    const double rhat_max = support::quantile(all.rhat, 1);
    const double ess_min = support::quantile(all.bulk, 0);
    const double ess_tail_min = support::quantile(all.tail, 0);

    Findings findings;
    findings.summary = {{"ess_median", support::quantile(outputs.bulk, 0.5)},
                        {"ess_min", ess_min},
                        {"ess_tail_median", support::quantile(outputs.tail, 0.5)},
                        {"rhat_max", rhat_max},
                        {"ess_tail_min", ess_tail_min}};
    const double error = prediction_error(run, Split::test);
    constexpr std::size_t least_members = 4;  // whose spread says something of the error
    const bool independent = (run.own_starts || run.unseen_mass) &&
                             run.positions.chains >= least_members && std::isfinite(error);
    const double missed = missed_mass(run);
    const bool incomplete = missed > support::most_missed_mass;
    const std::string fault =
        rhat_max > largest_rhat_
            ? fmt::format("do not mix (R-hat is up to {:.2f})", rhat_max)
            : fmt::format("may lack modes that hold {:.0f}% of the posterior", 100 * missed);
    auto mixing = support::Mixing::unsettled;
    if (run.positions.count < 4) {
      findings.warnings.emplace_back(
          "Convergence is unknown: a chain needs at least 4 draws to be judged. Raise "
          "chains.draws.");
    } else if (!std::ranges::all_of(draws.values, [](double x) { return std::isfinite(x); })) {
      findings.warnings.emplace_back(
          "Convergence is unknown: some draws give outputs that are not finite. Check the inputs "
          "of the test rows, and the prior's range.");
    } else if (all.rhat.empty()) {
      findings.warnings.emplace_back(
          "The chains have not converged: they never moved. Try a longer chains.warmup, smaller "
          "steps or another sampler.");
    } else if (independent && (rhat_max > largest_rhat_ || incomplete)) {
      if (judge_ensemble(run, fault, error, largest_error_, findings))
        mixing = support::Mixing::ensemble;
    } else if (rhat_max > largest_rhat_) {
      findings.warnings.push_back(fmt::format(
          "The chains have not converged: they disagree{} (R-hat is up to {:.3f}, and should be at "
          "most {}), so limits and evidence may be wrong. Raise chains.warmup and chains.draws or "
          "chains.thin. If the traces settle at different levels, the chains are in different "
          "modes: have the initialiser search from more starts.",
          support::quantile(outputs.rhat, 1) > largest_rhat_ ? "" : " about the noise", rhat_max,
          largest_rhat_));
    } else if (incomplete) {
      findings.warnings.push_back(
          fmt::format("The chains have not converged: they {}. Raise init.starts.", fault));
    } else if (const double ess = std::min(ess_min, ess_tail_min); ess < least_ess_) {
      findings.warnings.push_back(fmt::format(
          "The chains have not converged: {}they are worth as few as {:.0f} independent draws, and "
          "{:.0f} are needed. Raise chains.draws or chains.thin about {:.0f}-fold.",
          ess_min < least_ess_ ? "" : "in the tails, which set the limits, ", std::floor(ess),
          least_ess_, std::ceil(1.5 * least_ess_ / ess)));
    } else {
      mixing = support::Mixing::converged;
    }
    findings.summary.emplace_back("mixing", static_cast<double>(mixing));
    findings.summary.emplace_back("mc_error", error);
    if (run.unseen_mass) findings.summary.emplace_back("missed_mass", missed);
    if (run.settings["chains"].has("target_error")) {
      findings.summary.emplace_back("mc_error_train", prediction_error(run, Split::train));
    }
    if (run.positions.chains == 1) {
      findings.notes.emplace_back(
          "With one chain, R-hat compares only its two halves, and cannot see a missed mode.");
    }
    judge_divergences(run, draws, noise, findings);
    return findings;
  }

 private:
  std::size_t rows_;
  double largest_rhat_;
  double least_ess_;
  double largest_error_;
};

}  // namespace
}  // namespace bann

BANN_PLUGIN(registry) {
  using bann::Option;
  registry.add<bann::ConvergenceCheck>(
      {.name = "convergence",
       .summary = "R-hat and effective sample sizes of the model's outputs and of the noise",
       .details =
           "Rank-normalised split R-hat, and bulk and tail ESS (Vehtari et al. 2021), over the "
           "outputs at evenly spaced rows: test rows where there are any, unless they decide when "
           "sampling stops. The largest R-hat and "
           "the least ESS cover the likelihood's parameters too. A model with no outputs "
           "uses its parameters. The paper's limit of 1.01 is for one quantity; the default here "
           "is for the largest of many.",
       .options = {
           Option::integer("rows", 100, "most rows whose outputs are watched").at_least(1),
           Option::real("max_rhat", 1.05, "warn if any R-hat is larger").above(1),
           Option::real("min_ess", 100, "warn if any bulk or tail ESS is smaller").at_least(0),
           Option::real("max_error", 0.03, "the largest mc_error of a sound ensemble").above(0),
       }});
}
