#pragma once

#include "bann/support/linear_algebra.hpp"
#include "bann/target.hpp"

namespace bann::support {

/// The Gauss–Newton curvature of −log density at an evaluated point, over the whole position:
/// β Jᵀ W J plus the precisions of the prior's normal groups. It is positive semi-definite. W is
/// the noise's precision; for other likelihoods it comes from each row's central 68% interval.
/// A likelihood's or prior's own parameters get a diagonal, by differences.
/// The model must have curvature.
Matrix curvature(Target& target, const Point& point);

}  // namespace bann::support
