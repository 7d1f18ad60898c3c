// A short chain that settles in a mode and weighs it. Height alone would favour a narrow mode,
// which the posterior hardly visits.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "bann/driver.hpp"

namespace bann::mode_search {

/// What a pilot has seen of its mode.
struct Sighting {
  std::vector<double> position;
  double log_mass = 0;
  std::vector<double> fit;  ///< each row's mean log likelihood
  double spread = 0;        ///< the sum of their variances

  /// True if the two fit the rows more alike than two draws from one mode do.
  bool fits_like(const Sighting& other) const;
};

/// The log density at an evaluated point, plus the entropy of a normal distribution with the local
/// curvature. Its mean over a mode is about the mode's log mass, less a constant.
double local_log_mass(Target& target, const Point& point);

class Pilot {
 public:
  /// Throws Refusal if no pilot can serve the target.
  static void require(const Target& target);

  /// `start` is evaluated. A heated pilot is cooled again before it is weighed.
  Pilot(const Target& target, Point start, bool heated, Rng& rng);

  /// Goes on for so many iterations.
  Sighting weigh(std::size_t length, Rng& rng);
  /// If most nodes can be redrawn from the prior, nothing holds a chain in a mode.
  bool has_nodes_to_spare(Rng& rng);

 private:
  Point point_;
  Driver chain_;
};

}  // namespace bann::mode_search
