// The unit of work: one run, from whatever its folder holds to its results.
#pragma once

#include <functional>

#include "runner/sampling.hpp"

namespace bann {

/// Done, with these settings, and with every file as it was written.
bool is_complete(const std::string& directory, const PlannedRun& run);

/// Throws Interrupted, or the reason for failing, once the folder says so.
void execute(const Job& job, const std::function<void(const std::string&)>& tell);

/// For a run whose worker died.
void mark_failed(const std::string& directory, const PlannedRun& run, const std::string& message);

/// Removes what bann wrote in a run's folder, and the folder if that leaves it empty.
void remove_run(const std::string& folder);

}  // namespace bann
