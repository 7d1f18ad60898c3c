// The pruning check of Kingston (2006, §4.3.4.2). A hidden node may be surplus if the 95%
// highest-density region of its output weight holds zero. Two such nodes may both go only if their
// joint region holds the origin: otherwise each is standing in for the other.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "bann/diagnostic.hpp"
#include "bann/plugin.hpp"
#include "bann/support/alignment.hpp"
#include "bann/support/comparison.hpp"
#include "bann/support/series.hpp"
#include "bann/support/statistics.hpp"
#include "regions.hpp"

namespace bann {
namespace {

constexpr std::size_t most_panels = 12;

struct OutputWeight {
  std::size_t node = 0;  ///< from 1
  std::vector<double> draws;
  Region region;
};

struct Pair {
  const OutputWeight* first;
  const OutputWeight* second;
  bool holds_origin;
};

std::vector<OutputWeight> output_weights(const Run& run, double level) {
  const std::vector<Node>& nodes = run.target.layout().nodes;
  const std::size_t last = std::ranges::max(nodes, {}, &Node::layer).layer;
  // Matching on the output weights too would fold those of surplus nodes away from zero.
  const support::Matrix aligned = support::transposed(
      support::aligned_positions(run, support::Alignment::By::incoming_weights));
  std::vector<OutputWeight> weights;
  for (const Node& node : nodes) {
    if (node.layer != last || node.outgoing.size() != 1) continue;
    const auto row = aligned.row(node.outgoing.front());
    const std::vector<double> draws(row.begin(), row.end());
    weights.push_back({weights.size() + 1, draws, highest_density_region(draws, level)});
  }
  return weights;
}

Figure histograms(const std::vector<OutputWeight>& weights, double level) {
  Figure figure{.name = "output-weights",
                .title = "Output weights",
                .caption = fmt::format("With the nodes aligned across draws. A node whose {:g}% "
                                       "highest-density region holds zero may be surplus.",
                                       100 * level)};
  if (weights.size() > most_panels) {
    figure.caption += fmt::format(" The first {} of {} are drawn.", most_panels, weights.size());
  }
  for (const OutputWeight& weight : weights) {
    if (weight.node > most_panels) break;
    const Region& region = weight.region;
    const double margin = 0.25 * (region.upper - region.lower);
    Series bars =
        support::histogram(weight.draws, region.lower - margin, region.upper + margin, 30);
    bars.label = region.holds_zero ? "region holds zero" : "region excludes zero";
    bars.colour = region.holds_zero ? 1 : 0;
    Panel panel{.title = fmt::format("node {}", weight.node),
                .x = {.label = "output weight"},
                .y = {.label = "density"},
                .series = {std::move(bars)}};
    if (region.lower < 4 * margin && region.upper > -4 * margin) {
      support::mark_upright(panel, 0, "zero");
    }
    figure.panels.push_back(std::move(panel));
  }
  return figure;
}

Figure scatters(const std::vector<Pair>& pairs) {
  Figure figure{.name = "output-weight-pairs",
                .title = "Pairs of output weights",
                .caption = "Both nodes of a pair can go only if their draws cover the origin."};
  if (pairs.size() > 6) figure.caption += " The first 6 pairs are drawn.";
  for (const Pair& pair : std::span(pairs).first(std::min<std::size_t>(pairs.size(), 6))) {
    figure.panels.push_back(
        {.x = {.label = fmt::format("node {}", pair.first->node)},
         .y = {.label = fmt::format("node {}", pair.second->node)},
         .series = {{.mark = Series::Mark::points,
                     .label = pair.holds_origin ? "covers the origin" : "misses the origin",
                     .x = support::thinned(pair.first->draws, 300),
                     .y = support::thinned(pair.second->draws, 300),
                     .colour = pair.holds_origin ? 1 : 0},
                    {.mark = Series::Mark::intervals,
                     .label = "origin",
                     .x = {0},
                     .y = {0},
                     .colour = -1}}});
  }
  return figure;
}

class Pruning final : public Diagnostic {
 public:
  explicit Pruning(const Options& options)
      : level_(options.real("level")), within_(support::within_of(options)) {}

