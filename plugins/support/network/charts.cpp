#include "bann/support/charts.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>
#include <utility>

#include "bann/error.hpp"
#include "bann/support/statistics.hpp"
#include "bann/support/weights.hpp"

namespace bann::support {
namespace {

using std::size_t;

/// Flattens the choice of a node's place: a sharp one would confine each trajectory to a labelling.
constexpr double place_power = 0.7;

/// Returns the log probability of the item `index`, having drawn it if there is an `rng`.
double pick(std::span<const double> logs, size_t& index, Rng* rng) {
  if (rng != nullptr) index = choose(logs, *rng);
  return logs[index] - log_sum_exp(logs);
}

/// Bounds what one choice can cost the accept step, and leaves none impossible.
void raise_to_floor(std::span<double> logs) {
  constexpr double depth = 30;      // too unlikely ever to be picked while there is a better
  constexpr double lowest = -1e15;  // where squares overflow, all choices are alike
  for (double& value : logs) value = std::fmax(value, lowest);
  const double top = std::ranges::max(logs);
  for (double& value : logs) value = std::max(value - top, -depth);
}

}  // namespace

Charts::Charts(size_t dimension, std::span<const Node> nodes, double sharpness,
               const Companions& companions)
    : sharpness_(sharpness), rest_(dimension), dimension_(dimension) {
  std::iota(rest_.begin(), rest_.end(), 0);
  for (const Node& node : nodes) {
    if (node.layer == layers_.size()) layers_.push_back({.first = slots_.size()});
    ++layers_.back().size;
    Slot slot{.weights = node.incoming, .odd = node.odd};
    slot.weights.insert(slot.weights.end(), node.outgoing.begin(), node.outgoing.end());
    // Outgoing weights tell nothing while the nodes that they reach are still out of order.
    slot.matched = node.layer == nodes.back().layer ? slot.weights : node.incoming;
    for (const size_t i : slot.weights) {
      std::erase(rest_, i);
      if (!companions.contains(i)) continue;
      slot.companions.push_back(companions.at(i));
      std::erase(rest_, companions.at(i));
    }
    slots_.push_back(std::move(slot));
  }
}

std::vector<Positions> Charts::add(std::vector<Positions> seeds, const Positions& positions,
                                   int rounds, Rng& rng) {
  const std::vector<Chart> earlier = std::exchange(charts_, {});
  std::vector<Positions> members = std::move(seeds);
  for (int round = 0; round < rounds; ++round) {
    check_interrupt();
    charts_.clear();
    for (const Positions& own : members) {
      if (own.size() >= fewest_members) charts_.push_back(chart_of(own));
    }
    members.assign(charts_.size(), {});
    if (empty()) break;
    for (const auto& position : positions) {
      const Choice choice = choose(position, rng);
      choice.labels.apply(position, members[choice.chart].emplace_back(position.size()));
    }
  }
  for (size_t k = charts_.size(); k-- > 0;) {
    if (members[k].size() >= fewest_members) continue;
    charts_.erase(charts_.begin() + k);
    members.erase(members.begin() + k);
  }
  charts_.insert(charts_.begin(), earlier.begin(), earlier.end());
  return members;
}

Charts::Chart Charts::chart_of(const Positions& members) const {
  Chart chart{DiagonalNormal::fit(members)};
  const auto add_height = [&](const std::vector<size_t>& coordinates) {
    double& height = chart.log_heights.emplace_back(0);
    for (const size_t i : coordinates) height += 0.5 * std::log(chart.normal.precision[i]);
  };
  for (const Slot& slot : slots_) add_height(slot.matched);
  add_height(rest_);
  return chart;
}

/// In the order of Choice::places, counted from the layer's first slot.
void Charts::weigh_places(const Chart& chart, const Layer& layer, std::span<const double> position,
                          size_t node, std::vector<double>& logs) const {
  logs.resize(2 * layer.size);
  for (size_t k = 0; k < layer.size; ++k) {
    const size_t slot = layer.first + k;
    const auto [kept, negated] =
        chart.normal.distances(position, slots_[node].matched, slots_[slot].matched);
    logs[2 * k] = place_power * (chart.log_heights[slot] - (kept / 2));
    logs[(2 * k) + 1] =
        slots_[node].odd ? place_power * (chart.log_heights[slot] - (negated / 2)) : -HUGE_VAL;
  }
}

/// By its density with each node of the first layer in its best place.
double Charts::pick_chart(Choice& choice, std::span<const double> position, Rng* rng) const {
  if (size() == 1) return 0;
  std::vector<double> chart_logs;
  std::vector<double> logs;
  for (const Chart& chart : charts_) {
    double log_density =
        chart.log_heights.back() - (chart.normal.distances(position, rest_, rest_).first / 2);
    for (size_t node = 0; !layers_.empty() && node < layers_[0].size; ++node) {
      weigh_places(chart, layers_[0], position, node, logs);
      log_density += log_sum_exp(logs) / place_power;
    }
    chart_logs.push_back(sharpness_ * log_density);
  }
  raise_to_floor(chart_logs);
  return pick(chart_logs, choice.chart, rng);
}

// The chart, then each node's place among the slots still free. Returns the log probability.
double Charts::follow(Choice& choice, std::span<const double> position, Rng* rng) const {
  double log_probability = pick_chart(choice, position, rng);
  std::vector<double> logs;
  std::vector<double> relabelled;
  for (const Layer& layer : layers_) {
    std::vector<size_t> taken;
    for (const size_t node : std::span(choice.order).subspan(layer.first, layer.size)) {
      weigh_places(charts_[choice.chart], layer, position, node, logs);
      raise_to_floor(logs);
      for (const size_t slot : taken) logs[2 * slot] = logs[(2 * slot) + 1] = -HUGE_VAL;
      for (size_t k = 0; k < layer.size && !slots_[node].odd; ++k) logs[(2 * k) + 1] = -HUGE_VAL;
      log_probability += pick(logs, choice.places[node], rng);
      taken.push_back(choice.places[node] / 2);
    }
    if (&layer == &layers_.back()) break;
    std::vector<double> next(position.size());
    labels_of(choice, layer).apply(position, next);
    position = relabelled = std::move(next);
  }
  return log_probability;
}

Relabelling Charts::labels_of(const Choice& choice, const Layer& layer) const {
  Relabelling labels(dimension_);
  for (size_t node = layer.first; node < layer.first + layer.size; ++node) {
    const size_t place = choice.places[node];
    const Slot& slot = slots_[layer.first + (place / 2)];
    labels.send(slots_[node].weights, slot.weights, place % 2 == 0 ? 1 : -1);
    labels.send(slots_[node].companions, slot.companions, 1);
  }
  return labels;
}

void Charts::set_labels(Choice& choice) const {
  for (const Layer& layer : layers_) choice.labels.follow_with(labels_of(choice, layer));
}

Choice Charts::unplaced(Rng& rng) const {
  Choice choice{.labels = Relabelling(dimension_), .places = std::vector<size_t>(slots_.size())};
  for (const Layer& layer : layers_) {
    for (const size_t k : rng.permutation(layer.size)) choice.order.push_back(layer.first + k);
  }
  return choice;
}

Choice Charts::choose(std::span<const double> position, Rng& rng) const {
  if (empty()) return {Relabelling(position.size())};
  Choice choice = unplaced(rng);
  choice.log_probability = follow(choice, position, &rng);
  set_labels(choice);
  return choice;
}

double Charts::log_probability(Choice choice, std::span<const double> position) const {
  return empty() ? 0 : follow(choice, position, nullptr);
}

Choice Charts::any_labelling(size_t chart, Rng& rng) const {
  Choice choice = unplaced(rng);
  choice.chart = chart;
  for (const Layer& layer : layers_) {
    size_t node = layer.first;
    for (const size_t slot : rng.permutation(layer.size)) {
      choice.places[node] = (2 * slot) + (slots_[node].odd ? rng.below(2) : 0);
      ++node;
    }
  }
  set_labels(choice);
  return choice;
}

double Charts::log_labellings() const {
  double sum = std::numbers::ln2 * std::ranges::count(slots_, true, &Slot::odd);
  for (const Layer& layer : layers_) sum += log_gamma(static_cast<double>(layer.size) + 1);
  return sum;
}

}  // namespace bann::support
