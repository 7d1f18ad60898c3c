// Intervals for the parameters that mean something alone, and for the variances. A hidden node's
// weights do not, since nodes can be swapped and negated, so their groups are given by size.
// Weights that keep growing, under a noise variance that keeps falling, are the mark of overfitting
// (Kingston 2006, §4.4.1.3).
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <set>

#include "bann/diagnostic.hpp"
#include "bann/plugin.hpp"
#include "bann/support/convergence.hpp"
#include "bann/support/linear_algebra.hpp"
#include "bann/support/series.hpp"
#include "bann/support/statistics.hpp"

namespace bann {
namespace {

constexpr std::size_t most_lines = 7;  // as many as the palette tells apart
constexpr std::size_t most_panels = 12;

void add_row(Table& table, const Run& run, const std::string& quantity, const std::string& group,
             std::vector<double> draws, const std::string& bound = "") {
  const double mean = support::mean(draws);
  const double rhat = support::convergence(draws, run.positions.chains).rhat;
  std::ranges::sort(draws);
  table.rows.push_back({quantity, group, support::sorted_quantile(draws, 0.025),
                        support::sorted_quantile(draws, 0.5), mean,
                        support::sorted_quantile(draws, 0.975), rhat, bound});
}

/// "lower" or "upper" if a parameter's draws are densest at that bound, of the model or the prior.
std::string piled_bound(const Run& run, std::size_t parameter, std::span<const double> sorted) {
  // From the median, in interquartile ranges. The bound of a half-normal distribution is at 0.81,
  // and that of an exponential at 0.63. Draws that fill their whole range have both bounds at 1.
  constexpr double near = 0.85;
  constexpr double far = 1.5;
  const auto at = [&](double probability) { return support::sorted_quantile(sorted, probability); };
  Point point = run.point(0, run.target);
  const auto excluded = [&](double ranges) {
    point.position[parameter] = at(0.5) + (ranges * (at(0.75) - at(0.25)));
    run.target.refresh(point);
    return !std::isfinite(point.log_prior);
  };
  if (excluded(-near) && !excluded(far)) return "lower";
  return excluded(near) && !excluded(-far) ? "upper" : "";
}

/// Adds a signed interval and a histogram for each of these coordinates of the position.
void add_values(const Run& run, std::span<const std::size_t> parameters, Table& table,
                Findings& findings) {
  std::vector<std::string> names = run.target.position_names();
  for (const Group& group : run.target.layout().groups) {
    const std::vector<std::string>& inputs = run.target.data().input_names;
    if (group.dimensions != std::vector<std::string>{"input"} || group.size() != inputs.size()) {
      continue;
    }
    for (std::size_t k = 0; k < inputs.size(); ++k) {
      names[group.offset + k] = group.name + "[" + inputs[k] + "]";
    }
  }
  Figure figure{.name = "parameters", .title = "Parameters", .caption = "On the model's scale."};
  for (const std::size_t p : parameters) {
    check_interrupt();
    std::vector<double> sorted = run.positions.column(p);
    std::ranges::sort(sorted);
    const std::string bound = piled_bound(run, p, sorted);
    add_row(table, run, "value", names[p], run.positions.column(p), bound);
    if (!bound.empty()) {
      findings.warnings.push_back(fmt::format(
          "The draws of {} pile up at its {} bound, near {:.3g}, so the bound and not the data "
          "sets its interval. If values beyond it make sense, widen it.",
          names[p], bound, bound == "lower" ? sorted.front() : sorted.back()));
    }
    if (figure.panels.size() == most_panels) continue;
    figure.panels.push_back(
        {.x = {.label = names[p]},
         .y = {.label = "density"},
         .series = {support::histogram(sorted, support::sorted_quantile(sorted, 0.001),
                                       support::sorted_quantile(sorted, 0.999), 20)}});
  }
  if (parameters.size() > most_panels) figure.caption += " The table has the rest.";
  if (!parameters.empty()) findings.figures.push_back(std::move(figure));
}

/// A line for each name, in a figure of its own, so that the legend is its own too.
Figure trace_figure(const Run& run, Figure figure, const std::string& label,
                    const std::string& prefix, const std::vector<std::string>& names) {
  for (std::size_t i = 0; i < names.size(); ++i) {
    Series series = support::mean_trace(run, prefix + names[i]);
    if (series.x.empty()) series = support::trace(run.chains.front(), prefix + names[i]);
    Panel panel{.x = {.label = "iteration"}, .y = {.label = label, .type = Axis::Type::log}};
    if (names.size() > most_lines) {
      panel.title = names[i];
      figure.panels.push_back(panel);
    } else {
      series.label = names[i];
      series.colour = static_cast<int>(i);
      if (i == 0) figure.panels.push_back(panel);
    }
    figure.panels.back().series.push_back(std::move(series));
  }
  if (figure.panels.size() > 18) {
    figure.panels.erase(figure.panels.begin() + 12, figure.panels.end() - 6);
    figure.caption += " Some are left out; the table has them all.";
  }
  if (const std::size_t warmup = run.chains.front().warmup; warmup > 0) {
    for (Panel& panel : figure.panels) support::mark_upright(panel, warmup, "end of warm-up");
  }
  return figure;
}

class Weights final : public Diagnostic {
 public:
  Findings diagnose(const Run& run, Rng& /*rng*/) override {
    const Layout& layout = run.target.layout();
    if (run.chains.empty() || run.positions.total() == 0) return {};
    // Such a model's coordinates mean nothing to its user, and `summary` has what does.
    if (!layout.has_outputs && !layout.constrained.empty()) return {};
    Table table{.name = "weights",
                .title = "Parameters and variances on the model's scale, with 95% intervals",
                .place = Table::Place::run_file,
                .columns = {"quantity", "group", "lower", "median", "mean", "upper", "rhat",
                            "piled_at_bound"}};
    std::set<std::size_t> of_nodes;
    for (const Node& node : layout.nodes) {
      of_nodes.insert(node.incoming.begin(), node.incoming.end());
      of_nodes.insert(node.outgoing.begin(), node.outgoing.end());
    }
    std::vector<std::size_t> alone;
    for (std::size_t p = 0; p < run.target.dimension(); ++p) {
      if (!of_nodes.contains(p)) alone.push_back(p);
    }
    Findings findings;
    add_values(run, alone, table, findings);

    std::vector<std::string> groups;
    for (const Group& group : layout.groups) {
      // The size of a single value would be read as the value, with its sign lost.
      if (group.size() < (of_nodes.contains(group.offset) ? 1 : 2)) continue;
      std::vector<double> magnitudes(run.positions.total());
      for (std::size_t s = 0; s < magnitudes.size(); ++s) {
        const auto weights = run.positions[s].subspan(group.offset, group.size());
        magnitudes[s] = std::sqrt(support::dot(weights, weights) / weights.size());
      }
      add_row(table, run, "root mean square", group.name, std::move(magnitudes));
      groups.push_back(group.name);
    }
    std::vector<std::string> variances;
    for (std::size_t v = 0; v < run.variances.names.size(); ++v) {
      std::vector<double> draws = run.variances.column(v);
      if (std::ranges::adjacent_find(draws, std::not_equal_to()) == draws.end()) continue;
      add_row(table, run, "variance", run.variances.names[v], std::move(draws));
      variances.push_back(run.variances.names[v]);
    }

    findings.tables.push_back(std::move(table));
    if (!groups.empty() && layout.has_outputs) {
      findings.figures.push_back(
          trace_figure(run,
                       {.name = "weight-magnitudes",
                        .title = "Weight magnitudes",
                        .caption = "Averaged over the chains. Steady growth suggests overfitting, "
                                   "or a prior that is too wide."},
                       "root mean square", "rms:", groups));
    }
    if (!variances.empty()) {
      findings.figures.push_back(trace_figure(
          run,
          {.name = "variances",
           .title = "Variances",
           .caption = "Of the prior's groups and of the noise, on the model's scale, averaged "
                      "over the chains."},
          "variance", "", variances));
    }
    return findings;
  }
};

}  // namespace
}  // namespace bann

BANN_PLUGIN(registry) {
  registry.add<bann::Weights>(
      {.name = "weights",
       .summary = "signed intervals of parameters, sizes of weights, and variances",
       .details = "Each parameter that belongs to no hidden node gets a signed interval, and a "
                  "warning if its draws pile up at a bound. Groups of weights are given by their "
                  "root mean square, as in Kingston (2006), section 4.4.1.3. Fixed variances are "
                  "left out."});
}
