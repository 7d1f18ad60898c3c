#include "atlas.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

namespace bann::curvature_hmc {
namespace {

using std::size_t;

/// Turns logs into weights, the largest being 1, and returns the log of their sum. None is zero,
/// so that a node has a choice even when the others have taken every likely slot.
double exponentiate(std::span<double> logs) {
  constexpr double least = -30;
  const double largest = std::ranges::max(logs);
  double sum = 0;
  for (double& value : logs) {
    value = value - largest > least ? std::exp(value - largest) : std::exp(least);
    sum += value;
  }
  return largest + std::log(sum);
}

/// Returns the log probability of the item `index`, having drawn it if there is an `rng`.
double pick(std::span<const double> weights, size_t& index, Rng* rng) {
  const double total = std::accumulate(weights.begin(), weights.end(), 0.0);
  double left = rng == nullptr ? 0 : total * rng->uniform();
  for (size_t i = 0; i < weights.size() && left > 0; ++i) {
    if (weights[i] > 0) index = i;
    left -= weights[i];
  }
  return std::log(weights[index] / total);
}

}  // namespace

void Atlas::divide_coordinates(bool relabel) {
  const auto& nodes = target_.layout().nodes;
  std::vector<bool> in_node(target_.dimension());
  nodes_.clear();
  rest_.clear();
  // Nodes of two layers share weights, and cannot be relabelled one at a time.
  if (relabel && std::ranges::all_of(nodes, [](const Node& node) { return node.layer == 0; })) {
    for (const Node& node : nodes) {
      auto& parameters = nodes_.emplace_back(node.incoming);
      parameters.insert(parameters.end(), node.outgoing.begin(), node.outgoing.end());
      for (const size_t i : parameters) in_node[i] = true;
    }
    odd_ = std::ranges::all_of(nodes, &Node::odd);
  }
  for (size_t i = 0; i < in_node.size(); ++i) {
    if (!in_node[i]) rest_.push_back(i);
  }
}

void Atlas::add(const Positions& visited, size_t charts, bool relabel, const Metric& blank,
                Rng& rng) {
  if (empty()) divide_coordinates(relabel);
  const std::vector<Chart> earlier = std::exchange(charts_, {});
  fit(visited, charts, blank, rng);
  charts_.insert(charts_.begin(), earlier.begin(), earlier.end());
}

// Stochastic EM, from charts that are stretches of the chain as it was labelled.
void Atlas::fit(const Positions& visited, size_t charts, const Metric& blank, Rng& rng) {
  constexpr int rounds = 4;
  constexpr size_t fewest_members = 10;
  constexpr size_t most_observed = 50;
  charts = std::min(charts, visited.size() / (3 * fewest_members));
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
      choice.to_chart(position, members[choice.chart].emplace_back(position.size()));
    }
  }
  for (size_t k = 0; k < charts_.size(); ++k) {
    Chart& chart = charts_[k];
    chart.metric = blank;
    const size_t observed = std::min(members[k].size(), most_observed);
    for (size_t i = 0; i < observed; ++i) {
      Point point = target_.point_at(members[k][i * members[k].size() / observed]);
      if (std::isfinite(point.log_density)) chart.metric.observe(target_, point);
      for (double& variance : point.variances) variance = std::log(variance);
      chart.log_variances.resize(point.variances.size());
      support::add_scaled(1 / static_cast<double>(observed), point.variances, chart.log_variances);
    }
    chart.metric.update(0);
  }
  for (size_t k = charts_.size(); k-- > 0;) {
    if (members[k].size() < fewest_members) charts_.erase(charts_.begin() + k);
  }
}

