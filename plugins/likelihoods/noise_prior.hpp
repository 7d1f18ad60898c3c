// The prior of the noise's variance, which the built-in likelihoods share: scaled-inverse-χ²(ν, S).
//
// It adds νS to the sum of squared errors, so an S above the noise sets a floor on the limits. Yet
// an S far below it lets a network with more weights than rows pass through every row, where its
// chains stick and its limits fail. The default is therefore as low as the training rows warrant.
#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

#include "bann/dataset.hpp"
#include "bann/options.hpp"
#include "bann/random.hpp"
#include "bann/support/linear_algebra.hpp"
#include "bann/support/statistics.hpp"
#include "bann/variance.hpp"

namespace bann {

inline std::vector<Option> with_noise_prior(std::vector<Option> options) {
  options.push_back(Option::real("degrees", 0.1, "ν of the variance's prior").above(0));
  options.push_back(
      Option::real("scale", {},
                   "S of the variance's prior; absent, 0.01 of the target's variance or, if less, "
                   "what a polynomial in the inputs leaves, and tenfold less for each 25 training "
                   "rows past 200")
          .above(0));
  return options;
}

/// The least residual variance of the target's regressions on ever more terms of a polynomial,
/// which are made orthonormal as they come by the Gram–Schmidt process.
inline double polynomial_residual_variance(const Rows& rows) {
  constexpr std::size_t most_curved_terms = 60;  // keeps the cost near a millisecond
  constexpr std::size_t least_spare_rows = 2;
  constexpr double dependent = 1e-10;  // the share of a term's length below which it is not new
  struct Term {
    std::vector<double> values;
    std::size_t last_input = 0;
  };
  const std::size_t count = rows.size();
  const std::size_t most =
      std::max(rows.inputs() + 1, std::min(count / 2, rows.inputs() + 1 + most_curved_terms));
  std::vector<Term> terms;
  const auto orthogonalise = [&](std::vector<double>& x) {
    for (const Term& term : terms) {
      support::add_scaled(-support::dot(term.values, x), term.values, x);
    }
  };
  std::vector<double> residuals(rows.target().begin(), rows.target().end());
  double least = INFINITY;
  const auto add = [&](std::vector<double> x, std::size_t input) {
    const double before = std::sqrt(support::dot(x, x));
    orthogonalise(x);
    orthogonalise(x);  // once leaves too much rounding
    const double length = std::sqrt(support::dot(x, x));
    if (!(length > dependent * before)) return;
    for (double& value : x) value /= length;
    support::add_scaled(-support::dot(x, residuals), x, residuals);
    terms.push_back({std::move(x), input});
    least = std::min(least, support::dot(residuals, residuals) / (count - terms.size()));
  };
  const auto room = [&] { return terms.size() < most && terms.size() + least_spare_rows < count; };
  if (room()) add(std::vector(count, 1.0), 0);
  for (std::size_t t = 0; t < terms.size() && room(); ++t) {  // the terms grow meanwhile
    for (std::size_t k = terms[t].last_input; k < rows.inputs() && room(); ++k) {
      std::vector<double> product = terms[t].values;
      for (std::size_t i = 0; i < count; ++i) product[i] *= rows.input(k)[i];
      add(std::move(product), k);
    }
  }
  return least;
}

inline double default_noise_scale(const Rows& rows) {
  // As shares of the target's variance. The largest is the scale of Kingston's (2006) weights; the
  // least keeps the posterior of an exact fit wider than the rounding of doubles.
  constexpr double largest = 0.01;
  constexpr double least = 1e-18;
  // Each row makes it harder to pass through them all: with this many, chains no longer try.
  constexpr double enough_rows = 200;
  constexpr double rows_a_decade = 25;
  const double variance = support::variance(rows.target());
  if (!std::isnormal(least * variance)) return largest;  // a stored run is opened with no rows
  const double fall = std::pow(10, -std::max(0.0, rows.size() - enough_rows) / rows_a_decade);
  if (largest * fall <= least) return least * variance;
  const double share = std::min(largest, polynomial_residual_variance(rows) / variance);
  return std::max(least, share * fall) * variance;
}

inline Variance noise_prior(const Options& options, const Dataset& data) {
  return {"noise_variance",
          options.has("scale") ? options.real("scale") : default_noise_scale(data.train),
          options.real("degrees")};
}

/// The same prior for a likelihood that keeps the variance's log among its own parameters. All is
/// done in logs, since draws from a prior this vague can pass the largest double.
class LogVariancePrior {
 public:
  explicit LogVariancePrior(const Variance& prior)
      : shape_(prior.degrees / 2),
        rate_(shape_ * prior.scale),
        constant_((shape_ * std::log(rate_)) - support::log_gamma(shape_)) {}

  double log_density(double x) const { return constant_ - (shape_ * x) - (rate_ * std::exp(-x)); }
  double slope(double x) const { return (rate_ * std::exp(-x)) - shape_; }
  double draw(Rng& rng) const { return std::log(rate_) - rng.log_gamma(shape_); }
  /// The most probable value, given `count` normal errors with this sum of squares.
  double mode(double count, double squares) const {
    return std::log((rate_ + (squares / 2)) / (shape_ + (count / 2)));
  }

 private:
  double shape_;
  double rate_;
  double constant_;
};

}  // namespace bann
