// In a chart's whitened coordinates a mode is roughly a standard normal. A crossing anneals the
// mode into that normal, exchanges the chart, and anneals the normal into the other mode.
#include <algorithm>
#include <cmath>

#include "trajectory.hpp"

namespace bann::curvature_hmc {

using support::add_scaled;
using support::AnnealedPath;

Crossing cross(CollapsedTarget& target, const MetricMixture& modes, Choice choice,
               const AnnealedPath& out, std::size_t destination, const AnnealedPath& in,
               const Point& point, Rng& rng) {
  Crossing crossing{.end = point};
  Point& end = crossing.end;
  std::vector<double> work(point.position.size());
  std::vector<double> force(work.size());
  const auto metric = [&]() -> const CurvatureMetric& { return modes[choice.chart].metric; };
  // The collapsed coordinates, which are the last, are not on the path.
  const auto place = [&](std::span<const double> at) {
    std::fill(std::ranges::copy(at, work.begin()).out, work.end(), 0.0);
    metric().colour(work);
    add_scaled(1, modes.charts().normal(choice.chart).mean, work);
    choice.labels.undo(work, end.position);
  };
  const support::PathDensity density{
      .log_density =
          [&](std::span<const double> at) {
            place(at);
            target.evaluate(end);
            if (!std::isfinite(end.log_density)) return -HUGE_VAL;
            return end.log_density + modes.charts().log_probability(choice, end.position) -
                   metric().log_scale();
          },
      .gradient =
          [&](std::span<const double> at, std::span<double> gradient) {
            place(at);
            if (!target.evaluate_with_rough_gradient(end)) return false;
            choice.labels.apply(end.gradient, work);
            metric().solve(work, force);
            metric().whiten(force);
            std::copy_n(force.begin(), gradient.size(), gradient.begin());
            return true;
          }};

  std::vector<double> at(work.size());
  choice.labels.apply(point.position, at);
  add_scaled(-1, modes.charts().normal(choice.chart).mean, at);
  metric().whiten(at);
  at.resize(at.size() - target.collapsed());
  crossing.out = out.follow(density, AnnealedPath::Towards::normal, at, rng);
  target.shift_variances(modes[choice.chart].log_variances, modes[destination].log_variances);
  choice.chart = destination;
  crossing.in = in.follow(density, AnnealedPath::Towards::density, at, rng);
  place(at);
  target.evaluate(end);
  return crossing;
}

}  // namespace bann::curvature_hmc
