// A stored run's predictions for new files.
#pragma once

#include <string>
#include <vector>

#include "bann/experiment.hpp"
#include "bann/forecast.hpp"

namespace bann {

struct PredictOptions {
  Questions questions;
  std::size_t steps = 0;  ///< go on for so many of the target's steps past its last known value
  std::size_t ahead = 1;  ///< see ForecastRequest
  std::string from;       ///< the date of the first row wanted
};

struct PredictedRows {
  Table table;
  std::vector<std::string> warnings;
  std::vector<std::string> notes;
};

/// Reads the files as the run read its own.
PredictedRows predict_rows(const OpenedRun& opened, const DataFiles& files,
                           const PredictOptions& options = {});

}  // namespace bann
