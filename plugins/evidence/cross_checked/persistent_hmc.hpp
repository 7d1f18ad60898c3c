// Hamiltonian dynamics on the hidden weights with a momentum that persists (Horowitz 1991), so
// that other moves can be tried along the way; and Neal's (2020) rule for accepting, which bunches
// the reversals together.
#pragma once

#include "bann/support/collapsed_network.hpp"

namespace bann::evidence {

using namespace support::collapsed;
using support::Matrix;

/// An evaluated state, and what makes successive short trajectories one long one.
struct Walker {
  State state;
  std::vector<double> momentum;  ///< standard normal, for each hidden weight
  double slice = 0;              ///< uniform on (−1, 1): decides acceptance

  void launch(Rng& rng);  ///< draws those two afresh
};

/// Every node has the same metric, so that nodes may come and go. It depends on the variances,
/// which are held during a trajectory, but not on the weights (Neal 1996, appendix A.4).
class PersistentHmc {
 public:
  explicit PersistentHmc(CollapsedNetwork& network)
      : network_(&network), shape_(Matrix::identity(network.width())) {}

  /// One short trajectory. With a gain above zero it also tunes the metric.
  void step(Walker& walker, double beta, Rng& rng, double gain);

 private:
  std::vector<double> stiffnesses(const State& state, double beta) const;
  Matrix step_matrix(const State& state, std::span<const double> stiffness) const;
  void learn_shape(std::span<const double> gradient, std::span<const double> stiffness,
                   double gain);

  CollapsedNetwork* network_;
  double log_curvature_ = 0;
  Matrix shape_;  ///< of the curvature within a node, relative to stiffnesses()
  State candidate_;
};

}  // namespace bann::evidence
