#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "bann/findings.hpp"
#include "bann/kind.hpp"
#include "bann/random.hpp"
#include "bann/target.hpp"

namespace bann {

struct Start {
  /// One for each chain; if there are fewer, the chains take them in turn. See Target::point_at.
  std::vector<std::vector<double>> positions;
  std::vector<double> fit;  ///< the deterministic model's parameters, if one was fitted
  Findings findings;
  /// A position in each mode that may matter, the heaviest first, for Sampler::know_modes.
  std::vector<std::vector<double>> modes;
  /// The share of the posterior that may lie in modes which a search for them did not find.
  std::optional<double> unseen_mass;
};

/// Constructed like a Sampler.
class Initialiser : public Component {
 public:
  static constexpr Kind kind = Kind::initialiser;
  using Context = Target;

  virtual Start initialise(std::size_t chains, Rng& rng) = 0;
  /// A start found in the chain's own thread, if initialise() gave no positions.
  virtual std::vector<double> start_of(std::size_t /*chain*/, Rng& /*rng*/) { return {}; }
};

}  // namespace bann
