#include "mixture.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "bann/support/statistics.hpp"
#include "bann/support/subnetwork.hpp"
#include "bann/support/weights.hpp"

namespace bann::curvature_hmc {
namespace {

using std::size_t;

constexpr size_t fewest_members = 10;  // of a chart, for its means and variances to hold

/// Flattens the choice of a node's place: a sharp one would confine each trajectory to a labelling.
constexpr double place_power = 0.7;

/// Returns the log probability of the item `index`, having drawn it if there is an `rng`.
double pick(std::span<const double> logs, size_t& index, Rng* rng) {
  if (rng != nullptr) index = support::choose(logs, *rng);
  return logs[index] - support::log_sum_exp(logs);
}

/// Bounds what one choice can cost the accept step, and leaves none impossible.
void raise_to_floor(std::span<double> logs) {
  constexpr double depth = 30;  // too unlikely ever to be picked while there is a better
  const double floor = std::ranges::max(logs) - depth;
  for (double& value : logs) value = std::fmax(value, floor);
}

}  // namespace

void MetricMixture::divide_coordinates(bool relabel) {
  const auto& nodes = target_.layout().nodes;
  nodes_.clear();
  rest_.resize(target_.dimension());
  std::iota(rest_.begin(), rest_.end(), 0);
  // Nodes of two layers share weights, and cannot be relabelled one at a time.
  if (!relabel || std::ranges::any_of(nodes, [](const Node& node) { return node.layer > 0; }))
    return;
  for (const Node& node : nodes) {
    std::ranges::copy(node.outgoing, std::back_inserter(nodes_.emplace_back(node.incoming)));
  }
  rest_ = support::outside_nodes(target_);
  odd_ = std::ranges::all_of(nodes, &Node::odd);
}

void MetricMixture::add(const Positions& visited, size_t charts, bool relabel,
                        const CurvatureMetric& blank, Rng& rng) {
  if (empty()) divide_coordinates(relabel);
  const std::vector<Chart> earlier = std::exchange(charts_, {});
  fit(visited, charts, blank, rng);
  charts_.insert(charts_.begin(), earlier.begin(), earlier.end());
}

// Stochastic EM, from charts that are stretches of the chain as it was labelled.
void MetricMixture::fit(const Positions& visited, size_t charts, const CurvatureMetric& blank,
                        Rng& rng) {
  constexpr int rounds = 4;  // a poor fit costs speed, not exactness
  charts = std::min(charts, visited.size() / (3 * fewest_members));  // members will change charts
  if (charts == 0) return;
  std::vector<Positions> members(charts);
  for (size_t i = 0; i < visited.size(); ++i) {
    members[i * charts / visited.size()].push_back(visited[i]);
  }
  for (int round = 0; round < rounds; ++round) {
    charts_.clear();
    for (const auto& positions : members) {
      if (positions.size() >= fewest_members) charts_.push_back(chart_of(positions));
    }
    if (empty()) return;
    members.assign(charts_.size(), {});
    for (const auto& position : visited) {
      const Choice choice = choose(position, rng);
      choice.labels.apply(position, members[choice.chart].emplace_back(position.size()));
    }
  }
  for (size_t k = charts_.size(); k-- > 0;) {
    charts_[k].metric = blank;
    measure(charts_[k], members[k]);
    if (members[k].size() < fewest_members) charts_.erase(charts_.begin() + k);
  }
}

/// The means of the curvature and of the log variances.
void MetricMixture::measure(Chart& chart, const Positions& members) {
  constexpr size_t most_observed = 50;  // each costs a Jacobian
  const size_t observed = std::min(members.size(), most_observed);
  for (size_t i = 0; i < observed; ++i) {
    Point point = target_.point_at(members[i * members.size() / observed]);
    if (std::isfinite(point.log_density)) chart.metric.observe(target_, point);
    for (double& variance : point.variances) variance = std::log(variance);
    chart.log_variances.resize(point.variances.size());
    support::add_scaled(1 / static_cast<double>(observed), point.variances, chart.log_variances);
  }
  chart.metric.update(0);
}

Chart MetricMixture::chart_of(const Positions& members) const {
  Chart chart{support::DiagonalNormal::fit(members)};
  const auto add_height = [&](const std::vector<size_t>& coordinates) {
    double& height = chart.log_heights.emplace_back(0);
    for (const size_t i : coordinates) height += 0.5 * std::log(chart.normal.precision[i]);
  };
  std::ranges::for_each(nodes_, add_height);
  add_height(rest_);
  return chart;
}

void MetricMixture::weigh_places(const Chart& chart, std::span<const double> position,
                                 size_t node) {
  place_logs_.resize(2 * nodes_.size());
  for (size_t slot = 0; slot < nodes_.size(); ++slot) {
    const auto [kept, negated] = chart.normal.distances(position, nodes_[node], nodes_[slot]);
    place_logs_[2 * slot] = place_power * (chart.log_heights[slot] - (kept / 2));
    place_logs_[(2 * slot) + 1] =
        odd_ ? place_power * (chart.log_heights[slot] - (negated / 2)) : -HUGE_VAL;
  }
}

// The chart, by its density with each node in its best place; then each node's place among the
// slots still free. Returns the log probability.
double MetricMixture::follow(Choice& choice, std::span<const double> position, Rng* rng) {
  std::vector<double> chart_logs;
  for (const Chart& chart : charts_) {
    double log_density =
        chart.log_heights.back() - (chart.normal.distances(position, rest_, rest_).first / 2);
    for (size_t node = 0; node < nodes_.size(); ++node) {
      weigh_places(chart, position, node);
      log_density += support::log_sum_exp(place_logs_) / place_power;
    }
    chart_logs.push_back(sharpness_ * log_density);
  }
  raise_to_floor(chart_logs);
  double log_probability = pick(chart_logs, choice.chart, rng);
  std::vector<size_t> taken;
  for (const size_t node : choice.order) {
    weigh_places(charts_[choice.chart], position, node);
    raise_to_floor(place_logs_);
    for (const size_t slot : taken) place_logs_[2 * slot] = place_logs_[(2 * slot) + 1] = -HUGE_VAL;
    log_probability += pick(place_logs_, choice.places[node], rng);
    taken.push_back(choice.places[node] / 2);
  }
  return log_probability;
}

Choice MetricMixture::choose(std::span<const double> position, Rng& rng) {
  Choice choice{support::Relabelling(position.size())};
  if (empty()) return choice;
  choice.order = rng.permutation(nodes_.size());
  choice.places.resize(nodes_.size());
  choice.log_probability = follow(choice, position, &rng);
  for (size_t node = 0; node < nodes_.size(); ++node) {
    const size_t place = choice.places[node];
    choice.labels.send(nodes_[node], nodes_[place / 2], place % 2 == 0 ? 1 : -1);
  }
  return choice;
}

double MetricMixture::log_probability(Choice choice, std::span<const double> position) {
  return empty() ? 0 : follow(choice, position, nullptr);
}

}  // namespace bann::curvature_hmc
