// Predictions averaged over the models of a study: by posterior model probability (Hoeting,
// Madigan, Raftery and Volinsky 1999) or by stacking (Yao, Vehtari, Simpson and Gelman 2018).
// The limits of a mixture are not averages of limits. So each run keeps quantiles of every row's
// predictive distribution, and the comparison mixes the distribution functions that they trace.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "bann/diagnostic.hpp"
#include "bann/format.hpp"
#include "bann/predictive.hpp"
#include "bann/support/linear_algebra.hpp"
#include "bann/support/run_file.hpp"
#include "bann/support/statistics.hpp"
#include "standings.hpp"

namespace bann {
namespace {

constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();
constexpr const char* own_name = "averaging";
constexpr const char* quantile_file = "averaging_quantiles";
constexpr const char* stacking_file = "averaging_loo";

// Quantiles stand at even steps of the normal score, between which a normal distribution is
// straight. The 95% limits are among them.
constexpr std::size_t levels = 29;
double probability_at(double level) {
  return support::normal_cdf((level - 14) * 1.959963984540054 / 8);
}
std::string level_name(std::size_t level) { return fmt::format("q{:.5f}", probability_at(level)); }

struct Member {
  const StoredRun* run;
  double weight = 0;
  support::Columns columns;
  support::Matrix quantiles;  ///< for each row of data

  double cdf(std::size_t row, double y) const {
    const auto q = quantiles.row(row);
    const auto above = std::ranges::upper_bound(q, y);
    if (above == q.begin() || above == q.end()) return above == q.begin() ? 0 : 1;
    const double share = std::isinf(above[-1]) ? 1 : (y - above[-1]) / (*above - above[-1]);
    return probability_at((above - q.begin()) - 1 + share);
  }
};
using Members = std::vector<Member>;

/// It lies between the members' own quantiles at that level.
double mixture_quantile(const Members& members, std::size_t row, std::size_t level) {
  double lower = std::numeric_limits<double>::infinity();
  double upper = -lower;
  for (const Member& member : members) {
    if (std::isnan(member.quantiles(row, level))) return not_a_number;
    lower = std::min(lower, member.quantiles(row, level));
    upper = std::max(upper, member.quantiles(row, level));
  }
  const double probability = probability_at(level);
  for (int step = 0; step < 32; ++step) {
    const double middle = (lower + upper) / 2;
    double below = 0;
    for (const Member& member : members) below += member.weight * member.cdf(row, middle);
    (below < probability ? lower : upper) = middle;
  }
  const bool counts = std::ranges::all_of(
      members, [](const Member& member) { return member.columns.contains("whole"); });
  return counts ? std::round((lower + upper) / 2) : (lower + upper) / 2;
}

/// Drops the members that have no weight. False unless all predict the same rows.
bool load_quantiles(Members& members) {
  constexpr double no_weight = 1e-12;
  for (Member& member : members) {
    member.columns = support::read_run_file(*member.run, quantile_file);
    const std::size_t rows = member.columns["row"].size();
    if (rows == 0 || member.columns["row"] != members[0].columns["row"] ||
        member.columns["split"] != members[0].columns["split"]) {
      return false;
    }
    member.quantiles = support::Matrix(rows, levels);
    for (std::size_t level = 0; level < levels; ++level) {
      const std::vector<double> column = std::move(member.columns.at(level_name(level)));
      for (std::size_t i = 0; i < rows; ++i) member.quantiles(i, level) = column[i];
    }
  }
  std::erase_if(members, [](const Member& member) { return member.weight < no_weight; });
  return true;
}

struct Sums {
  double rows = 0;
  double squares = 0;
  double absolute = 0;
  double inside = 0;
  double log_density = 0;
};

std::string date_of(const support::Columns& columns, std::size_t row) {
  const double time = columns.at("time")[row];
  if (std::isnan(time)) return "";
  const double offset = columns.contains("offset") ? columns.at("offset")[row] : not_a_number;
  return std::isnan(offset) ? date_text(time) : date_text(time, offset);
}

void mix(const Members& members, const std::vector<Cell>& key, Table& predictions, Table& metrics) {
  const support::Columns& first = members[0].columns;
  std::map<Split, Sums> sums;
  for (std::size_t i = 0; i < first.at("row").size(); ++i) {
    double mean = 0;
    std::vector<double> densities;
    for (const Member& member : members) {
      mean += member.weight * member.columns.at("mean")[i];
      densities.push_back(std::log(member.weight) + member.columns.at("log_density")[i]);
    }
    const double lower = mixture_quantile(members, i, 6);
    const double median = mixture_quantile(members, i, 14);
    const double upper = mixture_quantile(members, i, 22);
    const double observed = first.at("observed")[i];
    const auto split = static_cast<Split>(first.at("split")[i]);
    auto& row = predictions.rows.emplace_back(key);
    row.insert(row.end(), {fmt::format("{:.0f}", first.at("row")[i]), date_of(first, i),
                           name_of(split), observed, mean, median, lower, upper});
    // A censored row has no error, and is inside, as long as its range is reached.
    const double side = first.contains("censoring") ? first.at("censoring")[i] : 0;
    double error = (std::isnan(mean) ? median : mean) - observed;
    if (error * side > 0) error = 0;
    Sums& sum = sums[split];
    sum.rows += 1;
    sum.squares += error * error;
    sum.absolute += std::abs(error);
    sum.inside += (observed >= lower || side > 0) && (observed <= upper || side < 0) ? 1 : 0;
    sum.log_density += support::log_sum_exp(densities);
  }
  for (const auto& [split, sum] : sums) {
    auto& row = metrics.rows.emplace_back(key);
    row.insert(row.end(),
               {name_of(split), std::sqrt(sum.squares / sum.rows), sum.absolute / sum.rows,
                sum.inside / sum.rows, sum.log_density / sum.rows});
  }
}

class Averaging final : public Diagnostic {
 public:
  explicit Averaging(const Options& options)
      : stacking_(options.text("by") == "stacking"),
        estimator_(options.has("evidence") ? options.text("evidence") : ""),
        within_(support::within_of(options)) {
    if (stacking_ && !estimator_.empty()) {
      options.fail("evidence", "stacking uses no evidence: remove it, or set by = \"evidence\"");
    }
  }

