// Scores of the probabilities of classes, and the simple classifiers that a model should beat.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "bann/dataset.hpp"
#include "bann/support/linear_algebra.hpp"

namespace bann::predictions {

/// A row for each row of Dataset::all, and a column for each class.
using Probabilities = support::Matrix;

/// The first of the most probable.
std::size_t likeliest(std::span<const double> probabilities);

/// Forecasts of an event whose probabilities lie in one tenth of the range.
struct Bin {
  double count = 0;
  double expected = 0;  ///< the sum of their probabilities
  double happened = 0;
};
struct Reliability {
  std::vector<Bin> bins = std::vector<Bin>(10);
  void add(double probability, bool happened);
};

struct ClassScores {
  double accuracy = 0;
  double log_predictive = 0;
  double brier = 0;              ///< summed over the classes, and halved if there are two
  double calibration_error = 0;  ///< of the likeliest class, in ten bins (Guo et al. 2017)
  double auc = 0;                ///< of each class against the rest, averaged
  double confidence = 0;         ///< the mean probability of the likeliest class
};
ClassScores score_classes(const Probabilities& probabilities, std::span<const double> observed,
                          std::span<const std::size_t> rows);

/// The most probable fit to the model's own inputs, with a standard normal prior on each slope.
Probabilities logistic_probabilities(const Dataset& data);
/// Each class's share of the training rows.
Probabilities base_rates(const Dataset& data);

}  // namespace bann::predictions
