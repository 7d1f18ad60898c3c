// A target in non-centred coordinates (Papaspiliopoulos, Roberts and Sköld 2007): each normal group
// in units of its own deviation, and then the log of each deviation that is inferred.
//
// An unadjusted step spreads the draws a little. Centred, that raises the group's variance, which
// spreads them further, without end. In these coordinates it stays a small error.
#pragma once

#include <span>
#include <vector>

#include "bann/target.hpp"

namespace bann::microcanonical {

/// The target's variances must be given, not integrated out.
class NonCentred {
 public:
  explicit NonCentred(const Target& target);

  std::size_t dimension() const { return target_.dimension() + inferred_.size(); }
  /// Adds `change` to the point's coordinates. It must then be evaluated.
  void move(std::span<const double> change, Point& point) const;
  /// The density in these coordinates, but for a constant.
  double log_density(const Point& point) const;
  /// Its gradient, at a point that has the target's.
  void gradient(const Point& point, std::span<double> out) const;

 private:
  bool is_group(std::size_t variance) const { return variance < target_.groups().size(); }

  const Target& target_;
  std::vector<std::size_t> inferred_;  ///< into Point::variances
  std::vector<Variance> priors_;       ///< of each of those
};

}  // namespace bann::microcanonical
