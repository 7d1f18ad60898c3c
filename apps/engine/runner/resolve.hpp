// Filling in one run's settings, and proving them by constructing every method.
#pragma once

#include "bann/chain.hpp"
#include "bann/experiment.hpp"

namespace bann {

/// The first step, which reads no data: the installed and the model's defaults, and `[data]`.
void resolve_problem(const Registry& registry, Value& settings);
/// The second: everything that needs the target.
void resolve_methods(PlannedRun& run, Target& target);

/// An entry of `evidence` without its label, for Registry::create.
Value without_label(Value entry);

}  // namespace bann
