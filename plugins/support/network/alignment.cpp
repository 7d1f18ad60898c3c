#include "bann/support/alignment.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>
#include <stdexcept>

#include "bann/error.hpp"
#include "bann/support/statistics.hpp"

namespace bann::support {
namespace {

std::vector<std::vector<Node>> layers_of(const Layout& layout) {
  std::vector<std::vector<Node>> layers;
  for (const Node& node : layout.nodes) {
    layers.resize(std::max(layers.size(), node.layer + 1));
    layers[node.layer].push_back(node);
  }
  return layers;
}

}  // namespace

// The Hungarian method by shortest augmenting paths (Jonker and Volgenant 1987), in O(n³).
std::vector<std::size_t> solve_assignment(const Matrix& cost) {
  if (!std::ranges::all_of(cost.values, [](double x) { return std::isfinite(x); })) {
    throw std::domain_error("cannot align nodes whose weights are not finite");
  }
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
  for (const auto& layer : layers_of(layout)) {
    sum += log_gamma(layer.size() + 1.0) +
           (std::numbers::ln2 * std::ranges::count(layer, true, &Node::odd));
  }
  return sum;
}

Alignment::Alignment(const Layout& layout, std::span<const double> reference,
                     std::span<const double> precision, By by)
    : layers_(layers_of(layout)),
      reference_(reference.begin(), reference.end()),
      precision_(precision.begin(), precision.end()),
      by_(by) {
  reference_.resize(layout.size());
  precision_.resize(layout.size(), 1);
}

Alignment Alignment::fit(const Layout& layout, const Matrix& draws, std::size_t first, By by) {
  Alignment alignment(layout, draws.row(first), {}, by);
  const std::size_t count = std::min<std::size_t>(draws.rows, 500);
  if (layout.nodes.empty() || count < 2) return alignment;
  Matrix sample(count, layout.size());
  for (std::size_t s = 0; s < count; ++s) {
    std::copy_n(draws.row(s * draws.rows / count).begin(), sample.columns, sample.row(s).begin());
  }
  for (int round = 0; round < 6; ++round) {
    check_interrupt();
    bool moved = false;
    for (std::size_t s = 0; s < count; ++s) moved = alignment.align(sample.row(s)) || moved;
    if (!moved && round > 0) break;
    const Matrix by_parameter = transposed(sample);
    for (std::size_t p = 0; p < sample.columns; ++p) {
      alignment.reference_[p] = mean(by_parameter.row(p));
      // The floor keeps a weight that never moves from deciding everything.
      alignment.precision_[p] = 1 / (variance(by_parameter.row(p)) + 1e-8);
    }
  }
  return alignment;
}

bool Alignment::align(std::span<double> position) const {
  bool moved = false;
  for (const auto& nodes : layers_) {
    // Outgoing weights tell nothing while the nodes that they reach are still out of order.
    const bool with_outgoing = by_ == By::all_weights && &nodes == &layers_.back();
    Matrix cost(nodes.size(), nodes.size());
    Matrix sign(nodes.size(), nodes.size());
    for (std::size_t place = 0; place < nodes.size(); ++place) {
      for (std::size_t node = 0; node < nodes.size(); ++node) {
        double kept = 0;
        double negated = 0;
        const auto add = [&](const auto& to, const auto& from) {
          for (std::size_t k = 0; k < to.size(); ++k) {
            const double difference = position[from[k]] - reference_[to[k]];
            const double sum = position[from[k]] + reference_[to[k]];
            kept += precision_[to[k]] * difference * difference;
            negated += precision_[to[k]] * sum * sum;
          }
        };
        add(nodes[place].incoming, nodes[node].incoming);
        if (with_outgoing) add(nodes[place].outgoing, nodes[node].outgoing);
        const bool negate = nodes[node].odd && negated < kept;
        cost(place, node) = negate ? negated : kept;
        sign(place, node) = negate ? -1 : 1;
      }
    }
    const std::vector<std::size_t> source = solve_assignment(cost);
    const std::vector<double> before(position.begin(), position.end());
    for (std::size_t place = 0; place < nodes.size(); ++place) {
      const double factor = sign(place, source[place]);
      moved = moved || source[place] != place || factor < 0;
      for (const auto weights : {&Node::incoming, &Node::outgoing}) {
        const auto& to = nodes[place].*weights;
        const auto& from = nodes[source[place]].*weights;
        for (std::size_t k = 0; k < to.size(); ++k) position[to[k]] = factor * before[from[k]];
      }
    }
  }
  return moved;
}

bool Alignment::in_cell(std::span<const double> position) const {
  std::vector<double> copy(position.begin(), position.end());
  return !align(copy);
}

double Alignment::distance(std::span<const double> position) const {
  double sum = 0;
  for (std::size_t p = 0; p < reference_.size(); ++p) {
    sum += precision_[p] * (position[p] - reference_[p]) * (position[p] - reference_[p]);
  }
  return sum;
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
