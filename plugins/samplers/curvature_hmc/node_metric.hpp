// A metric for a wide layer, in which a node's mass follows its output weight.
//
// The curvature in a node's own weights is proportional to the square of its output weight, and in
// a wide layer the nodes trade those all the time, so any fixed metric is soon wrong. Here node j's
// weights have the mass matrix (v_j² + floor) B, with one B for all the nodes. Their kinetic energy
// depends on their momenta and on v, neither of which it moves, so its flow is known exactly and
// the integrator stays explicit, reversible and symplectic.
#pragma once

#include "bann/support/linear_algebra.hpp"
#include "bann/target.hpp"

namespace bann::curvature_hmc {

struct Momentum {
  support::Matrix incoming;  ///< a column for each node
  std::vector<double> rest;  ///< the output weights first
  support::Matrix scratch;
};

class NodeMetric {
 public:
  NodeMetric() = default;
  /// Stays empty unless the model is one layer of nodes with few enough inputs.
  explicit NodeMetric(const Target& target);
  bool empty() const { return incoming_.empty(); }

  /// From the posterior's means of the curvature's diagonal, in its two parts, and of each
  /// coordinate's square. If they give no metric, returns false and keeps the one that it had.
  bool fit(std::span<const double> from_data, std::span<const double> from_prior,
           std::span<const double> squares);

  Momentum draw(std::span<const double> position, Rng& rng) const;
  /// Minus the log density of the momentum, given the position.
  double energy(std::span<const double> position, Momentum& momentum) const;
  void kick(double time, std::span<const double> gradient, Momentum& momentum) const;
  void drift(double time, std::span<double> position, Momentum& momentum) const;

  void state(Archive& archive) {
    archive(incoming_, rest_, correlation_, factor_, inverse_, floor_, rest_masses_);
  }

 private:
  std::size_t width() const { return correlation_.rows; }
  std::size_t nodes() const { return incoming_.size() / width(); }
  double mass(double output_weight) const { return (output_weight * output_weight) + floor_; }
  void solve(Momentum& momentum) const;

  std::vector<std::size_t> incoming_;  ///< coordinates, in the order of Momentum::incoming
  std::vector<std::size_t> rest_;
  support::Matrix correlation_;  ///< about zero, of the inputs and a column of ones

  support::Cholesky factor_;  ///< of B
  support::Matrix inverse_;
  double floor_ = 1;
  std::vector<double> rest_masses_;
};

}  // namespace bann::curvature_hmc
