#include "regions.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "bann/row_selection.hpp"
#include "bann/support/bridge.hpp"
#include "bann/support/weights.hpp"

namespace bann::curvature_hmc {

using std::size_t;

namespace {

constexpr size_t settling = 10;         // iterations of a stay, while the metric adapts
constexpr size_t least_stay = 40;       // leaves enough positions to fit a chart
constexpr size_t kept_of_a_stay = 100;  // about the most positions: more would add little
constexpr size_t usual_regions = 6;     // whose stays take half of warm-up
constexpr size_t most_regions = 16;     // every trajectory weighs a chart for each
constexpr size_t weighings = 10;        // of each region: its mass is then known to about a nat
constexpr double negligible = 7;        // nats: a thousandth of the heaviest region

/// A round trip wastes work in inverse proportion to its levels, and a jump is accepted about one
/// time in three if that is 2 nats. One trip is a noisy guide.
size_t levels_after(size_t levels, double wasted) {
  constexpr double wanted = 2;
  constexpr double fewest = 4;
  constexpr double most = 128;  // beyond which a jump costs as much as ten iterations
  const double growth = std::clamp(std::sqrt(std::max(wasted, 0.0) / wanted), 0.75, 2.0);
  return static_cast<size_t>(std::clamp(std::round(growth * levels), fewest, most));
}

/// True unless the model's fit at a position lies far outside the spread of its fits in a stay.
bool fits_alike(Target& target, std::span<const double> position, const Positions& stay) {
  constexpr size_t members = 12;         // a pass each
  constexpr double most_deviations = 3;  // a short stay understates the spread
  if (!target.lacks(std::array{Need::one_output}).empty()) return true;
  RowSelection rows(target.model(), target.data().train);
  std::vector<double> mean(rows.rows().size());
  double squares = 0;
  for (size_t i = 0; i < members; ++i) {
    const auto fit = rows.predict(target.model_parameters(stay[i * stay.size() / members]));
    support::add_scaled(1.0 / members, fit, mean);
    squares += support::dot(fit, fit) / members;
  }
  const double spread = squares - support::dot(mean, mean);
  support::add_scaled(-1, rows.predict(target.model_parameters(position)), mean);
  return support::dot(mean, mean) <= most_deviations * most_deviations * spread;
}

}  // namespace

void Regions::start(const Positions& modes, size_t warmup) {
  unvisited_.assign(modes.rbegin(), modes.rend());
  stay_ = warmup / (2 * usual_regions);
  if (modes.empty() || stay_ < least_stay) stay_ = 0;
  stayed_ = weighings_ = 0;
  regions_.assign(1, {});
  modes_.clear();
}

bool Regions::overdue() const { return touring() && regions_.size() > usual_regions; }

bool Regions::is_known(std::span<const double> position, Rng& rng) const {
  constexpr double most_deviations = 5;  // a short stay understates the spread
  const Choice choice = modes_.charts().choose(position, rng);
  const auto& [mean, precision] = modes_.charts().normal(choice.chart);
  std::vector<double> relabelled(position.size());
  choice.labels.apply(position, relabelled);
  for (size_t i = 0; i < relabelled.size(); ++i) {
    if (std::abs(relabelled[i] - mean[i]) * std::sqrt(precision[i]) > most_deviations) return false;
  }
  return fits_alike(target_, position, regions_[choice.chart].visited);
}

bool Regions::tour(CollapsedTarget& collapsed, Point& point, bool relabel,
                   const CurvatureMetric& blank, Rng& rng) {
  if (weighings_ > 0) {
    for (size_t index = 0; index < regions_.size(); ++index) weigh(collapsed, index, rng);
    if (--weighings_ > 0) return false;
    end_tour(point, relabel, blank, rng);
    return true;
  }
  ++stayed_;
  if (stayed_ > settling && (stay_ - stayed_) % (1 + (stay_ / kept_of_a_stay)) == 0) {
    regions_.back().visited.push_back(point.position);
  }
  return stayed_ == stay_ && end_stay(point, relabel, blank, rng);
}

bool Regions::end_stay(Point& point, bool relabel, const CurvatureMetric& blank, Rng& rng) {
  stayed_ = 0;
  // Where no node keeps a role, redrawing them crosses the posterior for less than a jump costs.
  if (regions_.size() == 1 && !relabel) unvisited_.clear();
  modes_.add(regions_.back().visited, 1, relabel, blank, rng);
  while (!unvisited_.empty() && is_known(unvisited_.back(), rng)) unvisited_.pop_back();
  if (!unvisited_.empty() && regions_.size() < most_regions) {
    point = target_.point_at(unvisited_.back());
    unvisited_.pop_back();
    regions_.emplace_back();
    return true;
  }
  unvisited_.clear();
  if (regions_.size() > 1) {
    weighings_ = weighings;
  } else {
    stay_ = 0;
    modes_.clear();
  }
  return false;
}

/// One round trip, from a position of its stay.
void Regions::weigh(CollapsedTarget& collapsed, size_t index, Rng& rng) {
  Region& region = regions_[index];
  if (region.negligible) return;
  Point point = target_.point_at(region.visited[rng.below(region.visited.size())]);
  collapsed.collapse(point, rng);
  const Choice choice = modes_.charts().choose(point.position, rng);
  if (choice.chart != index || !std::isfinite(point.log_density)) return;
  const auto [out, in, end] =
      cross(collapsed, modes_, choice, region.path, index, region.path, point, rng);
  if (!std::isfinite(out.log_weight)) return;
  region.out_weights.push_back(out.log_weight);
  region.in_weights.push_back(in.log_weight);
  region.path.tune((out.acceptance + in.acceptance) / 2);
  region.path.levels = levels_after(region.path.levels, out.log_weight - in.log_weight);
  // The way out seldom understates a mass by much, and the way in seldom overstates one.
  region.negligible = std::ranges::any_of(regions_, [&](const Region& other) {
    return !other.in_weights.empty() &&
           std::ranges::max(other.in_weights) > std::ranges::max(region.out_weights) + negligible;
  });
}

void Regions::end_tour(Point& point, bool relabel, const CurvatureMetric& blank, Rng& rng) {
  constexpr double weightless = -1e300;  // every position of its stay chose another's chart
  stay_ = 0;
  for (Region& region : regions_) {
    region.log_mass = region.out_weights.empty()
                          ? weightless
                          : support::bridge(region.out_weights, region.in_weights).mass.value;
  }
  const double heaviest = std::ranges::max(log_masses());
  std::erase_if(regions_,
                [&](const Region& region) { return region.log_mass < heaviest - negligible; });
  fit_modes(relabel, blank, rng);
  point = target_.point_at(regions_[support::choose(log_masses(), rng)].visited.back());
}

void Regions::fit_modes(bool relabel, const CurvatureMetric& blank, Rng& rng) {
  modes_.clear();
  if (regions_.size() == 1) return;
  for (const Region& region : regions_) modes_.add(region.visited, 1, relabel, blank, rng);
}

std::vector<double> Regions::log_masses(double power) const {
  std::vector<double> logs(regions_.size());
  for (size_t k = 0; k < logs.size(); ++k) logs[k] = power * regions_[k].log_mass;
  return logs;
}

void Regions::record(std::span<const double> position, Rng& rng) {
  const Choice choice = modes_.charts().choose(position, rng);
  choice.labels.apply(position, regions_[choice.chart].visited.emplace_back(position.size()));
}

void Regions::finish(MetricMixture& mixture, size_t charts, bool relabel,
                     const CurvatureMetric& blank, Rng& rng) {
  const std::vector<double> shares = support::normalised(log_masses());
  fit_modes(relabel, blank, rng);
  mixture.clear();
  for (size_t k = 0; k < regions_.size(); ++k) {
    const auto own = static_cast<size_t>(static_cast<double>(charts) * shares[k]);
    mixture.add(std::exchange(regions_[k].visited, {}), std::max<size_t>(own, 1), relabel, blank,
                rng);
    regions_[k].reached = regions_.size() == 1;
  }
}

bool Regions::try_jump(CollapsedTarget& collapsed, double affordable, Point& point, Rng& rng) {
  if (touring() || modes_.empty()) return false;
  collapsed.collapse(point, rng);
  const Choice choice = modes_.charts().choose(point.position, rng);
  // The root of the masses, since they are rough, and a light region must be left as well.
  const std::vector<double> log_chances = log_masses(0.5);
  const size_t from = choice.chart;
  const size_t to = support::choose(log_chances, rng);
  regions_[from].reached = true;
  const size_t cost =
      support::AnnealedPath::level_cost * (regions_[from].path.levels + regions_[to].path.levels);
  bool moved = false;
  if (to != from && rng.uniform() * static_cast<double>(cost) < affordable) {
    auto [out, in, end] =
        cross(collapsed, modes_, choice, regions_[from].path, to, regions_[to].path, point, rng);
    moved = std::isfinite(out.log_weight) &&
            rng.accept(in.log_weight - out.log_weight + log_chances[from] - log_chances[to]);
    if (moved) {
      point = std::move(end);
    } else {
      collapsed.shift_variances(modes_[to].log_variances, modes_[from].log_variances);
    }
  }
  collapsed.restore(point, rng);
  return moved;
}

double Regions::stranded_mass() const {
  if (modes_.empty()) return 0;
  const std::vector<double> shares = support::normalised(log_masses());
  double sum = 0;
  for (size_t k = 0; k < shares.size(); ++k) sum += regions_[k].reached ? 0 : shares[k];
  return sum;
}

}  // namespace bann::curvature_hmc
