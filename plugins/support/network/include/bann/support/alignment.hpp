// Swapping two hidden nodes of a layer, or negating an odd one, leaves a network's outputs as they
// were. These undo such relabelling, so that a weight means the same in every draw and chain
// (Stephens 2000, "Dealing with label switching in mixture models").
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "bann/model.hpp"
#include "bann/run.hpp"
#include "bann/support/linear_algebra.hpp"

namespace bann::support {

/// The column for each row of a square matrix, each used once, that gives the least total cost.
std::vector<std::size_t> solve_assignment(const Matrix& cost);

/// The log of the number of relabellings: ln(2^J J!) for one layer of J odd nodes.
double log_symmetries(const Layout& layout);

/// Picks, of all the relabellings of a position, the one nearest to a reference. Positions that it
/// leaves alone form a cell that holds exactly one copy of each. Deep networks are aligned layer
/// by layer. Positions may be longer than the layout: the rest is left alone.
class Alignment {
 public:
  /// What nodes are matched by. To test output weights, leave them out of the matching.
  enum class By : std::uint8_t { all_weights, incoming_weights };

  /// Distance is Σ precision · (position − reference)², with precision 1 if none is given.
  Alignment(const Layout& layout, std::span<const double> reference,
            std::span<const double> precision = {}, By by = By::all_weights);

  /// From draws, one in each row: starts at row `first`, then takes the means and variances of the
  /// aligned draws until they settle. Reads at most 500 evenly spaced rows.
  static Alignment fit(const Layout& layout, const Matrix& draws, std::size_t first,
                       By by = By::all_weights);

  /// Relabels in place. Returns false if the position was already in the cell.
  bool align(std::span<double> position) const;
  bool in_cell(std::span<const double> position) const;
  /// The distance of a position as it stands. Align it first to compare modes.
  double distance(std::span<const double> position) const;

  const std::vector<double>& reference() const { return reference_; }

 private:
  std::vector<std::vector<Node>> layers_;
  std::vector<double> reference_;
  std::vector<double> precision_;
  By by_;
};

/// A run's positions, one in each row, under the alignment fitted from its most likely draw.
Matrix aligned_positions(const Run& run, Alignment::By by = Alignment::By::all_weights);

}  // namespace bann::support
