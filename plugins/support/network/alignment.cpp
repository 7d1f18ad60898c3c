#include "bann/support/alignment.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>
#include <numeric>

#include "bann/error.hpp"
#include "bann/support/statistics.hpp"

namespace bann::support {
namespace {

std::vector<std::vector<Node>> layers_of(std::span<const Node> nodes) {
  std::vector<std::vector<Node>> layers;
  for (const Node& node : nodes) {
    layers.resize(std::max(layers.size(), node.layer + 1));
    layers[node.layer].push_back(node);
  }
  return layers;
}

}  // namespace

// The Hungarian method by shortest augmenting paths (Jonker and Volgenant 1987), in O(n³).
std::vector<std::size_t> solve_assignment(const Matrix& cost) {
  const std::size_t n = cost.rows;
  const std::size_t none = n;  // also the column from which each new row sets out
  std::vector<double> row_price(n);
  std::vector<double> column_price(n + 1);
  std::vector<std::size_t> owner(n + 1, none);
  std::vector<std::size_t> previous(n);
  std::vector<double> slack;
  std::vector<char> visited;
  for (std::size_t row = 0; row < n; ++row) {
    slack.assign(n, std::numeric_limits<double>::infinity());
    visited.assign(n + 1, 0);
    std::size_t column = n;
    owner[column] = row;
    while (owner[column] != none) {
      visited[column] = 1;
      const std::size_t from = owner[column];
      std::size_t next = none;
      for (std::size_t j = 0; j < n; ++j) {
        if (visited[j] != 0) continue;
        const double reduced = cost(from, j) - row_price[from] - column_price[j];
        if (reduced < slack[j]) {
          slack[j] = reduced;
          previous[j] = column;
        }
        if (next == none || slack[j] < slack[next]) next = j;
      }
      const double step = slack[next];
      for (std::size_t j = 0; j <= n; ++j) {
        if (visited[j] != 0) {
          row_price[owner[j]] += step;
          column_price[j] -= step;
        } else {
          slack[j] -= step;
        }
      }
      column = next;
    }
    for (; column != n; column = previous[column]) owner[column] = owner[previous[column]];
  }
  std::vector<std::size_t> columns(n);
  for (std::size_t j = 0; j < n; ++j) columns[owner[j]] = j;
  return columns;
}

double log_symmetries(const Layout& layout) {
  double sum = 0;
  for (const auto& layer : layers_of(layout.nodes)) {
    sum += log_gamma(layer.size() + 1.0) +
           (std::numbers::ln2 * std::ranges::count(layer, true, &Node::odd));
  }
  return sum;
}

Relabelling::Relabelling(std::size_t size) : source_(size), sign_(size, 1.0) {
  std::iota(source_.begin(), source_.end(), 0);
}

void Relabelling::send(Coordinates from, Coordinates to, double sign) {
  for (std::size_t k = 0; k < to.size(); ++k) {
    source_[to[k]] = from[k];
    sign_[to[k]] = sign;
  }
}

void Relabelling::follow_with(Relabelling next) {
  for (std::size_t i = 0; i < sign_.size(); ++i) {
    next.sign_[i] *= sign_[next.source_[i]];
    next.source_[i] = source_[next.source_[i]];
  }
  *this = std::move(next);
}

void Relabelling::apply(std::span<const double> values, std::span<double> out) const {
  for (std::size_t i = 0; i < sign_.size(); ++i) out[i] = sign_[i] * values[source_[i]];
}

void Relabelling::undo(std::span<const double> values, std::span<double> out) const {
  for (std::size_t i = 0; i < sign_.size(); ++i) out[source_[i]] = sign_[i] * values[i];
}

DiagonalNormal DiagonalNormal::fit(const Positions& positions) {
  constexpr double least_variance = 1e-8;  // so that a weight that never moves does not decide all
  DiagonalNormal normal;
  std::vector<double> values(positions.size());
  for (std::size_t i = 0; i < positions.front().size(); ++i) {
    std::ranges::transform(positions, values.begin(), [&](const auto& at) { return at[i]; });
    normal.mean.push_back(support::mean(values));
    normal.precision.push_back(1 / (variance(values) + least_variance));
  }
  return normal;
}

std::pair<double, double> DiagonalNormal::distances(std::span<const double> position,
                                                    Coordinates from, Coordinates to) const {
  double kept = 0;
  double negated = 0;
  for (std::size_t k = 0; k < to.size(); ++k) {
    kept += precision[to[k]] * std::pow(position[from[k]] - mean[to[k]], 2);
    negated += precision[to[k]] * std::pow(position[from[k]] + mean[to[k]], 2);
  }
  return {kept, negated};
}

Alignment::Alignment(std::span<const Node> nodes, DiagonalNormal reference, By by)
    : layers_(layers_of(nodes)), reference_(std::move(reference)), by_(by) {
  reference_.precision.resize(reference_.mean.size(), 1);
}

Alignment Alignment::fit(const Layout& layout, const Matrix& draws, std::size_t first, By by) {
  constexpr int most_rounds = 6;  // few draws change their labels after the second
  const auto row = [&](std::size_t i) {
    return std::vector(draws.row(i).begin(), draws.row(i).begin() + layout.size());
  };
  Alignment alignment(layout.nodes, {row(first)}, by);
  Positions sample(std::min<std::size_t>(draws.rows, 500));
  if (layout.nodes.empty() || sample.size() < 2) return alignment;
  for (std::size_t s = 0; s < sample.size(); ++s) sample[s] = row(s * draws.rows / sample.size());
  for (int round = 0; round < most_rounds; ++round) {
    check_interrupt();
    bool moved = false;
    for (auto& position : sample) moved = alignment.align(position) || moved;
    if (!moved && round > 0) break;
    alignment.reference_ = DiagonalNormal::fit(sample);
  }
  return alignment;
}

/// The distance of a node from a place in the reference, and the sign that gives it.
std::pair<double, double> Alignment::match(std::span<const double> position, const Node& node,
                                           const Node& place) const {
  auto [kept, negated] = reference_.distances(position, node.incoming, place.incoming);
  // Outgoing weights tell nothing while the nodes that they reach are still out of order.
  if (by_ == By::all_weights && node.layer + 1 == layers_.size()) {
    const auto outgoing = reference_.distances(position, node.outgoing, place.outgoing);
    kept += outgoing.first;
    negated += outgoing.second;
  }
  double along = negated - kept;
  if (by_ == By::directions) {
    along = 0;
    for (std::size_t k = 0; k + 1 < node.incoming.size(); ++k) {
      along += position[node.incoming[k]] * reference_.mean[place.incoming[k]];
    }
  }
  return node.odd && along < 0 ? std::pair(negated, -1.0) : std::pair(kept, 1.0);
}

bool Alignment::align(std::span<double> position) const {
  constexpr double farthest = 1e300;  // squares can overflow, and sums of this cannot
  bool moved = false;
  for (const auto& nodes : layers_) {
    Matrix cost(nodes.size(), nodes.size());
    for (std::size_t place = 0; place < nodes.size(); ++place) {
      for (std::size_t node = 0; node < nodes.size(); ++node) {
        cost(place, node) = std::fmin(match(position, nodes[node], nodes[place]).first, farthest);
      }
    }
    const std::vector<std::size_t> source = solve_assignment(cost);
    Relabelling relabelling(position.size());
    for (std::size_t place = 0; place < nodes.size(); ++place) {
      const Node& node = nodes[source[place]];
      const double sign = match(position, node, nodes[place]).second;
      moved = moved || source[place] != place || sign < 0;
      relabelling.send(node.incoming, nodes[place].incoming, sign);
      relabelling.send(node.outgoing, nodes[place].outgoing, sign);
    }
    relabelling.apply(std::vector(position.begin(), position.end()), position);
  }
  return moved;
}

bool Alignment::in_cell(std::span<const double> position) const {
  std::vector<double> copy(position.begin(), position.end());
  return !align(copy);
}

Matrix aligned_positions(const Run& run, Alignment::By by) {
  Matrix draws(run.positions.total(), run.positions.names.size());
  draws.values = run.positions.values;
  if (draws.rows == 0) return draws;
  const std::vector<double> misfit = run.statistics.column("misfit");
  const auto best = static_cast<std::size_t>(std::ranges::min_element(misfit) - misfit.begin());
  const Alignment alignment = Alignment::fit(run.target.layout(), draws, best, by);
  for (std::size_t s = 0; s < draws.rows; ++s) {
    check_interrupt();
    alignment.align(draws.row(s));
  }
  return draws;
}

}  // namespace bann::support
