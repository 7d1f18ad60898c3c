// From a `[data]` table, or from files and settings, to the rows of a run.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "bann/dataset.hpp"
#include "bann/error.hpp"
#include "bann/frame.hpp"

namespace bann {

/// Checks the table's keys, fills in its defaults and makes its paths absolute. Reads no file.
/// Its own result passes through it unchanged.
Value resolve_data(const Registry& registry, const Value& given);
/// Of a resolved table: `method` and the source's own options, for it and then for each join.
std::vector<Value> source_settings(const Value& data);

/// `data` is resolved. Keeps only rows on which each of `other_inputs` (the `inputs` of other runs;
/// an empty value for the default) can be made too. `data.seed` overrides seed and replicate.
/// `scored` is the kind of target that the run's likelihood scores, if it has one yet.
Dataset load_dataset(const Registry& registry, const Value& data,
                     std::span<const Value> other_inputs, std::uint64_t seed, std::size_t replicate,
                     std::optional<TargetKind> scored = {});

/// Throws InputError if there are no rows, or columns of different lengths.
std::size_t row_count(const DataTable& table);

// The two halves of read_frame, for a resolved `[data]` table. A join that has the key `continues`
// need share no date with the tables before it.
std::vector<DataTable> read_tables(const Registry& registry, const Value& resolved, Rng& rng,
                                   const Value& trained);
Frame join_tables(std::vector<DataTable> tables, const Value& resolved, const Value& trained);

/// Points `data` at the files, and applies their settings.
Value with_files(Value data, const DataFiles& files);
/// Throws an error in reading such files again, saying how a key that it names is given with them.
[[noreturn]] void fail_in_files(const InputError& error, const Value& data);
/// read_frame, with such errors.
Frame read_files(const Registry& registry, const Value& data);

}  // namespace bann
