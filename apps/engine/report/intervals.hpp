// 95% intervals for a mean over replicates, which count the chance in the scored rows as well.
#pragma once

#include <limits>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "bann/study.hpp"

namespace bann::report {

struct Mean {
  static constexpr double unknown = std::numeric_limits<double>::quiet_NaN();
  double count = 0;
  double value = unknown;
  double half_width = unknown;
  double least = unknown;
  double most = unknown;
  double std_error = unknown;  ///< from the spread of the replicates alone, as papers give it
};

/// With the t interval of independent values.
Mean mean_of(std::span<const double> values);

/// The rows of one split, as the run's predictions.csv has them. Empty if it is missing.
struct ScoredRows {
  std::vector<double> numbers;   ///< in the source
  std::vector<double> from_end;  ///< of the file: the order of time, whatever the spin-up
  std::vector<double> observed;
  bool series = false;
  /// What each row adds to a score's error, to first order, by the score's column in metrics.csv.
  /// A score is here only if the rows give back its stored value.
  std::map<std::string, std::vector<double>> influences;
};
ScoredRows read_scored_rows(const StoredRun& run, const std::string& split,
                            const std::map<std::string, double>& stored_scores);

/// Whether any row is scored in two of these.
bool overlap(std::span<const ScoredRows* const> runs);

/// One replicate's score, or with `less` its difference from another run's.
struct Replicate {
  double value = 0;
  const ScoredRows* rows = nullptr;
  const ScoredRows* less = nullptr;
};

/// The mean of a score. `shared` says that the replicates draw their rows from one set. There is no
/// interval if it needs the rows' influences and they are not there.
Mean mean_over_rows(std::span<const Replicate> replicates, const std::string& score, bool shared);

}  // namespace bann::report
