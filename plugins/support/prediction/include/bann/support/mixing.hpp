// How far a run's chains can be trusted, and how well its predictions would repeat.
#pragma once

#include <cstdint>
#include <string>

#include "bann/row_selection.hpp"
#include "bann/run.hpp"
#include "bann/study.hpp"

namespace bann::support {

/// A run's summary holds it under "mixing", as a number. These numbers are stored.
enum class Mixing : std::uint8_t {
  unsettled = 0,
  ensemble = 1,  ///< independent chains that do not mix, but whose predictions together repeat
  converged = 2
};
/// The R-hat at which sampling may stop (Vehtari et al. 2021).
inline constexpr double settled_rhat = 1.01;
/// Chains have not converged if more of the posterior than this may be in modes that they missed.
inline constexpr double most_missed_mass = 0.1;

/// The name of a run's Mixing; empty if it has none.
std::string mixing_of(const StoredRun& run);

/// The Monte Carlo error of the predictive mean and 95% limits, as a share of the limits' width:
/// the median over the three and over the rows. It comes from the spread between the chains, or
/// between the halves of a lone one, so it holds whether or not they mix.
double monte_carlo_error(const Run& run, RowSelection& rows);

}  // namespace bann::support
