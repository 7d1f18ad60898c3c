#pragma once

#include <cmath>

#include "bann/random.hpp"

namespace bann::support {

/// Scales whose logs are uniform, for a move whose best scale varies from state to state.
struct LogUniform {
  double least, most;

  double draw(Rng& rng) const { return least * std::pow(most / least, rng.uniform()); }
  double normal_step(Rng& rng) const {
    const double scale = draw(rng);
    return scale * rng.normal();
  }
};

}  // namespace bann::support
