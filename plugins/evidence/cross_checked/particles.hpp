// The evidence by sequential Monte Carlo from the prior (Del Moral, Doucet and Jasra 2006), which
// owes nothing to the modes that were found.
//
// Under vague priors on the variances, tempering meets a phase transition. So the variances are
// held near their posterior values while β rises, and only then given their own priors.
#pragma once

#include "bann/support/bridge.hpp"
#include "moves.hpp"

namespace bann::evidence {

/// From independent repeats, made longer until the standard error is within `tolerance` or
/// evaluations near `limit`. `log_variances` is a rough posterior: it affects only the error.
support::LogMass temper(CollapsedNetwork& network, Moves& moves,
                        const support::RunningCovariance& log_variances, double tolerance,
                        std::uint64_t limit, Rng& rng);

}  // namespace bann::evidence
