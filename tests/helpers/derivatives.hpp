// For tests of derivatives at random points.
#pragma once

#include <algorithm>
#include <cmath>
#include <span>
#include <vector>

#include "bann/random.hpp"
#include "bann/rows.hpp"

namespace bann::test {

inline std::vector<double> normals(std::size_t count, Rng& rng, double scale = 1) {
  std::vector<double> values(count);
  for (double& value : values) value = scale * rng.normal();
  return values;
}

inline Rows random_rows(std::size_t count, std::size_t inputs, Rng& rng) {
  Rows rows(count, inputs);
  for (std::size_t k = 0; k <= inputs; ++k) rng.normals(rows.edit_input(k));
  return rows;
}

/// Within `tolerance` of the largest expected value. NaN is not.
inline bool close(std::span<const double> found, std::span<const double> expected,
                  double tolerance) {
  double scale = 0;
  for (const double value : expected) scale = std::max(scale, std::abs(value));
  return std::ranges::equal(
      found, expected, [&](double a, double b) { return std::abs(a - b) <= tolerance * scale; });
}

template <class Function>
std::vector<double> central_differences(const Function& function, std::vector<double> at) {
  constexpr double step = 1e-6;
  std::vector<double> slopes;
  for (double& value : at) {
    const double kept = value;
    value = kept + step;
    const double above = function(at);
    value = kept - step;
    slopes.push_back((above - function(at)) / (2 * step));
    value = kept;
  }
  return slopes;
}

}  // namespace bann::test
