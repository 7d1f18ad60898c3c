// The log posterior, likelihood and prior of each chain and their mean, warm-up included, as
// Kingston (2006, §4.4.1.1) reads them to judge convergence.
#include <fmt/format.h>

#include <algorithm>
#include <limits>

#include "bann/diagnostic.hpp"
#include "bann/plugin.hpp"
#include "bann/support/series.hpp"

namespace bann {
namespace {

template <class Trace>
Series sum_of(const std::vector<std::string>& columns, Trace trace) {
  Series sum = trace(columns.front());
  for (std::size_t c = 1; c < columns.size(); ++c) {
    const Series other = trace(columns[c]);
    for (std::size_t i = 0; i < other.y.size(); ++i) sum.y[i] += other.y[i];
  }
  return sum;
}

Panel chains_panel(const Run& run, const std::string& label,
                   const std::vector<std::string>& columns) {
  Panel panel{.x = {.label = "iteration"}, .y = {.label = label}};
  for (std::size_t c = 0; c < std::min<std::size_t>(run.chains.size(), 16); ++c) {
    Series series =
        sum_of(columns, [&](const auto& name) { return support::trace(run.chains[c], name); });
    if (run.chains.size() <= 7) series.label = fmt::format("chain {}", c + 1);
    series.colour = static_cast<int>(c);
    panel.series.push_back(std::move(series));
  }
  Series mean = sum_of(columns, [&](const auto& name) { return support::mean_trace(run, name); });
  if (run.chains.size() > 1 && !mean.x.empty()) {
    mean.label = "mean of the chains";
    mean.colour = -1;
    panel.series.push_back(std::move(mean));
  }
  return panel;
}

double height(const Panel& panel) {
  double lowest = std::numeric_limits<double>::infinity();
  double highest = -lowest;
  for (const Series& series : panel.series) {
    for (const double y : series.y) {
      lowest = std::min(lowest, y);
      highest = std::max(highest, y);
    }
  }
  return highest - lowest;
}

Panel after(Panel panel, double iteration) {
  panel.title = "after warm-up";
  for (Series& series : panel.series) {
    const auto before = std::ranges::upper_bound(series.x, iteration) - series.x.begin();
    series.x.erase(series.x.begin(), series.x.begin() + before);
    series.y.erase(series.y.begin(), series.y.begin() + before);
  }
  return panel;
}

class Traces final : public Diagnostic {
 public:
  Findings diagnose(const Run& run, Rng& /*rng*/) override {
    if (!run.markov_chain || run.chains.empty() || run.chains.front().trace.count < 2) return {};
    double warmup = 0;
    for (const ChainRecord& chain : run.chains) warmup = std::max<double>(warmup, chain.warmup);

    Figure figure{.name = "traces",
                  .title = "Traces",
                  .caption =
                      "Chains that have converged wander about one level. Densities are "
                      "given the variances of the moment."};
    figure.panels.push_back(chains_panel(run, "log posterior", {"log_likelihood", "log_prior"}));
    if (run.target.layout().has_outputs) {
      figure.panels.push_back(chains_panel(run, "log likelihood", {"log_likelihood"}));
      figure.panels.push_back(chains_panel(run, "log prior", {"log_prior"}));
    }
    // A climb from a poor start flattens the rest, which is then shown again by itself.
    std::vector<Panel> kept = figure.panels;
    for (Panel& panel : kept) panel = after(panel, warmup);
    if (height(figure.panels[0]) <= 8 * height(kept[0]) || height(kept[0]) <= 0) kept.clear();

    Series temperature = support::trace(run.chains.front(), "temperature");
    if (std::ranges::any_of(temperature.y, [](double t) { return t != 1; })) {
      temperature.colour = -1;
      kept.push_back({.x = {.label = "iteration"},
                      .y = {.label = "temperature", .type = Axis::Type::log},
                      .series = {std::move(temperature)}});
    }
    for (Panel& panel : figure.panels) {
      if (warmup > 0) support::mark_upright(panel, warmup, "end of warm-up");
    }
    figure.panels.insert(figure.panels.end(), kept.begin(), kept.end());
    return {.figures = {std::move(figure)}};
  }
};

}  // namespace
}  // namespace bann

BANN_PLUGIN(registry) {
  registry.add<bann::Traces>(
      {.name = "traces",
       .summary = "log posterior, likelihood and prior by chain and averaged, warm-up included",
       .details = "As in Kingston (2006), section 4.4.1.1. At most 16 chains are drawn; the mean "
                  "is of them all."});
}
