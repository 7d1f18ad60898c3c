#include "bann/support/censoring.hpp"

#include <cmath>

#include "bann/support/statistics.hpp"

namespace bann::support {

NormalUpdate::NormalUpdate(double z, double side) {
  constexpr double half_log_two_pi = 0.91893853320467274178;
  constexpr double far_tail =
      30;  // where the series below has ten digits, and erfc is near its end
  log_likelihood = (-z * z / 2) - half_log_two_pi;
  mean = z;
  if (side == 0) return;
  const double limit = side * z;  // as if the value were above it
  double hazard = 0;
  double excess = 0;  // of the mean over the limit
  if (limit > far_tail) {
    const double q = 1 / (limit * limit);
    excess = (1 - (q * (2 - (q * (10 - (74 * q)))))) / limit;
    hazard = limit + excess;
    log_likelihood -= std::log(hazard);
  } else {
    const double beyond = normal_cdf(-limit);
    hazard = std::exp(log_likelihood) / beyond;
    excess = hazard - limit;
    log_likelihood = std::log(beyond);
  }
  mean = side * hazard;
  explained = hazard * excess;
  explained_by_z = side * ((explained * (hazard + excess)) - hazard);
}

}  // namespace bann::support
