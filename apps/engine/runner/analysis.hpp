// What follows sampling: the core's own findings, the estimators and the diagnostics.
#pragma once

#include <optional>

#include "runner/sampling.hpp"

namespace bann {

/// The targets that the likelihood scores, in their own units.
std::vector<double> scored_observations(const Target& target);
/// Writes a part's run files and arrays, and leaves in it what the record keeps.
Part store_part(const Job& job, std::string key, Findings findings);

/// What the diagnostic that decides on more sampling finds. Empty for a run of a fixed length.
std::optional<Findings> judge_effort(const Job& job, const Run& run);

Findings own_findings(const Job& job, const RunRecord& record, const Run& run,
                      const std::vector<Checkpoint>& checkpoints);

/// The keys of the parts that a run should have, in order: its estimators', then its diagnostics'.
std::vector<std::string> part_keys(const Job& job);
/// Computes the parts that the record lacks. `judged` is judge_effort() of these draws.
void analyse(const Job& job, const Run& run, RunRecord& record,
             const std::optional<Findings>& judged);

}  // namespace bann
