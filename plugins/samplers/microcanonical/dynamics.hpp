// Isokinetic dynamics (Ver Steeg and Galstyan 2021): a point moves at unit speed, and the gradient
// only turns it. So a steep slope cannot fling it away, as it does a Hamiltonian particle.
#pragma once

#include <vector>

#include "non_centred.hpp"
#include "preconditioner.hpp"

namespace bann::microcanonical {

/// Moves a point with single-precision gradients, in coordinates that it learns.
class Dynamics {
 public:
  /// Throws Refusal for a target of one dimension, in which nothing can turn.
  explicit Dynamics(Target& target);

  std::size_t dimension() const { return direction_.size(); }
  /// In these coordinates.
  double log_density(const Point& point) const { return coordinates_.log_density(point); }

  /// Takes up a point that has its gradient. The next leapfrog() must be of that point.
  void start_at(const Point& point);
  /// Takes a new direction, and keeps none of the old or, on average, e^−lengths of it.
  void redirect(Rng& rng);
  void redirect(double lengths, Rng& rng);
  /// Returns the change in kinetic energy, which is infinite if the point left the support.
  double leapfrog(Point& point, std::size_t steps, double step_size);
  /// Turns straight back from a step that left the support, once its start is taken up again.
  void rebound(double step_size);
  /// The steps since the last of these two calls are kept, or the point was put back.
  void accept() { accepted_ = offset_; }
  void reject() { offset_ = accepted_; }

  /// Takes note of the point that was last taken up or moved. When it has seen enough points, it
  /// learns the coordinates and length() anew and returns true: take up the point again.
  bool observe();
  /// How many points that takes: enough to know each scale to a tenth.
  static constexpr std::size_t window = 50;
  /// How far the points of the last window were spread: the root of their variances' sum.
  double length() const { return length_; }

  void state(Archive& archive);

 private:
  double turn(double step_size);

  Target& target_;
  NonCentred coordinates_;
  Preconditioner preconditioner_;
  std::vector<double> direction_;
  double length_ = 1;

  // Of the present window. Offsets are from its first point.
  support::Matrix gradients_;
  std::vector<double> offset_, accepted_, summed_offsets_;
  double squared_offsets_ = 0;

  std::vector<double> gradient_, force_, scratch_;
};

}  // namespace bann::microcanonical
