#include "bann/support/doubts.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "bann/support/persistence.hpp"
#include "bann/support/statistics.hpp"
#include "bann/support/weights.hpp"

namespace bann::support {
namespace {

constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();
// Log Bayes factors, in the words of Kass and Raftery (1995).
constexpr double strong = 3;
constexpr double very_strong = 5;
/// Above this R-hat, a mean over the draws is not the posterior's.
constexpr double largest_rhat = 1.05;

/// The log evidence is at most the posterior mean of the log likelihood, whatever an estimator
/// says.
bool cannot_win(const StoredRun& run, double estimate, double best) {
  const double bar = best - very_strong;
  return run.number("mean_log_likelihood") < bar && !(estimate >= bar) &&
         !(run.number("rhat_max") > largest_rhat);
}

Doubt unreliable_estimates(const CandidateSet& set, const Weighing& weighing, double best) {
  std::vector<std::string> names;
  for (std::size_t i = 0; i < set.runs.size(); ++i) {
    const StoredEvidence* estimate = weighing.estimates[i];
    if (estimate == nullptr) continue;
    const double value = weighing.log_evidence[i];
    const bool sound = std::isfinite(value) && (estimate->reliable || estimate->approximate);
    if (!sound && !cannot_win(*set.runs[i], value, best)) names.push_back(set.runs[i]->name);
  }
  if (names.empty()) return {};
  return {"an unreliable estimate could decide",
          "its estimate failed its own checks for " + listed(names, 3), "evidence.csv says why."};
}

void discount(const CandidateSet& set, std::size_t best, const std::string& diagnostic,
              Weighing& weighing) {
  std::vector<Errors> errors;
  for (const StoredRun* run : set.runs) {
    std::optional<Errors> stored = stored_errors(*run, diagnostic);
    if (!stored) {
      weighing.doubt = damaged_file(*run, diagnostic + "_errors");
      return;
    }
    errors.push_back(std::move(*stored));
  }
  double most_lost = 0;
  for (std::size_t i = 0; i < set.runs.size(); ++i) {
    const double lead = weighing.log_evidence[best] - weighing.log_evidence[i];
    const double gain =
        set.runs[best]->number("mean_log_likelihood") - set.runs[i]->number("mean_log_likelihood");
    if (i == best || !std::isfinite(lead + gain)) continue;
    // A weight on the likelihood has already discounted the gain by so much.
    const double unweighted = inflation(errors[best], errors[i], lead - strong);
    const double factor =
        std::max(unweighted * likelihood_weight(*set.runs[i]), std::min(unweighted, 1.0));
    const double lost = gain * (1 - (1 / factor));
    weighing.discounted[i] += lost;
    if (std::abs(lost) > most_lost) weighing.inflation = factor;
    most_lost = std::max(most_lost, std::abs(lost));
  }
}

}  // namespace

Doubt missing_rivals(const CandidateSet& set) {
  std::vector<std::string> unfinished;
  std::vector<std::string> failed;
  for (const StoredRun* run : set.runs) {
    if (!run->done()) (run->status == "unfinished" ? unfinished : failed).push_back(run->name);
  }
  if (!failed.empty()) {
    return {"a rival failed", listed(failed, 3) + " failed",
            "Mend what failed, or take it out of the experiment."};
  }
  if (unfinished.empty()) return {};
  return {"a rival is unfinished",
          listed(unfinished, 3) + (unfinished.size() > 1 ? " are unfinished" : " is unfinished")};
}

Doubt damaged_file(const StoredRun& run, const std::string& name) {
  return {"a rival's file is damaged",
          fmt::format("runs/{}/{}.csv is missing or cut short", run.name, name),
          "Run the experiment again to rebuild it."};
}

Doubt persistent_errors(double inflation) {
  return {
      "the errors persist",
      fmt::format("the errors persist, which makes differences in fit about {:.{}f} times too "
                  "large",
                  inflation, inflation < 10 ? 1 : 0),
      "Hold out a later period with data.split.validation, and compare its rows of metrics.csv."};
}

std::vector<double> probabilities_of(std::span<const double> logs) {
  std::vector<double> result(logs.begin(), logs.end());
  std::ranges::replace_if(
      result, [](double x) { return std::isnan(x); }, -std::numeric_limits<double>::infinity());
  return normalised(result);
}

bool Weighing::probabilities_move() const {
  return !std::ranges::equal(
      probabilities_of(log_evidence), probabilities_of(discounted),
      [](double a, double b) { return !(std::abs(a - b) > probability_tolerance); });
}

Weighing weigh_evidence(const CandidateSet& set, const std::string& estimator,
                        const std::string& diagnostic) {
  Weighing weighing;
  std::size_t best = 0;
  double highest = -std::numeric_limits<double>::infinity();
  for (const StoredRun* run : set.runs) {
    const auto found = std::ranges::find(run->evidence, estimator, &StoredEvidence::label);
    const bool asked = run->done() && found != run->evidence.end();
    const double value = asked && std::isfinite(found->log_evidence)
                             ? found->log_evidence + to_own_units(*run)
                             : not_a_number;
    if (value > highest) {
      highest = value;
      best = weighing.estimates.size();
    }
    weighing.estimates.push_back(asked ? &*found : nullptr);
    weighing.log_evidence.push_back(value);
  }
  weighing.discounted = weighing.log_evidence;
  weighing.doubt = missing_rivals(set);
  if (!weighing.doubt) weighing.doubt = unreliable_estimates(set, weighing, highest);
  if (!weighing.doubt) discount(set, best, diagnostic, weighing);
  return weighing;
}

}  // namespace bann::support
