// Ridge regression, scored by leaving out blocks of consecutive rows (Roberts and others 2017,
// Ecography 40). Neighbours in a series are alike, so leaving out single rows would flatter.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "bann/support/linear_algebra.hpp"

namespace bann {

/// The sum of squared errors on each block, when it is left out.
using BlockErrors = std::vector<double>;

struct Gain {
  double log_ratio = 0;  ///< of the squared errors before to those after
  double clarity = 0;    ///< the blocks' mean log ratio, in standard errors
};
Gain gain_of(const BlockErrors& before, const BlockErrors& after);

class BlockedRidge {
 public:
  static constexpr std::size_t blocks = 10;

  /// `series` has a row for each feature and a last for the target, in order of time and with no
  /// gap.
  explicit BlockedRidge(support::Matrix series);

  /// With these features and an intercept, at the penalty that does best.
  BlockErrors errors(std::span<const std::size_t> features) const;

  /// The sum of those errors with every feature.
  double squared_error() const;

  struct HeldOut {
    double mean_square = 0;         ///< of the standardised target's errors on the blocks left out
    std::vector<double> residuals;  ///< of the fit to every block
    /// Each block's estimate of the design effect: how many times more the slopes vary than they
    /// would if the errors were independent. Their mean is the ratio of two sandwich variances.
    std::vector<double> design_effects;
  };
  HeldOut held_out() const;  ///< with every feature

 private:
  using Indices = std::vector<std::size_t>;
  struct Fit {
    support::Cholesky curvature;
    std::vector<double> slopes;
  };
  struct Scored {
    BlockErrors errors;
    double penalty = 0;
  };

  Indices every_term() const;
  /// `terms` end with the constant. `left_out` holds the products of the rows that it must not see.
  Fit fit(const Indices& terms, double penalty, const support::Matrix& left_out) const;
  Scored best_penalty(const Indices& terms) const;

  std::vector<support::Matrix> blocks_;    ///< the features, the target and a constant
  std::vector<support::Matrix> products_;  ///< of each block's rows, summed
  support::Matrix total_;
};

}  // namespace bann
