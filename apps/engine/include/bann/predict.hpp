// A stored run's predictions for new files.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "bann/experiment.hpp"
#include "bann/forecast.hpp"

namespace bann {

/// A forecast as a page for someone who is no modeller.
struct PageOptions {
  std::string title;  ///< what is forecast; by default the target's name
  std::string units;  ///< by default those that its file states, if any
};

/// With `steps`, `member`, `paths` or `page`, the rows start after the target's last known value,
/// unless `from` says otherwise.
struct PredictOptions {
  Questions questions;
  std::size_t steps = 0;  ///< go on for so many of the target's steps past its last known value
  std::size_t ahead = 1;  ///< see ForecastRequest
  std::string from;       ///< the date of the first row wanted
  std::string member;     ///< the column that tells apart the members of an ensemble of inputs
  std::size_t paths = 0;  ///< whole trajectories to give, with the chance of passing by each step
  std::optional<PageOptions> page;
};

struct PredictedRows {
  Table table;
  std::vector<std::string> warnings;
  std::vector<std::string> notes;
  std::string page;  ///< as HTML, if it was asked for
};

/// Reads the files as the run read its own.
PredictedRows predict_rows(const OpenedRun& opened, const DataFiles& files,
                           const PredictOptions& options = {});

}  // namespace bann
