// In a chart's whitened coordinates a mode is roughly a standard normal, but in tens of dimensions
// too roughly for a direct swap to be accepted. So Langevin dynamics anneal the mode into that
// normal, the chart is exchanged, and they anneal it into the other mode. The path is its own
// reverse, and the work done on it decides acceptance (Nilmeier, Crooks, Minh and Chodera 2011).
#include <algorithm>
#include <cmath>
#include <utility>

#include "bann/support/leapfrog.hpp"
#include "bann/support/log_uniform.hpp"
#include "trajectory.hpp"

namespace bann::curvature_hmc {
namespace {

using support::add_scaled;
using support::dot;

constexpr std::size_t steps = 40;  // each way, so that a jump costs about two trajectories
constexpr double friction = 0.3;   // enough to take away the heat of annealing
constexpr double least_hope = -8;  // a log ratio below this has next to no chance
/// Of a trajectory's step size: shorter, since errors add up along the whole path.
constexpr support::LogUniform step_shares{0.42, 0.7};

}  // namespace

Jump jump(CollapsedTarget& target, MetricMixture& modes, const Choice& choice,
          std::size_t destination, double log_odds, double step_size, Point& point, Rng& rng) {
  const Chart& from = modes.charts()[choice.chart];
  const Chart& to = modes.charts()[destination];
  step_size *= step_shares.draw(rng);

  // Whitened, and zero in the collapsed coordinates, which do not move.
  std::vector<double> at(point.position.size());
  std::vector<double> momentum(at.size() - target.collapsed());
  choice.labels.apply(point.position, at);
  add_scaled(-1, from.normal.mean, at);
  from.metric.whiten(at);
  std::ranges::fill(std::span(at).subspan(momentum.size()), 0.0);
  rng.normals(momentum);

  Point end = point;
  std::vector<double> work(at.size());
  std::vector<double> force(at.size());
  double kinetic_change = 0;
  const auto place = [&](const Chart& chart) {
    work = at;
    chart.metric.colour(work);
    add_scaled(1, chart.normal.mean, work);
    choice.labels.undo(work, end.position);
  };
  // Under the posterior to a power that rises with `level`, times the normal to the power left.
  const auto step = [&](const Chart& chart, std::size_t level) {
    const double power = std::pow((static_cast<double>(level) + 0.5) / steps, 2);
    const auto drift = [&](double time) { add_scaled(time, momentum, at); };
    const auto kick = [&](double time) {
      place(chart);
      if (!target.evaluate_with_rough_gradient(end)) return false;
      choice.labels.apply(end.gradient, work);
      chart.metric.solve(work, force);
      chart.metric.whiten(force);
      kinetic_change -= dot(momentum, momentum) / 2;
      add_scaled(time * power, std::span(force).first(momentum.size()), momentum);
      add_scaled(time * (power - 1), std::span(at).first(momentum.size()), momentum);
      kinetic_change += dot(momentum, momentum) / 2;
      return true;
    };
    // The path's first refreshment changes no distribution, and the rest lie between its steps.
    support::refresh_momentum(std::exp(-friction * step_size), momentum, rng);
    return support::leapfrog(1, step_size, drift, kick);
  };

  for (std::size_t level = steps; level-- > 0;) {
    if (!step(from, level)) return Jump::hopeless;
  }
  target.shift_variances(from.log_variances, to.log_variances);
  bool arrived = true;
  for (std::size_t level = 0; arrived && level < steps; ++level) arrived = step(to, level);
  place(to);
  if (arrived) target.evaluate(end);
  double log_ratio = -INFINITY;
  if (arrived && std::isfinite(end.log_density)) {
    Choice back = choice;
    back.chart = destination;
    log_ratio = end.log_density - point.log_density - kinetic_change + from.metric.log_scale() -
                to.metric.log_scale() + log_odds + modes.log_probability(back, end.position) -
                choice.log_probability;
  }
  if (rng.accept(log_ratio)) {
    point = std::move(end);
    return Jump::accepted;
  }
  target.shift_variances(to.log_variances, from.log_variances);
  return log_ratio > least_hope ? Jump::rejected : Jump::hopeless;
}

}  // namespace bann::curvature_hmc
