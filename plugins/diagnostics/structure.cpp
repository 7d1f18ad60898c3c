// What a sampler that moves between models found: the posterior over numbers of hidden nodes, with
// Bayes factors where it gives their prior, and each input's probability of being in the model.
// It reads the zeros in the draws, or a search's list of models and their BIC.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>
#include <numeric>
#include <set>

#include "bann/diagnostic.hpp"
#include "bann/plugin.hpp"
#include "bann/support/convergence.hpp"
#include "bann/support/doubts.hpp"
#include "bann/support/persistence.hpp"
#include "bann/support/statistics.hpp"

namespace bann {
namespace {

using std::size_t;
using Vector = std::vector<double>;
constexpr double unknown = std::numeric_limits<double>::quiet_NaN();

/// Probabilities with their Monte Carlo errors.
struct Shares {
  Vector probability;
  Vector error;

  void add(const Vector& indicator, size_t chains) {
    const double share = support::mean(indicator);
    probability.push_back(share);
    // Draws that never vary say nothing of their own error.
    error.push_back(share > 0 && share < 1 ? support::standard_error(indicator, chains) : unknown);
  }
  size_t likeliest() const { return std::ranges::max_element(probability) - probability.begin(); }
};

Panel panel_of(const Shares& shares, std::vector<std::string> labels, std::string axis) {
  Series series{.mark = Series::Mark::intervals, .y = shares.probability};
  for (size_t i = 0; i < labels.size(); ++i) {
    const double margin = std::isnan(shares.error[i]) ? 0 : 2 * shares.error[i];
    series.x.push_back(i);
    series.lower.push_back(std::max(0.0, shares.probability[i] - margin));
    series.upper.push_back(std::min(1.0, shares.probability[i] + margin));
  }
  if (series.lower == series.upper) series = {Series::Mark::bars, "", series.x, series.y};
  return {.x = {std::move(axis), Axis::Type::category, std::move(labels)},
          .y = {"posterior probability"},
          .series = {series}};
}

/// `sizes` begins at no nodes. Returns the table, to which Bayes factors may be added.
Table& report_sizes(const Shares& sizes, size_t least, const std::string& caption,
                    Findings& findings) {
  Table table{"sizes",
              "The number of hidden nodes",
              Table::Place::run_file,
              {"nodes", "probability", "std_error"}};
  Shares shown;
  std::vector<std::string> labels;
  for (size_t count = least; count < sizes.probability.size(); ++count) {
    table.rows.push_back(
        {static_cast<double>(count), sizes.probability[count], sizes.error[count]});
    shown.probability.push_back(sizes.probability[count]);
    shown.error.push_back(sizes.error[count]);
    labels.push_back(std::to_string(count));
  }
  findings.figures.push_back(
      {"sizes", table.title, caption, {panel_of(shown, labels, "hidden nodes")}});
  const size_t best = sizes.likeliest();
  findings.headlines.push_back(
      fmt::format("The most probable number of hidden nodes is {} (probability {:.2f}).", best,
                  sizes.probability[best]));
  if (sizes.probability.back() > 0.1) {
    findings.warnings.push_back(fmt::format(
        "The largest network allowed has probability {:.2f}, so larger ones may matter. Raise "
        "model.hidden.",
        sizes.probability.back()));
  }
  return findings.tables.emplace_back(std::move(table));
}

void report_inputs(const Shares& inputs, const Run& run, const std::string& caption,
                   Findings& findings) {
  const std::vector<std::string>& names = run.target.data().input_names;
  Table table{"inclusion",
              "Each input's probability of being in the model",
              Table::Place::run_file,
              {"input", "probability", "std_error"}};
  std::vector<std::string> kept;
  for (size_t k = 0; k < names.size(); ++k) {
    table.rows.push_back({names[k], inputs.probability[k], inputs.error[k]});
    if (inputs.probability[k] > 0.5) kept.push_back(names[k]);
  }
  findings.headlines.push_back(
      kept.empty() ? "No input is more likely in the model than not."
                   : fmt::format("{} of {} inputs are more likely in the model than not: {}.",
                                 kept.size(), names.size(), fmt::join(kept, ", ")));
  findings.figures.push_back(
      {"inclusion", table.title, caption, {panel_of(inputs, names, "input")}});
  findings.tables.push_back(std::move(table));
}

Vector indicator_of(const Vector& values, double value) {
  Vector indicator(values.size());
  for (size_t s = 0; s < values.size(); ++s) indicator[s] = values[s] == value ? 1 : 0;
  return indicator;
}

/// Posterior odds over prior odds, against the most probable size. The error is by the delta
/// method, and so counts both autocorrelation and disagreement between chains.
void add_bayes_factors(const Vector& counts, const Shares& sizes, const Run& run, Table& table) {
  const std::span<const double> log_prior = run.chains.front().result("log_prior_of_size");
  const size_t best = sizes.likeliest();
  table.title += fmt::format(", with Bayes factors against {}", best);
  table.columns.insert(table.columns.end(),
                       {"prior", "log_bayes_factor", "log_bayes_factor_error", "reliable"});
  for (size_t count = 1; count <= log_prior.size(); ++count) {
    double log_factor = unknown;
    double error = unknown;
    bool reliable = false;
    if (sizes.probability[count] > 0) {
      log_factor = std::log(sizes.probability[count] / sizes.probability[best]) -
                   log_prior[count - 1] + log_prior[best - 1];
      Vector influence(counts.size());
      size_t arrivals = 0;
      for (size_t s = 0; s < counts.size(); ++s) {
        if (counts[s] == count) influence[s] += 1 / sizes.probability[count];
        if (counts[s] == best) influence[s] -= 1 / sizes.probability[best];
        if (counts[s] == count && s % run.positions.count > 0 && counts[s - 1] != count) ++arrivals;
      }
      error = count == best ? 0 : support::standard_error(influence, run.positions.chains);
      reliable = arrivals >= 30 && error < 0.3;
    }
    std::vector<Cell>& row = table.rows[count - 1];
    row.insert(row.end(),
               {std::exp(log_prior[count - 1]), log_factor, error, reliable ? "true" : "false"});
  }
}

/// For each draw, how many nodes have an effect on the output; and for each input, whether it has.
struct Effects {
  Vector nodes;
  std::vector<Vector> inputs;
};

Effects effects_in(const Run& run) {
  const Layout& layout = run.target.layout();
  const size_t total = run.positions.total();
  const size_t inputs = run.target.data().input_names.size();
  Effects effects{Vector(total), std::vector(inputs, Vector(total))};
  for (size_t s = 0; s < total; ++s) {
    Vector weights(run.positions[s].begin(), run.positions[s].end());
    const auto used = [&](size_t i) { return weights[i] != 0; };
    // From the output down, so that a node that feeds only idle nodes is idle too.
    for (size_t j = layout.nodes.size(); j-- > 0;) {
      const Node& node = layout.nodes[j];
      const auto from_below = std::span(node.incoming).first(node.incoming.size() - 1);
      if (std::ranges::any_of(node.outgoing, used) && std::ranges::any_of(from_below, used)) {
        ++effects.nodes[s];
      } else {
        for (const size_t i : from_below) weights[i] = 0;
      }
    }
    for (const Group& group : layout.groups) {
      for (size_t i = 0; group.role == Role::input_weight && i < group.size(); ++i) {
        if (used(group.offset + i)) effects.inputs[i % inputs][s] = 1;
      }
    }
  }
  return effects;
}

void warn_of_mixing(const Vector& counts, size_t chains, Findings& findings) {
  const support::Convergence mixing = support::convergence(counts, chains);
  if (mixing.rhat <= 1.05 && mixing.ess_bulk >= 100) return;
  findings.headlines.clear();
  findings.warnings.push_back(
      (std::isnan(mixing.rhat)
           ? std::string("The number of nodes never changed")
           : fmt::format("The number of nodes mixes poorly (R-hat {:.2f}, {:.0f} effective draws)",
                         mixing.rhat, mixing.ess_bulk)) +
      ", so its probabilities may reflect the start and not the data. Run longer, or compare "
      "sizes by their evidence in a sweep of model.hidden.");
}

Findings from_draws(const Run& run) {
  const std::string caption = "Shares of the draws, with two Monte Carlo standard errors.";
  const size_t chains = run.positions.chains;
  const bool whole_nodes = !run.chains.front().result("log_prior_of_size").empty();
  const Effects effects = effects_in(run);
  Findings findings;
  if (const size_t most = run.target.layout().nodes.size(); most > 0) {
    Shares sizes;
    for (size_t count = 0; count <= most; ++count) {
      sizes.add(indicator_of(effects.nodes, count), chains);
    }
    Table& table = report_sizes(sizes, whole_nodes ? 1 : 0, caption, findings);
    if (whole_nodes) add_bayes_factors(effects.nodes, sizes, run, table);
    warn_of_mixing(effects.nodes, chains, findings);
  }
  if (!whole_nodes && !effects.inputs.empty()) {
    Shares inputs;
    for (const Vector& used : effects.inputs) inputs.add(used, chains);
    report_inputs(inputs, run, caption, findings);
  }
  return findings;
}

/// Probabilities in proportion to exp(−BIC/2), over the best fit that any chain had of each model.
Findings from_search(const Run& run) {
  const std::vector<std::string>& names = run.target.data().input_names;
  std::map<Vector, double> bic_of;  // by its nodes, then a flag for each input
  std::set<Vector> winners;
  for (const ChainRecord& chain : run.chains) {
    const std::span<const double> listed = chain.result("bic_of_models");
    std::pair<double, Vector> winner{INFINITY, {}};
    for (size_t at = 0; at < listed.size(); at += names.size() + 2) {
      const std::span<const double> fields = listed.subspan(at + 1, names.size() + 1);
      const Vector model(fields.begin(), fields.end());
      double& bic = bic_of.try_emplace(model, listed[at]).first->second;
      bic = std::min(bic, listed[at]);
      if (listed[at] < winner.first) winner = {listed[at], model};
    }
    winners.insert(winner.second);
  }
  std::multimap<double, Vector> ranked;
  Vector log_weights;
  for (const auto& [model, bic] : bic_of) {
    ranked.emplace(bic, model);
    log_weights.push_back(-bic / 2);
  }
  const double log_total = support::log_sum_exp(log_weights);

  const size_t most = run.target.layout().nodes.size();
  Shares sizes{Vector(most + 1), Vector(most + 1, unknown)};
  Shares inputs{Vector(names.size()), Vector(names.size(), unknown)};
  Table table{"models",
              "The models fitted, best first",
              Table::Place::run_file,
              {"nodes", "inputs", "bic", "probability"}};
  const auto add = [](double& total, double share) { total = std::min(1.0, total + share); };
  for (const auto& [bic, model] : ranked) {
    const double probability = std::exp((-bic / 2) - log_total);
    add(sizes.probability[static_cast<size_t>(model[0])], probability);
    std::vector<std::string> used;
    for (size_t k = 0; k < names.size(); ++k) {
      add(inputs.probability[k], probability * model[k + 1]);
      if (model[k + 1] != 0) used.push_back(names[k]);
    }
    table.rows.push_back({model[0], fmt::format("{}", fmt::join(used, ", ")), bic, probability});
  }

  const std::string caption =
      fmt::format("Approximate: from the BIC of the {} models that were fitted.", ranked.size());
  Findings findings;
  findings.notes.push_back(caption);
  report_inputs(inputs, run, caption, findings);
  report_sizes(sizes, 1, caption, findings);
  findings.tables.push_back(std::move(table));
  if (winners.size() > 1) {
    findings.warnings.push_back(fmt::format(
        "The chains' searches ended at {} different models, so the draws are of several, and a "
        "better one may have been missed. Raise sampler.steps and sampler.fits.",
        winners.size()));
  }
  return findings;
}

/// The most by which persistent errors inflate a gain in fit along any input. The models that the
/// draws never visit leave no errors to hold against the winner's.
double inflation_of(const Run& run) {
  const std::vector<double> residuals = support::errors_of(run).residuals;
  if (residuals.empty() || !support::persists(residuals)) return 1;
  double most = 1;
  for (size_t k = 0; k < run.target.rows().inputs(); ++k) {
    most = std::max(most, support::inflation(residuals, run.target.rows().input(k)));
  }
  return most;
}

/// Leaves the tables' rows, without their probabilities and Bayes factors.
Findings withheld(Findings findings, const support::Doubt& doubt) {
  for (Table& table : findings.tables) {
    for (size_t c = 0; c < table.columns.size(); ++c) {
      const std::string& name = table.columns[c];
      for (std::vector<Cell>& row : table.rows) {
        if (name == "reliable") row[c] = "false";
        if (name == "probability" || name == "std_error" || name.starts_with("log_bayes")) {
          row[c] = unknown;
        }
      }
    }
  }
  return {.warnings = {fmt::format("No size or input is given a probability: {}. {}", doubt.reason,
                                   doubt.advice)},
          .tables = std::move(findings.tables)};
}

class Structure : public Diagnostic {
 public:
  Findings diagnose(const Run& run, Rng& /*rng*/) override {
    if (!run.changes_model || run.positions.total() == 0) return {};
    Findings findings =
        run.chains.front().result("bic_of_models").empty() ? from_draws(run) : from_search(run);
    // From here a needless parameter gains, by chance, twice what the likelihood allows for.
    constexpr double voiding_inflation = 2;
    const double inflation = inflation_of(run) * run.target.weight();
    if (inflation < voiding_inflation) return findings;
    return withheld(std::move(findings), support::persistent_errors(inflation));
  }
};

}  // namespace
}  // namespace bann

BANN_PLUGIN(registry) {
  registry.add<bann::Structure>({
      .name = "structure",
      .summary = "Probabilities of sizes and of inputs, from a sampler that moves between models",
      .details =
          "Writes sizes.csv and inclusion.csv, and for `bic-search` models.csv; says nothing of "
          "other samplers' runs. A node counts if it joins an input to the output. For "
          "`reversible-jump`, log_bayes_factor is the log of posterior odds over prior odds "
          "against the most probable size. It is empty for a size never visited, and reliable if "
          "the draws arrive at that size 30 times and its error is under 0.3. No probability is "
          "given where persistent errors would double a gain in fit.",
      .needs = {bann::Need::outputs},
  });
}
