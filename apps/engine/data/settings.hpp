// The parts of a resolved `[data]` table.
#pragma once

#include <vector>

#include "bann/value.hpp"

namespace bann {

/// `method` and the source's own options, for the first source and then for each join.
std::vector<Value> source_settings(const Value& data);

}  // namespace bann
