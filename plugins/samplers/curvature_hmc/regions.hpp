// Where warm-up has been, mode by mode, and the jumps between those modes.
//
// Warm-up begins with a tour: a stay where the chain started, then one in each known mode that is
// not where it has already been. Each stay gives a region, with one chart for jumps. Paths out of
// each region and back then measure its mass, and how slowly a jump must leave or enter it. The
// chain goes on from a region drawn by its mass, and from there changes region only by exact moves.
#pragma once

#include "trajectory.hpp"

namespace bann::curvature_hmc {

class Regions {
 public:
  explicit Regions(Target& target) : target_(target), modes_(target, 1) {}

  /// With no modes, or too short a warm-up, there is one region and no tour.
  void start(const Positions& modes, std::size_t warmup);

  bool touring() const { return stay_ > 0; }
  /// True while the tour is longer than warm-up has room for.
  bool overdue() const;
  /// After each iteration of the tour. Returns true if it has moved the point.
  bool tour(CollapsedTarget& collapsed, Point& point, bool relabel, const CurvatureMetric& blank,
            Rng& rng);
  /// After the tour.
  void record(std::span<const double> position, Rng& rng);
  /// Shares the mixture's charts among the regions, and fits them.
  void finish(MetricMixture& mixture, std::size_t charts, bool relabel,
              const CurvatureMetric& blank, Rng& rng);

  /// Tries one that would cost more than `affordable` passes less often. True if the point moved.
  bool try_jump(CollapsedTarget& collapsed, double affordable, Point& point, Rng& rng);
  /// The estimated share of the mass in regions where the chain has not been since finish().
  double stranded_mass() const;

  void state(Archive& archive) {
    archive(unvisited_, stay_, stayed_, weighings_, regions_, modes_);
  }

 private:
  struct Region {
    Positions visited;
    support::AnnealedPath path{.levels = 6};
    std::vector<double> out_weights, in_weights;  ///< the logs that its paths gave
    double log_mass = 0;
    bool negligible = false;
    bool reached = false;
    void state(Archive& archive) {
      archive(visited, path, out_weights, in_weights, log_mass, negligible, reached);
    }
  };

  bool is_known(std::span<const double> position, Rng& rng) const;
  bool end_stay(Point& point, bool relabel, const CurvatureMetric& blank, Rng& rng);
  void weigh(CollapsedTarget& collapsed, std::size_t index, Rng& rng);
  void end_tour(Point& point, bool relabel, const CurvatureMetric& blank, Rng& rng);
  void fit_modes(bool relabel, const CurvatureMetric& blank, Rng& rng);
  std::vector<double> log_masses(double power = 1) const;

  Target& target_;
  Positions unvisited_;
  std::size_t stay_ = 0;  ///< in iterations; 0 once the tour is over
  std::size_t stayed_ = 0;
  std::size_t weighings_ = 0;  ///< that are left, once the stays are over
  std::vector<Region> regions_;
  MetricMixture modes_;  ///< a chart for each region; empty if there is only one
};

}  // namespace bann::curvature_hmc
