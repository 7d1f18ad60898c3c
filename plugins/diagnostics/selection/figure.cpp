// Evidence against size.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "ranking.hpp"

namespace bann {
namespace {

constexpr double close_up = 20;  // nats below the best

/// The estimates that lie within `depth` of the best. Replicates have different data, so several
/// are drawn against their own best.
Panel evidence_panel(const std::vector<const Ranking*>& replicates, double depth) {
  const bool relative = replicates.size() > 1 || std::isfinite(depth);
  Panel panel{.title = replicates[0]->method,
              .y = {.label = relative ? "log evidence, less the best" : "log evidence"}};
  if (std::isfinite(depth)) panel.title += ", near the best";
  Series selected{.mark = Series::Mark::intervals, .label = "selected", .colour = 1};
  Series unreliable{.mark = Series::Mark::intervals, .label = "unreliable", .colour = -1};
  for (std::size_t r = 0; r < std::min<std::size_t>(replicates.size(), 20); ++r) {
    const Ranking& ranking = *replicates[r];
    const support::SizeAxis size = support::size_axis(*ranking.set);
    panel.x = size.axis;
    std::vector<Ranking::Entry> entries = ranking.entries;
    std::ranges::stable_sort(entries, {}, [&](const auto& entry) { return size.x[entry.index]; });
    std::vector<std::string> names;
    for (const std::string& name : size.line) {
      if (std::ranges::count(names, name) == 0) names.push_back(name);
    }
    for (std::size_t n = 0; n < names.size(); ++n) {
      const int colour = n % 6 == 0 ? 0 : static_cast<int>(n % 6) + 1;  // 1 marks the choice
      Series line{.label = names.size() <= 6 ? names[n] : "", .colour = colour};
      Series dots{.mark = Series::Mark::intervals, .colour = colour};
      for (const Ranking::Entry& entry : entries) {
        if (size.line[entry.index] != names[n] || entry.log_bayes_factor > depth) continue;
        const StoredEvidence& evidence = *entry.evidence;
        const double y = relative ? -entry.log_bayes_factor : entry.log_evidence;
        const bool trusted = evidence.reliable || evidence.approximate;
        const bool chosen =
            !ranking.doubt && entry.index == ranking.entries[ranking.selected].index;
        Series& marks = chosen ? selected : trusted ? dots : unreliable;
        for (Series* series : {&line, &marks}) {
          series->x.push_back(size.x[entry.index]);
          series->y.push_back(y);
        }
        marks.lower.push_back(y - (2 * evidence.std_error));
        marks.upper.push_back(y + (2 * evidence.std_error));
      }
      if (size.axis.type != Axis::Type::category) panel.series.push_back(std::move(line));
      panel.series.push_back(std::move(dots));
    }
  }
  for (Series* series : {&unreliable, &selected}) {
    if (!series->x.empty()) panel.series.push_back(std::move(*series));
  }
  return panel;
}

}  // namespace

Figure evidence_figure(const std::vector<const Ranking*>& rankings) {
  const std::string& label = rankings[0]->set->label;
  Figure figure{.name = "evidence" + (label.empty() ? "" : "-" + label),
                .title = "Evidence against size" + (label.empty() ? "" : ": " + label),
                .caption = "Higher is better. Bars reach two standard errors each way."};
  const Ranking& any = *rankings[0];
  figure.caption += support::knows_own_units(any.run(any.entries[0]))
                        ? " Evidence is of the target in its own units."
                        : " Evidence is of the target on the model's scale.";
  std::vector<std::string> methods;
  for (const Ranking* first : rankings) {
    if (std::ranges::count(methods, first->method) > 0) continue;
    methods.push_back(first->method);
    std::vector<const Ranking*> replicates = rankings;
    std::erase_if(replicates, [&](const Ranking* r) { return r->method != first->method; });
    figure.panels.push_back(evidence_panel(replicates, std::numeric_limits<double>::infinity()));
    // A model that is far too small flattens the differences that decide the choice.
    if (first->entries.back().log_bayes_factor > 3 * close_up &&
        first->entries[1].log_bayes_factor < close_up) {
      figure.panels.push_back(evidence_panel(replicates, close_up));
    }
  }
  if (rankings.size() > methods.size()) figure.caption += " Each replicate has a line, up to 20.";
  return figure;
}

}  // namespace bann
