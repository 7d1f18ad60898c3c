#include "marks.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

namespace bann::report {
namespace {

using Mark = Series::Mark;

constexpr const char* opening = R"(stroke="#fff" stroke-width="4")";

/// Okabe and Ito's colours, which colour-blind readers can tell apart, with grey for their yellow.
const char* colour_of(const Series& series) {
  constexpr std::array palette{"#0072b2", "#d55e00", "#009e73", "#cc79a7",
                               "#e69f00", "#56b4e9", "#8c8c8c"};
  return series.colour < 0 ? "#1d2733" : palette[series.colour % palette.size()];
}

struct Spot {
  double x;
  double y;
  bool shown() const { return std::abs(x) < 1e6 && std::abs(y) < 1e6; }
};

/// Path data in steps of a tenth of a pixel, each from the last, which keeps a page small.
class Path {
 public:
  void move(Spot to) { step('m', to); }
  void line(Spot to) { step('l', to); }
  void dot(Spot at) {
    move(at);
    data_ += "h.01h-.01";  // a round cap makes it a disc
  }
  void polygon(const std::vector<Spot>& corners) {
    move(corners.back());
    for (const Spot corner : corners) line(corner);
  }
  std::string element(const std::string& attributes) const {
    return data_.empty() ? "" : fmt::format("<path {} d=\"{}\"/>\n", attributes, data_);
  }

 private:
  void step(char command, Spot to) {
    if (command == 'm' || data_.empty() || last_ != 'l') data_ += command;
    last_ = command;
    add(std::lround(10 * to.x) - x_);
    add(std::lround(10 * to.y) - y_);
    x_ = std::lround(10 * to.x);
    y_ = std::lround(10 * to.y);
  }
  void add(long tenths) {
    if (tenths < 0) {
      data_ += '-';
    } else if (data_.back() <= '9') {
      data_ += ' ';
    }
    data_ += std::to_string(std::abs(tenths) / 10);
    if (tenths % 10 != 0) data_ += {'.', static_cast<char>('0' + (std::abs(tenths) % 10))};
  }

