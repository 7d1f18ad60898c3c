// Where a series is predicted well: by the level of the prediction, by season and by lead.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "bann/findings.hpp"
#include "bann/hindcast.hpp"
#include "bann/options.hpp"

namespace bann::predictions {

std::vector<Option> hindcast_options();
/// All but its rows.
HindcastRequest hindcast_request(const Options& options);

/// The model's own predictions of Dataset::all, and the rows of one split.
struct OwnLead {
  std::span<const Prediction> predictions;
  std::span<const std::size_t> rows;
  std::int64_t ahead = 0;  ///< 0 if it never sees the target
};

/// Adds nothing for a table.
void add_skill(const Run& run, const OwnLead& own, HindcastRequest request, Findings& findings);

}  // namespace bann::predictions
