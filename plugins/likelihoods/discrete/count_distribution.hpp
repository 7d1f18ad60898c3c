// The negative binomial distribution by its mean μ and its dispersion α, with the variance
// μ + α μ². With α = 0 it is Poisson's.
#pragma once

#include <vector>

namespace bann::discrete {

/// The terms of the log probability that do not depend on the mean:
/// ln Γ(y + 1/α) − ln Γ(1/α) + y ln α − ln y!, with their derivative by ln α.
class CountTerms {
 public:
  struct Term {
    double value = 0;
    double by_log_dispersion = 0;
  };

  /// Every block of a pass asks for the same, so each thread keeps its last.
  static CountTerms& of(double dispersion);
  Term at(double count);

 private:
  double dispersion_ = 0;
  std::vector<Term> small_{{}};  ///< from 0 up, as far as has been asked
};

struct CountDistribution {
  double mean = 0;
  double dispersion = 0;

  double log_probability(double count) const;
  double at_most(double count) const;
  /// The least count whose at_most() reaches the probability.
  double quantile(double probability) const;
};

}  // namespace bann::discrete
