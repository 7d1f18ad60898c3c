// What prediction needs to know of the training rows, which a stored run does not keep.
#pragma once

#include <cstddef>
#include <vector>

#include "bann/dataset.hpp"

namespace bann {

/// All on the model's scale.
struct TrainingRange {
  // For each input, and last for the target.
  std::vector<double> lowest;
  std::vector<double> highest;
  std::vector<double> mean;
  std::vector<double> deviation;

  /// Of the least-squares line through the means. Zero if there are too few rows to fit it.
  std::vector<double> slopes;
  double residual = 1;  ///< the deviation of the target about that line

  /// The ellipsoid that holds the rows (Cook 1979): the Cholesky factor of the inputs'
  /// correlations, row after row, or nothing, and the largest Mahalanobis distance.
  std::vector<double> factor;
  double radius = 0;

  bool measured = true;  ///< false for a run that stored only the ends of its inputs

  static TrainingRange of(const Rows& train);
  /// From the key "training" of Dataset::recipe, or else from whatever the dataset has.
  static TrainingRange of(const Dataset& data);
  Value stored() const;

  /// Made-up rows, always the same, with the inputs' means and correlations and within their
  /// ranges.
  Rows typical_rows(std::size_t count) const;
  /// Each row's squared Mahalanobis distance from the mean; zero without a factor.
  std::vector<double> squared_distances(const Rows& rows) const;
};

}  // namespace bann
