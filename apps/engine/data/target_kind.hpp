// What a target holds: numbers that may be censored, counts, or classes.
#pragma once

#include <optional>
#include <string>

#include "bann/dataset.hpp"
#include "bann/frame.hpp"

namespace bann {

/// As the key `kind` spells it.
const char* name_of(TargetKind kind);
/// Nothing for "auto", or for no value.
std::optional<TargetKind> target_kind_named(const Value& name);

/// What a column's cells suggest, with its name where they leave a doubt.
TargetKind apparent_kind(const DataColumn& column);
/// Whether the target, unscaled, scatters about its line as widely as counts must. A rounded
/// measurement may not, and a likelihood for counts would then give it limits far too wide.
bool scatters_as_counts(const Rows& train);

bool is_censored(const DataColumn& column);
/// Applies the `censor` table to those of its columns that the frame has.
void censor(const Value& limits, Frame& frame);

}  // namespace bann
