// The order of the samplers on some problems, and how sure it is.
#pragma once

#include <string>
#include <vector>

#include "bann/findings.hpp"
#include "entries.hpp"

namespace bann::ranking {

struct Standing {
  std::string variant;
  /// Geometric means over the problems, of its share of the best rate.
  double per_evaluation = 1;
  double per_second = 1;
  std::size_t rank = 0;
  std::size_t rank_lower = 1;  ///< one more than the number that are clearly better
  std::size_t rank_upper = 0;
  std::vector<std::string> tied_with;
};

/// Of the variants that have a score on every one of the problems, the best first.
std::vector<Standing> standings_on(const std::vector<Entry>& entries,
                                   const std::vector<std::string>& problems);

/// The tables, figures and words of a study's ranking.
Findings rank(const std::vector<Entry>& entries);
std::vector<Figure> curve_figures(const std::vector<Entry>& entries);
Figure rank_figure(const std::vector<Standing>& standings);

}  // namespace bann::ranking
