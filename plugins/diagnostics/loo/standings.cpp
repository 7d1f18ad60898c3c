#include "standings.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "bann/support/linear_algebra.hpp"
#include "bann/support/pareto.hpp"
#include "bann/support/run_file.hpp"
#include "bann/support/statistics.hpp"

namespace bann {
namespace {

using Entry = Standings::Entry;

double sum_of(const std::vector<double>& rows) {
  return std::accumulate(rows.begin(), rows.end(), 0.0);
}

/// A variant may switch the diagnostic off, and a model with no outputs has no rows.
bool was_scored(const StoredRun& run, const std::string& diagnostic) {
  const auto own = std::ranges::find(run.findings, diagnostic, &Findings::source);
  return (own != run.findings.end() && !own->summary.empty()) ||
         !std::isnan(run.number("elpd_loo"));
}

/// Nothing if the file is missing or cut short.
std::optional<Entry> read_entry(const StoredRun& run, const std::string& file) {
  support::Columns columns = support::read_run_file(run, file);
  Entry entry{.name = run.name, .rows = std::move(columns["elpd_loo"])};
  const std::size_t rows = entry.rows.size();
  if (rows == 0 || rows < run.number("train_rows")) return std::nullopt;
  columns["log_jacobian"].resize(rows, 0);
  support::add_scaled(1, columns["log_jacobian"], entry.rows);
  entry.weight = support::likelihood_weight(run);
  entry.elpd = sum_of(entry.rows);
  entry.p_loo = sum_of(columns["p_loo"]);
  columns["p_loo"].resize(rows, 1);  // If it was not stored: a row with a high k has about this.
  if (const double draws = run.number("draws"); draws > 0) {
    entry.untrusted = {columns["pareto_k"], columns["p_loo"], support::pareto_limit(draws),
                       entry.weight};
  }
  return entry;
}

support::Doubt unreliable(const std::string& reason) {
  return {"an unreliable estimate could decide", reason,
          "The run's pointwise file shows the rows at fault."};
}

}  // namespace

Total::Total(const std::vector<double>& rows, double weight)
    : sum(sum_of(rows)), error(std::sqrt((rows.size() - 1) * support::variance(rows))) {
  if (weight < 1) error *= std::sqrt(std::max(1 / weight, support::autocorrelation_time(rows)));
}

double Total::probability_positive() const { return support::normal_cdf(sum / error); }

Total lead(const Entry& a, const Entry& b) {
  std::vector<double> difference = a.rows;
  support::add_scaled(-1, b.rows, difference);
  return Total(difference, std::min(a.weight, b.weight));
}

support::Doubt doubt_between(const Entry& ahead, const Entry& behind) {
  const Total margin = lead(ahead, behind);
  const auto moves = [&](double shift, double variance) {
    const double other = support::normal_cdf((margin.sum + shift) / std::sqrt(variance));
    return std::abs(other - margin.probability_positive()) > support::probability_tolerance;
  };
  const double variance = margin.error * margin.error;
  // Neighbours give away the error of a row that is left out, so each parameter is charged 1 where
  // it costs the inflation; and the rows' differences are not independent.
  const double factor = std::max(
      1.0, std::max(ahead.weight, behind.weight) *
               support::inflation(ahead.errors, behind.errors, margin.sum - small_difference));
  if (moves((factor - 1) * (behind.p_loo - ahead.p_loo), factor * variance)) {
    return support::persistent_errors(factor);
  }
  const Untrusted& first = ahead.untrusted;
  const Untrusted& second = behind.untrusted;
  if ((first.matters || second.matters) &&
      moves(second.nats - first.nats, variance + first.variance + second.variance)) {
    return unreliable("rows with a high Pareto k may flatter " +
                      (first.nats > second.nats ? ahead : behind).name);
  }
  return {};
}

std::vector<double> Standings::stacking_weights() const {
  std::vector<std::vector<double>> densities;
  densities.reserve(entries.size());
  for (const Entry& entry : entries) densities.push_back(entry.rows);
  return bann::stacking_weights(densities);
}

Standings standings_of(const support::CandidateSet& set, const std::string& diagnostic,
                       const std::string& file) {
  Standings standings{.doubt = support::missing_rivals(set)};
  if (standings.doubt) return standings;
  for (std::size_t i = 0; i < set.runs.size(); ++i) {
    const StoredRun& run = *set.runs[i];
    std::optional<Entry> entry = read_entry(run, file);
    if (!entry && !was_scored(run, diagnostic)) continue;
    std::optional<support::Errors> errors = support::stored_errors(run, diagnostic);
    if (!entry ||
        (!standings.entries.empty() && entry->rows.size() != standings.entries[0].rows.size())) {
      return {.doubt = support::damaged_file(run, file)};
    }
    if (!errors) return {.doubt = support::damaged_file(run, diagnostic + "_errors")};
    if (!std::isfinite(entry->elpd)) {
      return {.doubt = unreliable("the elpd of " + run.name + " is not finite")};
    }
    entry->index = i;
    entry->errors = std::move(*errors);
    standings.entries.push_back(std::move(*entry));
  }
  std::ranges::stable_sort(standings.entries, std::greater(), &Entry::elpd);
  for (std::size_t i = 1; i < standings.entries.size() && !standings.doubt; ++i) {
    standings.doubt = doubt_between(standings.entries[0], standings.entries[i]);
  }
  return standings;
}

}  // namespace bann