  Findings diagnose(const Run& run, Rng& /*rng*/) override {
    if (run.target.layout().nodes.empty() || run.changes_model || run.positions.total() < 20) {
      return {};
    }
    // The nodes of separately trained deep networks cannot be matched with one another.
    if (run.own_starts && run.target.layout().nodes.back().layer > 0) return {};
    const std::vector<OutputWeight> weights = output_weights(run, level_);
    if (weights.empty()) return {};

    // Those most evenly astride zero first; each joins the set if it can go with all the others.
    std::vector<const OutputWeight*> doubtful;
    for (const OutputWeight& weight : weights) {
      if (weight.region.holds_zero) doubtful.push_back(&weight);
    }
    std::ranges::stable_sort(doubtful, {}, [](const OutputWeight* w) {
      return std::abs(w->region.upper + w->region.lower) /
             std::max(w->region.upper - w->region.lower, 1e-100);
    });
    std::vector<const OutputWeight*> surplus;
    std::vector<Pair> pairs;
    for (const OutputWeight* weight : doubtful) {
      check_interrupt();
      bool with_all = true;
      for (const OutputWeight* other : surplus) {
        pairs.push_back({other, weight, region_holds_origin(other->draws, weight->draws, level_)});
        with_all = pairs.back().holds_origin;
        if (!with_all) break;
      }
      if (with_all) surplus.push_back(weight);
    }
    // Pairs cannot show that every node can go at once: any one may be doing the work.
    if (surplus.size() == weights.size() && surplus.size() > 1) surplus.pop_back();

    Table table{.name = "pruning",
                .title = "Output weights and their highest-density regions",
                .place = Table::Place::run_file,
                .columns = {"node", "mean", "lower", "upper", "holds_zero", "verdict"}};
    for (const OutputWeight& weight : weights) {
      const bool goes = std::ranges::count(surplus, &weight) > 0;
      table.rows.push_back({static_cast<double>(weight.node), support::mean(weight.draws),
                            weight.region.lower, weight.region.upper,
                            weight.region.holds_zero ? "true" : "false", goes ? "prune" : "keep"});
    }
    Findings findings{.headlines = {verdict(weights.size(), doubtful.size(), surplus.size())},
                      .summary = {{"prunable_nodes", static_cast<double>(surplus.size())}},
                      .tables = {std::move(table)},
                      .figures = {histograms(weights, level_)}};
    if (!pairs.empty()) findings.figures.push_back(scatters(pairs));
    return findings;
  }

  /// Across a sweep of sizes: the last before the first that has a node to spare.
  Findings compare(const Study& study) override {
    std::map<std::string, std::vector<std::string>> answers;
    for (const support::CandidateSet& set : support::candidate_sets(study, within_).all) {
      const support::SizeAxis size = support::size_axis(set);
      if (size.axis.label != "hidden nodes") continue;
      std::map<std::string, std::map<double, double>> lines;
      for (std::size_t i = 0; i < set.runs.size(); ++i) {
        const double prunable = set.runs[i]->number("prunable_nodes");
        if (!std::isnan(prunable)) lines[size.line[i]][size.x[i]] = prunable;
      }
      for (const auto& [line, sizes] : lines) {
        if (sizes.size() < 2) continue;
        const auto spare = std::ranges::find_if(sizes, [](const auto& s) { return s.second > 0; });
        const std::string place =
            set.label + (set.label.empty() || line.empty() ? "" : ", ") + line;
        answers[place].push_back(
            spare == sizes.end()
                ? fmt::format("no surplus node up to model.hidden = {}", sizes.rbegin()->first)
                : fmt::format("a surplus node first at model.hidden = {}", spare->first));
      }
    }
    Findings findings;
    for (const auto& [place, replicates] : answers) {
      findings.headlines.push_back(fmt::format("{} pruning check finds {}.",
                                               place.empty() ? "The" : "With " + place + ": the",
                                               support::tally(replicates)));
    }
    support::shorten(findings.headlines, 6, "prunable_nodes in runs.csv");
    return findings;
  }

 private:
  std::string verdict(std::size_t nodes, std::size_t doubtful, std::size_t surplus) const {
    if (surplus == 0) {
      return fmt::format("Pruning check: {} needed; no output weight's {:g}% region holds zero.",
                         nodes == 1 ? "the hidden node is" : "every hidden node is", 100 * level_);
    }
    if (surplus == nodes) {
      return "Pruning check: even the one hidden node may be surplus. Check that the inputs bear "
             "on the target.";
    }
    return fmt::format(
        "Pruning check: {} of {} hidden nodes can be pruned{}.", surplus, nodes,
        doubtful == surplus
            ? ""
            : fmt::format("; {} output weights reach zero, but some stand in for others",
                          doubtful));
  }

  double level_;
  std::vector<std::string> within_;
};

}  // namespace
}  // namespace bann

BANN_PLUGIN(registry) {
  registry.add<bann::Pruning>(
      {.name = "pruning",
       .summary = "whether every hidden node is needed, from its output weight",
       .details =
           "Kingston (2006), section 4.3.4.2. Nodes are first aligned in sign and order by their "
           "incoming weights. Regions come from kernel densities, where the chapter reads "
           "histograms and scatter plots. In a deep network, only the last layer is checked.",
       .options = {
           bann::Option::real("level", 0.95, "probability within a highest-density region")
               .above(0)
               .below(1),
           bann::support::within_option(),
       }});
}
