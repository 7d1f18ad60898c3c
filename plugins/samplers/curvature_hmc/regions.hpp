// Where warm-up has been, mode by mode, and which jump to try.
//
// Warm-up begins with a tour: a stay where the chain started, then one in each known mode that is
// not where it has already been. Each stay gives a region, with one chart for jumps. The chain
// then returns to its own start, and from there on changes region only by exact moves.
#pragma once

#include "trajectory.hpp"

namespace bann::curvature_hmc {

class Regions {
 public:
  explicit Regions(Target& target) : target_(target), modes_(target, 1) {}

  /// With no modes, or too short a warm-up, there is one region and no tour.
  void start(const Positions& modes, std::size_t warmup);

  bool touring() const { return stay_ > 0; }
  /// After each iteration of the tour. Returns true if it has moved the point.
  bool tour(Point& point, bool relabel, const CurvatureMetric& blank, Rng& rng);
  /// After the tour.
  void record(std::span<const double> position, Rng& rng);
  /// Shares the mixture's charts among the regions, and fits them.
  void finish(MetricMixture& mixture, std::size_t charts, bool relabel,
              const CurvatureMetric& blank, Rng& rng);

  Jump try_jump(CollapsedTarget& target, double step_size, Point& point, Rng& rng);
  /// In warm-up only. Where nearly all jumps are hopeless, fewer are tried.
  void learn(Jump outcome);

  void state(Archive& archive) {
    archive(unvisited_, stay_, stayed_, home_, visited_, times_, modes_, tried_, hopeful_);
  }

 private:
  bool is_known(std::span<const double> position, Rng& rng);
  /// The chance of going on with a jump to a region, once it is picked.
  double proposal_chance(std::size_t region) const;

  Target& target_;
  Positions unvisited_;
  std::size_t stay_ = 0;  ///< in iterations; 0 once the tour is over
  std::size_t stayed_ = 0;
  std::vector<double> home_;
  double tried_ = 0;
  double hopeful_ = 0;

  // For each region.
  std::vector<Positions> visited_;
  std::vector<double> times_;  ///< how many positions were recorded there
  MetricMixture modes_;        ///< a chart for each; empty if there is only one
};

}  // namespace bann::curvature_hmc
