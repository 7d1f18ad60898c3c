// Expected predictive utility (Vehtari and Lampinen 2002; Kingston 2006, §4.3.3): the expected log
// predictive density (elpd) by Pareto-smoothed leave-one-out cross-validation and by WAIC, as in
// Vehtari, Gelman and Gabry (2017), and the probability that one model predicts better than
// another.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>

#include "bann/diagnostic.hpp"
#include "bann/plugin.hpp"
#include "bann/support/persistence.hpp"
#include "standings.hpp"

namespace bann {
namespace {

constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();
constexpr const char* own_name = "loo";
constexpr const char* pointwise_file = "loo_pointwise";

/// The largest k̂ of each stretch of rows, so that none that matters is left out.
Figure shape_figure(const Pointwise& rows) {
  Series points{.mark = Series::Mark::points};
  const std::size_t stride = 1 + (rows.row.size() / 500);
  for (std::size_t first = 0; first < rows.row.size(); first += stride) {
    const auto stretch =
        std::span(rows.pareto_k).subspan(first, std::min(stride, rows.row.size() - first));
    const auto worst = std::ranges::max_element(stretch);
    points.x.push_back(rows.row[first + (worst - stretch.begin())]);
    points.y.push_back(*worst);
  }
  const Series line{.mark = Series::Mark::dashed,
                    .label = "limit of trust",
                    .x = {rows.row.front(), rows.row.back()},
                    .y = {rows.limit, rows.limit},
                    .colour = 1};
  return {
      .name = "pareto-k",
      .title = "Influence of each training row",
      .caption =
          "A row above the line sways the posterior too much to be left out by "
          "reweighting." +
          (stride > 1 ? fmt::format(" Each dot is the largest of {} rows.", stride) : ""),
      .panels = {{.x = {.label = "row"}, .y = {.label = "Pareto k"}, .series = {points, line}}}};
}

/// What the replicates of one candidate set found.
struct Outcome {
  std::vector<std::string> winners;
  std::string grounds;                           ///< of the last that was decided
  std::map<std::string, support::Doubt> doubts;  ///< by their notes
  std::size_t close = 0;
  bool incomplete = false;

  void add(const support::CandidateSet& set, const Standings& standings) {
    if (standings.doubt) {
      winners.emplace_back("nothing");
      doubts.emplace(standings.doubt.note, standings.doubt);
      return;
    }
    const auto& entries = standings.entries;
    const Total margin = lead(entries[0], entries[1]);
    const bool unclear =
        margin.sum < std::max(small_difference / entries[0].weight, 2 * margin.error);
    winners.push_back(set.names[entries[0].index]);
    close += unclear ? 1 : 0;
    grounds = fmt::format("{} {} (by {:.1f} ± {:.1f}; probability {:.2f} that it predicts better).",
                          unclear ? ", but it is too close to call against" : " over",
                          set.names[entries[1].index], margin.sum, margin.error,
                          margin.probability_positive());
    incomplete = incomplete || entries.size() < set.runs.size();
  }

  void tell(const std::string& label, Findings& findings) const {
    const std::string subject =
        label.empty() ? "Leave-one-out" : "With " + label + ": leave-one-out";
    for (const auto& [note, doubt] : doubts) {
      if (doubt.advice.empty()) continue;
      findings.warnings.push_back(
          fmt::format("{} decides nothing: {}. {}", subject, doubt.reason, doubt.advice));
    }
    if (grounds.empty()) {
      findings.headlines.push_back(
          fmt::format("{} favours nothing: {}.", subject, doubts.begin()->first));
      return;
    }
    const std::string tail = close == 0 ? "." : fmt::format("; too close to call in {}.", close);
    findings.headlines.push_back(
        fmt::format("{}{} favours {}{}", subject, incomplete ? " (incomplete)" : "",
                    support::tally(winners), winners.size() == 1 ? grounds : tail));
  }
};

/// loo_ranking.csv and loo_pairs.csv.
class Tables {
 public:
  explicit Tables(const Study& study) : scales_differ_(support::scales_differ(study)) {}