  Findings diagnose(const Run& run, Rng& /*rng*/) override {
    const Dataset& data = run.target.data();
    if (!data.classes.empty() || !data.other_targets.empty()) {
      return {.warnings = {"Averaging needs one target of numbers; take it out of `diagnostics`."}};
    }
    const bool whole = run.target.likelihood().support().discrete;
    Table table{.name = quantile_file,
                .place = Table::Place::run_file,
                .columns = {"row", "time", "split", "observed", "mean", "log_density", "offset"}};
    Questions questions;
    for (std::size_t level = 0; level < levels; ++level) {
      questions.probabilities.push_back(probability_at(level));
      table.columns.push_back(level_name(level));
    }
    const std::vector<Prediction> predictions = Predictive(run).predict(data.all, questions);
    for (std::size_t i = run.target.layout().spin_up; i < predictions.size(); ++i) {
      const Prediction& p = predictions[i];
      auto& row = table.rows.emplace_back(
          std::vector<Cell>{static_cast<double>(data.row_numbers[i]),
                            data.times.empty() ? not_a_number : data.times[i],
                            static_cast<double>(data.split[i]), data.observed[i], p.mean,
                            p.log_density, data.offsets.empty() ? not_a_number : data.offsets[i]});
      row.insert(row.end(), p.quantiles.begin(), p.quantiles.end());
      if (data.all.censored()) row.emplace_back(data.all.censoring()[i]);
      if (whole) row.emplace_back(1.0);
    }
    if (data.all.censored()) table.columns.emplace_back("censoring");
    if (whole) table.columns.emplace_back("whole");
    Findings findings;
    findings.tables.push_back(std::move(table));
    if (stacking_) findings.tables.push_back(leave_one_out(run).table(stacking_file));
    support::record_fit(run, own_name, findings);
    return findings;
  }

