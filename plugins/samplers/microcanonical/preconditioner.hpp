// Coordinates in which a posterior is more nearly as wide one way as another.
//
// The mean square of a density's gradient is its mean curvature. For a layer's weights, that is
// near a product of one matrix over the nodes and one over their inputs (Martens and Grosse 2015).
// The weights are rotated onto the axes of the two, and each is then scaled (George et al. 2018).
#pragma once

#include <span>
#include <vector>

#include "bann/model.hpp"
#include "bann/support/linear_algebra.hpp"

namespace bann::microcanonical {

/// A linear map A from those coordinates to NonCentred's.
class Preconditioner {
 public:
  /// Of its `dimension` coordinates, the last `deviations` are logs of standard deviations.
  Preconditioner(const Layout& layout, std::size_t dimension, std::size_t deviations);

  /// From gradients at draws, one in each row. The determinant stays 1, so a step size still suits.
  void learn(const support::Matrix& gradients);
  /// force = Aᵀ gradient
  void pull(std::span<const double> gradient, std::span<double> force);
  /// change = distance · A direction
  void push(double distance, std::span<const double> direction, std::span<double> change);

  void state(Archive& archive);

 private:
  /// Orthonormal rows, and their transpose.
  struct Axes {
    support::Matrix forward, back;
    void learn(const support::Matrix& squares);
  };
  /// Coordinates that form a matrix.
  struct Block {
    std::vector<std::size_t> members;
    Axes of_rows, of_columns;
    support::Matrix values, half_rotated;  // working space

    void gather(std::span<const double> all);
    void rotate(const support::Matrix& left, const support::Matrix& right);
  };
  void add_block(std::vector<std::size_t> members, std::size_t rows);

  std::vector<Block> blocks_;
  std::vector<std::size_t> loose_;  ///< in no block, and only scaled
  std::vector<double> scales_;      ///< block after block, and then the loose
  std::size_t deviations_;
  double power_;  ///< of the mean squared gradient, that gives a scale
};

}  // namespace bann::microcanonical
