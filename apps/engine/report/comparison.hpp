// The runs of a study side by side: means over replicates, paired differences and cost.
#pragma once

#include <string>
#include <vector>

#include "bann/study.hpp"

namespace bann::report {

/// Its variant and swept values; empty if the study has neither.
std::string setting_of(const StoredRun& run);

struct Score {
  std::string name;
  double value = 0;
};
/// How well the posterior predicts, on the test rows if there are any: from the run's metrics.
std::vector<Score> prediction_scores(const StoredRun& run);

struct Comparison {
  Findings findings;  ///< for the page
  Table file;         ///< the same numbers, one in each cell
};
Comparison compare_settings(const Study& study);

}  // namespace bann::report
