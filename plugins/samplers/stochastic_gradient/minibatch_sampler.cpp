#include "minibatch_sampler.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "bann/plugin.hpp"
#include "bann/support/adam.hpp"
#include "bann/support/linear_algebra.hpp"

namespace bann::stochastic_gradient {
namespace {

/// Gives first steps of about 0.01, which keep a trained start.
constexpr double first_square = 1e4;
/// Updates undone more often than this count as a divergence.
constexpr double rarely_undone = 0.1;

}  // namespace

Method MinibatchSampler::declared(Method method) {
  method.details +=
      " Warm-up learns a fixed scale for each coordinate from the mean squared gradient, so the "
      "step size has no units. A batch counts as its share of an evaluation, and each iteration "
      "ends with one whole pass, for the Gibbs draw of the variances. With fewer rows than two "
      "batches, with rows that depend on one another, or with no data, every gradient is exact.";
  method.options.push_back(Option::integer("batch", 32, "about the rows of a batch").at_least(1));
  method.options.push_back(Option::integer("steps", 50, "updates in an iteration").at_least(1));
  method.defaults =
      "init = { method = \"adam\" }\nchains = { warmup = 1000, draws = 1000, thin = 2 }";
  method.step_option = "step_size";
  method.needs = {Need::gradient, Need::no_bounds};
  return method;
}

MinibatchSampler::MinibatchSampler(const Options& options, Target& target)
    : target_(target),
      batch_size_(options.count("batch")),
      steps_(options.count("steps")),
      squares_(target.dimension(), first_square),
      stiffest_(target.dimension(), 1 / std::sqrt(target.dimension())),
      precisions_(target.dimension()),
      scales_(target.dimension()),
      force_(target.dimension()),
      change_(target.dimension()) {}

void MinibatchSampler::start(Point& /*point*/, std::size_t warmup, Rng& rng) {
  batches_ = support::shuffled_batches(target_, batch_size_, rng);
  tuned_updates_ = warmup * steps_;
}

Transition MinibatchSampler::step(Point& point, Rng& rng) {
  target_.prior_precision(point, precisions_);
  set_scales();
  if (point.gradient.empty()) estimate(point, rng);
  std::size_t undone = 0;
  for (std::size_t step = 0; step < steps_; ++step, ++updates_) {
    if (updates_ < tuned_updates_) learn(point.gradient);
    for (std::size_t i = 0; i < force_.size(); ++i) force_[i] = scales_[i] * point.gradient[i];
    update(force_, change_, rng);
    before_ = point;
    for (std::size_t i = 0; i < force_.size(); ++i) point.position[i] += scales_[i] * change_[i];
    estimate(point, rng);
    if (std::isfinite(point.log_density)) continue;
    std::swap(point, before_);
    rebound();
    ++undone;
  }
  const double share = static_cast<double>(undone) / static_cast<double>(steps_);
  return {.acceptance = 1 - share, .divergent = share > rarely_undone};
}

// The batch of a random row, since batches that differ in size must be taken in proportion to it.
void MinibatchSampler::estimate(Point& point, Rng& rng) {
  if (batches_.empty()) return target_.evaluate_with_gradient(point, Precision::single);
  const std::size_t rows = target_.rows().size();
  const std::size_t batch = (((rng.below(rows) + 1) * batches_.size()) - 1) / rows;
  target_.estimate_gradient(point, batches_[batch], Precision::single);
}

// The eigenvector is found by Oja's (1982) rule.
void MinibatchSampler::learn(std::span<const double> gradient) {
  constexpr double first_memory = 20;  // updates
  constexpr double remembered = 0.1;   // of all the updates so far
  const double rate = 1 / (first_memory + (remembered * static_cast<double>(updates_)));
  for (std::size_t i = 0; i < force_.size(); ++i) {
    squares_[i] += rate * ((gradient[i] * gradient[i]) - squares_[i]);
    force_[i] = gradient[i] / std::sqrt(squares_[i]);
  }
  const double along =
      support::dot(force_, stiffest_) / std::sqrt(support::dot(stiffest_, stiffest_));
  for (std::size_t i = 0; i < force_.size(); ++i) {
    stiffest_[i] += rate * ((along * force_[i]) - stiffest_[i]);
  }
  set_scales();
}

// A group's variance may fall far below what warm-up saw, and its members' steps must then follow.
void MinibatchSampler::set_scales() {
  const double stiffness = std::max(1.0, std::sqrt(support::dot(stiffest_, stiffest_)));
  for (std::size_t i = 0; i < scales_.size(); ++i) {
    scales_[i] = 1 / std::sqrt(std::max(stiffness * squares_[i], precisions_[i]));
  }
}

}  // namespace bann::stochastic_gradient

BANN_PLUGIN(registry) {
  bann::stochastic_gradient::add_sgld(registry);
  bann::stochastic_gradient::add_sghmc(registry);
}