  std::string data_;
  char last_ = 0;
  long x_ = 0;
  long y_ = 0;
};

std::string stroke(const Series& series, double width, double opacity = 1) {
  return fmt::format(R"(stroke="{}" stroke-width="{}" stroke-opacity="{}"{})", colour_of(series),
                     width, opacity,
                     series.mark == Mark::dashed ? R"( stroke-dasharray="4 4")" : "");
}

std::string fill(const Series& series) {
  return fmt::format(R"(fill="{}" fill-opacity="{}")", colour_of(series),
                     series.mark == Mark::band ? 0.25 : 0.8);
}

double item(const std::vector<double>& values, std::size_t i) {
  return i < values.size() ? values[i] : std::numeric_limits<double>::quiet_NaN();
}

Spot spot(const Plot& plot, double along, double up) {
  return plot.turned ? Spot{plot.left + (up * plot.width), plot.top + (along * plot.height)}
                     : Spot{plot.left + (along * plot.width), plot.top + ((1 - up) * plot.height)};
}

Spot spot_of(const Plot& plot, double x, double y) {
  return spot(plot, plot.x.place(x), plot.y.place(y));
}

/// The end of a limit: one that the axis cannot show runs off its edge.
Spot limit_of(const Plot& plot, double x, double y) {
  const double up = plot.y.place(y);
  return spot(plot, plot.x.place(x), std::isnan(up) && !std::isnan(y) ? (y > 0 ? 1 : 0) : up);
}

std::string line_svg(const Series& series, const Plot& plot) {
  Path path;
  bool joined = false;
  for (std::size_t i = 0; i < series.x.size(); ++i) {
    const Spot at = spot_of(plot, series.x[i], item(series.y, i));
    if (at.shown()) joined ? path.line(at) : path.dot(at);
    joined = at.shown();
  }
  const bool dense = series.x.size() > 60;
  return path.element(stroke(series, dense || series.mark == Mark::dashed ? 1.1 : 1.7,
                             dense && series.colour >= 0 ? 0.8 : 1));
}

std::string band_svg(const Series& series, const Plot& plot) {
  Path path;
  std::vector<Spot> upper;
  std::vector<Spot> lower;
  for (std::size_t i = 0; i <= series.x.size(); ++i) {
    const Spot high = limit_of(plot, item(series.x, i), item(series.upper, i));
    const Spot low = limit_of(plot, item(series.x, i), item(series.lower, i));
    if (high.shown() && low.shown()) {
      upper.push_back(high);
      lower.push_back(low);
    } else if (!upper.empty()) {
      upper.insert(upper.end(), lower.rbegin(), lower.rend());
      path.polygon(upper);
      upper.clear();
      lower.clear();
    }
  }
  return path.element(fill(series));
}

std::string bars_svg(const Series& series, const Plot& plot, Lane lane) {
  const double share = series.x.size() > 12 && lane.count == 1 ? 0.92 : 0.72;
  const double width = share * bar_width(series) / lane.count;
  Path path;
  for (std::size_t i = 0; i < series.x.size(); ++i) {
    const double from = series.x[i] + ((lane.index - (lane.count / 2.0)) * width);
    const double y = item(series.y, i);
    const std::vector corners{limit_of(plot, from, 0), spot_of(plot, from, y),
                              spot_of(plot, from + width, y), limit_of(plot, from + width, 0)};
    if (y != 0 && std::ranges::all_of(corners, &Spot::shown)) path.polygon(corners);
  }
  return path.element(fill(series));
}

std::string dots_svg(const Series& series, const Plot& plot, Lane lane) {
  const double shift = (lane.index - ((lane.count - 1) / 2.0)) * std::min(0.14, 0.8 / lane.count);
  Path dots;
  Path bars;
  for (std::size_t i = 0; i < series.x.size(); ++i) {
    const double x = series.x[i] + shift;
    if (const Spot at = spot_of(plot, x, item(series.y, i)); at.shown()) dots.dot(at);
    const Spot low = limit_of(plot, x, item(series.lower, i));
    const Spot high = limit_of(plot, x, item(series.upper, i));
    if (low.shown() && high.shown()) {
      bars.move(low);
      bars.line(high);
    }
  }
  if (series.colour == hollow) return dots.element(opening);
  const bool cloud = series.x.size() > 100;
  return bars.element(stroke(series, 1.8)) +
         dots.element(cloud
                          ? stroke(series, 3.2, 0.6)
                          : stroke(series, series.x.size() > 20 && series.lower.empty() ? 5 : 7.5));
}

}  // namespace

double bar_width(const Series& series) {
  double least = std::numeric_limits<double>::infinity();
  for (std::size_t i = 1; i < series.x.size(); ++i) {
    if (const double gap = std::abs(series.x[i] - series.x[i - 1]); gap > 0) {
      least = std::min(least, gap);
    }
  }
  return std::isfinite(least) ? least : 1;
}

std::string series_svg(const Series& series, const Plot& plot, Lane lane) {
  if (series.mark == Mark::band) return band_svg(series, plot);
  if (series.mark == Mark::bars) return bars_svg(series, plot, lane);
  if (series.mark == Mark::line || series.mark == Mark::dashed) return line_svg(series, plot);
  return dots_svg(series, plot, lane);
}

std::string key_svg(const Series& series, double x, double y) {
  Path path;
  if (series.mark == Mark::band || series.mark == Mark::bars) {
    path.polygon({{x + 2, y - 5}, {x + 18, y - 5}, {x + 18, y + 5}, {x + 2, y + 5}});
    return path.element(fill(series));
  }
  if (series.mark == Mark::line || series.mark == Mark::dashed) {
    path.move({x, y});
    path.line({x + 20, y});
    return path.element(stroke(series, series.mark == Mark::line ? 2.2 : 1.2));
  }
  path.dot({x + 14, y});
  return path.element(stroke(series, 7.5)) + (series.colour == hollow ? path.element(opening) : "");
}

}  // namespace bann::report
