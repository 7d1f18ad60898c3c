// One chain of the sampler under test, driven as a run drives it.
#pragma once

#include <vector>

#include "bann/driver.hpp"
#include "check.hpp"
#include "trial.hpp"

namespace bann::check {

class TestChain {
 public:
  TestChain(const Subject& subject, const Target& target, Point start, std::size_t warmup, Rng rng);

  void iterate() { driver_.iterate(point_, rng_); }
  void warm_up();
  /// Takes `steps` and returns about `count` points, evenly spaced, as a run would store them.
  std::vector<Point> draw(std::size_t steps, std::size_t count);
  /// Puts another point in the chain's place, as tempering does.
  void replace(const Point& point);
  void state(Archive& archive) { archive(driver_, point_, rng_); }

  bool warm() const { return driver_.warm(); }
  const Point& point() const { return point_; }
  const Target& target() const { return driver_.target(); }
  const Sampler& sampler() const { return driver_.sampler(); }

 private:
  Driver driver_;
  Point point_;
  Rng rng_;
  std::size_t warmup_;
};

/// How to spend a number of evaluations on a sampler whose cost a short pilot run has shown.
struct Plan {
  std::size_t replicates = 0;
  std::size_t warmup = 0;
  std::size_t steps = 0;
  bool changes_model = false;
  bool markov_chain = true;

  /// The second stage has longer chains: a fault stays, while the trace of a start fades.
  Plan at(Stage stage) const;
};
Plan plan_for(const Subject& subject, const Value& problem);

/// A draw from the prior at which the density is finite.
Point finite_draw(Target& target, Rng& rng);

/// However rough a method is, it must take a draw from the prior most of the way to the data.
Finding learns(const Subject& subject);

/// The lines for Geweke's test and for calibration on one problem. False if the first fails.
bool check_joint_distribution(Subject& subject, const Value& problem, bool plainest_passed);

}  // namespace bann::check
