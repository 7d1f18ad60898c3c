// Default budgets count passes over the data, so that results repeat, but are meant as times.
#pragma once

#include <algorithm>
#include <cstdint>

#include "bann/target.hpp"

namespace bann::support {

/// About how many passes one core makes in a minute, with a sampler's own work between them.
inline std::uint64_t passes_a_minute(const Target& target) {
  // In nanoseconds, as measured for small networks on a 2.6 GHz Xeon.
  constexpr double each_weight_and_row = 0.3;
  constexpr double each_pass = 5000;
  constexpr double each_entry_of_a_metric = 0.5;
  constexpr double minute = 6e10;
  const auto size = static_cast<double>(target.dimension());
  const auto rows = static_cast<double>(target.data().train.size());
  const double cost =
      each_pass + (each_weight_and_row * size * rows) + (each_entry_of_a_metric * size * size);
  return static_cast<std::uint64_t>(minute / cost);
}

}  // namespace bann::support
