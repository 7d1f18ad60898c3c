// Ranks samplers by what their draws are worth for what they cost.
//
// Draws are worth as many independent ones as would give their mean squared error against a
// reference. Unlike an effective sample size, this sees bias and missed modes.
#include "bann/plugin.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "bann/diagnostic.hpp"
#include "reference.hpp"
#include "standings.hpp"

namespace bann::ranking {
namespace {

/// Of all the chains after warm-up, from their traces.
double sampling_evaluations(const Run& run) {
  double sum = 0;
  for (const ChainRecord& chain : run.chains) {
    const std::vector<double> iterations = chain.trace.column("iteration");
    const std::vector<double> spent = chain.trace.column("evaluations");
    const auto warm = std::ranges::lower_bound(iterations, static_cast<double>(chain.warmup));
    if (!spent.empty() && warm != iterations.end()) {
      sum += spent.back() - spent[warm - iterations.begin()];
    }
  }
  return sum;
}

/// The errors of the first draws of all the chains, at shares of them that grow evenly in the log.
Table errors_of(const Run& run, Quantities& quantities, const Moments& truth) {
  constexpr int readings = 28;
  constexpr double per_doubling = 4;
  const std::size_t count = run.positions.count;
  const double sampling = sampling_evaluations(run);
  Table table{.name = errors_table, .place = Table::Place::run_file, .columns = errors_columns};
  PowerSums sums(truth.mean);
  std::size_t draw = 0;
  for (int left = readings; left >= 0; --left) {
    const auto goal = static_cast<std::size_t>(count * std::exp2(-left / per_doubling));
    if (goal == 0) continue;
    for (; draw < goal; ++draw) {
      check_interrupt();
      for (std::size_t row = draw; row < run.positions.total(); row += count) {
        sums.add(quantities.at(run.positions[row], run.statistics[row]));
      }
    }
    const SquaredError error(sums.errors(truth), truth.has_likelihood);
    table.rows.push_back({1.0 * goal * run.positions.chains, sampling * (count - goal) / count,
                          std::sqrt(error.both()), std::sqrt(error.predictions),
                          std::sqrt(error.log_likelihood)});
  }
  return table;
}

std::string words_for(const Reference& reference) {
  const Reference::Route& first = reference.routes[0];
  const Reference::Route& second = reference.routes[1];
  return fmt::format("{}, worth {:.0f} independent draws, and {}, worth {:.0f}", first.sampler,
                     first.draws, second.sampler, second.draws);
}

class Ranking final : public Diagnostic {
 public:
  explicit Ranking(Options options) : options_(std::move(options)) {}

  Findings diagnose(const Run& run, Rng& /*rng*/) override {
    if (run.changes_model) {
      return {.notes = {"Its draws are from several models, so no reference can score them."}};
    }
    Quantities quantities(run.target, options_.count("rows"));
    const Reference reference = reference_for(run.target, quantities, options_);
    if (reference.refuted()) {
      return {.warnings = {fmt::format(
                  "There is no reference to rank by, since its two routes disagree: {}. One may "
                  "have missed a mode. Choose other `routes` for the diagnostic `ranking`.",
                  words_for(reference))}};
    }
    Findings findings{.tables = {errors_of(run, quantities, reference.moments)}};
    const auto last = [&](std::size_t column) {
      return std::get<double>(findings.tables[0].rows.back()[column]);
    };
    if (reference.routes.empty()) {
      findings.summary = {{"moment_error", last(2)}};
      return findings;
    }
    findings.summary = {
        {run.target.meets(Need::outputs) ? "prediction_error" : "moment_error", last(3)},
        {"log_likelihood_error", last(4)},
        {"reference_draws", std::round(reference.draws())}};
    if (reference.checked()) {
      findings.notes.push_back("The reference has two routes that agree: " + words_for(reference) +
                               ".");
    } else {
      findings.warnings.push_back(fmt::format(
          "The reference is not checked, since a route mixed too slowly: {}. Raise `budget`, or "
          "choose other `routes`, for the diagnostic `ranking`.",
          words_for(reference)));
    }
    return findings;
  }

  Findings compare(const Study& study) override {
    const std::vector<Entry> entries = entries_of(study);
    return entries.empty() ? Findings() : rank(entries);
  }

 private:
  Options options_;
};

}  // namespace
}  // namespace bann::ranking

BANN_PLUGIN(registry) {
  registry.add<bann::ranking::Ranking>(
      {.name = "ranking",
       .summary = "Ranks samplers by their error against a reference, for what they cost",
       .details =
           "Draws are worth 1 / error² independent ones, where the error is the root mean square "
           "of "
           "those in some means and mean squares, each on the scale of one draw. Where a model's "
           "moments are known these are its parameters'. Otherwise the outputs, or a bare "
           "density's "
           "parameters, count for half and the log likelihood for half, against a reference that "
           "two exact samplers make once and that is then kept. The rank is by evaluations, which "
           "do not vary with the machine. See sampler-suite.md.",
       .options = bann::ranking::reference_options()});
}
