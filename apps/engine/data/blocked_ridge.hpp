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

 private:
  /// Sums of products of the standardised features, the target and a constant, in that order.
  std::vector<support::Matrix> products_;
  support::Matrix total_;
};

}  // namespace bann
