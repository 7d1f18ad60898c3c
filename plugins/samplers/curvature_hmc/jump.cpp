// In a chart's whitened coordinates a mode is roughly a standard normal, but in tens of dimensions
// too roughly for a direct swap to be accepted. So the mode is melted into that normal by Langevin
// dynamics, the chart is exchanged, and the other mode is frozen out of it. The path is its own
// reverse, and the work done on it decides acceptance (Nilmeier, Crooks, Minh and Chodera 2011).
#include "jump.hpp"

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

namespace bann::curvature_hmc {
namespace {

using std::size_t;
using support::add_scaled;
using support::dot;

constexpr size_t steps = 40;  // each way
constexpr double friction = 0.3;

class Path {
 public:
  Path(Landscape& landscape, const Choice& choice, const Chart& chart, Point point, Rng& rng)
      : landscape_(landscape),
        choice_(choice),
        rng_(rng),
        point_(std::move(point)),
        at_(point_.position.size()),
        work_(at_.size()),
        force_(at_.size()),
        momentum_(at_.size() - landscape.collapsed()) {
    choice.to_chart(point_.position, at_);
    add_scaled(-1, chart.mean, at_);
    chart.metric.whiten(at_);
    std::ranges::fill(std::span(at_).subspan(momentum_.size()), 0.0);
    rng.normals(momentum_);
  }

  /// Returns false if it meets a place that is ruled out.
  bool follow(const Chart& chart, double step_size, bool melting) {
    for (size_t i = 0; i < steps; ++i) {
      const double share = (static_cast<double>(melting ? steps - 1 - i : i) + 0.5) / steps;
      if (!step(chart, step_size, share * share)) return false;
    }
    return true;
  }

  const Point& end_in(const Chart& chart) {
    place(chart);
    landscape_.evaluate(point_);
    return point_;
  }

  const Point& point() const { return point_; }
  /// What the forces added to the kinetic energy.
  double kinetic_change() const { return kinetic_change_; }

 private:
  std::span<double> moving(std::vector<double>& values) const {
    return std::span(values).first(momentum_.size());
  }

  void place(const Chart& chart) {
    work_ = at_;
    chart.metric.colour(work_);
    add_scaled(1, chart.mean, work_);
    choice_.from_chart(work_, point_.position);
  }

  /// Under the posterior to the power `weight`, times the normal to the power that is left.
  bool step(const Chart& chart, double size, double weight) {
    // The path's first refreshment changes no distribution, and the rest lie between its steps.
    const double kept = std::exp(-friction * size);
    rng_.normals(moving(work_));
    for (double& value : momentum_) value *= kept;
    add_scaled(std::sqrt(1 - (kept * kept)), moving(work_), momentum_);

    add_scaled(size / 2, momentum_, moving(at_));
    place(chart);
    landscape_.evaluate_with_rough_gradient(point_);
    if (!std::isfinite(point_.log_density)) return false;
    choice_.to_chart(point_.gradient, work_);
    chart.metric.solve(work_, force_);
    chart.metric.whiten(force_);
    kinetic_change_ -= dot(momentum_, momentum_) / 2;
    add_scaled(size * weight, moving(force_), momentum_);
    add_scaled(size * (weight - 1), moving(at_), momentum_);
    kinetic_change_ += dot(momentum_, momentum_) / 2;
    add_scaled(size / 2, momentum_, moving(at_));
    return true;
  }

  Landscape& landscape_;
  const Choice& choice_;
  Rng& rng_;
  Point point_;
  std::vector<double> at_;  ///< whitened; zero in the collapsed coordinates, which do not move
  std::vector<double> work_;
  std::vector<double> force_;
  std::vector<double> momentum_;
  double kinetic_change_ = 0;
};

}  // namespace

Jump jump(Landscape& landscape, Atlas& gates, const Choice& choice, size_t destination,
          double log_odds, double step_size, Point& point, Rng& rng) {
  constexpr double least_hope = -8;
  const Chart& from = gates.charts()[choice.chart];
  const Chart& to = gates.charts()[destination];
  step_size *= 0.7 * std::exp(rng.uniform(-0.5, 0));
  Path path(landscape, choice, from, point, rng);
  if (!path.follow(from, step_size, true)) return Jump::hopeless;
  landscape.shift_variances(from.log_variances, to.log_variances);
  Jump result = Jump::hopeless;
  if (path.follow(to, step_size, false) && std::isfinite(path.end_in(to).log_density)) {
    Choice back = choice;
    back.chart = destination;
    const double log_ratio = path.point().log_density - point.log_density - path.kinetic_change() +
                             from.metric.log_scale() - to.metric.log_scale() + log_odds +
                             gates.log_probability(back, path.point().position) -
                             choice.log_probability;
    if (rng.accept(log_ratio)) {
      point = path.point();
      return Jump::accepted;
    }
    if (log_ratio > least_hope) result = Jump::rejected;
  }
  landscape.shift_variances(to.log_variances, from.log_variances);
  return result;
}

}  // namespace bann::curvature_hmc
