// The posterior predictive distribution of a run, in the target's own units.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "bann/extrapolation.hpp"
#include "bann/run.hpp"

namespace bann {

struct Questions {
  std::vector<double> probabilities;  ///< of the quantiles wanted, beside the usual three
  std::vector<double> thresholds;     ///< in the target's own units
  bool deviation = false;             ///< whether Prediction::deviation is wanted
};

/// One row's distribution. The limits hold 95%.
struct Prediction {
  double mean = 0;  ///< NaN if a few samples dominate it, or see Predictive::has_mean
  double median = 0;
  double lower = 0;
  double upper = 0;
  double mean_lower = 0;  ///< of the model's first output alone, without noise
  double mean_upper = 0;

  // Scores against the row's target; NaN where that is.
  double log_density = 0;  ///< at the zero of a Scale::non_negative target, the log of its mass
  double crps = 0;         ///< NaN too unless Predictive::has_mean, since it is then infinite
  double probability = 0;  ///< of a value below the target: the probability integral transform

  std::vector<double> quantiles;
  std::vector<double> exceedances;  ///< the probability of passing each threshold
  double deviation = 0;             ///< the standard deviation, if asked for; NaN with no mean

  double outside_share = 0;  ///< of the samples that lie beyond the training rows
  /// Enough samples to carry a limit with them.
  static constexpr double telling_share = 0.025;
  bool outside_range() const { return outside_share > telling_share; }

  /// For classes, in the order of Dataset::classes. They have no mean, median or limits.
  std::vector<double> class_probabilities;
};

/// Represents the distribution by samples: a draw, and the quantile of its noise at a probability
/// of its own. The probabilities are stratified and the same for every row, so a prediction is a
/// function of the run and the row alone, with far less error than random noise would leave.
/// Beyond the training rows the outputs are those of Extrapolation.
class Predictive {
 public:
  /// Takes evenly spaced draws if there are more than `most_samples`, and repeats them if there
  /// are few. Keep `run` while this lives.
  explicit Predictive(const Run& run, std::size_t most_samples = 4000);

  std::size_t samples() const { return draws_.size(); }
  /// False if undoing the target's transform leaves tails too heavy for a mean.
  bool has_mean() const;
  /// Whether a row's prediction uses the error of the row that it follows. It never does in a run
  /// that forecasts further ahead than that row.
  bool uses_last_error() const { return correlated_ && !last_unknown_; }

  /// Each row given the rows before it, whose targets may be NaN. Memory does not grow with
  /// rows × samples.
  std::vector<Prediction> predict(const Rows& rows, const Questions& questions = {});

  // The parts of that, for forecasts that feed on their own values.

  std::span<const double> model_parameters(std::size_t sample) const;
  std::span<const double> likelihood_parameters(std::size_t sample) const;
  /// One for each sample. Those of different steps are independent.
  std::vector<double> probabilities(std::size_t step) const;
  /// The same for Extrapolation::draw.
  std::vector<double> deviates(std::size_t step) const;
  /// From each sample's output and noisy value on the model's scale, which it sorts. Leaves
  /// log_density NaN.
  Prediction summarise(std::span<double> outputs, std::span<double> values, double target,
                       const Questions& questions);

 private:
  struct Block;
  void draw_block(const Rows& rows, Block& block);
  void sort(std::span<double> values);
  void sort_outputs(std::span<double> outputs);

  const Run* run_;
  Extrapolation extrapolation_;
  bool correlated_ = false;
  bool last_unknown_ = false;
  std::vector<std::size_t> draws_;
  std::vector<double> scratch_;
  std::vector<unsigned> buckets_;
  std::vector<unsigned> ends_;
};

}  // namespace bann
