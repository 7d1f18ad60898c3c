// The passes over the rows, on vectors. Each returns the sum of the log probabilities.
#pragma once

#include <cstddef>

namespace bann::discrete {

/// Several outputs lie `stride` apart. So do `slopes`, which may be the same place, or null if they
/// are not wanted.
template <class T>
struct Columns {
  std::size_t count;
  const T* targets;
  const T* outputs;
  T* slopes;
  std::size_t stride;
};

double sum_bernoulli(const Columns<double>& columns);
double sum_bernoulli(const Columns<float>& columns);
double sum_categorical(const Columns<double>& columns, std::size_t classes);
double sum_categorical(const Columns<float>& columns, std::size_t classes);

/// Means beyond e to this power are held there, so that their slopes fit in single precision.
inline constexpr double largest_log_mean = 60;

struct CountSums {
  double log_probability = 0;  ///< without the terms that do not depend on the mean
  double by_log_dispersion = 0;
};
/// A row's mean μ is exp(output + offset), and its variance μ + dispersion · μ².
CountSums sum_counts(const Columns<double>& columns, double offset, double dispersion);

}  // namespace bann::discrete
