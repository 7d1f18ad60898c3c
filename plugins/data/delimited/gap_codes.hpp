// Numbers that stand for no value, and numbers that may.
#pragma once

#include <span>
#include <vector>

namespace bann::delimited {

struct Suspects {
  std::vector<double> codes;     ///< beyond doubt
  std::vector<double> doubtful;  ///< codes, slips or real values: only the user can say
};

/// Judges a column's values by their spelling and by how far they stand from the rest.
Suspects find_suspects(std::span<const double> values, std::span<const double> genuine);

}  // namespace bann::delimited
