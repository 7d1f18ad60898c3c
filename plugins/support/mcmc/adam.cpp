#include "bann/support/adam.hpp"

#include <cmath>
#include <numbers>

namespace bann::support {

std::vector<Rows> shuffled_batches(const Target& target, std::size_t size, Rng& rng) {
  if (!target.meets(Need::minibatches) || target.rows().size() < 2 * size) return {};
  const std::vector<std::size_t> order = rng.permutation(target.rows().size());
  const std::size_t count = order.size() / size;
  std::vector<Rows> batches;
  for (std::size_t b = 0; b < count; ++b) {
    const std::size_t first = b * order.size() / count;
    const std::size_t end = (b + 1) * order.size() / count;
    batches.push_back(target.rows().select(std::span(order).subspan(first, end - first)));
  }
  return batches;
}

std::vector<Option> Training::options(int steps) {
  return {Option::integer("steps", steps, "for each chain").at_least(0),
          Option::integer("batch", 256, "about the rows of a step, if rows are independent")
              .at_least(1),
          Option::real("rate", 0.01, "the first learning rate").above(0)};
}

Training::Training(const Options& options)
    : steps(options.count("steps")), batch(options.count("batch")), rate(options.real("rate")) {}

void Adam::climb(std::span<const double> gradient, std::span<double> position) {
  constexpr double mean_decay = 0.9;
  constexpr double square_decay = 0.99;  // short, since the noise falls as the fit improves
  constexpr double flat = 1e-8;          // a slope below this moves nothing
  const double angle = std::numbers::pi / 2 * done_ / training_.steps;
  const auto done = static_cast<double>(++done_);
  const double rate = training_.rate * std::pow(std::cos(angle), 2) *
                      std::sqrt(1 - std::pow(square_decay, done)) /
                      (1 - std::pow(mean_decay, done));
  for (std::size_t i = 0; i < means_.size(); ++i) {
    const double slope = gradient[i];
    means_[i] += (1 - mean_decay) * (slope - means_[i]);
    squares_[i] += (1 - square_decay) * ((slope * slope) - squares_[i]);
    position[i] += rate * means_[i] / (std::sqrt(squares_[i]) + flat);
  }
}

void training_gradient(Target& target, Point& point, std::span<const Rows> batches, Rng& rng) {
  if (batches.empty()) {
    target.evaluate_with_gradient(point, Precision::single);
  } else {
    target.estimate_gradient(point, batches[rng.below(batches.size())], Precision::single);
  }
}

std::vector<double> train(Target& target, Point point, const Training& training,
                          std::span<const Rows> batches, Rng& rng) {
  std::vector<double> reached = point.position;
  Adam adam(training, reached.size());
  for (std::size_t step = 0; step < training.steps; ++step) {
    training_gradient(target, point, batches, rng);
    if (!std::isfinite(point.log_density)) break;
    reached = point.position;
    adam.climb(point.gradient, point.position);
    if (target.noise()) {
      point.variances.back() = 1 / target.noise()->precision(target.rows().size(), point.misfit);
    }
  }
  return reached;
}

}  // namespace bann::support
