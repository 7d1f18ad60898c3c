// The parts of term_values() that training and forecasts need as well.
#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "bann/frame.hpp"

namespace bann {

/// A column that passes through these stores, as `inputs` spells it.
std::string series_text(const std::string& column, const Term::Stores& stores);

/// The fewest values that make up `coverage` of so many.
std::int64_t fewest_present(std::int64_t length, double coverage);

/// A window's values, given nearest first and with NaN for a gap.
class WindowSummary {
 public:
  void add(double value);
  std::int64_t gaps() const { return length_ - present_; }
  /// The sum, mean, max, min or change; NaN if too many are missing.
  double value(const Term& term) const;

 private:
  std::int64_t length_ = 0;
  std::int64_t present_ = 0;
  double sum_ = 0;
  double lowest_ = HUGE_VAL;
  double highest_ = -HUGE_VAL;
  double nearest_ = NAN;
  double farthest_ = NAN;
};

/// An exponentially weighted mean of the values that are present.
struct DecayState {
  double departure = 0;  ///< the weighted sum of the values less Term::Decay::mean
  double weight = 1;     ///< 1 if there has been no gap

  /// Takes a value that comes so many steps after the last.
  void add(const Term::Decay& decay, double value, double steps);
  double value(const Term::Decay& decay) const;
};

/// A decay's state once it has taken each row's value, whatever its lag.
std::vector<DecayState> decay_states(const Term& term, const Frame& frame);

/// Sets a decay's mean and spacing from these rows of the frame.
void fit_decay(Term& term, const Frame& frame, std::span<const std::size_t> rows);

/// The first row on which a decay or a store has forgotten how it was started. It may be the
/// frame's size, and is 0 for any other term.
std::size_t spin_up_end(const Term& term, const Frame& frame);

/// The time of the first value that a term's column has, in a frame with dates.
double first_time(const Term& term, const Frame& frame);

/// The file, and if possible the line, of the latest value that a term reads for a row.
std::string place_of(const Term& term, const Frame& frame, std::size_t row);

}  // namespace bann
