#include "regions.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace bann::curvature_hmc {

using std::size_t;

namespace {

constexpr size_t settling = 10;         // iterations of a stay, while the metric adapts
constexpr size_t least_stay = 40;       // leaves enough positions to fit a chart
constexpr size_t kept_of_a_stay = 100;  // about the most positions: more would add little
constexpr size_t most_regions = 6;      // whose stays take half of warm-up

}  // namespace

void Regions::start(const Positions& modes, size_t warmup) {
  unvisited_.assign(modes.rbegin(), modes.rend());
  stay_ = warmup / (2 * most_regions);
  if (modes.empty() || stay_ < least_stay) stay_ = 0;
  stayed_ = 0;
  tried_ = hopeful_ = 0;
  visited_.assign(1, {});
  times_.assign(1, 0);
  modes_.clear();
}

bool Regions::is_known(std::span<const double> position, Rng& rng) {
  constexpr double most_deviations = 5;  // a short stay understates the spread
  const Choice choice = modes_.choose(position, rng);
  const auto& [mean, precision] = modes_.charts()[choice.chart].normal;
  std::vector<double> relabelled(position.size());
  choice.labels.apply(position, relabelled);
  for (size_t i = 0; i < relabelled.size(); ++i) {
    if (std::abs(relabelled[i] - mean[i]) * std::sqrt(precision[i]) > most_deviations) return false;
  }
  return true;
}

bool Regions::tour(Point& point, bool relabel, const CurvatureMetric& blank, Rng& rng) {
  ++stayed_;
  if (stayed_ > settling && (stay_ - stayed_) % (1 + (stay_ / kept_of_a_stay)) == 0) {
    visited_.back().push_back(point.position);
  }
  if (stayed_ < stay_) return false;
  stayed_ = 0;
  modes_.add(visited_.back(), 1, relabel, blank, rng);
  if (visited_.size() == 1) home_ = point.position;
  // Where no node keeps a role, redrawing them crosses the posterior for less than a jump costs.
  if (visited_.size() == 1 && !relabel) unvisited_.clear();
  while (!unvisited_.empty() && is_known(unvisited_.back(), rng)) unvisited_.pop_back();
  if (!unvisited_.empty() && visited_.size() < most_regions) {
    point = target_.point_at(unvisited_.back());
    unvisited_.pop_back();
    visited_.emplace_back();
    return true;
  }
  stay_ = 0;
  unvisited_.clear();
  times_.assign(visited_.size(), 0);
  if (visited_.size() == 1) {
    modes_.clear();
    return false;
  }
  point = target_.point_at(home_);
  return true;
}

void Regions::record(std::span<const double> position, Rng& rng) {
  const Choice choice = modes_.choose(position, rng);
  choice.labels.apply(position, visited_[choice.chart].emplace_back(position.size()));
  ++times_[choice.chart];
}

void Regions::finish(MetricMixture& mixture, size_t charts, bool relabel,
                     const CurvatureMetric& blank, Rng& rng) {
  const double total = std::max(1.0, std::accumulate(times_.begin(), times_.end(), 0.0));
  mixture.clear();
  modes_.clear();
  for (size_t region = 0; region < visited_.size(); ++region) {
    const auto share = static_cast<size_t>(static_cast<double>(charts) * times_[region] / total);
    mixture.add(visited_[region], std::max<size_t>(share, 1), relabel, blank, rng);
    if (visited_.size() > 1) modes_.add(visited_[region], 1, relabel, blank, rng);
  }
  visited_.assign(visited_.size(), {});
}

// Jumps to a region in which warm-up spent little time are mostly rejected, so fewer are tried.
double Regions::proposal_chance(size_t region) const {
  constexpr double doubt = 10;  // positions, so that no region is ruled out
  return std::sqrt((times_[region] + doubt) / (std::ranges::max(times_) + doubt));
}

void Regions::learn(Jump outcome) {
  if (outcome == Jump::untried) return;
  ++tried_;
  if (outcome != Jump::hopeless) ++hopeful_;
}

Jump Regions::try_jump(CollapsedTarget& target, double step_size, Point& point, Rng& rng) {
  constexpr double free_tries = 3;     // before any is hopeful
  constexpr double tries_a_hope = 10;  // while one in this many is, all are made
  if (touring() || modes_.empty()) return Jump::untried;
  if (rng.uniform() * tried_ > free_tries + (tries_a_hope * hopeful_)) return Jump::untried;
  target.collapse(point, rng);
  const Choice choice = modes_.choose(point.position, rng);
  const size_t to = (choice.chart + 1 + rng.below(times_.size() - 1)) % times_.size();
  const double log_odds = std::log(proposal_chance(choice.chart) / proposal_chance(to));
  const Jump outcome = rng.uniform() < proposal_chance(to)
                           ? jump(target, modes_, choice, to, log_odds, step_size, point, rng)
                           : Jump::untried;
  target.restore(point, rng);
  return outcome;
}

}  // namespace bann::curvature_hmc
