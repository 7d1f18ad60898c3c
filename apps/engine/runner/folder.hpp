// The files at the top of a results folder that say what the study is.
#pragma once

#include <string>
#include <vector>

#include "bann/experiment.hpp"
#include "runner/claim.hpp"

namespace bann {

/// Writes study.json, experiment.toml and provenance.json. A stored run that the experiment now
/// calls by another name is renamed. Returns what the user should be told.
std::vector<std::string> write_plan(const Experiment& experiment, const std::string& directory,
                                    Standing standing);
Value read_plan(const std::string& directory);

/// Writes the study's tables, and removes those that it had and has no more. Throws InputError,
/// and writes none, if a user's file is in their way or the report's. Returns what the user should
/// be told.
std::vector<std::string> replace_tables(const Study& study, const std::vector<Table>& tables);
/// Removes the tables and the runs, for a caller that holds the lock. A successor cannot be sure
/// that the runs are its own, so they are moved to outdated/.
void clear_folder(const std::string& directory, Standing standing);

/// What gather() gives, with nothing written.
Study read_study(const std::string& directory);
Study gather(const std::string& directory, const Registry& registry);

}  // namespace bann
