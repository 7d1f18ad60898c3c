// The pass over the rows, on vectors.
#pragma once

#include <cstddef>

namespace bann::student_t {

/// `slopes` may be the same place as `outputs`, or null if they are not wanted.
template <class T>
struct Columns {
  std::size_t count;
  const T* targets;
  const T* outputs;
  T* slopes;
};

/// With u = precision · (target − output)² for each row.
struct Sums {
  double logs = 0;    ///< Σ ln(1 + u)
  double shares = 0;  ///< Σ u / (1 + u); NaN if some u is not finite
};

/// Also sets the slopes to gain · (target − output) / (1 + u).
Sums sum_rows(const Columns<double>& columns, double precision, double gain);
Sums sum_rows(const Columns<float>& columns, double precision, double gain);

}  // namespace bann::student_t
