// What decides the order of the answers.
#pragma once

#include <string>
#include <vector>

#include "bann/study.hpp"

namespace bann::report {

/// The runs that the first estimator to select any has selected.
std::vector<const StoredRun*> selected_runs(const Study& study);

/// The run's headline that it loses to a baseline; empty if it has none.
std::string loss_to_baseline(const StoredRun& run);

}  // namespace bann::report