  void add(const support::CandidateSet& set, const Standings& standings) {
    const auto& entries = standings.entries;
    const std::string& note = standings.doubt.note;
    if (entries.empty()) {
      for (const StoredRun* run : set.runs) add_rank(*run, {}, set.label, note);
      return;
    }
    const auto unless_in_doubt = [&](double x) { return standings.doubt ? not_a_number : x; };
    const std::vector<double> weights = standings.stacking_weights();
    for (std::size_t i = 0; i < entries.size(); ++i) {
      const StoredRun& run = *set.runs[entries[i].index];
      const Total behind = lead(entries[i], entries[0]);
      add_rank(run,
               {i + 1.0, behind.sum, unless_in_doubt(behind.error),
                unless_in_doubt(behind.probability_positive()), unless_in_doubt(weights[i])},
               set.label, note);
      for (std::size_t j = i + 1; j < std::min(entries.size(), most_paired); ++j) {
        const Total ahead = lead(entries[i], entries[j]);
        const bool sure = !standings.doubt && !doubt_between(entries[i], entries[j]);
        pairs_.rows.push_back({run.name, set.runs[entries[j].index]->name, ahead.sum,
                               sure ? ahead.error : not_a_number,
                               sure ? ahead.probability_positive() : not_a_number});
      }
    }
  }

  std::vector<Table> both() && { return {std::move(ranks_), std::move(pairs_)}; }

 private:
  static constexpr std::size_t most_paired = 20;

  struct Place {
    double rank = not_a_number;
    double difference = not_a_number;
    double error = not_a_number;
    double probability = not_a_number;
    double weight = not_a_number;
  };

  void add_rank(const StoredRun& run, const Place& place, const std::string& among,
                const std::string& note) {
    ranks_.rows.push_back({run.name, place.rank,
                           scales_differ_ ? not_a_number : run.number("elpd_loo"), place.difference,
                           place.error, place.probability, place.weight,
                           run.number("high_pareto_k"), among,
                           run.number("elpd_loo") + run.number("log_jacobian"), note});
  }

  bool scales_differ_;
  Table ranks_{
      .name = "loo_ranking",
      .title = "Ranking by leave-one-out",
      .place = Table::Place::study_file,
      .columns = {"run", "rank", "elpd_loo", "difference", "std_error", "probability_better",
                  "stacking_weight", "high_pareto_k", "among", "elpd_loo_own_units", "note"}};
  Table pairs_{.name = "loo_pairs",
               .place = Table::Place::study_file,
               .columns = {"run", "against", "difference", "std_error", "probability_better"}};
};

class LeaveOneOut final : public Diagnostic {
 public:
  explicit LeaveOneOut(const Options& options)
      : store_(options.flag("store")), within_(support::within_of(options)) {}

