#pragma once

#include <string>
#include <vector>

#include "bann/support/linear_algebra.hpp"
#include "bann/target.hpp"

namespace bann::support {

/// The parameters in which a model is linear, given all else. With basis Z, noise precision τ and
/// prior precisions Λ they are normal, with precision A = τ Z Zᵀ + Λ and mean A⁻¹ τ Z y.
class OutputLayer {
 public:
  /// Throws Refusal, in the name of `method`, if the target has no such layer.
  static void require(const Target& target, const std::string& method);

  /// The log density of the point with the layer integrated out, given the variances, less a term
  /// that depends on the noise alone. What the prior has beyond its normal groups (bounds, say) is
  /// taken at the layer's present values. −∞ if A is singular to rounding.
  double log_marginal(const Target& target, const Point& point);

  /// Draws the layer, and returns log_marginal() of the result, which is left unevaluated. A
  /// difference of two such values is the exact log ratio for a move that ends with this draw.
  double redraw(const Target& target, Point& point, Rng& rng);

 private:
  double integrate(const Target& target, const Point& point);

  Matrix basis_;
  Cholesky precision_;
  std::vector<double> whitened_mean_;  ///< L⁻¹ τ Z y, where A = L Lᵀ
};

}  // namespace bann::support
