// A run's inputs on the rows of a frame, and along a path whose own values stand in for the target.
#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <map>
#include <utility>
#include <vector>

#include "bann/dataset.hpp"
#include "bann/frame.hpp"
#include "data/term_values.hpp"

namespace bann {

/// Rows one step apart, from an origin whose target is known.
struct Path {
  using Values = std::vector<double>;

  std::vector<std::size_t> rows;
  bool blind = false;  ///< it sees no target after the origin, though the frame has it

  // For each step, a value for each sample on the model's scale; empty if it cannot be predicted.
  // Several outputs lie one after the other.
  std::vector<Values> outputs;
  std::vector<Values> values;
  std::vector<bool> strayed;  ///< each sample: whether it has left the training range
  /// For each input that is a decay of the target: every sample's state, and the step it is from.
  std::map<std::size_t, std::pair<std::vector<DecayState>, std::size_t>> decays;

  std::size_t samples() const { return strayed.size(); }
};

/// All values are on the model's scale, and NaN where they are missing.
class PathInputs {
 public:
  using Values = std::vector<double>;

  /// Keep both while this lives.
  PathInputs(const Dataset& data, const Frame& frame);

  const Recipe& recipe() const { return recipe_; }
  std::size_t count() const { return inputs_.size(); }
  double target(std::size_t row) const { return target_[row]; }
  bool censored() const { return data_.train.censored(); }
  double censoring(std::size_t row) const { return censoring_[row]; }  ///< only if censored()
  std::size_t last_known() const { return last_known_; }  ///< the row; Frame::none without any
  std::size_t stride() const { return stride_; }          ///< the usual steps between targets
  /// The farthest lag at which an input reads the target; 0 if none does.
  std::size_t reach() const { return reach_; }
  /// Whether an input needs the targets that a gap lacks.
  bool crosses_gaps() const { return crosses_gaps_; }

  bool complete(std::size_t row) const;
  /// Whether a row has every input that is not made from the target.
  bool driven(std::size_t row) const;
  /// The rows from `first` on that have all their inputs, and their places in the frame. If they
  /// must be `unbroken`, a gap throws InputError.
  std::pair<Rows, std::vector<std::size_t>> complete_rows(std::size_t first, bool unbroken) const;

  /// Whether a path's own values stand for the target at a step.
  bool hidden(const Path& path, std::size_t step) const;
  /// An input at a step of a path: one value, or one for each sample, or none if it cannot be made.
  /// To be called once for each step, in order.
  Values at(Path& path, std::size_t step, std::size_t input) const;

 private:
  Values scaled(const Term& term, const Scale& scale) const;
  Values scaled_input(std::size_t input, Values values) const;
  Values targets_at(const Path& path, std::size_t step) const;
  Values last_seen(const Path& path, std::size_t step) const;
  Values decay_along(Path& path, std::size_t step, std::size_t input) const;
  Values window_along(const Path& path, std::size_t step, const Term& term) const;

  const Dataset& data_;
  const Frame& frame_;
  Recipe recipe_;
  std::vector<std::int64_t> ticks_;
  Values target_;
  std::vector<std::int8_t> censoring_;
  // As inputs, the model has seen censored values only at their limits.
  double floor_ = -HUGE_VAL;
  double ceiling_ = HUGE_VAL;
  std::vector<Values> inputs_;
  std::map<std::size_t, std::vector<DecayState>> decays_;  ///< of the target, by input and row
  std::size_t last_known_ = Frame::none;
  std::size_t stride_ = 1;
  std::size_t reach_ = 0;
  bool crosses_gaps_ = false;
};

}  // namespace bann
