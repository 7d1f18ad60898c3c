#pragma once

#include "bann/support/linear_algebra.hpp"
#include "bann/target.hpp"

namespace bann::support {

/// How closely each row fixes its one output: one over the half-width of its central 68% interval,
/// or for whole numbers the root of its Fisher information. Empty for normal noise.
std::vector<double> inverse_deviations(Target& target, const Point& point, const Rows& rows);

/// Jᵀ W J, where J is the Jacobian of the model's outputs on `rows`. `root_weights` is the square
/// root of W's diagonal, or empty for the identity. It is counted as a pass over the data.
Matrix gauss_newton(Target& target, std::span<const double> parameters, const Rows& rows,
                    std::span<const double> root_weights = {});
/// The diagonal of Jᵀ J, for a model that is too large for the matrix.
std::vector<double> gauss_newton_diagonal(Target& target, std::span<const double> parameters,
                                          const Rows& rows);

/// The Gauss–Newton curvature of −log density at an evaluated point, over the whole position:
/// β Jᵀ W J plus the precisions of the prior's normal groups. It is positive semi-definite. W is
/// the noise's precision; for other likelihoods it comes from each row's central 68% interval.
/// A likelihood's or prior's own parameters get a diagonal, by differences.
/// The model must have curvature.
Matrix curvature(Target& target, const Point& point);

}  // namespace bann::support
