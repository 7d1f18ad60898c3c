// When a candidate set cannot be decided, and why. Whatever ranks or weighs models asks here first.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "bann/support/comparison.hpp"

namespace bann::support {

/// Why nothing is selected and no probability given. All is empty if there is no doubt.
struct Doubt {
  std::string note;    ///< a few words, for a table
  std::string reason;  ///< a clause
  std::string advice;  ///< sentences; empty if the run's own status says what to do

  explicit operator bool() const { return !note.empty(); }
};

/// A rival that is unfinished or failed might have won.
Doubt missing_rivals(const CandidateSet& set);
Doubt damaged_file(const StoredRun& run, const std::string& name);
Doubt persistent_errors(double inflation);

/// The most that a known fault may move a probability which is still given.
inline constexpr double probability_tolerance = 0.05;

/// A candidate set as one estimator sees it. Each list has an entry for each run: null or NaN for a
/// run with no estimate.
struct Weighing {
  std::vector<const StoredEvidence*> estimates;
  std::vector<double> log_evidence;  ///< in the target's own units, where the runs know them
  /// The same, with each difference in fit from the best model divided by its inflation.
  std::vector<double> discounted;
  double inflation = 1;  ///< of the difference that loses most by that
  Doubt doubt;           ///< of anything but persistence, whose effect the caller judges

  /// Whether discounting moves a model's probability, at equal odds, beyond the tolerance.
  bool probabilities_move() const;
};
/// `diagnostic` is the caller's name, as given to record_fit().
Weighing weigh_evidence(const CandidateSet& set, const std::string& estimator,
                        const std::string& diagnostic);

/// In proportion to the exponentials; zero for NaN.
std::vector<double> probabilities_of(std::span<const double> logs);

}  // namespace bann::support
