#include "svg.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "marks.hpp"
#include "markup.hpp"
#include "ruler.hpp"

namespace bann::report {
namespace {

using Mark = Series::Mark;
using Legend = std::vector<const Series*>;

constexpr double page_width = 1060;
constexpr double half_width = 518;
constexpr double letter = 6.6;  // the mean width of a character, generously
constexpr const char* soft = R"(fill="#5b6775")";

bool starts_character(char c) { return (static_cast<unsigned char>(c) & 0xC0U) != 0x80; }
double text_width(std::string_view text) {
  return letter * std::ranges::count_if(text, starts_character);
}

/// Loses its middle, since names tend to differ at their ends.
std::string fitted(const std::string& text, double width) {
  std::vector<std::size_t> starts;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (starts_character(text[i])) starts.push_back(i);
  }
  const auto room = static_cast<std::size_t>(std::max(4.0, (width / letter) + 0.5));
  if (starts.size() <= room) return text;
  return text.substr(0, starts[(room - 1) / 2]) + "…" +
         text.substr(starts[starts.size() - room / 2]);
}

std::string text_svg(double x, double y, const std::string& text, const char* anchor,
                     const std::string& attributes = "") {
  if (text.empty()) return "";
  return fmt::format(R"(<text x="{:.0f}" y="{:.0f}" text-anchor="{}"{}{}>{}</text>)", x, y, anchor,
                     attributes.empty() ? "" : " ", attributes, escaped(text));
}

double widest(const Ruler& ruler) {
  double width = 0;
  for (const Ruler::Tick& tick : ruler.ticks()) width = std::max(width, text_width(tick.label));
  return width;
}

void add_to(Legend& legend, const Panel& panel) {
  for (const Series& series : panel.series) {
    const bool known = std::ranges::any_of(legend, [&](const Series* other) {
      return other->label == series.label && other->colour == series.colour;
    });
    if (!series.label.empty() && !known) legend.push_back(&series);
  }
}

/// One legend serves the whole figure, unless a key would then stand for two things.
bool ambiguous(const Legend& legend) {
  return std::ranges::any_of(legend, [&](const Series* a) {
    return std::ranges::count_if(legend, [&](const Series* b) {
             return a->colour == b->colour && a->mark == b->mark;
           }) > 1;
  });
}

/// Returns the height that it takes.
double draw_legend(std::string& svg, const Legend& legend, double left, double top, double width) {
  if (legend.empty()) return 0;
  double x = left;
  double y = top + 11;
  for (const Series* series : legend) {
    const std::string label = fitted(series->label, width - 40);
    const double length = 38 + (0.92 * text_width(label));
    if (x > left && x + length > left + width) {
      x = left;
      y += 18;
    }
    svg += key_svg(*series, x, y) + text_svg(x + 25, y + 4, label, "start");
    x += length;
  }
  return y + 11 - top;
}

struct Extent {
  std::vector<double> x;
  std::vector<double> y;
};

Extent extent_of(const Panel& panel) {
  Extent extent;
  for (const Series& series : panel.series) {
    extent.x.insert(extent.x.end(), series.x.begin(), series.x.end());
    for (const auto* values : {&series.y, &series.lower, &series.upper}) {
      extent.y.insert(extent.y.end(), values->begin(), values->end());
    }
    if (series.mark == Mark::bars && !series.x.empty()) {
      const double width = bar_width(series);
      const double half = width == 1 ? 1 : width / 2;  // whole numbers keep whole ticks
      extent.x.insert(extent.x.end(), {series.x.front() - half, series.x.back() + half});
      extent.y.push_back(0);
    }
  }
  return extent;
}

/// Series go side by side only if they would otherwise hide one another.
std::vector<Lane> lanes_of(const Panel& panel) {
  std::vector<Lane> lanes(panel.series.size());
  if (panel.x.type != Axis::Type::category) return lanes;
  std::vector<std::size_t> sharing;
  std::vector<double> places;
  for (std::size_t i = 0; i < panel.series.size(); ++i) {
    const Series& series = panel.series[i];
    if (series.mark == Mark::line || series.mark == Mark::dashed || series.mark == Mark::band) {
      continue;
    }
    sharing.push_back(i);
    places.insert(places.end(), series.x.begin(), series.x.end());
  }
  std::erase_if(places, [](double x) { return std::isnan(x); });
  std::ranges::sort(places);
  if (std::ranges::adjacent_find(places) == places.end()) return lanes;
  for (std::size_t k = 0; k < sharing.size(); ++k) {
    lanes[sharing[k]] = {static_cast<int>(k), static_cast<int>(sharing.size())};
  }
  return lanes;
}

bool needs_turning(const Panel& panel, double width) {
  return panel.x.type == Axis::Type::category &&
         (widest(Ruler(panel.x, {}, 0)) + 6) * panel.x.categories.size() > width - 70;
}

std::string axes_svg(const Panel& panel, const Plot& plot, double side_room) {
  const Axis& foot_axis = plot.turned ? panel.y : panel.x;
  const Axis& side_axis = plot.turned ? panel.x : panel.y;
  const Ruler& foot = plot.turned ? plot.y : plot.x;
  const Ruler& side = plot.turned ? plot.x : plot.y;
  const double bottom = plot.top + plot.height;
  std::string grid;
  std::string frame =
      fmt::format("M{:.1f} {:.1f}V{:.1f}h{:.1f}", plot.left, plot.top, bottom, plot.width);
  std::string labels;
  double taken = -1e9;
  for (const auto& [value, label] : foot.ticks()) {
    const double x = plot.left + (foot.place(value) * plot.width);
    const double half = text_width(label) / 2;
    if (foot_axis.type != Axis::Type::category) {
      grid += fmt::format("M{:.1f} {:.1f}V{:.1f}", x, plot.top, bottom);
    }
    frame += fmt::format("M{:.1f} {:.1f}v4", x, bottom);
    if (x - half < taken + 4 || x + half > plot.left + plot.width + 18) continue;
    labels += text_svg(x, bottom + 17, label, "middle");
    taken = x + half;
  }
  for (const auto& [value, label] : side.ticks()) {
    const double y = plot.turned ? plot.top + (side.place(value) * plot.height)
                                 : bottom - (side.place(value) * plot.height);
    grid += fmt::format("M{:.1f} {:.1f}h{:.1f}", plot.left, y, plot.width);
    frame += fmt::format("M{:.1f} {:.1f}h-4", plot.left, y);
    labels += text_svg(plot.left - 7, y + 4, fitted(label, side_room), "end");
  }
  const double x = plot.left - side_room - 15;
  const double y = plot.top + (plot.height / 2);
  return fmt::format(R"(<path stroke="#e9edf1" d="{}"/><path stroke="#7d8894" d="{}"/>)", grid,
                     frame) +
         fmt::format(R"(<g {} font-size="11">{}</g><g fill="#1d2733">{}{}</g>)", soft, labels,
                     text_svg(plot.left + (plot.width / 2), bottom + 35,
                              fitted(foot_axis.label, plot.width + 30), "middle"),
                     text_svg(x, y, fitted(side_axis.label, plot.height + 60), "middle",
                              fmt::format("transform=\"rotate(-90 {:.0f} {:.0f})\"", x, y))) +
         '\n';
}

struct Box {
  double left;
  double top;
  double width;
  double height;  ///< of the plot alone
};

/// Returns the height that it takes.
double draw_panel(std::string& svg, const Panel& panel, Box box, bool titled,
                  const Legend& legend) {
  const Extent extent = extent_of(panel);
  const std::vector<Lane> lanes = lanes_of(panel);
  const bool turned = needs_turning(panel, box.width);
  if (turned) {
    const int count = lanes.empty() ? 1 : std::ranges::max(lanes, {}, &Lane::count).count;
    box.height = std::max(70.0, std::max(21.0, 12.0 * count) * panel.x.categories.size());
  }
  const double across = (box.width - 70) / (panel.x.type == Axis::Type::time ? 105 : 68);
  const Ruler x(panel.x, extent.x, across);
  const Ruler y(panel.y, extent.y, turned ? box.width / 130 : box.height / 42);
  const double side_room = std::clamp(widest(turned ? x : y), 26.0, 0.55 * box.width);
  const double left = box.left + side_room + 29;

  double top = box.top + (titled ? 26 : 8);
  svg += R"(<g fill="#1d2733">)";
  const double title_left = turned ? box.left + 8 : left;
  svg += text_svg(title_left, box.top + 17,
                  fitted(panel.title, (box.left + box.width - title_left) / 1.05), "start",
                  R"(font-weight="bold")");
  top += draw_legend(svg, legend, left, top - 4, box.left + box.width - left);
  svg += "</g>";

  const Plot plot{x, y, left, top, box.left + box.width - 18 - left, box.height, turned};
  svg += axes_svg(panel, plot, side_room);
  for (std::size_t i = 0; i < panel.series.size(); ++i) {
    svg += series_svg(panel.series[i], plot, lanes[i]);
  }
  return top + box.height + 44 - box.top;
}

/// A series through time, or a long row of categories, takes the page's width.
bool wide(const Panel& panel) {
  const auto banded = [](const Series& s) { return s.mark == Mark::band && s.x.size() > 50; };
  return panel.x.type == Axis::Type::time || std::ranges::any_of(panel.series, banded) ||
         (panel.series.size() > 2 && needs_turning(panel, half_width) &&
          !needs_turning(panel, page_width));
}

}  // namespace

