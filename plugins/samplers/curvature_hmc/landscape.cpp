#include "landscape.hpp"

#include <algorithm>
#include <cmath>

namespace bann::curvature_hmc {

using namespace support::collapsed;
using support::Matrix;

namespace {

/// The row of State::swept for the output bias (0), or for a node's output weight.
size_t row_of(size_t output) { return output == 0 ? ones_row : first_node_row + output - 1; }

}  // namespace

Landscape::Landscape(Target& target, bool collapse) : target_(target) {
  if (!collapse || !Network::suits(target)) return;
  network_.emplace(target);
  outputs_.push_back(target.dimension() - 1);
  for (const Node& node : target.layout().nodes) {
    hidden_.insert(hidden_.end(), node.incoming.begin(), node.incoming.end());
    outputs_.push_back(node.outgoing[0]);
  }
  while (std::ranges::count(target.groups()[output_group_].members, outputs_[1]) == 0)
    ++output_group_;
  state_ = network_->state_of(std::vector<double>(target.dimension()));
  slopes_.resize(hidden_.size());
}

void Landscape::enter(Point& point, Rng& rng) {
  if (!network_) return;
  target_.draw_variances(point, rng);
  entered_ = point;
  exact_.hidden.clear();
  state_.variances[noise_slot] = point.variances.back();
  state_.variances[output_slot] = point.variances[output_group_];
  evaluate(point);
}

void Landscape::leave(Point& point, Rng& rng) {
  if (!network_) return;
  evaluate(point);
  Matrix covariance(outputs_.size(), outputs_.size());
  for (size_t i = 0; i < covariance.rows; ++i) {
    for (size_t k = 0; k <= i; ++k) covariance(i, k) = -state_.swept(row_of(i), row_of(k));
  }
  support::Cholesky factor;
  if (!std::isfinite(point.log_density) || !factor.factor(covariance)) {
    point = entered_;
    return;
  }
  std::vector<double> noise(outputs_.size());
  rng.normals(noise);
  // Without rounding, the draw's misfit and its prior's sum of squares add up to 1 less than this.
  const double most_misfit = state_.swept(target_row, target_row) + support::dot(noise, noise) + 1;
  factor.multiply_lower(noise);
  for (size_t i = 0; i < noise.size(); ++i) point.position[outputs_[i]] += noise[i];
  target_.evaluate(point);
  // The trajectories never asked the model, which may rule this place out. All from enter() to here
  // is one reversible move, so it can be rejected whole.
  if (!std::isfinite(point.log_density) ||
      target_.beta() * point.misfit / state_.variances[noise_slot] > most_misfit) {
    point = entered_;
  }
}

void Landscape::shift_variances(std::span<const double> from, std::span<const double> to) {
  if (!network_) return;
  const auto& priors = network_->posterior(state_.nodes).priors;
  const auto shift = [&](size_t slot, size_t index) {
    if (!priors[slot].fixed()) state_.variances[slot] *= std::exp(to[index] - from[index]);
  };
  shift(noise_slot, to.size() - 1);
  shift(output_slot, output_group_);
}

void Landscape::evaluate(Point& point) {
  if (!network_) return target_.evaluate(point);
  read(point);
  if (state_.hidden == exact_.hidden) {
    state_.gram = exact_.gram;
    network_->integrate(state_, target_.beta());
  } else {
    network_->evaluate(state_, target_.beta());
    exact_ = state_;
  }
  write(point);
}

void Landscape::evaluate_with_rough_gradient(Point& point) {
  if (!network_) return target_.evaluate_with_gradient(point, Precision::single);
  read(point);
  const double beta = target_.beta();
  network_->differentiate(state_, beta, slopes_, network_->precision_for(state_, beta));
  network_->add_prior_slopes(state_, slopes_);
  write(point);
  point.gradient.assign(point.position.size(), 0);
  for (size_t i = 0; i < hidden_.size(); ++i) point.gradient[hidden_[i]] = slopes_[i];
}

void Landscape::read(const Point& point) {
  for (size_t i = 0; i < hidden_.size(); ++i) state_.hidden[i] = point.position[hidden_[i]];
}

void Landscape::write(Point& point) const {
  point.log_density = network_->log_marginal(state_);
  for (size_t i = 0; i < outputs_.size(); ++i) {
    point.position[outputs_[i]] = state_.swept(target_row, row_of(i));
  }
}

}  // namespace bann::curvature_hmc
