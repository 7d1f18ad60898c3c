// The plotting layer: any Figure as SVG, with no script, style sheet or outside reference.
#pragma once

#include <string>
#include <string_view>

#include "bann/findings.hpp"

namespace bann::report {

struct Drawing {
  std::string svg;    ///< serves in a page and as a file
  bool wide = false;  ///< as the page, rather than as half of it
};

/// How every drawing starts.
inline constexpr std::string_view svg_opening =
    R"(<svg class="bann" xmlns="http://www.w3.org/2000/svg")";

/// `width` is in pixels, for a figure of one panel that is not to take its usual width.
Drawing draw(const Figure& figure, double width = 0);

}  // namespace bann::report
