// From a `[data]` table to the rows of a run.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "bann/dataset.hpp"
#include "bann/registry.hpp"

namespace bann {

/// Checks the table's keys, fills in its defaults and makes its paths absolute. Reads no file.
/// Its own result passes through it unchanged.
Value resolve_data(const Registry& registry, const Value& given);

/// `data` is resolved. Keeps only rows on which each of `other_inputs` (the `inputs` of other runs;
/// an empty value for the default) can be made too. `data.seed` overrides seed and replicate.
Dataset load_dataset(const Registry& registry, const Value& data,
                     std::span<const Value> other_inputs, std::uint64_t seed,
                     std::size_t replicate);

}  // namespace bann
