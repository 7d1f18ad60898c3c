// A network of at most `hidden` nodes, each with an indicator that says whether it is there. Nodes
// move, are born and die with the output layer integrated out, so one run gives the posterior over
// sizes. Müller and Rios Insua (1998), Issues in Bayesian analysis of neural network models.
//
// An absent node's weights are zero, so the point alone holds the indicators.

#include <algorithm>
#include <cmath>
#include <numbers>
#include <utility>
#include <vector>

#include "bann/plugin.hpp"
#include "bann/sampler.hpp"
#include "bann/support/output_layer.hpp"
#include "bann/support/random_walk.hpp"
#include "bann/support/statistics.hpp"
#include "bann/support/subnetwork.hpp"

namespace bann {
namespace {

class ReversibleJump : public Sampler {
 public:
  ReversibleJump(const Options& options, Target& target)
      : target_(target),
        nodes_(target.layout().nodes),
        log_odds_(std::log(options.real("inclusion") / (1 - options.real("inclusion")))),
        step_{options.real("step_size"), support::block_acceptance} {
    support::require_one_hidden_layer(target, "reversible-jump");
    support::OutputLayer::require(target, "reversible-jump");
    if (!support::all_normal(target, nodes_.front().incoming) ||
        !support::all_normal(target, nodes_.front().outgoing)) {
      throw Refusal(
          "reversible-jump draws new nodes from a normal prior: use gaussian, hierarchical or ard");
    }
    sizes_.reserve(nodes_.size());
    for (std::size_t count = 1; count <= nodes_.size(); ++count) {
      sizes_.push_back(support::with_nodes(target, count));
      sizes_.back().set_integrated(false);
    }
  }

  Transition step(Point& point, Rng& rng) override {
    for (Target& size : sizes_) size.set_beta(target_.beta());
    if (present(point).empty()) point.position[nodes_.front().incoming.back()] = rng.normal();
    extract(point);
    log_marginal_ = output_layer_.log_marginal(*size_, network_) + log_prior_of_size();

    const double acceptance = move_nodes(point, rng);
    const std::vector<double> variances = support::prior_variances(target_, point);
    for (const Node& node : nodes_) flip(node, variances, point, rng);
    proposal_ = point;
    decide(point, 0, rng);
    draw_hyperparameters(point, rng);
    target_.evaluate(point);
    return {acceptance};
  }

  void adapt(Point& /*point*/, Transition last, Warmup /*warmup*/, Rng& /*rng*/) override {
    step_.update(last.acceptance);
  }

  void state(Archive& archive) override { archive(step_, count_); }
  Variances variances() const override { return Variances::held; }
  bool changes_model() const override { return true; }
  std::vector<std::string> statistic_names() const override { return {"nodes"}; }
  void statistics(std::span<double> out) const override { out[0] = count_; }

  /// The prior of each size from 1, with the ways to choose its nodes counted.
  std::vector<Result> results() const override {
    std::vector<double> log_prior;
    for (std::size_t count = 1; count <= nodes_.size(); ++count) {
      log_prior.push_back((count * log_odds_) - support::log_gamma(count + 1.0) -
                          support::log_gamma(nodes_.size() - count + 1.0));
    }
    const double log_total = support::log_sum_exp(log_prior);
    for (double& value : log_prior) value -= log_total;
    return {{"log_prior_of_size", log_prior}};
  }

 private:
  double move_nodes(Point& point, Rng& rng) {
    const std::vector<std::size_t> nodes = present(point);
    double total = 0;
    for (const std::size_t j : nodes) {
      proposal_ = point;
      const double step = step_.step_size * support::mixed_scale(rng);
      for (const std::size_t i : nodes_[j].incoming) proposal_.position[i] += step * rng.normal();
      total += decide(point, 0, rng);
    }
    return total / nodes.size();
  }

  /// Proposes the birth of an absent node, from its prior, or the death of a present one. Each is
  /// the other's reverse, so the newborn's density is all that the ratio needs.
  void flip(const Node& node, const std::vector<double>& variances, Point& point, Rng& rng) {
    const bool birth = !has(point, node);
    if (!birth && present(point).size() == 1) return;
    proposal_ = point;
    double log_newborn = 0;
    for (const std::size_t i : node.incoming) {
      const double weight = birth ? std::sqrt(variances[i]) * rng.normal() : point.position[i];
      log_newborn -=
          0.5 * (std::log(2 * std::numbers::pi * variances[i]) + (weight * weight / variances[i]));
      proposal_.position[i] = birth ? weight : 0;
    }
    proposal_.position[node.outgoing.front()] = 0;
    decide(point, birth ? -log_newborn : log_newborn, rng);
  }

