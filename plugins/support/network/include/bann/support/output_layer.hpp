// The parameters in which a model is linear, given all else. With basis Z, noise precision τ and
// prior precisions Λ they are normal, with precision A = τ Z Zᵀ + Λ and mean A⁻¹ τ Z y, so they can
// be integrated out while the rest moves, and then drawn exactly.
#pragma once

#include <string>
#include <vector>

#include "bann/support/linear_algebra.hpp"
#include "bann/target.hpp"

namespace bann::support {

/// Z, with a row for each of the layer's inputs. It is one pass over the data.
void fill_basis(const Target& target, const Point& point, Matrix& basis);

class OutputLayer {
 public:
  /// Whether the target has such a layer. If not, require() throws Refusal in the name of `method`.
  static bool suits(const Target& target);
  static void require(const Target& target, const std::string& method);

  /// The log density of the point with the layer integrated out, given the variances, less a term
  /// that depends on the noise alone. What the prior has beyond its normal groups (bounds, say) is
  /// taken at the layer's present values. −∞ if A is singular to rounding.
  double log_marginal(const Target& target, const Point& point);
  /// Draws the layer, and returns log_marginal() of the result, which is left unevaluated. A
  /// difference of two such values is the exact log ratio for a move that ends with this draw.
  double redraw(const Target& target, Point& point, Rng& rng);

  // The steps of those two, for moves that change little between integrals.
  void regress(const Target& target, const Point& point);
  /// Exchanges one row of Z with `values`.
  void swap_input(const Target& target, std::size_t input, std::span<double> values);
  /// The likelihood's share of log_marginal(), at the point's variances.
  double integrate(const Target& target, const Point& point);
  /// How far, in nats, rounding may have moved the last integral.
  double rounding() const { return rounding_; }
  /// From the distribution that the last integral left.
  void draw(const Target& target, Point& point, Rng& rng) const;

 private:
  Matrix basis_;
  Matrix gram_;                     ///< Z Zᵀ
  std::vector<double> projection_;  ///< Z y
  Cholesky precision_;
  std::vector<double> whitened_mean_;  ///< L⁻¹ τ Z y, where A = L Lᵀ
  double rounding_ = 0;
};

/// The prior's log density, less that of its normal groups.
double log_prior_beyond_groups(const Target& target, const Point& point);

}  // namespace bann::support
