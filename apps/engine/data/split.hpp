// Which rows train, and which are held out.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "bann/dataset.hpp"
#include "bann/frame.hpp"

namespace bann {

/// Checks a `split` table, fills in its defaults and makes its paths absolute.
Value resolve_split(const Value& given);

/// How many splits a `split` table lists, by its folds or the lines of its file; 0 if it has
/// neither. The table need not be resolved.
std::size_t listed_splits(const Value& split);

struct SplitRequest {
  const Value& split;  ///< resolved
  const Frame& frame;
  const Frame::Source& source;        ///< the target's
  std::span<const std::size_t> rows;  ///< those of the frame that can be used
  bool series = false;
  std::int64_t reach = 0;  ///< the most steps between a target and an input of any run
  std::size_t replicate = 1;
  std::span<const double> classes;  ///< of every row of the frame, if the target has them
};

/// The part of each row, or nothing for a row in the gap beside a fold.
std::vector<std::optional<Split>> split_rows(const SplitRequest& request, Rng& rng);

}  // namespace bann
