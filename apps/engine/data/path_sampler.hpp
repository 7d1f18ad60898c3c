// Takes the samples of a predictive distribution along paths, each feeding on its own values.
#pragma once

#include <cstddef>
#include <functional>
#include <span>
#include <vector>

#include "bann/forecast.hpp"
#include "data/path_inputs.hpp"

namespace bann {

/// The samples of one row, on the model's scale.
struct Sampled {
  std::size_t row = 0;
  std::size_t origin = 0;  ///< the first row of its path
  std::size_t step = 0;    ///< along that path
  std::size_t ahead = 0;   ///< see Forecast
  double target = 0;
  std::vector<double> outputs;       ///< the model's first
  std::vector<double> values;        ///< with noise
  std::size_t strayed = 0;           ///< how many have left the training range
  std::vector<std::size_t> outside;  ///< for each input, in how many it is beyond its own range

  /// Takes in other samples of the same row.
  void add(const Sampled& other);
  Forecast summary(Predictive& predictive, const Questions& questions) &&;
};

class PathSampler {
 public:
  using Values = std::vector<double>;

  /// Keep all three while this lives.
  PathSampler(const Run& run, const Predictive& predictive, const Frame& frame);

  const PathInputs& inputs() const { return inputs_; }
  const Extrapolation& extrapolation() const { return extrapolation_; }
  bool fed() const { return inputs_.reach() > 0; }  ///< the target is among the inputs
  bool correlated() const { return correlated_; }   ///< a prediction uses the last step's error
  /// The nearest lag at which a prediction depends on the target; 0 if at none.
  std::size_t nearest() const { return nearest_; }
  /// The row one step of a path before another, and after it, or Frame::none.
  std::size_t earlier(std::size_t row) const { return earlier_[row]; }
  std::size_t next(std::size_t row) const { return next_[row]; }

  // Paths that reach `first_row` or beyond.
  /// One across each gap in the target, and on as far as its lags reach.
  std::vector<Path> across_gaps(std::size_t first_row) const;
  /// A blind one from each known target, for so many steps or as far as the rows go.
  std::vector<Path> from_every_target(std::size_t steps, std::size_t first_row) const;

  /// Follows only these samples of the predictive distribution.
  void keep_samples(std::vector<std::size_t> samples) { samples_ = std::move(samples); }
  /// Ties each sample's noise to that of its last step by a normal copula with this correlation,
  /// which leaves the noise of any one step as it was.
  void tie_noise(double correlation) { tie_ = correlation; }
  /// Paths take the same noise, so that a forecast does not depend on which others are made. After
  /// this, few of them do, and Monte Carlo errors cancel in a score over many.
  void vary_noise() { varied_ = true; }
  /// Calls `visit` for each step after an origin that can be predicted, in order along each path.
  void follow(std::vector<Path> paths, const std::function<void(Sampled)>& visit);

 private:
  void run_whole_series(const std::vector<Path>& paths);
  void follow_batch(std::span<Path> paths, const std::function<void(Sampled)>& visit);
  std::size_t stream_of(std::size_t step) const;
  Values probabilities(std::size_t step, Values& normals) const;
  void advance(std::span<Path* const> paths, const std::vector<std::vector<Values>>& inputs,
               std::size_t step, std::span<const double> probabilities);
  Sampled sampled(const Path& path, const std::vector<Values>& inputs, std::size_t step) const;

  const Run& run_;
  const Predictive& predictive_;
  PathInputs inputs_;
  Extrapolation extrapolation_;
  std::size_t width_;  ///< the outputs of a row
  bool correlated_;
  std::size_t nearest_;
  std::size_t reach_;  ///< the farthest lag at which a prediction depends on the target
  std::vector<std::size_t> previous_;  ///< each row's, at the step that lags count
  std::vector<std::size_t> earlier_;   ///< the same along a path, which may take longer steps
  std::vector<std::size_t> next_;
  std::vector<std::size_t> samples_;
  double tie_ = 0;
  bool varied_ = false;
  std::size_t steps_taken_ = 0;  ///< by earlier batches, if the noise is varied
  std::vector<Values> series_;   ///< a sequential model's outputs, by row, sample and output
};

}  // namespace bann
