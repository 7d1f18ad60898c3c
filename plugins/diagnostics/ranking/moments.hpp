// What draws are judged by: the mean and the mean square of some quantities, against a reference.
#pragma once

#include <array>
#include <span>
#include <vector>

#include "bann/row_selection.hpp"
#include "bann/target.hpp"

namespace bann::ranking {

/// The model's outputs at evenly spaced rows, or a bare density's parameters; and last, unless its
/// moments are known, the log likelihood, or a bare density's log.
class Quantities {
 public:
  Quantities(const Target& target, std::size_t most_rows);

  const Rows& rows() const { return watched_.rows(); }
  /// `statistics` as in Run::statistics. The next call overwrites the result.
  std::span<const double> at(std::span<const double> position, std::span<const double> statistics);

 private:
  const Target& target_;
  RowSelection watched_;
  std::vector<double> values_;
};

/// Of each quantity under the posterior.
struct Moments {
  std::vector<double> mean;
  std::vector<double> deviation;
  std::vector<double> square_deviation;  ///< of its standardised square: √2 if it is normal
  bool has_likelihood = true;            ///< as the last quantity
};

/// Weighted sums of each quantity's powers, about an origin that keeps them from cancelling.
class PowerSums {
 public:
  explicit PowerSums(std::vector<double> origin)
      : origin_(std::move(origin)), sums_(origin_.size()) {}

  void add(std::span<const double> values);
  /// Adds the means of one with the same origin.
  void add(const PowerSums& other, double weight);

  Moments moments() const;
  /// Two for each quantity, scaled so that n independent draws give each a variance of 1 / n.
  std::vector<double> errors(const Moments& truth) const;

 private:
  std::vector<double> origin_;
  std::vector<std::array<double, 4>> sums_;
  double weight_ = 0;
};

/// Means of the squares of such errors.
struct SquaredError {
  double predictions = 0;
  double log_likelihood = 0;  ///< NaN if it is not among the quantities

  SquaredError(std::span<const double> errors, bool has_likelihood);
  /// The two count equally. It is one over the number of independent draws that would err as much.
  double both() const;
};

}  // namespace bann::ranking
