#include "node_metric.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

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
  constexpr size_t widest = 64;
  const auto& nodes = target.layout().nodes;
  const size_t width = target.rows().inputs() + 1;
  const auto is_plain = [&](const Node& node) {
    return node.layer == 0 && node.incoming.size() == width && node.outgoing.size() == 1;
  };
  if (nodes.empty() || width > widest || !std::ranges::all_of(nodes, is_plain)) return;

  std::vector<bool> listed(target.dimension());
  for (size_t k = 0; k < width; ++k) {
    for (const Node& node : nodes) listed[incoming_.emplace_back(node.incoming[k])] = true;
  }
  for (const Node& node : nodes) listed[rest_.emplace_back(node.outgoing[0])] = true;
  for (size_t i = 0; i < listed.size(); ++i) {
    if (!listed[i]) rest_.push_back(i);
  }
  correlation_ = input_correlation(target.rows());
  data_.resize(target.dimension());
  prior_.resize(target.dimension());
  inverse_ = Matrix::identity(width);
  factor_.factor(inverse_);
  rest_masses_.assign(rest_.size(), 1);
}

void NodeMetric::observe(std::span<const double> position, std::span<const double> from_data,
                         std::span<const double> from_prior) {
  if (empty()) return;
  ++observed_;
  support::add_scaled(1, from_data, data_);
  support::add_scaled(1, from_prior, prior_);
  for (size_t j = 0; j < nodes(); ++j) {
    output_squares_ += std::pow(position[rest_[j]], 2) / static_cast<double>(nodes());
  }
}

void NodeMetric::update(double memory) {
  if (observed_ == 0) return;
  // The mass of a typical node: the nodes' mean curvature, correlated as the inputs are.
  Matrix block(width(), width());
  std::vector<double> data(width());
  double prior_trace = 0;
  for (size_t i = 0; i < width(); ++i) {
    const auto places = std::span(incoming_).subspan(i * nodes(), nodes());
    data[i] = mean_at(data_, places) / observed_;
    prior_trace += block(i, i) = mean_at(prior_, places) / observed_;
    for (size_t k = 0; k <= i; ++k)
      block(i, k) += correlation_(i, k) * std::sqrt(data[i] * data[k]);
  }
  // The floor stands for the prior's share, and keeps the mass smooth where v passes through zero.
  const double square = output_squares_ / observed_;
  const double data_trace = std::accumulate(data.begin(), data.end(), 1e-6 * prior_trace);
  const double floor = square * (0.16 + (prior_trace / data_trace));
  for (double& value : block.values) value /= square + floor;

  // The nodes' outputs are much alike, so their weights together are stiffer than each alone.
  const auto outputs = std::span(rest_).first(nodes());
  std::vector<double> masses(nodes(), (2 * mean_at(data_, outputs)) + mean_at(prior_, outputs));
  for (const size_t i : std::span(rest_).subspan(nodes())) masses.push_back(data_[i] + prior_[i]);
  for (double& value : masses) value /= observed_;

  const auto is_normal = [](double value) { return std::isnormal(value); };
  if (is_normal(floor) && std::ranges::all_of(masses, is_normal) && factor_.factor(block)) {
    inverse_ = factor_.inverse();
    floor_ = floor;
    rest_masses_ = masses;
  } else {
    memory = 0;
  }
  const auto fade = [&](double& sum) { sum = memory > 0 ? memory * sum : 0; };
  std::ranges::for_each(data_, fade);
  std::ranges::for_each(prior_, fade);
  fade(output_squares_);
  fade(observed_);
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
