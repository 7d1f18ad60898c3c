#include "bann/support/collapsed_network.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>

#include "bann/support/statistics.hpp"
#include "bann/support/subnetwork.hpp"
#include "columns.hpp"

namespace bann::support::collapsed {
namespace {

void resize_square(Matrix& matrix, size_t size) {
  matrix.rows = matrix.columns = size;
  matrix.values.resize(size * size);
}

/// Goodnight's (1979) sweep operator on the kth row and column.
void sweep(Matrix& matrix, size_t k) {
  constexpr size_t shortest_dispatched = 16;  // on less, a call costs more than its vectors save
  const double inverse = 1 / matrix(k, k);
  const std::span pivots = matrix.row(k);
  for (size_t i = 0; i < matrix.rows; ++i) {
    if (i == k) continue;
    const std::span row = matrix.row(i);
    const double factor = row[k] * inverse;
    if (row.size() > shortest_dispatched) {
      add_scaled(-factor, pivots, row);
    } else {
      for (size_t j = 0; j < row.size(); ++j) row[j] -= factor * pivots[j];
    }
    row[k] = factor;
  }
  for (double& value : pivots) value *= inverse;
  pivots[k] = -inverse;
}

}  // namespace

bool CollapsedNetwork::suits(const Target& target) {
  const Layout& layout = target.layout();
  const size_t inputs = target.rows().inputs();
  if (!has_one_hidden_layer(target) || !layout.lower.empty() || !target.noise() ||
      !target.prior().only_normal_groups() || inputs == 0 ||
      target.dimension() != (layout.nodes.size() * (inputs + 2)) + 1) {
    return false;
  }
  const auto group = groups_of(target);
  if (std::ranges::count(group, target.groups().size()) > 0) return false;
  const auto fixed = [&](size_t i) { return target.groups()[group[i]].variance.fixed(); };
  const Node& first = layout.nodes[0];
  for (const Node& node : layout.nodes) {
    if (node.activation != "tanh" || node.incoming.size() != inputs + 1) return false;
    const size_t output = node.outgoing[0];
    if (group[output] != group[first.outgoing[0]]) return false;
    for (size_t k = 0; k <= inputs; ++k) {
      if (group[node.incoming[k]] != group[first.incoming[k]]) return false;
      if (group[node.incoming[k]] == group[output] && !fixed(output)) return false;
    }
  }
  return fixed(target.dimension() - 1);
}

struct CollapsedNetwork::Passes {
  Passes(const Rows& rows, size_t nodes, const mlp::Kernels& kernels)
      : full(rows, nodes, kernels.in_double), single(rows, nodes, kernels.in_single) {}
  Columns<double> full;
  Columns<float> single;
};

CollapsedNetwork::~CollapsedNetwork() = default;

CollapsedNetwork::CollapsedNetwork(const Target& target)
    : target_(target), output_group_(groups_of(target)[target.layout().nodes[0].outgoing[0]]) {
  for (const Node& node : target.layout().nodes) {
    std::ranges::copy(node.incoming, std::back_inserter(hidden_coordinates_));
  }
  const auto group = groups_of(target);
  priors_ = {*target.noise(), target.groups()[output_group_].variance};
  std::vector<size_t> seen;
  for (const size_t parameter : target.layout().nodes[0].incoming) {
    const size_t g = group[parameter];
    slots_.push_back(first_hidden_slot + (std::ranges::find(seen, g) - seen.begin()));
    if (slots_.back() < priors_.size()) continue;
    seen.push_back(g);
    priors_.push_back(target.groups()[g].variance);
  }
  bias_variance_ = target.groups()[group.back()].variance.scale;
  for (const size_t slot : {noise_slot, output_slot}) {
    if (!priors_[slot].fixed()) free_slots_.push_back(slot);
  }
  for (size_t k = 0; k < inputs(); ++k) {
    const auto column = target.rows().input(k);
    input_squares_.push_back(
        std::max(1e-12, dot(column, column) / static_cast<double>(column.size())));
  }
  input_squares_.push_back(1);
}

void CollapsedNetwork::evaluate(State& state, double beta, Precision precision) {
  ++target_.counts().evaluations;
  if (!passes_) {
    passes_ = std::make_unique<Passes>(target_.rows(), nodes() + 1,
                                       mlp::choose_kernels(mlp::Activation::tanh));
  }
  resize_square(state.gram, first_node_row + state.nodes);
  if (precision == Precision::full) {
    passes_->full.gram(state.hidden, state.gram);
  } else {
    passes_->single.gram(state.hidden, state.gram);
  }
  integrate(state, beta);
}

void CollapsedNetwork::integrate(State& state, double beta) const {
  Matrix& swept = state.swept = state.gram;
  const double noise_precision = beta * target_.weight() / state.variances[noise_slot];
  for (double& value : swept.values) value *= noise_precision;
  double log_determinant = 0;
  for (size_t k = 0; k < swept.rows; ++k) {
    if (k == target_row) continue;
    const double prior_variance = k == ones_row ? bias_variance_ : state.variances[output_slot];
    swept(k, k) += 1 / prior_variance;
    log_determinant += std::log(swept(k, k) * prior_variance);
    sweep(swept, k);
  }
  const double misfit = swept(target_row, target_row);
  const double spread = rows() * std::log(2 * std::numbers::pi * state.variances[noise_slot]);
  state.log_likelihood = -((beta * spread) + log_determinant + misfit) / 2;
  // Rounding can leave a nearly singular matrix indefinite. And where huge output weights cancel,
  // or could within their posterior's range, the misfit is mostly rounding error, in which an
  // optimiser finds peaks that are not there.
  constexpr double range = 1000;  // in variances: about 30 deviations
  double cancelled = 0;
  for (size_t k = first_node_row; k < swept.rows; ++k) {
    const double reach = (swept(target_row, k) * swept(target_row, k)) - (range * swept(k, k));
    cancelled += noise_precision * state.gram(k, k) * reach;
  }
  if (!std::isfinite(state.log_likelihood) || misfit < 0 ||
      cancelled * std::numeric_limits<double>::epsilon() > 1) {
    state.log_likelihood = -INFINITY;
  }
}

Precision CollapsedNetwork::precision_for(const State& state, double beta) const {
  constexpr double widest_in_single = 1e8;  // about the reciprocal of its rounding
  const double range = beta * rows() * state.variances[output_slot] / state.variances[noise_slot];
  return range < widest_in_single ? Precision::single : Precision::full;
}

void CollapsedNetwork::differentiate(State& state, double beta, std::span<double> gradient,
                                     Precision precision) {
  evaluate(state, beta, precision);
  ++target_.counts().gradients;
  // The derivative in a node's outputs is the mean of precision · residual · output weight.
  const double noise_precision = beta * target_.weight() / state.variances[noise_slot];
  const auto means = state.swept.row(target_row);
  weights_.rows = state.nodes;
  weights_.columns = means.size();
  weights_.values.resize(state.nodes * means.size());
  for (size_t j = 0; j < state.nodes; ++j) {
    const size_t row = first_node_row + j;
    for (size_t k = 0; k < means.size(); ++k) {
      weights_(j, k) = noise_precision * (state.swept(row, k) - (means[row] * means[k]));
    }
    weights_(j, target_row) = noise_precision * means[row];
  }
  if (precision == Precision::full) {
    passes_->full.pull_back(weights_, gradient);
  } else {
    passes_->single.pull_back(weights_, gradient);
  }
}

void CollapsedNetwork::remove_node(State& state, size_t node) const {
  const auto first = state.hidden.begin() + static_cast<std::ptrdiff_t>(node * width());
  state.hidden.erase(first, first + static_cast<std::ptrdiff_t>(width()));
  Matrix& gram = state.gram;
  const size_t gone = first_node_row + node;
  size_t kept = 0;
  for (size_t i = 0; i < gram.rows; ++i) {
    for (size_t k = 0; k < gram.rows; ++k) {
      if (i != gone && k != gone) gram.values[kept++] = gram(i, k);
    }
  }
  resize_square(gram, first_node_row + --state.nodes);
}

std::pair<double, double> CollapsedNetwork::squares(const State& state, size_t slot) const {
  double count = 0;
  double sum = 0;
  for (size_t k = 0; k < width(); ++k) {
    if (slots_[k] != slot) continue;
    count += static_cast<double>(state.nodes);
    for (size_t i = k; i < state.hidden.size(); i += width()) {
      sum += state.hidden[i] * state.hidden[i];
    }
  }
  return {count, sum};
}

std::vector<double> CollapsedNetwork::coordinates(const State& state) const {
  std::vector<double> result = state.hidden;
  for (const size_t slot : free_slots_) result.push_back(std::log(state.variances[slot]));
  return result;
}

void CollapsedNetwork::place(std::span<const double> coordinates, State& state) const {
  size_t at = state.hidden.size();
  std::ranges::copy(coordinates.first(at), state.hidden.begin());
  for (const size_t slot : free_slots_) state.variances[slot] = std::exp(coordinates[at++]);
}

double CollapsedNetwork::log_marginal(const State& state, double softening) const {
  double total = state.log_likelihood;
  for (const size_t slot : free_slots_) {
    total += priors_[slot].log_density(state.variances[slot]) + std::log(state.variances[slot]);
  }
  for (size_t slot = first_hidden_slot; slot < priors_.size(); ++slot) {
    const auto [count, sum] = squares(state, slot);
    total += priors_[slot].log_marginal(count, sum + (softening * count));
  }
  return std::isfinite(total) ? total : -INFINITY;
}

void CollapsedNetwork::add_prior_slopes(const State& state, std::span<double> gradient,
                                        double softening) const {
  for (size_t slot = first_hidden_slot; slot < priors_.size(); ++slot) {
    const auto [count, sum] = squares(state, slot);
    const double prior_precision = priors_[slot].precision(count, sum + (softening * count));
    for (size_t k = 0; k < width(); ++k) {
      for (size_t i = k; slots_[k] == slot && i < state.hidden.size(); i += width()) {
        gradient[i] -= prior_precision * state.hidden[i];
      }
    }
  }
}

double CollapsedNetwork::log_marginal(State& state, std::span<double> gradient, Precision precision,
                                      double softening) {
  differentiate(state, 1, gradient, precision);
  add_prior_slopes(state, gradient, softening);
  // A log variance's slope is half of (expected squares / variance − count).
  const auto moment = [&](size_t row) {
    return std::pow(state.swept(target_row, row), 2) - state.swept(row, row);
  };
  double outputs = -static_cast<double>(state.nodes);
  for (size_t row = first_node_row; row < state.swept.rows; ++row) {
    outputs += moment(row) / state.variances[output_slot];
  }
  const double noise = state.swept(target_row, target_row) - rows() - outputs -
                       ((moment(ones_row) / bias_variance_) - 1);
  size_t at = state.hidden.size();
  for (const size_t slot : free_slots_) {
    const double prior =
        priors_[slot].degrees * ((priors_[slot].scale / state.variances[slot]) - 1);
    gradient[at++] = ((slot == noise_slot ? noise : outputs) + prior) / 2;
  }
  return log_marginal(state, softening);
}

State CollapsedNetwork::empty_state() const {
  State state;
  for (const Variance& prior : priors_) state.variances.push_back(prior.scale);
  const auto target = target_.rows().target();
  const double spread = target.size() < 2 ? 1 : std::max(1e-12, variance(target));
  for (const size_t slot : free_slots_) {
    state.variances[slot] = slot == noise_slot ? spread / 4 : spread;
  }
  return state;
}

void CollapsedNetwork::read(std::span<const double> position, State& state) const {
  state.nodes = nodes();
  state.hidden.clear();
  for (const size_t i : hidden_coordinates_) state.hidden.push_back(position[i]);
}

void CollapsedNetwork::write(const State& state, std::span<double> position) const {
  for (size_t i = 0; i < state.hidden.size(); ++i)
    position[hidden_coordinates_[i]] = state.hidden[i];
  size_t row = first_node_row;
  for (const Node& node : target_.layout().nodes) {
    position[node.outgoing[0]] = state.swept(target_row, row++);
  }
  position.back() = state.swept(target_row, ones_row);
}

double CollapsedNetwork::draw_output_layer(const State& state, std::span<double> position,
                                           Rng& rng) const {
  const auto row = [&](size_t i) { return i < state.nodes ? first_node_row + i : ones_row; };
  Matrix covariance(state.nodes + 1, state.nodes + 1);
  for (size_t i = 0; i < covariance.rows; ++i) {
    for (size_t k = 0; k <= i; ++k) covariance(i, k) = -state.swept(row(i), row(k));
  }
  Cholesky factor;
  if (!std::isfinite(log_marginal(state)) || !factor.factor(covariance)) return NAN;
  std::vector<double> noise(covariance.rows);
  rng.normals(noise);
  // The draw's misfit and its prior's sum of squares add up to 1 less than this.
  const double bound = state.swept(target_row, target_row) + dot(noise, noise) + 1;
  factor.multiply_lower(noise);
  for (size_t j = 0; j < state.nodes; ++j)
    position[target_.layout().nodes[j].outgoing[0]] += noise[j];
  position.back() += noise.back();
  return bound;
}

Alignment CollapsedNetwork::alignment_to(const State& centre) const {
  std::vector<Node> nodes(centre.nodes, {.odd = true});
  DiagonalNormal reference{centre.hidden};
  for (size_t i = 0; i < centre.hidden.size(); ++i) {
    nodes[i / width()].incoming.push_back(i);
    reference.precision.push_back(input_square(i % width()));
  }
  return {nodes, std::move(reference), Alignment::By::directions};
}

}  // namespace bann::support::collapsed
