#include "collapsed_target.hpp"

#include <cmath>

namespace bann::curvature_hmc {

using namespace support::collapsed;

CollapsedTarget::CollapsedTarget(Target& target, bool collapse) : target_(target) {
  if (!collapse || !CollapsedNetwork::suits(target)) return;
  network_.emplace(target);
  state_ = network_->empty_state();
  slopes_.resize(network_->hidden_coordinates().size());
}

void CollapsedTarget::collapse(Point& point, Rng& rng) {
  if (!network_) return;
  target_.draw_variances(point, rng);
  before_ = point;
  exact_.hidden.clear();
  state_.variances[noise_slot] = point.variances.back();
  state_.variances[output_slot] = point.variances[network_->output_group()];
  evaluate(point);
}

void CollapsedTarget::restore(Point& point, Rng& rng) {
  if (!network_) return;
  evaluate(point);
  const double most_misfit = network_->draw_output_layer(state_, point.position, rng);
  target_.evaluate(point);
  // The trajectories never asked the model, which may rule this place out, and rounding may have
  // misled them. All from collapse() to here is one reversible move, so it can be rejected whole.
  if (!std::isfinite(point.log_density) ||
      !(target_.beta() * target_.weight() * point.misfit / state_.variances[noise_slot] <=
        most_misfit)) {
    point = before_;
  }
}

void CollapsedTarget::shift_variances(std::span<const double> from, std::span<const double> to) {
  if (!network_) return;
  const auto shift = [&](size_t slot, size_t index) {
    if (!network_->prior(slot).fixed()) state_.variances[slot] *= std::exp(to[index] - from[index]);
  };
  shift(noise_slot, to.size() - 1);
  shift(output_slot, network_->output_group());
}

void CollapsedTarget::evaluate(Point& point) {
  if (!network_) return target_.evaluate(point);
  network_->read(point.position, state_);
  if (state_.hidden == exact_.hidden) {
    state_.gram = exact_.gram;
    network_->integrate(state_, target_.beta());
  } else {
    network_->evaluate(state_, target_.beta());
    exact_ = state_;
  }
  network_->write(state_, point.position);
  point.log_density = network_->log_marginal(state_);
}

bool CollapsedTarget::evaluate_with_rough_gradient(Point& point) {
  if (!network_) {
    target_.evaluate_with_gradient(point, Precision::single);
    return std::isfinite(point.log_density);
  }
  network_->read(point.position, state_);
  const double beta = target_.beta();
  network_->differentiate(state_, beta, slopes_, network_->precision_for(state_, beta));
  network_->add_prior_slopes(state_, slopes_);
  point.gradient.assign(point.position.size(), 0);
  const std::vector<size_t>& hidden = network_->hidden_coordinates();
  for (size_t i = 0; i < hidden.size(); ++i) point.gradient[hidden[i]] = slopes_[i];
  return std::isfinite(network_->log_marginal(state_));
}

}  // namespace bann::curvature_hmc
