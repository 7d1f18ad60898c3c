#include "chain.hpp"

#include <algorithm>
#include <cmath>
#include <stdexcept>

namespace bann::check {

TestChain::TestChain(const Subject& subject, const Target& target, Point start, std::size_t warmup,
                     Rng rng)
    : driver_(subject.settings, target), point_(std::move(start)), rng_(rng), warmup_(warmup) {
  driver_.start(point_, warmup, rng_);
}

void TestChain::warm_up() {
  constexpr std::size_t most_extra = 1'000'000;  // far more than any particle method takes
  while (!warm()) {
    if (driver_.adapted() > warmup_ + most_extra) throw std::runtime_error("warm-up does not end");
    iterate();
  }
}

std::vector<Point> TestChain::draw(std::size_t steps, std::size_t count) {
  // An odd spacing does not fall in step with a sampler that takes turns among 2ⁿ members.
  const std::size_t spacing = (steps / count) | 1U;
  std::vector<Point> points;
  for (std::size_t step = 1; step <= steps; ++step) {
    iterate();
    if (step % spacing != 0) continue;
    points.push_back(point_);
    if (target().integrated()) target().draw_variances(points.back(), rng_);
  }
  return points;
}

void TestChain::replace(const Point& point) {
  const bool had_gradient = !point_.gradient.empty();
  point_ = point;
  if (had_gradient) {
    driver_.target().evaluate_with_gradient(point_);
  } else {
    driver_.target().evaluate(point_);
  }
}

Plan Plan::at(Stage stage) const {
  constexpr std::size_t least_replicates = 30;  // for their mean to be near normal
  constexpr std::size_t longer = 4;             // which halves the standard errors
  if (stage == Stage::first) return *this;
  return {std::max(replicates, least_replicates), longer * warmup, longer * steps, changes_model,
          markov_chain};
}

Plan plan_for(const Subject& subject, const Value& problem) {
  constexpr std::size_t pilot = 100;
  constexpr double chain_evaluations = 6000;  // enough for a random walk to cross these problems
  constexpr double least_steps = 300;         // half of which let a costly sampler tune itself
  constexpr double least_replicates = 16;     // for a standard error
  Target target = subject.target(problem);
  Rng rng = subject.rng("pilot");
  const Point start = finite_draw(target, rng);
  TestChain chain(subject, target, start, pilot, rng);
  chain.warm_up();
  const double warmup_cost = target.counts().evaluations;
  chain.draw(pilot, 1);
  // A step costs something beside its evaluations.
  const double step_cost = 1 + ((target.counts().evaluations - warmup_cost) / pilot);

  Plan plan;
  plan.changes_model = chain.sampler().changes_model();
  plan.markov_chain = chain.sampler().markov_chain();
  plan.steps = static_cast<std::size_t>(std::max(chain_evaluations / step_cost, least_steps));
  plan.warmup = plan.steps / 2;
  const double cost = std::max(warmup_cost, plan.warmup * step_cost) + (plan.steps * step_cost);
  plan.replicates = subject.effort * static_cast<std::size_t>(std::max(
                                         problem["evaluations"].real() / cost, least_replicates));
  return plan;
}

Point finite_draw(Target& target, Rng& rng) {
  for (int attempt = 0; attempt < 10'000; ++attempt) {
    Point point = target.draw_from_prior(rng);
    if (std::isfinite(point.log_density)) return point;
  }
  throw std::runtime_error("no draw from the prior has a finite density");
}

}  // namespace bann::check
