// Each chain starts where Adam (Kingma and Ba 2015) takes a random network of its own, as in
// microcanonical Langevin ensembles (Sommer, Robnik, Nozadze, Seljak and Rügamer 2025).
#include <algorithm>
#include <cmath>
#include <numbers>

#include "bann/initialiser.hpp"
#include "bann/plugin.hpp"

namespace {

using namespace bann;

class Adam final : public Initialiser {
 public:
  Adam(const Options& options, Target& target)
      : target_(target),
        steps_(options.count("steps")),
        batch_(options.count("batch")),
        rate_(options.real("rate")) {
    // With the variances integrated out, the highest point has every weight at zero.
    target_.set_integrated(false);
  }

  Start initialise(std::size_t /*chains*/, Rng& /*rng*/) override { return {}; }

  std::vector<double> start_of(std::size_t /*chain*/, Rng& rng) override {
    constexpr double mean_decay = 0.9;
    constexpr double square_decay = 0.99;  // short, since the noise falls as the fit improves
    const std::vector<Rows> batches = shuffled_batches(rng);
    Point point = target_.point_at(random_weights(rng));
    std::vector<double> start = point.position;
    std::vector<double> means(start.size());
    std::vector<double> squares(start.size());
    for (std::size_t step = 0; step < steps_; ++step) {
      if (batches.empty()) {
        target_.evaluate_with_gradient(point, Precision::single);
      } else {
        target_.estimate_gradient(point, batches[rng.below(batches.size())], Precision::single);
      }
      if (!std::isfinite(point.log_density)) break;
      start = point.position;
      const auto done = static_cast<double>(step + 1);
      const double rate = rate_ * std::pow(std::cos(std::numbers::pi / 2 * step / steps_), 2) *
                          std::sqrt(1 - std::pow(square_decay, done)) /
                          (1 - std::pow(mean_decay, done));
      for (std::size_t i = 0; i < means.size(); ++i) {
        const double slope = point.gradient[i];
        means[i] += (1 - mean_decay) * (slope - means[i]);
        squares[i] += (1 - square_decay) * ((slope * slope) - squares[i]);
        point.position[i] += rate * means[i] / (std::sqrt(squares[i]) + flat);
      }
      if (target_.noise()) {
        point.variances.back() =
            1 / target_.noise()->precision(target_.rows().size(), point.misfit);
      }
    }
    return start;
  }

 private:
  static constexpr double flat = 1e-8;  // a slope below this moves nothing

  /// Each of variance 1 / fan-in, which keeps the nodes' values near unit size (LeCun et al. 1998).
  std::vector<double> random_weights(Rng& rng) const {
    std::vector<double> weights;
    for (const Group& group : target_.layout().groups) {
      const auto fan_in = static_cast<double>(group.shape.empty() ? 1 : group.shape.back());
      for (std::size_t i = 0; i < group.size(); ++i)
        weights.push_back(rng.normal() / std::sqrt(fan_in));
    }
    return weights;
  }

  /// None if every step is to take all the rows.
  std::vector<Rows> shuffled_batches(Rng& rng) const {
    if (!target_.meets(Need::minibatches) || target_.rows().size() < 2 * batch_) return {};
    const std::vector<std::size_t> order = rng.permutation(target_.rows().size());
    const std::size_t count = order.size() / batch_;
    std::vector<Rows> batches;
    for (std::size_t b = 0; b < count; ++b) {
      const std::size_t first = b * order.size() / count;
      const std::size_t end = (b + 1) * order.size() / count;
      batches.push_back(target_.rows().select(std::span(order).subspan(first, end - first)));
    }
    return batches;
  }

  Target target_;
  std::size_t steps_;
  std::size_t batch_;
  double rate_;
};

}  // namespace

BANN_PLUGIN(registry) {
  registry.add<Adam>({
      .name = "adam",
      .summary = "each chain starts from a network of its own, trained by Adam",
      .details = "Kingma and Ba (2015), from random weights, on the log posterior with the prior's "
                 "variances held. The rate falls to zero along a cosine. The chains are "
                 "independent, so their spread measures the Monte Carlo error even where they do "
                 "not mix.",
      .options = {Option::integer("steps", 2000, "for each chain").at_least(0),
                  Option::integer("batch", 256, "about the rows of a step, if rows are independent")
                      .at_least(1),
                  Option::real("rate", 0.01, "the first learning rate").above(0)},
      .needs = {Need::gradient, Need::no_bounds},
  });
}
