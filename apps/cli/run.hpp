// The parts of `bann run` that the MPI front end shares.
#pragma once

#include "bann/experiment.hpp"
#include "command.hpp"

namespace bann::app {

StudyOptions study_options(const Arguments& arguments);
Experiment read_experiment(const Arguments& arguments);
void print_plan(const Experiment& experiment);
/// Writes the tables and the report, prints the summary, and returns the exit status.
int conclude(const std::string& directory, const WorkDone& work);

/// The runs, the answers and the warnings, on standard output.
void print_summary(const Study& study);

}  // namespace bann::app
