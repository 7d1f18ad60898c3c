// With the output layer integrated out, a surplus node can be redrawn from its prior, and a group
// of weights can be rescaled along with its variance: the two moves that a trajectory makes most
// slowly.
#pragma once

#include "bann/support/output_layer.hpp"

namespace bann::support {

class OutputLayerMoves {
 public:
  /// Where a move redraws more than this share of the nodes, none of them keeps a role.
  static constexpr double interchangeable = 0.5;

  static bool suits(const Target& target);
  explicit OutputLayerMoves(Target& target);

  /// Makes the moves, then draws the layer. Returns the share of nodes that were redrawn.
  double move(Point& point, Rng& rng);

 private:
  double integrate(OutputLayer& layer, const Point& point) const;
  void rescale(Rng& rng);
  double redraw_nodes(Rng& rng);

  Target& target_;
  std::size_t first_;                      ///< the layer's first parameter
  std::vector<const Node*> nodes_;         ///< those that feed the layer and have normal priors
  std::vector<std::size_t> free_groups_;   ///< those whose variance is inferred
  std::vector<std::size_t> vague_groups_;  ///< those of them, before the layer, with a vague prior
  std::vector<double> scaling_powers_;     ///< for each group: 1 before the layer, −1 in it, or 0

  // Scratch: nothing here lasts from one move to the next.
  Point current_;
  OutputLayer layer_;
  OutputLayer proposed_layer_;
  double log_integral_ = 0;
  Matrix proposed_basis_;
};

}  // namespace bann::support
