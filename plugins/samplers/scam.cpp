// Single-component adaptive Metropolis: each coordinate in turn takes a normal step whose variance
// follows that coordinate's variance so far.
// Haario, Saksman and Tamminen (2005), Componentwise adaptation for high dimensional MCMC.

#include <cmath>
#include <vector>

#include "bann/plugin.hpp"
#include "bann/sampler.hpp"
#include "bann/support/random_walk.hpp"

namespace bann {
namespace {

class Scam : public Sampler {
 public:
  Scam(const Options& options, Target& target)
      : target_(target),
        initial_sweeps_(options.count("initial_sweeps")),
        epsilon_(options.real("epsilon")),
        tune_scale_(options.flag("tune_scale")),
        coordinates_(target.dimension(), Coordinate{.step = options.real("step_size")}) {}

  Transition step(Point& point, Rng& rng) override {
    double total = 0;
    for (std::size_t i = 0; i < coordinates_.size(); ++i) {
      Coordinate& coordinate = coordinates_[i];
      proposal_ = point;
      proposal_.position[i] += coordinate.step * rng.normal();
      coordinate.acceptance = support::try_proposal(target_, point, proposal_, rng);
      total += coordinate.acceptance;
    }
    return {total / coordinates_.size()};
  }

  void adapt(Point& point, Transition /*last*/, Warmup /*warmup*/, Rng& /*rng*/) override {
    ++sweeps_;
    for (std::size_t i = 0; i < coordinates_.size(); ++i) {
      Coordinate& coordinate = coordinates_[i];
      const double difference = point.position[i] - coordinate.mean;
      coordinate.mean += difference / sweeps_;
      coordinate.squares += difference * (point.position[i] - coordinate.mean);
      if (sweeps_ < initial_sweeps_) continue;
      if (tune_scale_) coordinate.tuner.update(coordinate.acceptance);
      const double variance = coordinate.squares / (sweeps_ - 1);
      coordinate.step = coordinate.tuner.step_size * std::sqrt(variance + epsilon_);
    }
  }

  void state(Archive& archive) override { archive(sweeps_, coordinates_); }

 private:
  struct Coordinate {
    double step = 0;
    double acceptance = 0;
    double mean = 0;
    double squares = 0;
    /// The best factor and rate for one normal coordinate (Gelman and others 1996).
    support::StepSizeTuner tuner{.step_size = support::optimal_scale(1), .target_acceptance = 0.44};
  };

  Target& target_;
  std::size_t initial_sweeps_;
  double epsilon_;
  bool tune_scale_;
  std::size_t sweeps_ = 0;
  std::vector<Coordinate> coordinates_;
  Point proposal_;
};

}  // namespace
}  // namespace bann

BANN_PLUGIN(registry) {
  using bann::Option;
  registry.add<bann::Scam>({
      .name = "scam",
      .summary = "Single-component adaptive Metropolis",
      .details =
          "Haario, Saksman and Tamminen (2005). An iteration is a sweep over the coordinates, at "
          "one evaluation each. Departures: adaptation ends with the warm-up; and each "
          "coordinate's factor, 2.4 in the paper, is tuned toward 44% acceptance, because "
          "correlated weights have far less room given the others than their variance suggests.",
      .options =
          {Option::real("step_size", 0.1, "standard deviation of the first steps").above(0),
           Option::integer("initial_sweeps", 10, "sweeps before adaptation begins").at_least(2),
           Option::real("epsilon", 1e-10, "added to each variance").above(0),
           Option::flag("tune_scale", true, "false keeps the paper's factor of 2.4")},
      .defaults = "chains = { warmup = 5000, draws = 1000, thin = 5 }",
  });
}
