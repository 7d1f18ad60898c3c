// The answers of a run or a study, in the order in which the summary and the report give them.
#pragma once

#include <string>
#include <vector>

#include "bann/study.hpp"

namespace bann::app {

/// The runs that the first estimator to select any has selected.
std::vector<const StoredRun*> selected_runs(const Study& study);

/// The run's headline that it loses to a baseline; empty if it has none.
std::string loss_to_baseline(const StoredRun& run);

/// A loss to a baseline comes before whatever else is said of that run.
std::vector<std::string> headlines_of(const StoredRun& run);
std::vector<std::string> headlines_of(const Study& study);

/// What two warnings of one kind have in common.
std::string without_numbers(std::string text);

}  // namespace bann::app
