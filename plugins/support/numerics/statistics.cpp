#include "bann/support/statistics.hpp"

#include <algorithm>
#include <boost/math/distributions/students_t.hpp>
#include <boost/math/special_functions/beta.hpp>
#include <boost/math/special_functions/erf.hpp>
#include <boost/math/special_functions/gamma.hpp>
#include <cmath>
#include <limits>
#include <numbers>
#include <numeric>

namespace bann::support {
namespace {

namespace policies = boost::math::policies;
// Stay in double precision, and answer NaN or infinity as <cmath> does.
using Policy = policies::policy<
    policies::promote_double<false>, policies::domain_error<policies::ignore_error>,
    policies::pole_error<policies::ignore_error>, policies::overflow_error<policies::ignore_error>>;
constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();

}  // namespace

double mean(std::span<const double> x) {
  return std::accumulate(x.begin(), x.end(), 0.0) / static_cast<double>(x.size());
}

double variance(std::span<const double> x) {
  if (x.size() < 2) return not_a_number;
  const double centre = mean(x);
  double squares = 0;
  for (const double value : x) squares += (value - centre) * (value - centre);
  return squares / static_cast<double>(x.size() - 1);
}

double sorted_quantile(std::span<const double> sorted, double probability) {
  if (sorted.empty()) return not_a_number;
  const double place = probability * static_cast<double>(sorted.size() - 1);
  const auto below = static_cast<std::size_t>(place);
  const double share = place - static_cast<double>(below);
  return share == 0 ? sorted[below] : std::lerp(sorted[below], sorted[below + 1], share);
}

double quantile(std::vector<double> x, double probability) {
  if (std::ranges::any_of(x, [](double value) { return std::isnan(value); })) return not_a_number;
  std::ranges::sort(x);
  return sorted_quantile(x, probability);
}

double log_sum_exp(std::span<const double> x) {
  if (x.empty()) return -std::numeric_limits<double>::infinity();
  const double largest = *std::ranges::max_element(x);
  if (!std::isfinite(largest)) return largest;
  double sum = 0;
  for (const double value : x) sum += std::exp(value - largest);
  return largest + std::log(sum);
}

double log_mean_exp(std::span<const double> x) {
  return log_sum_exp(x) - std::log(static_cast<double>(x.size()));
}

double normal_cdf(double z) { return 0.5 * std::erfc(-z / std::numbers::sqrt2); }

double normal_quantile(double probability) {
  return -std::numbers::sqrt2 * boost::math::erfc_inv(2 * probability, Policy());
}

double chi_squared_cdf(double x, double degrees) {
  return boost::math::gamma_p(degrees / 2, x / 2, Policy());
}

double chi_squared_quantile(double probability, double degrees) {
  return 2 * boost::math::gamma_p_inv(degrees / 2, probability, Policy());
}

double student_t_quantile(double probability, double degrees) {
  return boost::math::quantile(boost::math::students_t_distribution<double, Policy>(degrees),
                               probability);
}

double log_gamma(double x) { return boost::math::lgamma(x, Policy()); }

}  // namespace bann::support
