// The parts of bridge sampling (Meng and Wong 1996), and estimates with errors.
#pragma once

#include <cstddef>
#include <functional>
#include <limits>
#include <span>
#include <string>
#include <vector>

#include "bann/evidence.hpp"
#include "bann/random.hpp"
#include "bann/support/linear_algebra.hpp"

namespace bann::support {

/// The log of a mass, with its standard error.
struct LogMass {
  double value = std::numeric_limits<double>::quiet_NaN();
  double error = std::numeric_limits<double>::infinity();
};

/// In nats: to what an equation for a log mass is solved, far within any Monte Carlo error.
inline constexpr double log_mass_tolerance = 1e-9;

/// Pools independent, unbiased estimates of one mass, given as logs.
LogMass pool_repeats(std::span<const double> logs);
/// The sum of masses whose errors are independent.
LogMass add_masses(std::span<const LogMass> parts);
/// The standard error of an estimate, from its values with each of its batches left out in turn.
double jackknife_error(std::span<const double> left_out);
/// An estimate from correlated batches. Its error is from leaving out each of `runs` runs of them
/// in turn, and is infinite if there are too few. `without(first, end)` estimates from the rest.
LogMass jackknife(std::size_t batches, std::size_t runs,
                  const std::function<double(std::size_t, std::size_t)>& without);
/// The mean of chains' own estimates. Its error is what theirs imply, or their spread if larger.
LogMass average_chains(std::span<const LogMass> chains);
/// Whether `a` is above `b` by more than chance explains.
bool exceeds(LogMass a, LogMass b);

/// An estimate that is reliable if it has no faults, and a value with an error of at most
/// `largest_error`: above half a nat, an error is itself unsure. `scope` ends the note.
Estimate judged(LogMass evidence, std::vector<std::string> faults, const std::string& scope,
                double largest_error = 0.5);

/// Why a run's draws cannot stand for its posterior, whatever estimator uses them.
std::vector<std::string> faults_of_draws(const Run& run);

/// A normalised density fitted to draws. Along their principal axes, widest first, each coordinate
/// is normal about a quadratic in the widest few before it, so that it follows a curved ridge.
class CurvedNormal {
 public:
  /// One draw in each row. False if they do not span the space.
  bool fit(const Matrix& draws);
  std::vector<double> draw(Rng& rng) const;
  double log_density(std::span<const double> x) const;

 private:
  std::vector<double> features(std::span<const double> x) const;

  std::vector<double> centre_;
  Matrix whiten_;           ///< onto the principal axes, in standard deviations
  Matrix colour_;           ///< the transpose of its inverse
  std::size_t curved_ = 0;  ///< how many axes enter the quadratic
  std::vector<double> feature_mean_;
  Cholesky factor_;  ///< of the features' covariance: a row regresses one on those before it
  double log_constant_ = 0;
};

struct Bridged {
  LogMass mass;
  double overlap = 0;  ///< of posterior and reference, from 0 to 1
  /// How many independent draws lie where the two overlap, on the side that has fewer.
  double shared_draws = 0;
  double unconfirmed = 1;  ///< the share of the mass from chains that no other chain agrees with
};

/// The optimal bridge. Each list holds ln(unnormalised posterior / reference): at one chain's
/// draws, in order, and at independent draws of the reference.
Bridged bridge(std::span<const double> at_posterior, std::span<const double> at_reference);

/// A chain's draws, with the reference that was fitted to other draws of that chain.
struct Basin {
  std::vector<double> log_posterior;  ///< at each draw
  Matrix log_references;              ///< of every basin's reference (columns) at each draw (rows)
  std::vector<double> at_reference;   ///< as for bridge(), at draws of its own reference
};

/// The mass of all that the chains visited. Each point is shared among the references in
/// proportion to their densities, so chains in one mode are averaged and distinct modes are added.
/// The overlap is the mean by mass; shared_draws likewise.
Bridged bridge_basins(std::span<const Basin> basins);

}  // namespace bann::support
