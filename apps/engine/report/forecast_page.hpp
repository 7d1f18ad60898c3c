// One forecast as a page for someone who is no modeller.
#pragma once

#include <array>
#include <cstddef>
#include <string>
#include <vector>

#include "data/outlook.hpp"

namespace bann::report {

/// The probabilities of the fan's inner band, which are the last quantiles of each step.
inline constexpr std::array likely_range{0.25, 0.75};

struct ForecastPage {
  const OpenedRun& opened;
  const Frame& frame;
  const Outlook& outlook;
  const PredictOptions& options;
  std::size_t members;  ///< 0 without an ensemble
  const std::vector<std::string>& warnings;
  const std::vector<std::string>& notes;
};

std::string forecast_page(const ForecastPage& page);

}  // namespace bann::report
