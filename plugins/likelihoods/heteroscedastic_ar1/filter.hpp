// The same errors where some rows are censored. Such a row leaves its error unknown, so its mean
// and variance are carried on to the next as a Kalman filter does (see NormalUpdate).
#pragma once

#include <cmath>
#include <span>
#include <vector>

#include "bann/support/censoring.hpp"
#include "kernel.hpp"

namespace bann::heteroscedastic {

inline double deviation_at(const Noise& noise, double output) {
  const double u = noise.growth * output;
  const double rise = std::sqrt((u * u) + 1) + std::abs(u);
  return u < 0 ? noise.deviation / rise : noise.deviation * rise;
}

/// What is known of an error over its deviation.
struct Belief {
  double mean = 0;
  double variance = 1;

  /// Of the next row's error.
  Belief carried(double correlation) const {
    return {correlation * mean, 1 - (correlation * correlation * (1 - variance))};
  }
  Belief updated(const support::NormalUpdate& update) const {
    return {mean + (std::sqrt(variance) * update.mean), variance * (1 - update.explained)};
  }
};

struct Filtered {
  double log_density = 0;
  // Its slopes.
  double by_log_deviation = 0;
  double by_growth = 0;
  double by_correlation = 0;
};

/// Finds the slopes only if `by_output` is not empty.
Filtered filter_rows(const Noise& noise, const Rows& rows, std::span<const double> outputs,
                     std::span<double> by_output);

}  // namespace bann::heteroscedastic
