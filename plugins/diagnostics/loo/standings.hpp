// A candidate set by leave-one-out: the runs in order, and whether that order can be believed.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "bann/support/doubts.hpp"
#include "bann/support/persistence.hpp"
#include "pointwise.hpp"

namespace bann {

/// Differences in elpd below this are too small to act on (Sivula et al. 2020).
inline constexpr double small_difference = 4;

/// A sum over the rows, with the error that comes of their being a sample.
struct Total {
  double sum;
  double error;

  /// Where a row has a `weight` below 1, its neighbours are like it, and the error is the larger.
  explicit Total(const std::vector<double>& rows, double weight = 1);
  double probability_positive() const;
};

struct Standings {
  struct Entry {
    std::size_t index = 0;  ///< into the candidate set
    std::string name;
    std::vector<double> rows;  ///< each one's elpd, in the target's own units where they are known
    double elpd = 0;
    double p_loo = 0;
    double weight = 1;  ///< of a row in its likelihood
    Untrusted untrusted;
    support::Errors errors;
  };

  std::vector<Entry> entries;  ///< best first; none if a rival's rows are not to be had
  support::Doubt doubt;

  std::vector<double> stacking_weights() const;
};

/// From the pointwise `file` that `diagnostic` wrote for each run.
Standings standings_of(const support::CandidateSet& set, const std::string& diagnostic,
                       const std::string& file);

Total lead(const Standings::Entry& a, const Standings::Entry& b);
/// What could move the probability that `ahead` predicts better than `behind` beyond the tolerance.
support::Doubt doubt_between(const Standings::Entry& ahead, const Standings::Entry& behind);

}  // namespace bann
