#include "node_metric.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "bann/support/subnetwork.hpp"

namespace bann::curvature_hmc {

using std::size_t;
using support::Matrix;

namespace {

Matrix input_correlation(const Rows& rows) {
  const std::vector<double> ones(rows.size(), 1.0);
  const auto column = [&](size_t k) { return k < rows.inputs() ? rows.input(k) : std::span(ones); };
  const auto moment = [&](size_t i, size_t k) { return support::dot(column(i), column(k)); };
  Matrix result = Matrix::identity(rows.inputs() + 1);
  for (size_t i = 0; i < result.rows; ++i) {
    for (size_t k = 0; k < i; ++k) {
      const double scale = std::sqrt(moment(i, i) * moment(k, k));
      if (scale > 0) result(i, k) = result(k, i) = moment(i, k) / scale;
    }
  }
  return result;
}

double mean_at(std::span<const double> values, std::span<const size_t> places) {
  double sum = 0;
  for (const size_t i : places) sum += values[i];
  return sum / static_cast<double>(places.size());
}

}  // namespace

NodeMetric::NodeMetric(const Target& target) {
  constexpr size_t widest = 64;  // a drift costs its square for each node
  const auto& nodes = target.layout().nodes;
  const size_t width = target.rows().inputs() + 1;
  const auto is_plain = [&](const Node& node) {
    return node.layer == 0 && node.incoming.size() == width && node.outgoing.size() == 1;
  };
  if (nodes.empty() || width > widest || !std::ranges::all_of(nodes, is_plain)) return;

  for (size_t k = 0; k < width; ++k) {
    for (const Node& node : nodes) incoming_.push_back(node.incoming[k]);
  }
  for (const Node& node : nodes) rest_.push_back(node.outgoing[0]);
  std::ranges::copy(support::outside_nodes(target), std::back_inserter(rest_));
  correlation_ = input_correlation(target.rows());
  inverse_ = Matrix::identity(width);
  factor_.factor(inverse_);
  rest_masses_.assign(rest_.size(), 1);
}

bool NodeMetric::fit(std::span<const double> from_data, std::span<const double> from_prior,
                     std::span<const double> squares) {
  // Of a typical v²: it keeps the mass smooth where v passes through zero.
  constexpr double least_floor = 0.16;
  constexpr double least_data_share = 1e-6;  // of the prior's curvature, for β = 0
  // The nodes' outputs are much alike, so their weights together are stiffer than each alone.
  constexpr double output_stiffening = 2;

  // The mass of a typical node: the nodes' mean curvature, correlated as the inputs are.
  Matrix block(width(), width());
  std::vector<double> data(width());
  double prior_trace = 0;
  for (size_t i = 0; i < width(); ++i) {
    const auto places = std::span(incoming_).subspan(i * nodes(), nodes());
    data[i] = mean_at(from_data, places);
    prior_trace += block(i, i) = mean_at(from_prior, places);
    for (size_t k = 0; k <= i; ++k)
      block(i, k) += correlation_(i, k) * std::sqrt(data[i] * data[k]);
  }
  // The floor stands for the prior's share.
  const auto outputs = std::span(rest_).first(nodes());
  const double square = mean_at(squares, outputs);
  const double data_trace =
      std::accumulate(data.begin(), data.end(), least_data_share * prior_trace);
  const double floor = square * (least_floor + (prior_trace / data_trace));
  for (double& value : block.values) value /= square + floor;
  if (!std::isnormal(floor) || !factor_.factor(block)) return false;
  inverse_ = factor_.inverse();
  floor_ = floor;
  rest_masses_.assign(
      nodes(), (output_stiffening * mean_at(from_data, outputs)) + mean_at(from_prior, outputs));
  for (const size_t i : std::span(rest_).subspan(nodes()))
    rest_masses_.push_back(from_data[i] + from_prior[i]);
  return true;
}

Momentum NodeMetric::draw(std::span<const double> position, Rng& rng) const {
  Momentum momentum{.incoming = Matrix(width(), nodes()), .scratch = Matrix(width(), nodes())};
  std::vector<double> column(width());
  for (size_t j = 0; j < nodes(); ++j) {
    rng.normals(column);
    factor_.multiply_lower(column);
    const double scale = std::sqrt(mass(position[rest_[j]]));
    for (size_t k = 0; k < width(); ++k) momentum.incoming(k, j) = scale * column[k];
  }
  for (const double value : rest_masses_) momentum.rest.push_back(std::sqrt(value) * rng.normal());
  return momentum;
}

/// Leaves B⁻¹ times the nodes' momenta in the scratch.
void NodeMetric::solve(Momentum& momentum) const {
  for (size_t k = 0; k < width(); ++k) {
    support::multiply_transposed(momentum.incoming, inverse_.row(k), momentum.scratch.row(k));
  }
}

double NodeMetric::energy(std::span<const double> position, Momentum& momentum) const {
  solve(momentum);
  double sum = 0;
  for (size_t j = 0; j < nodes(); ++j) {
    const double scale = mass(position[rest_[j]]);
    double form = 0;
    for (size_t k = 0; k < width(); ++k) form += momentum.incoming(k, j) * momentum.scratch(k, j);
    sum += (form / scale) + (static_cast<double>(width()) * std::log(scale));
  }
  for (size_t i = 0; i < rest_.size(); ++i) sum += std::pow(momentum.rest[i], 2) / rest_masses_[i];
  return sum / 2;
}

void NodeMetric::kick(double time, std::span<const double> gradient, Momentum& momentum) const {
  for (size_t i = 0; i < incoming_.size(); ++i) {
    momentum.incoming.values[i] += time * gradient[incoming_[i]];
  }
  for (size_t i = 0; i < rest_.size(); ++i) momentum.rest[i] += time * gradient[rest_[i]];
}

// The nodes' own weights move for the whole time, between two half moves of the rest.
void NodeMetric::drift(double time, std::span<double> position, Momentum& momentum) const {
  const auto move_rest = [&] {
    for (size_t i = 0; i < rest_.size(); ++i) {
      position[rest_[i]] += time / 2 * momentum.rest[i] / rest_masses_[i];
    }
  };
  move_rest();
  solve(momentum);
  const size_t count = nodes();
  for (size_t j = 0; j < count; ++j) {
    const double output = position[rest_[j]];
    const double lightness = 1 / mass(output);
    double form = 0;
    for (size_t at = j; at < incoming_.size(); at += count) {
      position[incoming_[at]] += time * lightness * momentum.scratch.values[at];
      form += momentum.incoming.values[at] * momentum.scratch.values[at];
    }
    momentum.rest[j] +=
        time * output * lightness * ((form * lightness) - static_cast<double>(width()));
  }
  move_rest();
}

}  // namespace bann::curvature_hmc
