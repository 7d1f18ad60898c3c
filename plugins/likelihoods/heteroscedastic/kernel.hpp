// The pass over the rows, on vectors.
#pragma once

#include <cstddef>
#include <optional>

#include "shape.hpp"

namespace bann::location_scale {

/// A row's squared scale is least_variance + exp(2 (its second output + offset)).
struct Noise {
  double offset = 0;
  double least_variance = 0;
  double degrees = 0;    ///< of Student's t; 0 for normal errors
  double per_reach = 0;  ///< 1 / how far a log scale can get from the offset
  std::optional<Shape> shape;
};

/// `outputs` holds the locations and, `stride` further on, the log scales. So does `slopes`, which
/// may be the same place, or null if they are not wanted.
template <class T>
struct Columns {
  std::size_t count;
  const T* targets;
  const T* outputs;
  T* slopes;
  std::size_t stride;
};

struct Sums {
  double log_density = 0;  ///< without the density's constant
  double by_offset = 0;
  double by_power = 0;
  double by_skew = 0;
};

Sums sum_rows(const Noise& noise, const Columns<double>& columns);
Sums sum_rows(const Noise& noise, const Columns<float>& columns);

}  // namespace bann::location_scale
