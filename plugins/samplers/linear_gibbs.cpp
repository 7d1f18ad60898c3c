// The output layer by Gibbs, and the layers below it by Metropolis on the marginal likelihood, in
// which the output layer is integrated out.
// Müller and Rios Insua (1998), Issues in Bayesian analysis of neural network models;
// Lee (2003), A noninformative prior for neural networks.

#include <cmath>
#include <numeric>
#include <utility>
#include <vector>

#include "bann/plugin.hpp"
#include "bann/sampler.hpp"
#include "bann/support/output_layer.hpp"
#include "bann/support/random_walk.hpp"

namespace bann {
namespace {

/// Coordinates that move together, by a normal step shaped like their history.
struct Block {
  Block() = default;
  Block(std::vector<std::size_t> coordinates, double step_size)
      : members(std::move(coordinates)), step{step_size}, history(members.size()) {
    shape.factor(support::Matrix::identity(members.size()));
  }

  void perturb(std::vector<double>& position, Rng& rng) const {
    std::vector<double> move(members.size());
    rng.normals(move);
    shape.multiply_lower(move);
    for (std::size_t k = 0; k < members.size(); ++k)
      position[members[k]] += step.step_size * move[k];
  }

  void learn(const std::vector<double>& position) {
    step.update(acceptance);
    std::vector<double> values;
    values.reserve(members.size());
    for (const std::size_t i : members) values.push_back(position[i]);
    history.add(values);
    constexpr std::size_t refit_every = 20;  // states a coordinate: a few independent ones
    if (history.count() % (refit_every * members.size()) != 0) return;

    // The shape has a mean variance of 1, so that the tuned size survives its changes.
    support::Matrix covariance = support::shrunk_covariance(history);
    double mean_variance = 0;
    for (std::size_t k = 0; k < members.size(); ++k) {
      mean_variance += covariance(k, k) / members.size();
    }
    for (double& value : covariance.values) value /= mean_variance;
    shape.factor(covariance);
  }

  void state(Archive& archive) { archive(members, step, acceptance, history, shape); }

  std::vector<std::size_t> members;
  support::StepSizeTuner step;
  double acceptance = 0;
  support::RunningCovariance history;
  support::Cholesky shape;
};

class LinearGibbs : public Sampler {
 public:
  LinearGibbs(const Options& options, Target& target) : target_(target) {
    support::OutputLayer::require(target, "linear-gibbs");
    const Layout& layout = target.layout();
    const double step_size = options.real("step_size");
    std::vector<std::size_t> rest(layout.size() - layout.linear);
    std::iota(rest.begin(), rest.end(), 0);
    if (options.text("blocks") == "nodes") {
      for (const Node& node : layout.nodes) {
        blocks_.emplace_back(node.incoming, step_size);
        for (const std::size_t i : node.incoming) std::erase(rest, i);
      }
    }
    if (!rest.empty()) blocks_.emplace_back(rest, step_size);
  }

  Transition step(Point& point, Rng& rng) override {
    double log_marginal = output_layer_.log_marginal(target_, point);
    // Whatever was done to the proposal, its output layer is drawn afresh.
    const auto decide = [&] {
      const double proposed = output_layer_.redraw(target_, proposal_, rng);
      const double log_ratio = proposed - log_marginal;
      if (rng.accept(log_ratio)) {
        std::swap(point, proposal_);
        log_marginal = proposed;
      }
      return acceptance_probability(log_ratio);
    };

    double total = 0;
    for (Block& block : blocks_) {
      proposal_ = point;
      block.perturb(proposal_.position, rng);
      block.acceptance = decide();
      total += block.acceptance;
    }
    // The Gibbs step. Only a prior that is not normal in the output layer can reject it.
    proposal_ = point;
    const double gibbs_acceptance = decide();

    target_.evaluate(point);
    support::walk_own_parameters(target_, point, rng);
    return {blocks_.empty() ? gibbs_acceptance : total / blocks_.size()};
  }

  void adapt(Point& point, Transition /*last*/, Warmup warmup, Rng& /*rng*/) override {
    for (Block& block : blocks_) {
      // Forget the way from the start to the posterior.
      if (warmup.iteration == warmup.length / 4) {
        block.history = support::RunningCovariance(block.members.size());
      }
      block.learn(point.position);
    }
  }

  void state(Archive& archive) override { archive(blocks_); }

 private:
  Target& target_;
  std::vector<Block> blocks_;
  support::OutputLayer output_layer_;
  Point proposal_;
};

}  // namespace
}  // namespace bann

BANN_PLUGIN(registry) {
  using bann::Option;
  registry.add<bann::LinearGibbs>({
      .name = "linear-gibbs",
      .summary =
          "The output layer by Gibbs, the hidden layers by Metropolis with it integrated out",
      .details =
          "Müller and Rios Insua (1998), and Lee (2003), whose prior is `restricted-flat`. It "
          "needs the gaussian likelihood and takes any prior. Departure: the size and covariance "
          "of each block's steps are learnt in the warm-up, and not set by hand.",
      .options = {Option::real("step_size", 0.05, "standard deviation of the first steps").above(0),
                  Option::text("blocks", "nodes", "move one node at a time, or all together")
                      .one_of({"nodes", "all"})},
      .defaults = "chains = { warmup = 10000, draws = 1000, thin = 10 }",
  });
}
