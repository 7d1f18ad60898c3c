// Scores of point predictions, and the simple predictors that a model should beat.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "bann/run.hpp"

namespace bann::predictions {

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
