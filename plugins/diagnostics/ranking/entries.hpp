// Each way of sampling on each posterior of a study, over its replicates.
#pragma once

#include <string>
#include <vector>

#include "bann/study.hpp"

namespace bann::ranking {

/// A run's table of its error as its draws grow, and that table's columns.
inline constexpr const char* errors_table = "errors";
inline const std::vector<std::string> errors_columns{"draws", "evaluations_to_go", "error",
                                                     "prediction_error", "log_likelihood_error"};

/// What some draws cost, warm-up included, and their squared errors.
struct Reading {
  double evaluations = 0;
  double seconds = 0;
  double both = 0;
  double predictions = 0;
  double log_likelihood = 0;
};

struct Entry {
  std::string problem;
  std::string variant;
  std::string lacks;           ///< why it has no score, if it has none
  bool equal_budget = false;   ///< whether `score` is read at the budget that all were given
  std::vector<Reading> curve;  ///< means over the replicates
  Reading score;
  /// The mean squared error is taken to be gamma-distributed, with this shape.
  double shape = 0;
  double replicates = 0;
  double reference_error = 0;  ///< squared

  double draws() const { return 1 / score.both; }
  double per_evaluation() const { return draws() / score.evaluations; }
  double per_second() const { return draws() / score.seconds; }
  /// An end of an interval for draws().
  double draws_quantile(double probability) const;
  /// The least squared error that the reference can tell from its own.
  double resolution() const;
};

/// In the order of the experiment.
std::vector<Entry> entries_of(const Study& study);
/// The different values of one member, in order.
std::vector<std::string> distinct(const std::vector<Entry>& entries, std::string Entry::* member);

}  // namespace bann::ranking
