// An axis laid out: its range, and its ticks with their labels.
#pragma once

#include <string>
#include <vector>

#include "bann/findings.hpp"

namespace bann::report {

class Ruler {
 public:
  struct Tick {
    double value;
    std::string label;
  };

  /// Covers `values`, with about `count` ticks.
  Ruler(const Axis& axis, const std::vector<double>& values, double count);

  /// From 0 at one end to 1 at the other; NaN for a value that the axis cannot show.
  double place(double value) const;
  const std::vector<Tick>& ticks() const { return ticks_; }

 private:
  double warped(double value) const;
  void linear_ticks(double lower, double upper, double count, double least_step);
  void log_ticks(double count);
  void time_ticks(double count);

  bool log_;
  double lower_ = 0;  ///< warped, as is upper_
  double upper_ = 1;
  std::vector<Tick> ticks_;
};

}  // namespace bann::report
