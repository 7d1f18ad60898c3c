#include "regions.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace bann::curvature_hmc {

using std::size_t;

namespace {

constexpr size_t settling = 10;  // iterations of a stay, while the metric adapts
constexpr size_t least_stay = 40;
constexpr size_t most_regions = 6;

}  // namespace

void Regions::start(const Positions& modes, size_t warmup) {
  unvisited_.assign(modes.rbegin(), modes.rend());
  stay_ = warmup / (2 * most_regions);
  if (modes.empty() || stay_ < least_stay) stay_ = 0;
  stayed_ = 0;
  tried_ = hopeful_ = 0;
  visited_.assign(1, {});
  times_.assign(1, 0);
  gates_.clear();
}

bool Regions::is_known(std::span<const double> position, Rng& rng) {
  constexpr double most_deviations = 5;
  const Choice choice = gates_.choose(position, rng);
  const Chart& gate = gates_.charts()[choice.chart];
  std::vector<double> relabelled(position.size());
  choice.to_chart(position, relabelled);
  for (size_t i = 0; i < relabelled.size(); ++i) {
    const double gap = std::abs(relabelled[i] - gate.mean[i]);
    if (gap * std::sqrt(gate.precision[i]) > most_deviations) return false;
  }
  return true;
}

bool Regions::tour(Point& point, bool relabel, const Metric& blank, Rng& rng) {
  ++stayed_;
  if (stayed_ > settling && (stay_ - stayed_) % (1 + (stay_ / 100)) == 0) {
    visited_.back().push_back(point.position);
  }
  if (stayed_ < stay_) return false;
  stayed_ = 0;
  gates_.add(visited_.back(), 1, relabel, blank, rng);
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
    gates_.clear();
    return false;
  }
  point = target_.point_at(home_);
  return true;
}

void Regions::record(std::span<const double> position, Rng& rng) {
  const Choice choice = gates_.choose(position, rng);
  choice.to_chart(position, visited_[choice.chart].emplace_back(position.size()));
  ++times_[choice.chart];
}

void Regions::finish(Atlas& atlas, size_t charts, bool relabel, const Metric& blank, Rng& rng) {
  const double total = std::max(1.0, std::accumulate(times_.begin(), times_.end(), 0.0));
  atlas.clear();
  gates_.clear();
  for (size_t region = 0; region < visited_.size(); ++region) {
    const auto share = static_cast<size_t>(static_cast<double>(charts) * times_[region] / total);
    atlas.add(visited_[region], std::max<size_t>(share, 1), relabel, blank, rng);
    if (visited_.size() > 1) gates_.add(visited_[region], 1, relabel, blank, rng);
  }
  visited_.assign(visited_.size(), {});
}

// Jumps to a region in which warm-up spent little time are mostly rejected, so fewer are tried.
double Regions::appeal(size_t region) const {
  constexpr double doubt = 10;
  return std::sqrt((times_[region] + doubt) / (std::ranges::max(times_) + doubt));
}

void Regions::learn(Jump outcome) {
  if (outcome == Jump::untried) return;
  ++tried_;
  if (outcome != Jump::hopeless) ++hopeful_;
}

Jump Regions::try_jump(Landscape& landscape, double step_size, Point& point, Rng& rng) {
  if (touring() || gates_.empty()) return Jump::untried;
  if (rng.uniform() * tried_ > 3 + (10 * hopeful_)) return Jump::untried;
  landscape.enter(point, rng);
  const Choice choice = gates_.choose(point.position, rng);
  const size_t to = (choice.chart + 1 + rng.below(times_.size() - 1)) % times_.size();
  const double log_odds = std::log(appeal(choice.chart) / appeal(to));
  const Jump outcome = rng.uniform() < appeal(to)
                           ? jump(landscape, gates_, choice, to, log_odds, step_size, point, rng)
                           : Jump::untried;
  landscape.leave(point, rng);
  return outcome;
}

}  // namespace bann::curvature_hmc
