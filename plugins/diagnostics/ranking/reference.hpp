// A posterior's moments, from long runs of two exact samplers that check one another.
#pragma once

#include <string>
#include <vector>

#include "bann/options.hpp"
#include "moments.hpp"

namespace bann::ranking {

struct Reference {
  struct Route {
    std::string sampler;
    double evaluations = 0;
    double draws = 0;  ///< that it is worth, by the spread between its chains
  };
  Moments moments;
  std::vector<Route> routes;  ///< none if the moments are known
  /// The squared error between the routes, over what their Monte Carlo errors would give.
  double disagreement = 0;

  double draws() const;  ///< infinite if the moments are known
  bool refuted() const;
  /// Whether the second route is good enough to have found a fault in the first.
  bool checked() const;
};

std::vector<Option> reference_options();
Reference compute_reference(const Target& target, Quantities& quantities, const Options& options);
/// The known moments, or the stored reference; or else one that is computed and then stored.
Reference reference_for(const Target& target, Quantities& quantities, const Options& options);

}  // namespace bann::ranking
