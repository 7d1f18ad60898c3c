// A normal fitted at the most probable weights, with each variance re-estimated from the number of
// parameters that the data determine (MacKay 1992).
#pragma once

#include "bann/target.hpp"

namespace bann::support {

/// Climbs from the point to a mode, and leaves it there with its new variances, to be evaluated.
/// Returns the log of that one mode's mass, or NaN if the curvature is singular. The variances must
/// be given, and the model have curvature.
double fit_laplace(Target& target, Point& point);

}  // namespace bann::support
