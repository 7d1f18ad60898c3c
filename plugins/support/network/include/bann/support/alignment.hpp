// Swapping two hidden nodes of a layer, or negating an odd one, leaves a network's outputs as they
// were. These undo such relabelling, so that a weight means the same in every draw and chain
// (Stephens 2000, "Dealing with label switching in mixture models").
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "bann/model.hpp"
#include "bann/run.hpp"
#include "bann/support/linear_algebra.hpp"

namespace bann::support {

/// For each row of a square matrix of finite costs, its own column, so that their sum is least.
std::vector<std::size_t> solve_assignment(const Matrix& cost);

/// The log of the number of relabellings: ln(2^J J!) for one layer of J odd nodes.
double log_symmetries(const Layout& layout);

using Positions = std::vector<std::vector<double>>;
using Coordinates = std::span<const std::size_t>;

/// A change of the nodes' order and signs. It starts as no change.
class Relabelling {
 public:
  explicit Relabelling(std::size_t size);
  /// Sends some coordinates of a position to others, times `sign`.
  void send(Coordinates from, Coordinates to, double sign);
  /// Becomes itself and then `next`.
  void follow_with(Relabelling next);
  void apply(std::span<const double> values, std::span<double> out) const;
  void undo(std::span<const double> values, std::span<double> out) const;

 private:
  std::vector<std::size_t> source_;
  std::vector<double> sign_;
};

/// A normal distribution of independent coordinates, against which nodes are matched.
struct DiagonalNormal {
  std::vector<double> mean;
  std::vector<double> precision;

  static DiagonalNormal fit(const Positions& positions);
  /// Σ precision · (value − mean)² if the position's coordinates `from` were sent to `to`: as they
  /// are, and negated.
  std::pair<double, double> distances(std::span<const double> position, Coordinates from,
                                      Coordinates to) const;
  void state(Archive& archive) { archive(mean, precision); }
};

/// Picks, of all the relabellings of a position, the one nearest to a reference. Positions that it
/// leaves alone form a cell that holds exactly one copy of each. Deep networks are aligned layer
/// by layer. Positions may be longer than the reference: the rest is left alone.
class Alignment {
 public:
  enum class By : std::uint8_t {
    all_weights,
    incoming_weights,  ///< for a test of output weights, which must not enter the matching
    directions         ///< as that, but a node's sign is the one that points it the reference's way
  };

  Alignment(std::span<const Node> nodes, DiagonalNormal reference, By by = By::all_weights);

  /// From draws, one in each row: starts at row `first`, then takes the means and variances of the
  /// aligned draws until they settle. Reads at most 500 evenly spaced rows.
  static Alignment fit(const Layout& layout, const Matrix& draws, std::size_t first,
                       By by = By::all_weights);

  /// Relabels in place. Returns false if the position was already in the cell.
  bool align(std::span<double> position) const;
  bool in_cell(std::span<const double> position) const;

 private:
  std::pair<double, double> match(std::span<const double> position, const Node& node,
                                  const Node& place) const;

  std::vector<std::vector<Node>> layers_;
  DiagonalNormal reference_;
  By by_;
};

/// A run's positions, one in each row, under the alignment fitted from its most likely draw.
Matrix aligned_positions(const Run& run, Alignment::By by = Alignment::By::all_weights);

}  // namespace bann::support