  Findings diagnose(const Run& run, Rng& /*rng*/) override {
    if (!run.markov_chain) {
      return {.warnings = {"There is no leave-one-out, which needs draws from the posterior."}};
    }
    StoredArray array{
        .group = "log_likelihood",
        .name = "y",
        .dimensions = {"chain", "draw", "row"},
        .shape = {run.positions.chains, run.positions.count, run.target.rows().size()}};
    const Pointwise rows = leave_one_out(run, store_ ? &array.values : nullptr);
    const double weight = run.target.weight() * run.target.temperature();
    const Total loo(rows.loo, weight);
    const Total waic(rows.waic, weight);
    const double fitted = Total(rows.fitted).sum;
    const double jacobian = Total(rows.log_jacobian).sum;
    const Untrusted untrusted(rows.pareto_k, rows.p_loo(), rows.limit, weight);
    const auto high = static_cast<double>(untrusted.rows);

    Findings findings{
        .summary = {{"elpd_loo", loo.sum},
                    {"high_pareto_k", high},
                    {"elpd_loo_own_units", loo.sum + jacobian}},
        .tables = {{.name = "loo",
                    .title = "Expected log predictive density",
                    .place = Table::Place::study_file,
                    .columns = {"elpd_loo", "loo_error", "p_loo", "elpd_waic", "waic_error",
                                "p_waic", "pareto_k_max", "high_pareto_k", "elpd_loo_own_units",
                                "elpd_waic_own_units"},
                    .rows = {{loo.sum, loo.error, fitted - loo.sum, waic.sum, waic.error,
                              fitted - waic.sum, std::ranges::max(rows.pareto_k), high,
                              loo.sum + jacobian, waic.sum + jacobian}}},
                   rows.table(pointwise_file)},
        .figures = {shape_figure(rows)}};
    if (store_) findings.arrays.push_back(std::move(array));
    support::record_fit(run, own_name, findings);
    if (const std::size_t reach = neighbours_left_out(run); reach > 0) {
      findings.notes.push_back(
          fmt::format("Each row is left out in a block, with the {} on either side of it.", reach));
    }
    const std::string count = fmt::format("{} of {} rows have a Pareto k above {:.2f}",
                                          untrusted.rows, rows.loo.size(), rows.limit);
    if (untrusted.matters) {
      findings.warnings.push_back(
          fmt::format("Leave-one-out may be too optimistic, by some {:.0f} nats: {}. Look at "
                      "them in {}.csv.",
                      untrusted.nats, count, pointwise_file));
    } else if (untrusted.rows > 0) {
      findings.notes.push_back(fmt::format(
          "{}, which leaves about {:.1f} nats of elpd_loo in doubt.", count, untrusted.nats));
    }
    return findings;
  }

  Findings compare(const Study& study) override {
    const support::CandidateSets sets = support::candidate_sets(study, within_);
    Tables tables(study);
    std::map<std::string, Outcome> outcomes;
    for (const support::CandidateSet& set : sets.all) {
      const Standings standings = standings_of(set, own_name, pointwise_file);
      if (!standings.doubt && standings.entries.size() < 2) continue;
      tables.add(set, standings);
      outcomes[set.label].add(set, standings);
    }
    Findings findings{.tables = std::move(tables).both()};
    // `selection` says the same where there is evidence to rank.
    if (std::ranges::all_of(study.runs, [](const auto& run) { return run.evidence.empty(); })) {
      findings.warnings = sets.warnings;
      findings.notes = sets.notes;
    }
    for (const auto& [label, outcome] : outcomes) outcome.tell(label, findings);
    support::shorten(findings.headlines, 6, "loo_ranking.csv");
    support::shorten(findings.warnings, 6, "loo_ranking.csv");
    return findings;
  }

 private:
  bool store_;
  std::vector<std::string> within_;
};

}  // namespace
}  // namespace bann

BANN_PLUGIN(registry) {
  registry.add<bann::LeaveOneOut>(
      {.name = bann::own_name,
       .summary = "Pareto-smoothed leave-one-out and WAIC, and which model predicts better",
       .details =
           "Vehtari, Gelman and Gabry (2017). elpd_loo is of the training target as the model sees "
           "it, transformed and scaled; runs are ranked in the target's own units. In a "
           "series whose likelihood.weight is below 1, a row is left out in a block, with "
           "1 / weight − 1 rows on either side. Where the "
           "target's own past is an input, or errors "
           "are correlated, a row is left out only as a target: later rows still see its value. "
           "The probability that one model predicts better is the normal approximation to the sum "
           "of the rows' differences. None is given while a rival is not done, or where high "
           "Pareto "
           "k or persistent errors could move it by more than 0.05.",
       .options =
           {
               bann::Option::flag("store", false, "put each row's log likelihood in draws.zarr"),
               bann::support::within_option(),
           },
       .needs = {bann::Need::outputs, bann::Need::fitted}});
  bann::declare_averaging(registry);
}
