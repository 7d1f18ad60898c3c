// Error against cost on each problem, and the overall ranks.
#include <algorithm>
#include <cmath>

#include "standings.hpp"

namespace bann::ranking {
namespace {

Series level_line(double from, double to, double height, std::string label) {
  return {.mark = Series::Mark::dashed,
          .label = std::move(label),
          .x = {from, to},
          .y = {height, height},
          .colour = -1};
}

Panel curves_on(const std::vector<Entry>& entries, const std::string& problem,
                double Reading::* cost, const char* cost_name) {
  constexpr int colours = 7;  // of the report, after which lines are dashed
  const std::vector<std::string> variants = distinct(entries, &Entry::variant);
  Panel panel{.title = problem,
              .x = {.label = cost_name, .type = Axis::Type::log},
              .y = {.label = "error", .type = Axis::Type::log}};
  double least = HUGE_VAL;
  double most = 0;
  double floor = 0;
  for (const Entry& entry : entries) {
    if (entry.problem != problem || entry.curve.empty()) continue;
    const auto place =
        static_cast<int>(std::ranges::find(variants, entry.variant) - variants.begin());
    Series series{.mark = place < colours ? Series::Mark::line : Series::Mark::dashed,
                  .label = entry.variant,
                  .colour = place};
    for (const Reading& reading : entry.curve) {
      if (entry.equal_budget && reading.evaluations >= entry.score.evaluations) break;
      series.x.push_back(reading.*cost);
      series.y.push_back(std::sqrt(reading.both));
    }
    if (entry.equal_budget) {
      series.x.push_back(entry.score.*cost);
      series.y.push_back(std::sqrt(entry.score.both));
    }
    least = std::min(least, series.x.front());
    most = std::max(most, series.x.back());
    floor = std::max(floor, std::sqrt(entry.reference_error));
    panel.series.push_back(std::move(series));
  }
  if (floor > 0)
    panel.series.push_back(level_line(least, most, floor, "the reference's own error"));
  return panel;
}

}  // namespace

std::vector<Figure> curve_figures(const std::vector<Entry>& entries) {
  Figure by_work{.name = "error_by_evaluations",
                 .title = "Error against evaluations",
                 .caption =
                     "The root mean square over the replicates, with the start and warm-up "
                     "counted in the cost. n independent draws have an error of 1 / √n. A "
                     "curve that levels off shows a bias, or a chain that is stuck."};
  Figure by_time{.name = "error_by_seconds",
                 .title = "Error against time",
                 .caption =
                     "The same curves, with each run's CPU time spread evenly over its "
                     "evaluations."};
  for (const std::string& problem : distinct(entries, &Entry::problem)) {
    const Panel panel = curves_on(entries, problem, &Reading::evaluations, "evaluations");
    if (panel.series.empty()) continue;
    by_work.panels.push_back(panel);
    by_time.panels.push_back(curves_on(entries, problem, &Reading::seconds, "CPU seconds"));
  }
  return {by_work, by_time};
}

Figure rank_figure(const std::vector<Standing>& standings) {
  Panel panel{.x = {.type = Axis::Type::category}, .y = {.label = "rank"}};
  Series ranks{.mark = Series::Mark::intervals};
  for (const Standing& standing : standings) {
    ranks.x.push_back(ranks.x.size());
    ranks.y.push_back(standing.rank);
    ranks.lower.push_back(standing.rank_lower);
    ranks.upper.push_back(standing.rank_upper);
    panel.x.categories.push_back(standing.variant);
  }
  panel.series = {ranks};
  return {"ranks",
          "Ranks",
          "A bar covers the ranks that a sampler could have, given those that it ties with.",
          {panel}};
}

}  // namespace bann::ranking
