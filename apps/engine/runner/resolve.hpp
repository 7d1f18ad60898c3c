// Filling in one run's settings, and proving them by constructing every method.
#pragma once

#include <optional>

#include "bann/chain.hpp"
#include "bann/experiment.hpp"

namespace bann {

/// The first step, which reads no data: the model and `[data]`. `any_model` is whether any run of
/// the experiment has a `model` key.
void resolve_problem(const Registry& registry, Value& settings, bool any_model);
/// For each key, the different values that it has in the runs whose model stands for others.
Value rival_settings(const Registry& registry, const std::vector<PlannedRun>& runs);
/// The kind of target that the run's likelihood scores; nothing if the data are to choose that.
std::optional<TargetKind> scored_kind(const Registry& registry, const Value& settings);
/// The second: what such a model chooses, and the defaults that the target needs.
void resolve_parts(const Registry& registry, PlannedRun& run, const Dataset& data,
                   const Value& rivals);
/// The third: everything that needs the target.
void resolve_methods(PlannedRun& run, Target& target);

/// An entry of `evidence` without its label, for Registry::create.
Value without_label(Value entry);

}  // namespace bann
