// The density on which trajectories run: the target's, or that of a network's hidden weights alone.
//
// Where nodes are nearly linear, the posterior is a thin, bent ridge along which output weights
// grow as input weights shrink, and no fixed metric follows it far. With the output layer
// integrated out the ridge is gone. A step costs about twice as much, and far fewer are needed.
#pragma once

#include <optional>

#include "bann/support/collapsed_network.hpp"

namespace bann::curvature_hmc {

class CollapsedTarget {
 public:
  /// It collapses only if asked to, and if the target is such a network.
  CollapsedTarget(Target& target, bool collapse);

  /// How many of the last coordinates are integrated out.
  std::size_t collapsed() const { return network_ ? target_.layout().linear : 0; }

  /// Between these two, a point's log_density and gradient are the collapsed ones, given the
  /// variances of the noise and the output weights, which collapse() draws. The point's output
  /// layer is its conditional mean, until restore() draws that.
  void collapse(Point& point, Rng& rng);
  void restore(Point& point, Rng& rng);
  /// Multiplies the variances that are given by e^(to − from), each a list of logs in the order of
  /// Point::variances.
  void shift_variances(std::span<const double> from, std::span<const double> to);

  void evaluate(Point& point);
  /// In single precision where that serves. Returns false if the point is ruled out.
  bool evaluate_with_rough_gradient(Point& point);

 private:
  Target& target_;
  std::optional<support::collapsed::CollapsedNetwork> network_;

  // Scratch: nothing here lasts from restore() to the next collapse().
  support::collapsed::State state_;
  support::collapsed::State exact_;  ///< the last whose Gram matrix was in full precision
  std::vector<double> slopes_;
  Point before_;
};

}  // namespace bann::curvature_hmc
