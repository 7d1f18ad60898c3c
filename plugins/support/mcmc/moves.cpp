#include "bann/support/moves.hpp"

#include <utility>

#include "bann/sampler.hpp"

namespace bann::support {

double try_proposal(Target& target, Point& point, Point& proposal, Rng& rng,
                    double log_correction) {
  target.evaluate(proposal);
  const double log_ratio = proposal.log_density - point.log_density + log_correction;
  if (rng.accept(log_ratio)) std::swap(point, proposal);
  return acceptance_probability(log_ratio);
}

void walk_own_parameters(Target& target, Point& point, Rng& rng) {
  for (std::size_t i = target.layout().size(); i < target.dimension(); ++i) {
    Point proposal = point;
    const double step = 0.5 * mixed_scale(rng);
    proposal.position[i] += step * rng.normal();
    try_proposal(target, point, proposal, rng);
  }
}

}  // namespace bann::support
