// The comparison's figures, whose bars are the intervals of its tables.
#include <algorithm>
#include <cmath>

#include "marks.hpp"
#include "setting.hpp"

namespace bann::report {
namespace {

using Names = std::vector<std::string>;
using support::Factor;

/// The last series of a panel holds the dots that are drawn open.
Series open_dots() {
  return {.mark = Series::Mark::points, .label = "not converged", .colour = hollow};
}

void add_dot(const Setting& setting, const std::string& quantity, double x, Series& series,
             Series& open) {
  constexpr double unseen = 1e-6;  // series that share a place would be set side by side
  const Mean mean = level(setting, quantity);
  if (mean.count == 0) return;
  const auto [lower, upper] = limits_of(mean, quantity);
  series.x.push_back(x);
  series.y.push_back(mean.value);
  series.lower.push_back(lower);
  series.upper.push_back(upper);
  if (!setting.unsettled()) return;
  open.x.push_back(x + unseen);
  open.y.push_back(mean.value);
}

/// Gives the panels of one quantity one scale, through a line that has heights and no places.
void share_scale(std::vector<Panel>& panels) {
  std::vector<double> centres;
  Series extent;
  for (Panel& panel : panels) {
    std::erase_if(panel.series, [](const Series& series) { return series.x.empty(); });
    for (const Series& series : panel.series) {
      centres.insert(centres.end(), series.y.begin(), series.y.end());
      for (const auto* values : {&series.y, &series.lower, &series.upper}) {
        extent.y.insert(extent.y.end(), values->begin(), values->end());
      }
    }
  }
  if (centres.size() < 2) return panels.clear();
  extent.x.assign(extent.y.size(), NAN);
  constexpr double wide_range = 30;
  const auto [least, most] = std::ranges::minmax(centres);
  for (Panel& panel : panels) {
    if (least > 0 && most > wide_range * least) panel.y.type = Axis::Type::log;
    panel.series.push_back(extent);
  }
}

std::vector<Panel> listed_panels(const Design& design, const std::string& quantity) {
  Panel panel{.x = {.type = Axis::Type::category},
              .y = {.label = quantity},
              .series = {{.mark = Series::Mark::intervals}, open_dots()}};
  for (const Setting& setting : design.settings) {
    if (!setting.measured.contains(quantity)) continue;
    add_dot(setting, quantity, panel.x.categories.size(), panel.series[0], panel.series[1]);
    panel.x.categories.push_back(setting.label);
  }
  return {panel};
}

/// Whether the first factor can run along the axis, the last take a colour, and a third the panels.
bool is_crossed(const Design& design) {
  constexpr std::size_t most_places = 12;
  constexpr std::size_t most_colours = 7;
  constexpr std::size_t most_panels = 3;  // in a row
  const std::vector<Factor>& factors = design.factors;
  if (factors.size() < 2 || factors.size() > 3) return false;
  return std::ranges::none_of(
             factors, [](const Factor& f) { return std::ranges::count(f.values, "") > 0; }) &&
         factors.front().values.size() <= most_places &&
         factors.back().values.size() <= most_colours &&
         (factors.size() == 2 || factors[1].values.size() <= most_panels);
}

std::vector<Panel> crossed_panels(const Design& design, const std::string& quantity) {
  const Factor& along = design.factors.front();
  const Factor& colours = design.factors.back();
  const Factor* apart = design.factors.size() == 3 ? &design.factors[1] : nullptr;
  Panel blank{.x = {along.name, Axis::Type::category, along.labels}, .y = {.label = quantity}};
  for (std::size_t c = 0; c < colours.values.size(); ++c) {
    blank.series.push_back({.mark = Series::Mark::intervals,
                            .label = colours.phrase(c),
                            .colour = static_cast<int>(c)});
  }
  blank.series.push_back(open_dots());
  std::vector panels(apart == nullptr ? 1 : apart->values.size(), blank);
  const auto count = static_cast<double>(colours.values.size());
  for (const Setting& setting : design.settings) {
    const std::size_t place = apart == nullptr ? 0 : apart->level_of(*setting.first);
    const std::size_t colour = colours.level_of(*setting.first);
    Panel& panel = panels[place];
    if (apart != nullptr) panel.title = apart->phrase(place);
    const double shift = (colour - ((count - 1) / 2)) * std::min(0.18, 0.8 / count);
    add_dot(setting, quantity, along.level_of(*setting.first) + shift, panel.series[colour],
            panel.series.back());
  }
  return panels;
}

void add_figure(const Design& design, Figure figure, const Names& quantities, Findings& findings) {
  for (const std::string& quantity : quantities) {
    std::vector<Panel> panels =
        (is_crossed(design) ? crossed_panels : listed_panels)(design, quantity);
    share_scale(panels);
    figure.panels.insert(figure.panels.end(), panels.begin(), panels.end());
  }
  if (!figure.panels.empty()) findings.figures.push_back(std::move(figure));
}

}  // namespace

void add_figures(const Design& design, Findings& findings) {
  constexpr std::size_t most_listed = 40;
  if (design.settings.size() > most_listed && !is_crossed(design)) return;
  add_figure(design,
             {"skill", "Predictive skill",
              "A lower error and a higher log predictive density are better. Bars are 95% "
              "intervals; the paired differences say whether two settings differ."},
             leading_scores(design), findings);
  add_figure(design,
             {"efficiency", "Sampling efficiency",
              std::string("Median effective draws for each CPU second and each pass over the data, "
                          "warm-up included.") +
                  (design.replicated ? " Bars are 95% intervals." : "")},
             {"ESS per second", "ESS per evaluation"}, findings);
}

}  // namespace bann::report
