// Whether a run's files are still what its record says.
#pragma once

#include <string>
#include <vector>

#include "store/record.hpp"

namespace bann {

/// Notes in the record the hash of each of the run's files, but for the draws, which have theirs.
void note_hashes(const std::string& folder, RunRecord& record);

/// Whether a file is there, with other bytes than the record notes.
bool is_changed(const std::string& folder, const RunRecord& record, const std::string& path);

// Each of these gives the first file that is missing or changed, or nothing.
std::string damaged_table(const std::string& folder, const RunRecord& record, const Part& part);
/// Its tables and its arrays.
std::string damaged_file(const std::string& folder, const RunRecord& record, const Part& part);
/// The draws, and what the initialiser stored.
std::string damaged_draws(const std::string& folder, const RunRecord& record);
std::string damaged_table(const std::string& folder, const RunRecord& record);
/// Anything in draws.zarr.
std::string damaged_store(const std::string& folder, const RunRecord& record);

}  // namespace bann
