// Coordinates about one mode in which it is nearly normal.
#pragma once

#include "bann/support/collapsed_network.hpp"

namespace bann::evidence {

using namespace support::collapsed;
using support::Matrix;

/// Nodes are matched to the centre's in order and sign, so these cover one of the 2^J J!
/// copies of every state. A node's weights are given by the log of their length, along the
/// centre's direction, and by their unit vector across it: data fix the direction far better than
/// the length. Other coordinates are those of the network's marginal form.
class PolarCoordinates {
 public:
  PolarCoordinates(CollapsedNetwork& network, State centre);

  const State& centre() const { return centre_; }
  /// Of the copy that they cover.
  std::vector<double> coordinates(const State& state) const;
  /// Leaves the state unevaluated. False if the coordinates stand for none.
  bool place(std::span<const double> coordinates, State& state) const;
  /// Whether a state is the copy that they cover.
  bool covers(const State& state) const { return alignment_.in_cell(state.hidden); }
  /// ln of the volume of states, all copies counted, in a unit volume of coordinates.
  double log_volume(std::span<const double> coordinates) const;

  /// The posterior's log density in these coordinates, with its gradient. `state` is set to them.
  double log_density(std::span<const double> coordinates, State& state, std::span<double> gradient,
                     Precision precision) const;
  /// The log density's curvature at the centre, made at least 1 in every direction, and the
  /// Laplace approximation of the mode's log mass that it gives.
  std::pair<Matrix, double> laplace() const;

 private:
  /// A node's log length, and the cosine of its angle to the centre's.
  std::pair<double, double> polar(std::span<const double> coordinates, size_t node) const;

  CollapsedNetwork* network_;
  State centre_;
  support::Alignment alignment_;
  Matrix directions_;
};

}  // namespace bann::evidence
