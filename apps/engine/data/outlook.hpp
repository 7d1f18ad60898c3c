// The rows after the last observation, as whole paths and over every member of an ensemble.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "bann/predict.hpp"
#include "data/new_rows.hpp"

namespace bann {

struct Outlook {
  struct Step {
    Forecast forecast;
    std::size_t members = 0;  ///< that reach it
    /// For each threshold, the chance of passing it at this step or any before.
    std::vector<double> passed;
    std::vector<double> paths;  ///< in the target's own units; NaN where a path's member has ended
  };
  std::vector<Step> steps;        ///< those that could be predicted, in order
  std::vector<std::size_t> rows;  ///< those that were to be, if paths skip any on purpose
  bool has_mean = true;
  double tie = 0;  ///< see PathSampler::tie_noise
  /// The members that lack a step which others reach.
  std::vector<std::size_t> short_members;
};

/// `frame` is the first member's. Steps before `first_row` are simulated, but count for nothing.
Outlook outlook_of(const OpenedRun& opened, const NewRows& rows, const Frame& frame,
                   std::size_t first_row, const PredictOptions& options);

}  // namespace bann