  /// Draws the proposal's output layer, and accepts the whole or not.
  double decide(Point& point, double log_correction, Rng& rng) {
    extract(proposal_);
    const double proposed = output_layer_.redraw(*size_, network_, rng) + log_prior_of_size();
    const double log_ratio = proposed - log_marginal_ + log_correction;
    if (rng.accept(log_ratio)) {
      insert(proposal_);
      std::swap(point, proposal_);
      log_marginal_ = proposed;
    }
    return acceptance_probability(log_ratio);
  }

  /// Given the present nodes alone: the core would count the zeros too.
  void draw_hyperparameters(Point& point, Rng& rng) {
    extract(point);
    size_->evaluate(network_);
    support::walk_own_parameters(*size_, network_, rng);
    size_->draw_variances(network_, rng);
    insert(point);
    count_ = size_->layout().nodes.size();
  }

  /// Of the indicators, and of the variances, whose hyperprior may depend on the size.
  double log_prior_of_size() const {
    double sum = size_->layout().nodes.size() * log_odds_;
    for (std::size_t g = 0; g < size_->groups().size(); ++g) {
      const Variance variance = size_->group_variance(g, network_.position);
      if (!variance.fixed()) sum += variance.log_density(network_.variances[g]);
    }
    return sum;
  }

  static bool has(const Point& point, const Node& node) {
    return std::ranges::any_of(node.incoming, [&](auto i) { return point.position[i] != 0; });
  }

  std::vector<std::size_t> present(const Point& point) const {
    std::vector<std::size_t> found;
    found.reserve(nodes_.size());
    for (std::size_t j = 0; j < nodes_.size(); ++j) {
      if (has(point, nodes_[j])) found.push_back(j);
    }
    return found;
  }

  /// Makes network_ the point's present nodes, as a point of size_.
  void extract(const Point& point) {
    const std::vector<std::size_t> nodes = present(point);
    size_ = &sizes_[nodes.size() - 1];
    places_ = support::embedding(*size_, target_, nodes);
    network_.position.clear();
    for (const std::size_t i : places_) network_.position.push_back(point.position[i]);
    copy_variances(point, network_, *size_);
  }

  void insert(Point& point) const {
    for (std::size_t i = 0; i < places_.size(); ++i) {
      point.position[places_[i]] = network_.position[i];
    }
    copy_variances(network_, point, target_);
  }

  static void copy_variances(const Point& from, Point& to, const Target& owner) {
    to.variances = from.variances;
    for (std::size_t g = 0; g < owner.groups().size(); ++g) {
      if (owner.groups()[g].variance.fixed()) {
        to.variances[g] = owner.group_variance(g, to.position).scale;
      }
    }
  }

  Target& target_;
  std::vector<Node> nodes_;
  double log_odds_;
  std::vector<Target> sizes_;  ///< with 1, 2, … nodes
  support::StepSizeTuner step_;
  std::size_t count_ = 0;

  // Within a step.
  support::OutputLayer output_layer_;
  double log_marginal_ = 0;
  Point proposal_;
  Target* size_ = nullptr;
  Point network_;
  std::vector<std::size_t> places_;
};

}  // namespace
}  // namespace bann

BANN_PLUGIN(registry) {
  using bann::Option;
  registry.add<bann::ReversibleJump>({
      .name = "reversible-jump",
      .summary = "Births and deaths of hidden nodes: the posterior over sizes from one run",
      .details =
          "Müller and Rios Insua (1998). The model's `hidden` is the most nodes allowed. Each is "
          "present with probability `inclusion`, given that one is, and a network of any size has "
          "the prior that a run of that size would have, so Bayes factors compare with those of "
          "the evidence estimators. Draws are of the largest network, with zeros for absent "
          "nodes; the `structure` diagnostic reports on sizes. Departures: the indicators are "
          "independent; nodes are not kept in order; a newborn comes from the prior, never from "
          "splitting another; and the weights' prior is the experiment's.",
      .options = {Option::real("inclusion", 0.3, "prior probability that a node is present")
                      .above(0)
                      .below(1),
                  Option::real("step_size", 0.05, "typical step of a node's weights, before tuning")
                      .above(0)},
      .defaults = "chains = { warmup = 5000, draws = 1000, thin = 10 }",
  });
}