Drawing draw(const Figure& figure, double width) {
  const auto& panels = figure.panels;
  const auto narrow = panels.size() - std::ranges::count_if(panels, wide);
  if (width == 0) width = panels.size() == 1 && narrow == 1 ? half_width : page_width;
  std::size_t columns = narrow <= 2 || narrow == 4 ? 2 : 3;
  if (std::ranges::any_of(panels,
                          [](const Panel& p) { return needs_turning(p, page_width / 3); })) {
    columns = 2;
  }

  Legend legend;
  for (const Panel& panel : panels) add_to(legend, panel);
  const bool apart = panels.size() > 1 && ambiguous(legend);
  std::string body = R"(<g fill="#1d2733">)";
  double top = apart ? 0 : draw_legend(body, legend, 50, 2, width - 50) + 2;
  body += "</g>\n";

  for (std::size_t first = 0, end = 1; first < panels.size(); first = end++) {
    const bool alone = panels.size() == 1 || wide(panels[first]);
    while (!alone && end < std::min(first + columns, panels.size()) && !wide(panels[end])) ++end;
    const double each = alone ? width : width / columns;
    const bool titled = std::any_of(&panels[first], panels.data() + end,
                                    [](const Panel& panel) { return !panel.title.empty(); });
    double tallest = 0;
    for (std::size_t i = first; i < end; ++i) {
      Legend own;
      if (apart) add_to(own, panels[i]);
      const Box box{(i - first) * each, top, each, each < 400 ? 170.0 : 230.0};
      tallest = std::max(tallest, draw_panel(body, panels[i], box, titled, own));
    }
    top += tallest;
  }
  return {fmt::format(R"({0} width="{1}" height="{2:.0f}" viewBox="0 0 {1} {2:.0f}" role="img" )"
                      R"(font-family="Helvetica, Arial, sans-serif" font-size="12" fill="none" )"
                      R"(stroke-linecap="round" stroke-linejoin="round"><title>{3}</title>)"
                      R"(<rect width="{1}" height="{2:.0f}" fill="#fff"/>{4}</svg>)",
                      svg_opening, width, top, escaped(figure.title), body),
          width == page_width};
}

}  // namespace bann::report
