// What random-walk samplers share: proposals, their first sizes, and their tuning.
#pragma once

#include <cmath>
#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include "bann/support/linear_algebra.hpp"
#include "bann/support/step_size.hpp"
#include "bann/target.hpp"

namespace bann::support {

/// For each coordinate, roughly its standard deviation with the others held at an evaluated point.
/// Found from the density alone, within any bounds, at about ten evaluations a coordinate.
std::vector<double> probe_scales(Target& target, const Point& point);

/// The best scale for a normal target whose covariance the proposal has (Gelman et al. 1996).
inline double optimal_scale(std::size_t dimension) {
  return 2.4 / std::sqrt(static_cast<double>(dimension));
}

/// A random factor for a step, mostly between 1/10 and 10. It does not depend on the state, so a
/// symmetric proposal stays symmetric.
inline double mixed_scale(Rng& rng) { return std::exp(1.2 * rng.normal()); }

/// Evaluates `proposal`, and swaps it with `point` if Metropolis–Hastings accepts it.
/// `log_correction` is the rest of the log ratio. Returns the probability of accepting.
double try_proposal(Target& target, Point& point, Point& proposal, Rng& rng,
                    double log_correction = 0);
/// A Metropolis move for each of the likelihood's and the prior's own parameters.
void walk_own_parameters(Target& target, Point& point, Rng& rng);

/// The acceptance rate to tune for when a few coordinates move: between the best for one, 0.44, and
/// that for many, 0.234.
inline constexpr double block_acceptance = 0.3;

/// Neighbouring states of a random walk are nearly equal, so recording one in this many loses
/// nothing.
inline std::size_t recording_interval(std::size_t dimension) { return 1 + (dimension / 8); }

struct AcceptanceTally {
  double sum = 0;
  double steps = 0;

  void add(double acceptance) {
    sum += acceptance;
    ++steps;
  }
  double rate() const { return sum / steps; }
  /// One correction for all these steps, which can be bold because their mean is sure.
  void correct(StepSizeTuner& tuner) const {
    constexpr double gain = 2;
    if (steps > 0) tuner.update(rate(), gain);
  }
  /// A warning that ends with `mend` if the chain has hardly moved, or none.
  std::vector<std::string> warnings(const std::string& mend) const;
};

RunningCovariance moments_of(std::span<const Point> population);
/// With correlations shrunk, so that it has full rank however few the points.
Matrix shrunk_covariance(const RunningCovariance& moments);
Matrix diagonal_covariance(std::span<const double> deviations);

}  // namespace bann::support
