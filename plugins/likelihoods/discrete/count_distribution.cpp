#include "count_distribution.hpp"

#include <algorithm>
#include <boost/math/special_functions/beta.hpp>
#include <boost/math/special_functions/digamma.hpp>
#include <boost/math/special_functions/gamma.hpp>
#include <cmath>
#include <numeric>

#include "bann/support/statistics.hpp"

namespace bann::discrete {
namespace {

namespace policies = boost::math::policies;
using Policy = policies::policy<
    policies::promote_double<false>, policies::domain_error<policies::ignore_error>,
    policies::pole_error<policies::ignore_error>, policies::overflow_error<policies::ignore_error>,
    policies::evaluation_error<policies::ignore_error>>;

/// So many steps from one count to the next cost about as much as one special function.
constexpr double short_walk = 256;
/// Beyond this mean the special functions are slow, and the approximation below is within about 1%.
constexpr double largest_exact_mean = 1e9;

/// The quantile of a gamma distribution with the same mean and variance (Wilson and Hilferty 1931).
double rough_quantile(const CountDistribution& counts, double probability) {
  const double ninth = ((1 / counts.mean) + counts.dispersion) / 9;
  const double root = 1 - ninth + (support::normal_quantile(probability) * std::sqrt(ninth));
  return std::floor(counts.mean * std::pow(std::max(root, 0.0), 3));
}

}  // namespace

CountTerms& CountTerms::of(double dispersion) {
  thread_local CountTerms last;
  if (last.dispersion_ != dispersion) {
    last.dispersion_ = dispersion;
    last.small_.resize(1);
  }
  return last;
}

CountTerms::Term CountTerms::at(double count) {
  constexpr double most_listed = 1024;
  if (!(count >= 0)) return {std::isnan(count) ? count : -HUGE_VAL, 0};
  if (count < most_listed) {
    const auto place = static_cast<std::size_t>(count);
    while (small_.size() <= place) {
      const double before = small_.size() - 1.0;
      const double excess = before * dispersion_;
      small_.push_back({small_.back().value + std::log((1 + excess) / (before + 1)),
                        small_.back().by_log_dispersion + (excess / (1 + excess))});
    }
    return small_[place];
  }
  const double log_factorial = support::log_gamma(count + 1);
  if (dispersion_ == 0) return {-log_factorial, 0};
  const double size = 1 / dispersion_;
  return {support::log_gamma(count + size) - support::log_gamma(size) +
              (count * std::log(dispersion_)) - log_factorial,
          count - (size * (boost::math::digamma(count + size, Policy()) -
                           boost::math::digamma(size, Policy())))};
}

double CountDistribution::log_probability(double count) const {
  const double normaliser =
      dispersion > 0 ? (count + (1 / dispersion)) * std::log1p(dispersion * mean) : mean;
  return CountTerms::of(dispersion).at(count).value + (count > 0 ? count * std::log(mean) : 0) -
         normaliser;
}

double CountDistribution::at_most(double count) const {
  if (count < 0) return 0;
  if (dispersion == 0) return boost::math::gamma_q(std::floor(count) + 1, mean, Policy());
  const double ratio = dispersion * mean;
  // The lesser of the two arguments keeps its digits.
  return ratio < 1
             ? boost::math::ibetac(std::floor(count) + 1, 1 / dispersion, ratio / (1 + ratio),
                                   Policy())
             : boost::math::ibeta(1 / dispersion, std::floor(count) + 1, 1 / (1 + ratio), Policy());
}

// Newton's steps, kept within a bracket, come near it. A walk from count to count does the rest.
double CountDistribution::quantile(double probability) const {
  if (!(mean < largest_exact_mean)) return rough_quantile(*this, probability);
  const bool far = mean > short_walk / 4;
  double count = far ? rough_quantile(*this, probability) : 0;
  double mass = std::exp(log_probability(count));
  double reached = count > 0 ? at_most(count) : mass;
  const auto ratio_to_next = [&](double from) {
    return mean * (1 + (dispersion * from)) / ((1 + (dispersion * mean)) * (from + 1));
  };
  double too_low = -1;
  double enough = HUGE_VAL;
  constexpr double largest_whole = 1e15;
  while (enough - too_low > 1 && count < largest_whole && !std::isnan(reached)) {
    const bool up = reached < probability;
    (up ? too_low : enough) = count;
    const double jump = (probability - reached) / mass;
    if (std::abs(jump) <= short_walk || (count < short_walk && !far)) {
      if (up) {
        reached += mass *= ratio_to_next(count++);
      } else {
        if (count == 0 || reached - mass < probability) return count;
        reached -= mass;
        mass /= ratio_to_next(--count);
      }
      // Rounding may leave a probability near 1 out of reach.
      if (up && mass < 1e-20 && count > mean) return count;
      continue;
    }
    const double reach = std::isinf(enough) ? (2 * (count + mean)) + short_walk : enough;
    count = std::round(count + jump);
    if (!(count > too_low && count < reach)) count = std::ceil(std::midpoint(too_low, reach));
    mass = std::exp(log_probability(count));
    reached = at_most(count);
  }
  return std::isinf(enough) ? count : enough;
}

}  // namespace bann::discrete