  Findings compare(const Study& study) override {
    const auto place = Table::Place::study_file;
    Table weights{"averaging_weights",
                  "Weights of the averaged models",
                  place,
                  {"run", "by", "weight", "among"}};
    Table metrics{"averaged_metrics",
                  "Metrics of the averaged predictions",
                  place,
                  {"among", "replicate", "split", "rmse", "mae", "coverage95", "log_predictive"}};
    Table predictions{"averaged_predictions",
                      "",
                      place,
                      {"among", "replicate", "row", "date", "split", "observed", "mean", "median",
                       "lower", "upper"}};
    Findings findings;
    const support::CandidateSets sets = support::candidate_sets(study, within_);
    if (sets.all.empty()) {
      findings.warnings.emplace_back(
          "Nothing is averaged: no two runs are rival models of one target.");
    }
    for (const support::CandidateSet& set : sets.all) {
      const std::string by = stacking_ ? "stacking" : estimator_of(set);
      auto [members, doubt] = stacking_ ? stacked(set) : weighed(set, by);
      const Members all = members;
      if (!doubt && members.empty()) {
        doubt = stacking_ ? support::Doubt{"no densities", "none has leave-one-out densities"}
                          : support::Doubt{"no evidence", "none has the evidence asked for",
                                           "Add an [[evidence]] table, name its label in "
                                           "`evidence`, or set by = \"stacking\"."};
      }
      if (!doubt && !load_quantiles(members)) {
        doubt = {"other rows", fmt::format("they do not predict the same rows, or a run's {}.csv "
                                           "is missing or cut short",
                                           quantile_file)};
      }
      if (doubt) {
        findings.warnings.push_back(fmt::format("Nothing is averaged over {}: {}.{}{}",
                                                support::listed(set.names), doubt.reason,
                                                doubt.advice.empty() ? "" : " ", doubt.advice));
        continue;
      }
      if (all.size() < set.runs.size()) {
        findings.warnings.push_back(
            fmt::format("The average over {} leaves out the runs with no weight by {}.",
                        support::listed(set.names), by));
      }
      for (const Member& member : all) {
        weights.rows.push_back({member.run->name, by, member.weight, set.label});
      }
      mix(members, {set.label, static_cast<double>(set.replicate)}, predictions, metrics);
    }
    if (!predictions.rows.empty()) {
      findings.notes.emplace_back("The averaged predictions are in averaged_predictions.csv.");
    }
    support::shorten(findings.warnings, 4, "averaging_weights.csv");
    findings.tables = {std::move(weights), std::move(metrics), std::move(predictions)};
    return findings;
  }

 private:
  std::string estimator_of(const support::CandidateSet& set) const {
    for (const StoredRun* run : set.runs) {
      if (estimator_.empty() && !run->evidence.empty()) return run->evidence.front().label;
    }
    return estimator_;
  }

  struct Weights {
    Members members;
    support::Doubt doubt;
  };

  static Weights weighed(const support::CandidateSet& set, const std::string& estimator) {
    const support::Weighing weighing = support::weigh_evidence(set, estimator, own_name);
    if (weighing.doubt) return {.doubt = weighing.doubt};
    if (weighing.probabilities_move()) {
      return {.doubt = support::persistent_errors(weighing.inflation)};
    }
    const std::vector<double> probabilities = support::probabilities_of(weighing.log_evidence);
    Weights weights;
    for (std::size_t i = 0; i < set.runs.size(); ++i) {
      if (weighing.estimates[i] == nullptr) continue;
      weights.members.push_back({set.runs[i], probabilities[i]});
    }
    return weights;
  }

  static Weights stacked(const support::CandidateSet& set) {
    const Standings standings = standings_of(set, own_name, stacking_file);
    if (standings.doubt || standings.entries.empty()) return {.doubt = standings.doubt};
    const std::vector<double> shares = standings.stacking_weights();
    Weights weights;
    for (std::size_t m = 0; m < shares.size(); ++m) {
      weights.members.push_back({set.runs[standings.entries[m].index], shares[m]});
    }
    std::ranges::sort(weights.members, {}, &Member::run);  // in the experiment's order
    return weights;
  }

  bool stacking_;
  std::string estimator_;
  std::vector<std::string> within_;
};

}  // namespace

void declare_averaging(Registry& registry) {
  registry.add<Averaging>(
      {.name = own_name,
       .summary = "predictions averaged over the models of a study, by evidence or by stacking",
       .details =
           "Hoeting et al. (1999); Yao et al. (2018). Writes averaged_predictions.csv, whose "
           "median and 95% limits are those of the mixture, with its weights and metrics. Weights "
           "come from the training rows alone; by evidence, they are under equal prior odds. "
           "Nothing is averaged where `selection` or `loo` would give no probability.",
       .options =
           {
               Option::text("by", "evidence", "what weighs the models")
                   .one_of({"evidence", "stacking"}),
               Option::text("evidence", {}, "the label of the estimator to use; absent, the first"),
               support::within_option(),
           },
       .needs = {bann::Need::outputs, bann::Need::fitted}});
}

}  // namespace bann
