// Scores of point predictions, and the simple predictors that a model should beat.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "bann/findings.hpp"
#include "bann/predictive.hpp"
#include "bann/run.hpp"

namespace bann::predictions {

/// Those of Dataset::all in a split, after the model's spin-up.
std::vector<std::size_t> scored_rows(const Run& run, Split split);
/// The test rows, or else the validation rows, or else the training rows.
std::vector<std::size_t> headline_rows(const Run& run);
void note_outside(const Dataset& data, std::span<const Prediction> predictions,
                  std::span<const std::size_t> rows, Findings& findings);

/// Rows::censoring for a row of Dataset::all; 0 if the data have none.
double side_of(const Dataset& data, std::size_t row);
/// 1 if the value is within the limits, else 0. For a censored row, the probability that it is.
double share_inside(const Prediction& p, double observed, double side);
/// A prediction beyond a censored row's limit is moved to it, where it has no error.
std::vector<double> held_at_limits(const Dataset& data, std::vector<double> points);

struct Scores {
  double rmse = 0;
  double mae = 0;
  double ce = 0;    ///< Nash and Sutcliffe's efficiency
  double kge = 0;   ///< Kling–Gupta efficiency (Gupta, Kling, Yilmaz and Martinez 2009)
  double bias = 0;  ///< mean of predicted less observed
};

/// Over those of `rows` that have a prediction.
Scores score(std::span<const double> predicted, std::span<const double> observed,
             std::span<const std::size_t> rows);

// Each gives every row of Dataset::all in the target's own units, or nothing if it cannot. With
// `last_error` it also knows the error of the row before, as a model with correlated errors does.
std::vector<double> deterministic_predictions(const Run& run, bool last_error);
std::vector<double> linear_predictions(const Dataset& data, bool last_error);

}  // namespace bann::predictions
