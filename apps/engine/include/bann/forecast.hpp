// Predictions for new rows, several steps ahead where the target's own past is not known.
#pragma once

#include <cstddef>
#include <vector>

#include "bann/frame.hpp"
#include "bann/predictive.hpp"

namespace bann {

struct ForecastRequest {
  Questions questions;
  /// Above 1, each row is predicted as if the target were last seen that many steps before it.
  std::size_t ahead = 1;
  std::size_t first_row = 0;  ///< earlier rows of the frame serve only as history
};

struct Forecast {
  std::size_t row = 0;  ///< of the frame
  Prediction prediction;
  /// Steps since the last target that was used; 0 if the prediction uses none.
  std::size_t ahead = 0;
  /// The inputs beyond their range on the training rows, in a telling share of the samples.
  std::vector<std::size_t> outside;
  bool withheld = false;  ///< those are of a category never seen in training, and it has no values
};

struct Forecasts {
  std::vector<Forecast> rows;  ///< those that could be predicted, in order
  bool has_mean = true;
};

/// The frame needs the run's columns, the target's among them, though that may be all NaN. Where a
/// prediction needs a target that is unknown, each sample feeds on its own simulated values, so the
/// limits widen with every step, and a sample that once leaves the training range counts as outside
/// it from then on. Other inputs are taken to be exact.
Forecasts forecast(const Run& run, const Frame& frame, const ForecastRequest& request);

}  // namespace bann
