// Annealing between a standard normal and a density that is roughly one (Neal 2001).
//
// In tens of dimensions, "roughly" is too rough for importance sampling or for a direct swap
// between two modes. So a point passes through normal^(1−λ) · density^λ, by short Hamiltonian
// trajectories whose momentum persists (Horowitz 1991). A path is its own reverse. One that ends at
// the density has a weight whose mean is the density's mass; one out of a mode and one into another
// make a jump (Nilmeier, Crooks, Minh and Chodera 2011).
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "bann/random.hpp"

namespace bann::support {

struct PathDensity {
  std::function<double(std::span<const double> at)> log_density;
  /// It may be rough, or of another density: that costs acceptance and not accuracy. Returns false
  /// where there is none.
  std::function<bool(std::span<const double> at, std::span<double> gradient)> gradient;
};

struct PathEnd {
  /// The mean of ln(density / normal) along the path, in either direction; −∞ if it could not
  /// start.
  double log_weight = 0;
  double acceptance = 0;  ///< the mean over its trajectories; 1 if it has none
};

struct AnnealedPath {
  enum class Towards : std::uint8_t { density, normal };

  /// Passes over the data at each level: a trajectory's gradients, and its accept step.
  static constexpr std::size_t level_cost = 6;

  std::size_t levels = 0;  ///< between the two ends
  double step_size = 0.4;  ///< at the density's end

  /// Moves `at`, which must be a draw from the end at which it starts.
  PathEnd follow(const PathDensity& density, Towards towards, std::vector<double>& at,
                 Rng& rng) const;
  /// Corrects the step size after some paths.
  void tune(double acceptance);
};

}  // namespace bann::support
