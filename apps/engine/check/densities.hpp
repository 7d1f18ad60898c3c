// The tests that priors and likelihoods share.
#pragma once

#include "check.hpp"
#include "trial.hpp"

namespace bann::check {

std::size_t replicates_at(const Subject& subject, Stage stage);
Rng stream_at(const Subject& subject, const std::string& purpose, Stage stage);

/// The problem of this name, with the method under test in it.
Value problem_with(const Subject& subject, const std::string& name);
/// Parameters of ordinary size, which a draw from a heavy-tailed prior may not be.
Point ordinary_point(Target& target, Rng& rng);

Finding gradient_matches(const Subject& subject, Target target);
/// Of the prior on the position, from its coordinate `first` on.
Finding draws_match(const Subject& subject, const Target& target, std::size_t first);
Finding normalised(const Subject& subject, const Target& target);

}  // namespace bann::check
