#include "posterior.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <memory>

namespace bann::evidence {
namespace {

using namespace support::collapsed;

bool is_logistic(const Node& node) { return node.activation == "logistic"; }

/// Of a layer's nodes in order or, after the last, of the outputs.
std::vector<size_t> biases_of(const Layout& layout, size_t layer) {
  std::vector<size_t> biases;
  for (const Node& node : layout.nodes) {
    if (node.layer == layer) biases.push_back(node.incoming.back());
  }
  const auto last = std::ranges::find(layout.groups, Role::output_bias, &Group::role);
  if (!biases.empty() || last == layout.groups.end()) return biases;
  for (size_t k = 0; k < last->size(); ++k) biases.push_back(last->offset + k);
  return biases;
}

}  // namespace

Target apart(const Target& target) {
  const std::shared_ptr<const Dataset> borrowed(std::shared_ptr<void>(), &target.data());
  return {target.registry(), target.settings(), borrowed};
}

double distance_from_origin(std::span<const double> at) { return std::sqrt(support::dot(at, at)); }

Posterior::Posterior(const Target& target, double radius)
    : target_(apart(target)), radius_(radius) {
  if (CollapsedNetwork::suits(target_)) {
    network_.emplace(target_);
    state_ = network_->empty_state();
    network_->read(std::vector<double>(target_.dimension()), state_);
    return;
  }
  target_ = target_.reparameterised();
  target_.set_integrated(true);
  point_.variances.assign(target_.variance_names().size(), 1);
  for (const Node& node : target_.layout().nodes) {
    if (!is_logistic(node)) continue;
    const std::vector<size_t> biases = biases_of(target_.layout(), node.layer + 1);
    for (size_t k = 0; k < std::min(biases.size(), node.outgoing.size()); ++k)
      shears_.emplace_back(node.outgoing[k], biases[k]);
  }
}

std::vector<double> Posterior::coordinates(const Run& run, size_t row) {
  if (network_) {
    network_->read(run.positions[row], state_);
    state_.variances[noise_slot] = run.variances[row].back();
    state_.variances[output_slot] = run.variances[row][network_->output_group()];
    return network_->coordinates(state_);
  }
  std::vector<double> at(run.positions[row].begin(), run.positions[row].end());
  target_.rescale(at, -1);
  for (const auto& [weight, bias] : shears_) at[bias] += at[weight] / 2;
  return at;
}

void Posterior::place(std::span<const double> at) {
  if (network_) return network_->place(at, state_);
  point_.position.assign(at.begin(), at.end());
  for (const auto& [weight, bias] : shears_) point_.position[bias] -= at[weight] / 2;
}

double Posterior::log_density(std::span<const double> at) {
  if (!(distance_from_origin(at) <= radius_)) return -HUGE_VAL;
  place(at);
  if (network_) {
    network_->evaluate(state_, 1);
    return network_->log_marginal(state_);
  }
  target_.evaluate(point_);
  return point_.log_density;
}

bool Posterior::gradient(std::span<const double> at, std::span<double> out, Precision precision) {
  place(at);
  if (network_) {
    if (precision == Precision::single) precision = network_->precision_for(state_, 1);
    return std::isfinite(network_->log_marginal(state_, out, precision));
  }
  target_.evaluate_with_gradient(point_, precision);
  std::ranges::copy(point_.gradient, out.begin());
  for (const auto& [weight, bias] : shears_) out[weight] -= out[bias] / 2;
  return std::isfinite(point_.log_density);
}

/// The prior's own parameters that each set the scale of one weight alone.
support::Charts::Companions Posterior::own_scales() const {
  Prior& prior = target_.prior();
  if (!prior.reparameterises()) return {};
  const std::vector<double> own(prior.parameters().size());
  std::map<size_t, std::vector<size_t>> scaled;
  for (size_t i = 0; i < target_.layout().size(); ++i) {
    std::vector<double> unit(target_.layout().size());
    std::vector<double> slopes(own.size());
    unit[i] = 1;
    prior.backpropagate_scales(own, unit, slopes);
    for (size_t k = 0; k < own.size(); ++k) {
      if (slopes[k] != 0) scaled[target_.dimension() - own.size() + k].push_back(i);
    }
  }
  support::Charts::Companions companions;
  for (const auto& [scale, weights] : scaled) {
    if (weights.size() == 1) companions[weights[0]] = scale;
  }
  return companions;
}

support::Charts Posterior::blank_charts(size_t dimension) const {
  std::vector<Node> nodes = target_.layout().nodes;
  size_t next = 0;
  for (Node& node : nodes) {
    node.odd = node.odd || is_logistic(node);
    if (!network_) continue;
    node.outgoing.clear();
    for (size_t& weight : node.incoming) weight = next++;
  }
  return {dimension, nodes, 1, own_scales()};
}

}  // namespace bann::evidence
