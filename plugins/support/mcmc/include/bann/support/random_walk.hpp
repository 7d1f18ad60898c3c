// What random-walk samplers share: first step sizes, and their tuning.
#pragma once

#include <cmath>
#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include "bann/support/linear_algebra.hpp"
#include "bann/target.hpp"

namespace bann::support {

/// For each coordinate, roughly its standard deviation with the others held at an evaluated point.
/// Found from the density alone, within any bounds, at about ten evaluations a coordinate.
std::vector<double> probe_scales(Target& target, const Point& point);

/// The best scale for a normal target whose covariance the proposal has (Gelman et al. 1996).
inline double optimal_scale(std::size_t dimension) {
  return 2.4 / std::sqrt(static_cast<double>(dimension));
}

/// Steers a proposal's scale toward an acceptance rate, by ever smaller corrections.
struct ScaleTuner {
  double scale = 1;
  double goal = 0.234;
  double updates = 0;  ///< set to 0 when the proposal changes, to correct boldly again

  /// The gain ends as 1/n, so that the scale suits the whole run and not its last few states.
  void update(double acceptance) {
    ++updates;
    scale *=
        1 + ((acceptance - goal) * (updates < 100 ? 1 / std::sqrt(updates + 3) : 10 / updates));
  }
  /// One correction for the mean acceptance of many steps.
  void update_batch(double acceptance) { scale *= std::exp(2 * (acceptance - goal)); }
};

struct AcceptanceTally {
  double sum = 0;
  double steps = 0;

  void add(double acceptance) {
    sum += acceptance;
    ++steps;
  }
  double rate() const { return sum / steps; }
  /// A warning that ends with `mend` if the chain has hardly moved, or none.
  std::vector<std::string> warnings(const std::string& mend) const;
};

RunningCovariance moments_of(std::span<const Point> population);
/// With correlations shrunk, so that it has full rank however few the points.
Matrix shrunk_covariance(const RunningCovariance& moments);
Matrix diagonal_covariance(std::span<const double> deviations);

}  // namespace bann::support
