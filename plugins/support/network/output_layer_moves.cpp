#include "bann/support/output_layer_moves.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "bann/support/log_uniform.hpp"
#include "bann/support/subnetwork.hpp"

namespace bann::support {
namespace {

constexpr std::size_t widest_layer = 129;  // 128 nodes and a bias: each test factorises a matrix
constexpr std::size_t most_redrawn = 16;   // nodes in one move, for the same reason
constexpr std::size_t rescalings = 2;      // in one move, since each costs a pass
constexpr double vague = 1;  // degrees, below which a log variance has a tail over 2 nats long
constexpr double most_rounding = 0.01;  // nats; in a very precise fit it would decide the tests

}  // namespace

bool OutputLayerMoves::suits(const Target& target) {
  const Layout& layout = target.layout();
  return OutputLayer::suits(target) && !layout.sequential && layout.lower.empty() &&
         layout.linear <= widest_layer;
}

OutputLayerMoves::OutputLayerMoves(Target& target)
    : target_(target),
      first_(target.layout().size() - target.layout().linear),
      scaling_powers_(target.groups().size() + 1) {
  for (std::size_t g = 0; g < target.groups().size(); ++g) {
    const NormalGroup& group = target.groups()[g];
    if (group.variance.fixed()) continue;
    free_groups_.push_back(g);
    const auto hidden = [&](std::size_t i) { return i < first_; };
    if (group.variance.degrees < vague && std::ranges::any_of(group.members, hidden))
      vague_groups_.push_back(g);
  }
  const std::vector<std::size_t> group_of = groups_of(target);
  for (const Group& group : target.layout().groups) {
    if (group.role != Role::input_weight && group.role != Role::output_weight) continue;
    for (std::size_t i = group.offset; i < group.offset + group.size(); ++i) {
      scaling_powers_[group_of[i]] = i < first_ ? 1 : -1;
    }
  }
  for (const Node& node : target.layout().nodes) {
    const bool feeds_layer = node.outgoing.size() == 1 && node.outgoing[0] >= first_;
    if (feeds_layer && all_normal(target, node.incoming)) nodes_.push_back(&node);
  }
}

double OutputLayerMoves::move(Point& point, Rng& rng) {
  current_ = point;
  target_.draw_variances(current_, rng);
  layer_.regress(target_, current_);
  log_integral_ = integrate(layer_, current_);
  if (!std::isfinite(log_integral_)) return 0;

  // Either order is as likely as its reverse, so that the whole is reversible and can stand as
  // the proposal of a last test, for whatever the prior holds beside its normal groups.
  const bool rescale_first = rng.uniform() < 0.5;
  if (rescale_first) rescale(rng);
  const double redrawn = redraw_nodes(rng);
  if (!rescale_first) rescale(rng);

  if (!std::isfinite(integrate(layer_, current_))) return 0;
  layer_.draw(target_, current_, rng);
  target_.evaluate(current_);
  const double log_ratio =
      log_prior_beyond_groups(target_, current_) - log_prior_beyond_groups(target_, point);
  if (!std::isfinite(current_.log_density) || !rng.accept(log_ratio)) return 0;
  std::swap(point, current_);
  return redrawn;
}

/// −∞ where rounding is large, so that the moves neither enter such places nor leave them.
double OutputLayerMoves::integrate(OutputLayer& layer, const Point& point) const {
  const double log_integral = layer.integrate(target_, point);
  return layer.rounding() > most_rounding ? -INFINITY : log_integral;
}

// Scales one group with its deviation, or the input weights against the output weights, which
// changes nothing while the nodes are nearly linear. In units of the deviations nothing moves.
// No walk crosses the tail of a vague prior, where nodes are steps, so such a deviation is also
// proposed from its prior.
void OutputLayerMoves::rescale(Rng& rng) {
  constexpr LogUniform widths{0.05, 1.65};  // from a scale that the data fix to one that is free
  const std::size_t repeats = rescalings + std::min(rescalings, vague_groups_.size());
  for (std::size_t repeat = 0; repeat < repeats && !free_groups_.empty(); ++repeat) {
    const bool afresh = repeats > rescalings && rng.below(repeats) >= rescalings;
    const bool together = !afresh && rng.uniform() < 0.5;
    const auto& groups = afresh ? vague_groups_ : free_groups_;
    const std::size_t chosen = groups[rng.below(groups.size())];
    const double log_factor =
        afresh ? std::log(target_.group_variance(chosen, current_.position).draw(0, 0, rng) /
                          current_.variances[chosen]) /
                     2
               : widths.normal_step(rng);
    Point proposal = current_;
    double log_ratio = 0;
    for (const std::size_t g : free_groups_) {
      const double power = together ? scaling_powers_[g] : static_cast<double>(g == chosen);
      if (power == 0) continue;
      const double factor = std::exp(power * log_factor);
      for (const std::size_t i : target_.groups()[g].members) proposal.position[i] *= factor;
      proposal.variances[g] *= factor * factor;
      const Variance prior = target_.group_variance(g, current_.position);
      log_ratio += prior.log_density(proposal.variances[g]) -
                   prior.log_density(current_.variances[g]) + (2 * power * log_factor);
    }
    proposed_layer_.regress(target_, proposal);
    const double proposed = integrate(proposed_layer_, proposal);
    if (!rng.accept((afresh ? 0 : log_ratio) + proposed - log_integral_)) continue;
    log_integral_ = proposed;
    std::swap(current_, proposal);
    std::swap(layer_, proposed_layer_);
  }
}

// Turns each node's weights towards a draw from their prior, which leaves that prior invariant
// (Neal 1998; Cotter, Roberts, Stuart and White 2013). One pass gives every node's proposed output.
double OutputLayerMoves::redraw_nodes(Rng& rng) {
  constexpr LogUniform turns{0.135, 2.72};  // a third are above 1, and wholly fresh
  if (nodes_.empty()) return 0;
  const std::vector<double> variances = prior_variances(target_, current_);
  Point proposal = current_;
  for (const Node* node : nodes_) {
    const double fresh = std::min(1.0, turns.draw(rng));
    const double kept = std::sqrt(1 - (fresh * fresh));
    for (const std::size_t i : node->incoming) {
      const double drawn = std::sqrt(variances[i]) * rng.normal();
      proposal.position[i] = (kept * current_.position[i]) + (fresh * drawn);
    }
  }
  fill_basis(target_, proposal, proposed_basis_);

  std::vector<std::size_t> order = rng.permutation(nodes_.size());
  order.resize(std::min(order.size(), most_redrawn));
  double accepted = 0;
  for (const std::size_t index : order) {
    const Node& node = *nodes_[index];
    const std::size_t input = node.outgoing[0] - first_;
    layer_.swap_input(target_, input, proposed_basis_.row(input));
    const double proposed = integrate(layer_, current_);
    if (rng.accept(proposed - log_integral_)) {
      ++accepted;
      log_integral_ = proposed;
      for (const std::size_t i : node.incoming) current_.position[i] = proposal.position[i];
    } else {
      layer_.swap_input(target_, input, proposed_basis_.row(input));
    }
  }
  return accepted / static_cast<double>(order.size());
}

}  // namespace bann::support
