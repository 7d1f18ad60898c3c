// A model's outputs beyond its training rows.
//
// The data do not hold a network to anything there, and all its draws may agree on nonsense. So for
// a model that declares Layout::interpolates, a row is moved to the edge of the training inputs,
// and the output there goes on along the least-squares line, with a scatter that grows with the
// distance. The model may level off as it did at the edge, but may otherwise bend away only as far
// as it beat the line in training. Gaps inside the edge show as outputs beyond the training
// targets, which are held back too. All this is for a row's first output: any others, such as the
// scale of its noise, keep their values at the edge.
#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <vector>

#include "bann/run.hpp"

namespace bann {

struct TrainingRange;

class Extrapolation {
 public:
  /// Keep `run` while this lives.
  explicit Extrapolation(const Run& run);

  /// `fed` rows have the model's own forecasts among their inputs. Only the line may carry those
  /// beyond the training targets, or each step would add to the last one's excess.
  void set_rows(const Rows& rows, bool fed = false);
  /// Runs the model on those rows.
  void evaluate(std::span<const double> parameters);
  /// Its outputs, given a standard normal deviate that stands for what the data leave open.
  /// `outputs` takes the first output of each row, or all of them.
  void draw(double deviate, std::span<double> outputs) const;

  /// Readies simulated targets, each drawn about its output, to be the inputs of the next step.
  void feed_back(std::span<const double> outputs, std::span<double> values) const;

  /// Whether draw() depends on its deviate.
  bool scatters() const { return any_beyond_ || any_held_; }
  /// Whether a row's inputs, alone or together, or its last output lie beyond the training rows.
  bool outside(std::size_t row) const { return distances_[row] > 0 || held_back_[row] != 0; }
  /// The same for one input's value, on the model's scale.
  bool outside(std::size_t input, double value) const;

 private:
  // These two leave in `inner_` how far each input was moved.
  void hold_each_input();
  void hold_jointly();
  double counted(std::size_t input, double excess) const;
  double continued(std::size_t row, double held);

  const Run* run_;
  std::shared_ptr<const TrainingRange> range_;
  double trust_ = 0;     ///< from 0 to 1: how far the model beat the line
  bool damped_ = false;  ///< the scatter compounds, so it must grow slowly

  Rows rows_;
  Rows edge_;   ///< the same rows, moved into the training range
  Rows inner_;  ///< and moved a little further
  bool fed_ = false;
  bool any_beyond_ = false;
  bool any_held_ = false;
  // One for each row.
  std::vector<double> distances_;  ///< from the edge, in the inputs' deviations
  std::vector<double> line_;       ///< at the edge
  std::vector<double> rises_;      ///< of the line, from the edge to the row
  std::vector<double> reaches_;    ///< the least scatter
  std::vector<double> margins_;    ///< by which an output may pass the training targets
  // The same, under the last parameters.
  std::vector<double> outputs_;
  std::vector<double> edge_outputs_;
  std::vector<double> inner_outputs_;
  std::vector<double> scatters_;
  std::vector<double> held_back_;  ///< how far an output that was held may fall to the line
};

}  // namespace bann