Chart Atlas::chart_of(const Positions& members) const {
  const size_t size = target_.dimension();
  const auto count = static_cast<double>(members.size());
  Chart chart{.mean = std::vector<double>(size), .precision = std::vector<double>(size)};
  for (const auto& member : members) support::add_scaled(1 / count, member, chart.mean);
  for (size_t i = 0; i < size; ++i) {
    double squares = 1e-12;
    for (const auto& member : members) squares += std::pow(member[i] - chart.mean[i], 2);
    chart.precision[i] = count / squares;
  }
  const auto add_height = [&](const std::vector<size_t>& coordinates) {
    double& height = chart.log_heights.emplace_back(0);
    for (const size_t i : coordinates) height += 0.5 * std::log(chart.precision[i]);
  };
  std::ranges::for_each(nodes_, add_height);
  add_height(rest_);
  return chart;
}

std::span<double> Atlas::place_weights(size_t chart, size_t node) {
  const size_t places = 2 * nodes_.size();
  return std::span(place_weights_).subspan(((chart * nodes_.size()) + node) * places, places);
}

// The densities are flattened: a sharp choice would confine each trajectory to its chart.
void Atlas::weigh(std::span<const double> position) {
  constexpr double place_power = 0.7;
  chart_weights_.resize(charts_.size());
  place_weights_.resize(charts_.size() * 2 * nodes_.size() * nodes_.size());
  for (size_t k = 0; k < charts_.size(); ++k) {
    const Chart& chart = charts_[k];
    double log_density = chart.log_heights.back();
    for (const size_t i : rest_) {
      log_density -= 0.5 * chart.precision[i] * std::pow(position[i] - chart.mean[i], 2);
    }
    for (size_t node = 0; node < nodes_.size(); ++node) {
      const auto weights = place_weights(k, node);
      for (size_t slot = 0; slot < nodes_.size(); ++slot) {
        double as_it_is = 0;
        double negated = 0;
        for (size_t n = 0; n < nodes_[slot].size(); ++n) {
          const size_t i = nodes_[slot][n];
          const double value = position[nodes_[node][n]];
          as_it_is += chart.precision[i] * std::pow(value - chart.mean[i], 2);
          negated += chart.precision[i] * std::pow(value + chart.mean[i], 2);
        }
        weights[2 * slot] = place_power * (chart.log_heights[slot] - (0.5 * as_it_is));
        weights[(2 * slot) + 1] =
            odd_ ? place_power * (chart.log_heights[slot] - (0.5 * negated)) : -HUGE_VAL;
      }
      log_density += exponentiate(weights) / place_power;
    }
    chart_weights_[k] = sharpness_ * log_density;
  }
  exponentiate(chart_weights_);
}

// The chart, then each node's place among the slots still free. Returns the log probability.
double Atlas::follow(Choice& choice, Rng* rng) {
  double log_probability = pick(chart_weights_, choice.chart, rng);
  for (const size_t node : choice.order) {
    log_probability += pick(place_weights(choice.chart, node), choice.places[node], rng);
    const size_t slot = choice.places[node] / 2;
    for (size_t other = 0; other < nodes_.size(); ++other) {
      std::ranges::fill(place_weights(choice.chart, other).subspan(2 * slot, 2), 0.0);
    }
  }
  return log_probability;
}

Choice Atlas::choose(std::span<const double> position, Rng& rng) {
  Choice choice{.source = std::vector<size_t>(position.size()),
                .sign = std::vector<double>(position.size(), 1.0)};
  std::iota(choice.source.begin(), choice.source.end(), 0);
  if (empty()) return choice;
  choice.order = rng.permutation(nodes_.size());
  choice.places.resize(nodes_.size());
  weigh(position);
  choice.log_probability = follow(choice, &rng);
  for (size_t node = 0; node < nodes_.size(); ++node) {
    const auto& slot = nodes_[choice.places[node] / 2];
    for (size_t n = 0; n < slot.size(); ++n) {
      choice.source[slot[n]] = nodes_[node][n];
      choice.sign[slot[n]] = choice.places[node] % 2 == 0 ? 1 : -1;
    }
  }
  return choice;
}

double Atlas::log_probability(const Choice& choice, std::span<const double> position) {
  if (empty()) return 0;
  weigh(position);
  Choice same = choice;
  return follow(same, nullptr);
}

}  // namespace bann::curvature_hmc
