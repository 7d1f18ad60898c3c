#include "output_layer.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

namespace bann::curvature_hmc {

using support::Matrix;

bool OutputLayer::suits(const Target& target) {
  constexpr std::size_t widest = 129;
  const Layout& layout = target.layout();
  return layout.has_outputs && !layout.sequential && layout.lower.empty() && target.noise() &&
         layout.linear > 0 && layout.linear <= widest;
}

OutputLayer::OutputLayer(Target& target)
    : target_(target),
      first_(target.layout().size() - target.layout().linear),
      group_of_(target.layout().size(), target.groups().size()),
      scaling_powers_(target.groups().size()) {
  const auto& groups = target.groups();
  for (std::size_t g = 0; g < groups.size(); ++g) {
    for (const std::size_t member : groups[g].members) group_of_[member] = g;
    if (!groups[g].variance.fixed()) free_groups_.push_back(g);
  }
  for (const Group& group : target.layout().groups) {
    if (group.role != Role::input_weight && group.role != Role::output_weight) continue;
    for (std::size_t i = group.offset; i < group.offset + group.size(); ++i) {
      if (group_of_[i] == groups.size() || groups[group_of_[i]].variance.fixed()) continue;
      scaling_powers_[group_of_[i]] = i < first_ ? 1 : -1;
    }
  }
  for (const Node& node : target.layout().nodes) {
    const auto normal = [&](std::size_t i) { return group_of_[i] < groups.size(); };
    if (node.outgoing.size() == 1 && node.outgoing[0] >= first_ &&
        std::ranges::all_of(node.incoming, normal)) {
      nodes_.push_back(&node);
    }
  }
}

double OutputLayer::move(Point& point, Rng& rng) {
  current_ = point;
  target_.draw_variances(current_, rng);
  fill_basis(current_, basis_);
  regress(basis_, regression_);
  log_marginal_ = log_marginal(regression_, current_);
  if (!std::isfinite(log_marginal_)) return 0;

  // Either order is as likely as its reverse, so that the whole is reversible and can stand as
  // the proposal of a last test, for whatever the prior holds beside its normal groups.
  const bool rescale_first = rng.uniform() < 0.5;
  if (rescale_first) rescale(rng);
  const double redrawn = redraw_nodes(rng);
  if (!rescale_first) rescale(rng);

  if (!std::isfinite(log_marginal(regression_, current_))) return 0;
  for (double& value : whitened_mean_) value += rng.normal();
  factor_.solve_upper(whitened_mean_);
  std::ranges::copy(whitened_mean_, current_.position.begin() + first_);
  target_.evaluate(current_);
  if (!std::isfinite(current_.log_density) ||
      !rng.accept(log_prior_beyond_groups(current_) - log_prior_beyond_groups(point))) {
    return 0;
  }
  std::swap(point, current_);
  return redrawn;
}

void OutputLayer::fill_basis(const Point& point, Matrix& basis) {
  if (basis.values.empty()) basis = Matrix(target_.layout().linear, target_.rows().size());
  target_.model().basis(target_.model_parameters(point.position), target_.rows(), basis.values);
  ++target_.counts().evaluations;
}

void OutputLayer::regress(const Matrix& basis, Regression& out) const {
  out.gram = Matrix(basis.rows, basis.rows);
  support::add_gram(1, basis, out.gram);
  out.projection.resize(basis.rows);
  support::multiply(basis, target_.rows().target(), out.projection);
}

// The tempered likelihood with the layer integrated out, less terms in the noise alone. Leaves the
// layer's conditional distribution in factor_ and whitened_mean_.
double OutputLayer::log_marginal(const Regression& regression, const Point& point) {
  const double noise_precision = target_.beta() / point.variances.back();
  precision_ = regression.gram;
  for (double& value : precision_.values) value *= noise_precision;
  double log_prior_determinant = 0;
  double range = 0;  // of the terms that cancel in the result, in nats
  for (std::size_t i = 0; i < precision_.rows; ++i) {
    const std::size_t group = group_of_[first_ + i];
    if (group == target_.groups().size()) continue;
    range += precision_(i, i) * point.variances[group];
    precision_(i, i) += 1 / point.variances[group];
    log_prior_determinant -= std::log(point.variances[group]);
  }
  // In a very precise fit rounding would decide the tests, so these moves neither enter nor leave.
  constexpr double most_rounding = 0.01;
  if (range * std::numeric_limits<double>::epsilon() > most_rounding ||
      !factor_.factor(precision_)) {
    return -std::numeric_limits<double>::infinity();
  }
  whitened_mean_ = regression.projection;
  for (double& value : whitened_mean_) value *= noise_precision;
  factor_.solve_lower(whitened_mean_);
  return 0.5 * (support::dot(whitened_mean_, whitened_mean_) + log_prior_determinant -
                factor_.log_determinant());
}

// Scales one group with its deviation, or the input weights against the output weights, which
// changes nothing while the nodes are nearly linear. In units of the deviations nothing moves.
void OutputLayer::rescale(Rng& rng) {
  if (free_groups_.empty()) return;
  for (int repeat = 0; repeat < 2; ++repeat) {
    const bool together = rng.uniform() < 0.5;
    const std::size_t chosen = free_groups_[rng.below(free_groups_.size())];
    const double width = std::exp(rng.uniform(-3, 0.5));
    const double log_factor = width * rng.normal();
    proposal_ = current_;
    double log_ratio = 0;
    for (const std::size_t g : free_groups_) {
      const double power = together ? scaling_powers_[g] : static_cast<double>(g == chosen);
      if (power == 0) continue;
      const double factor = std::exp(power * log_factor);
      for (const std::size_t i : target_.groups()[g].members) proposal_.position[i] *= factor;
      proposal_.variances[g] *= factor * factor;
      const Variance prior = target_.group_variance(g, current_.position);
      log_ratio += prior.log_density(proposal_.variances[g]) -
                   prior.log_density(current_.variances[g]) + (2 * power * log_factor);
    }
    fill_basis(proposal_, proposed_basis_);
    regress(proposed_basis_, proposed_regression_);
    const double proposed = log_marginal(proposed_regression_, proposal_);
    if (!rng.accept(log_ratio + proposed - log_marginal_)) continue;
    log_marginal_ = proposed;
    std::swap(current_, proposal_);
    std::swap(basis_, proposed_basis_);
    std::swap(regression_, proposed_regression_);
  }
}

// Turns each node's weights towards a draw from their prior, which leaves that prior invariant
// (Neal 1998; Cotter, Roberts, Stuart and White 2013). One pass gives every node's proposed output.
double OutputLayer::redraw_nodes(Rng& rng) {
  if (nodes_.empty()) return 0;
  proposal_ = current_;
  for (const Node* node : nodes_) {
    const double fresh = std::min(1.0, std::exp(rng.uniform(-2, 1)));
    const double kept = std::sqrt(1 - (fresh * fresh));
    for (const std::size_t i : node->incoming) {
      const double drawn = std::sqrt(current_.variances[group_of_[i]]) * rng.normal();
      proposal_.position[i] = (kept * current_.position[i]) + (fresh * drawn);
    }
  }
  fill_basis(proposal_, proposed_basis_);

  std::vector<std::size_t> order = rng.permutation(nodes_.size());
  order.resize(std::min<std::size_t>(order.size(), 16));
  double accepted = 0;
  for (const std::size_t index : order) {
    const Node& node = *nodes_[index];
    const std::size_t j = node.outgoing[0] - first_;
    const auto output = proposed_basis_.row(j);
    proposed_regression_ = regression_;
    Matrix& gram = proposed_regression_.gram;
    support::multiply(basis_, output, gram.row(j));
    gram(j, j) = support::dot(output, output);
    for (std::size_t k = 0; k < gram.rows; ++k) gram(k, j) = gram(j, k);
    proposed_regression_.projection[j] = support::dot(output, target_.rows().target());
    const double proposed = log_marginal(proposed_regression_, current_);
    if (!rng.accept(proposed - log_marginal_)) continue;
    ++accepted;
    log_marginal_ = proposed;
    std::swap(regression_, proposed_regression_);
    std::ranges::copy(output, basis_.row(j).begin());
    for (const std::size_t i : node.incoming) current_.position[i] = proposal_.position[i];
  }
  return accepted / static_cast<double>(order.size());
}

double OutputLayer::log_prior_beyond_groups(const Point& point) const {
  const std::span<const double> position = point.position;
  const auto own = position.last(target_.prior().parameters().size());
  return target_.prior().log_density(target_.model_parameters(position), own, {}, {});
}

}  // namespace bann::curvature_hmc
