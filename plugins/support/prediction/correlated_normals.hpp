// Standard normal values with a correlation matrix, some of them censored.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "bann/random.hpp"
#include "bann/support/censoring.hpp"
#include "bann/support/linear_algebra.hpp"

namespace bann::support {

/// A correlation matrix from unbounded values: the atanh of its canonical partial correlations, for
/// the pairs (1, 0), (2, 0), (2, 1), … (Lewandowski, Kurowicka and Joe 2009).
class Correlations {
 public:
  Correlations(std::size_t size, std::span<const double> values);

  const Matrix& matrix() const { return matrix_; }
  const Matrix& factor() const { return factor_; }
  /// Adds the gradient by the values, given that by the matrix below its diagonal.
  void backpropagate(const Matrix& by_matrix, std::span<double> gradient) const;

  /// Uniform over the matrices. The gradient is overwritten unless it is empty.
  static double log_prior(std::size_t size, std::span<const double> values,
                          std::span<double> gradient);
  static void draw(std::size_t size, std::span<double> values, Rng& rng);

 private:
  Matrix partial_;
  Matrix left_;  ///< of the length of each row of the factor, before each of its entries
  Matrix factor_;
  Matrix matrix_;
};

/// Scores one row's values in turn, each given those before it.
class CorrelatedNormals {
 public:
  struct Entry {
    std::size_t index = 0;  ///< in the matrix
    double z = 0;
    double side = 0;  ///< see Rows::censoring
    double by_z = 0;  ///< set by backpropagate()
  };

  explicit CorrelatedNormals(const Matrix& correlations);

  /// Values that were seen should come first, since each censored one leaves an approximation.
  double log_likelihood(std::span<const Entry> entries);
  /// After that. Adds to by_matrix().
  void backpropagate(std::span<Entry> entries);
  const Matrix& by_matrix() const { return by_matrix_; }

 private:
  struct Step {
    double deviation;
    double standardised;
    NormalUpdate update;
  };

  const Matrix& correlations_;
  Matrix by_matrix_;
  // Of the entries, given those before each column.
  Matrix covariance_;
  Matrix by_covariance_;
  std::vector<double> means_;
  std::vector<Step> steps_;
};

}  // namespace bann::support
