// Annealing as a search for a better start, which cannot lose the one that the chain had.
//
// While the chain is hot the data count for few rows, and under a hierarchical prior the input
// weights then grow by powers of ten, until the nodes are steps with no gradient, or the output
// weights shrink to nothing. Cooling seldom undoes that. So once the chain is cold it stays a while
// where it is, then as long at its first start, and warm-up begins from whichever fits better.
#pragma once

#include <cstdint>

#include "mixture.hpp"

namespace bann::curvature_hmc {

class AnnealedStart {
 public:
  explicit AnnealedStart(Target& target) : target_(target) {}

  void start(const Point& point);
  /// True from the first hot iteration until the choice is made.
  bool choosing() const { return stage_ != Stage::idle || target_.beta() != 1; }
  /// After each iteration while choosing. Returns true if it has moved the point.
  bool advance(Point& point);
  /// Where annealing led, unless that fits the data clearly worse than the first start.
  const Positions& found() const { return found_; }

  void state(Archive& archive) { archive(stage_, stayed_, gain_, found_); }

 private:
  enum class Stage : std::uint8_t { idle, annealed, first };

  Target& target_;
  std::vector<double> first_;
  Stage stage_ = Stage::idle;
  std::size_t stayed_ = 0;
  double gain_ = 0;  ///< in mean log likelihood, from the first start to the annealed one
  Positions found_;
};

}  // namespace bann::curvature_hmc
