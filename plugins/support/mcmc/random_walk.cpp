#include "bann/support/random_walk.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "bann/sampler.hpp"

namespace bann::support {
namespace {

/// How far the log density falls over a step each way: ½ at one standard deviation of a normal.
double fall(Target& target, const Point& point, Point& trial, std::size_t i, double step) {
  const auto change = [&](double signed_step) {
    trial.position[i] = point.position[i] + signed_step;
    target.evaluate(trial);
    trial.position[i] = point.position[i];
    return point.log_density - trial.log_density;
  };
  const double up = change(step);
  const double down = change(-step);
  if (std::isfinite(up) && std::isfinite(down)) return std::abs(up + down) / 2;
  return std::abs(std::min(up, down));  // beside a bound, only one side can tell
}

}  // namespace

std::vector<double> probe_scales(Target& target, const Point& point) {
  constexpr int most_cuts = 20;        // enough for any scale that a double resolves
  constexpr double deepest_cut = 0.1;  // far out, a density is not quadratic
  const Layout& layout = target.layout();
  std::vector<double> scales(point.position.size());
  Point trial = point;
  for (std::size_t i = 0; i < scales.size(); ++i) {
    const double range = i < layout.lower.size() ? layout.upper[i] - layout.lower[i] : INFINITY;
    double step = std::isfinite(range) ? range / 4 : std::max(1.0, std::abs(point.position[i]));
    for (int cut = 0; cut < most_cuts && std::isfinite(point.log_density); ++cut) {
      const double drop = fall(target, point, trial, i, step);
      if (drop < 1) break;
      step *= std::isfinite(drop) ? std::max(deepest_cut, std::sqrt(0.5 / drop)) : deepest_cut;
    }
    scales[i] = step;
  }
  return scales;
}

double try_proposal(Target& target, Point& point, Point& proposal, Rng& rng,
                    double log_correction) {
  target.evaluate(proposal);
  const double log_ratio = proposal.log_density - point.log_density + log_correction;
  if (rng.accept(log_ratio)) std::swap(point, proposal);
  return acceptance_probability(log_ratio);
}

void walk_own_parameters(Target& target, Point& point, Rng& rng) {
  constexpr double typical_step = 0.5;  // such parameters are logs and the like, of order 1
  for (std::size_t i = target.layout().size(); i < target.dimension(); ++i) {
    Point proposal = point;
    const double step = typical_step * mixed_scale(rng);
    proposal.position[i] += step * rng.normal();
    try_proposal(target, point, proposal, rng);
  }
}

std::vector<std::string> AcceptanceTally::warnings(const std::string& mend) const {
  constexpr double least_rate = 0.02;  // a tenth of what a tuned walk has
  constexpr double least_steps = 500;  // in which that rate accepts ten
  if (steps < least_steps || rate() >= least_rate) return {};
  return {fmt::format("A chain accepted only {:.2f}% of its proposals after warm-up. {}",
                      100 * rate(), mend)};
}

RunningCovariance moments_of(std::span<const Point> population) {
  RunningCovariance moments(population.empty() ? 0 : population.front().position.size());
  for (const Point& member : population) moments.add(member.position);
  return moments;
}

Matrix shrunk_covariance(const RunningCovariance& moments) {
  Matrix covariance = moments.covariance();
  const auto count = static_cast<double>(moments.count());
  const double kept = count / (count + static_cast<double>(covariance.rows));
  for (std::size_t i = 0; i < covariance.rows; ++i) {
    for (std::size_t j = 0; j < covariance.rows; ++j) {
      if (i != j) covariance(i, j) *= kept;
    }
  }
  return covariance;
}

Matrix diagonal_covariance(std::span<const double> deviations) {
  Matrix covariance(deviations.size(), deviations.size());
  for (std::size_t i = 0; i < deviations.size(); ++i) {
    covariance(i, i) = deviations[i] * deviations[i];
  }
  return covariance;
}

}  // namespace bann::support
