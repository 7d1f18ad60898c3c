#include "chain.hpp"

#include <algorithm>
#include <cmath>
#include <stdexcept>

namespace bann::check {

Chain::Chain(const Subject& subject, Target target, const Point& start, std::size_t warmup, Rng rng)
    : target_(std::move(target)),
      sampler_(subject.registry.create<Sampler>(subject.settings, target_)),
      point_(start),
      rng_(rng),
      warmup_(warmup) {
  begin(*sampler_, target_, point_, warmup_, rng_);
}

void Chain::iterate() {
  const bool adapting = !warm();
  const Transition transition = advance(*sampler_, target_, point_, rng_);
  if (adapting) sampler_->adapt(point_, transition, {adapted_++, warmup_}, rng_);
}

void Chain::warm_up() {
  while (!warm()) {
    if (adapted_ > warmup_ + 1'000'000) throw std::runtime_error("warm-up does not end");
    iterate();
  }
}

std::vector<Point> Chain::draw(std::size_t steps, std::size_t count) {
  // An odd spacing does not fall in step with a sampler that takes turns among 2ⁿ members.
  const std::size_t spacing = (steps / count) | 1U;
  std::vector<Point> points;
  for (std::size_t step = 1; step <= steps; ++step) {
    iterate();
    if (step % spacing != 0) continue;
    points.push_back(point_);
    if (target_.integrated()) target_.draw_variances(points.back(), rng_);
  }
  return points;
}

void Chain::replace(const Point& point) {
  const bool had_gradient = !point_.gradient.empty();
  point_ = point;
  if (had_gradient) {
    target_.evaluate_with_gradient(point_);
  } else {
    target_.evaluate(point_);
  }
}

void Chain::state(Archive& archive) { archive(target_, point_, rng_, adapted_, *sampler_); }

Plan Plan::at(Stage stage) const {
  if (stage == Stage::first) return *this;
  return {std::max<std::size_t>(replicates, 30), 4 * warmup, 4 * steps, changes_model};
}

Plan plan_for(const Subject& subject, const Value& problem) {
  constexpr std::size_t pilot = 100;
  Target target = subject.target(problem);
  Rng rng = subject.rng("pilot");
  const Point start = finite_draw(target, rng);
  Chain chain(subject, target, start, pilot, rng);
  chain.warm_up();
  const double warmup_cost = target.counts().evaluations;
  chain.draw(pilot, 1);
  // A step costs something beside its evaluations.
  const double step_cost = 1 + ((target.counts().evaluations - warmup_cost) / pilot);

  Plan plan;
  plan.changes_model = chain.sampler().changes_model();
  plan.steps = static_cast<std::size_t>(std::max(6000 / step_cost, 300.0));
  plan.warmup = plan.steps / 2;
  const double cost = std::max(warmup_cost, plan.warmup * step_cost) + (plan.steps * step_cost);
  plan.replicates = subject.effort *
                    static_cast<std::size_t>(std::max(problem["evaluations"].real() / cost, 16.0));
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
