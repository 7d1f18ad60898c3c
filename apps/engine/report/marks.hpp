// A series as SVG paths.
#pragma once

#include <string>

#include "bann/findings.hpp"
#include "ruler.hpp"

namespace bann::report {

/// The colour of points that open the dots beneath them.
inline constexpr int hollow = -2;

/// The rectangle in which a panel's series are drawn.
struct Plot {
  const Ruler& x;
  const Ruler& y;
  double left;
  double top;
  double width;
  double height;
  bool turned = false;  ///< x runs down the side and y along the foot, to make room for names
};

/// Series that share categories stand side by side: this one is `index` of `count`.
struct Lane {
  int index = 0;
  int count = 1;
};

/// The width of a series' bars, in the units of x.
double bar_width(const Series& series);

std::string series_svg(const Series& series, const Plot& plot, Lane lane);
/// The series' sample in a legend, 20 wide, from (x, y).
std::string key_svg(const Series& series, double x, double y);

}  // namespace bann::report
