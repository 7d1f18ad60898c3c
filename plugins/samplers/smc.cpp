// Sequential Monte Carlo: particles from the prior are reweighted to ever higher powers β of the
// likelihood, resampled, and moved by any sampler. Each β is as high as the weights allow.
//
// Del Moral, Doucet and Jasra (2006), "Sequential Monte Carlo samplers", JRSS B 68; the choice of
// β is that of Jasra, Stephens, Doucet and Tsagaris (2011).
#include <algorithm>
#include <cmath>
#include <functional>

#include "bann/plugin.hpp"
#include "bann/support/linear_algebra.hpp"
#include "bann/support/particles.hpp"
#include "bann/support/statistics.hpp"
#include "bann/support/tempering.hpp"

namespace {

using namespace bann;
using std::size_t;

// Correlations of the log likelihoods before and after a level's moves.
constexpr double well_mixed = 0.3;  // a tenth of the variance is left
constexpr double hardly_moved = 0.9;
constexpr size_t most_levels = 1000;  // ends a run whose β creeps

double correlation(std::vector<double> a, std::vector<double> b) {
  for (auto* values : {&a, &b}) {
    const double centre = support::mean(*values);
    for (double& value : *values) value -= centre;
  }
  const double result = support::dot(a, b) / std::sqrt(support::dot(a, a) * support::dot(b, b));
  return std::isnan(result) ? 1 : result;
}

class SequentialMonteCarlo : public Sampler {
 public:
  SequentialMonteCarlo(const Options& options, Target& target)
      : target_(target),
        inner_("smc", options, target),
        count_(options.count("particles")),
        most_moves_(options.count("moves")),
        kept_share_(options.real("effective_share")) {
    if (inner_.sampler().keeps_population()) {
      throw Refusal(
          "smc cannot move its particles with a sampler that has a population of its own; "
          "give it the option sampler = \"auto\"");
    }
  }

  void start(Point& point, size_t /*warmup*/, Rng& rng) override {
    Point copy = point;
    inner_.start(copy, 0, rng);
  }

  /// Until β is 1, a level; from then on, one move of each particle in turn.
  Transition step(Point& point, Rng& rng) override {
    Transition transition;
    if (betas_.back() < 1) {
      transition.acceptance = next_level(rng);
    } else {
      next_ = (next_ + 1) % count_;
      transition = inner_.move(particles_.members[next_], rng);
    }
    point = particles_.members[next_];
    target_.refresh(point);
    return transition;
  }

  bool yields_particles() const override { return true; }
  bool warmed_up(size_t /*done*/, size_t /*planned*/) const override { return betas_.back() >= 1; }

  void state(Archive& archive) override {
    archive(inner_, particles_, betas_, correlations_, next_);
  }

  std::vector<Result> results() const override {
    std::vector<double> misfits;
    misfits.reserve(count_);
    for (const Point& particle : particles_.members) misfits.push_back(particle.misfit);
    return {{"betas", betas_},
            {"log_evidence", {particles_.log_evidence()}},
            {"mean_misfit", {support::mean(misfits)}},
            {"move_correlations", correlations_}};
  }

  std::vector<std::string> warnings() const override {
    if (betas_.size() > most_levels)
      return {"The levels ran out before β reached 1: the draws are not to be trusted."};
    if (correlations_.empty() || std::ranges::max(correlations_) < hardly_moved) return {};
    return {
        "At some levels the particles hardly moved. Raise sampler.moves, or use another "
        "sampler.sampler."};
  }

 private:
  std::vector<double> log_likelihoods(double beta) const {
    std::vector<double> values;
    values.reserve(count_);
    for (const Point& particle : particles_.members)
      values.push_back(inner_.log_likelihood(particle, beta));
    return values;
  }

  /// Returns the moves' mean acceptance.
  double next_level(Rng& rng) {
    const double last = betas_.back();
    if (betas_.size() == 1) {
      particles_ = support::Particles<Point>(count_);
      for (Point& particle : particles_.members) particle = inner_.draw_from_prior(rng);
    }
    const auto log_likelihood = std::bind_front(&support::TemperedSampler::log_likelihood, &inner_);
    const double beta =
        betas_.size() == most_levels ? 1 : particles_.next_beta(last, kept_share_, log_likelihood);
    const auto log_ratio = [&](const Point& particle) {
      return log_likelihood(particle, beta) - log_likelihood(particle, last);
    };
    if (!particles_.reweight(log_ratio)) {
      throw std::runtime_error("smc: no particle has a likelihood above zero; narrow the prior");
    }
    particles_.resample(rng);
    betas_.push_back(beta);
    inner_.set_beta(beta);
    for (Point& particle : particles_.members) inner_.draw_variances(particle, rng);
    inner_.sampler().tune_to(particles_.members, rng);

    const std::vector<double> before = log_likelihoods(beta);
    std::vector<double> acceptances;
    double left = 1;
    for (size_t move = 0; move < most_moves_ && (move < 2 || left > well_mixed); ++move) {
      for (Point& particle : particles_.members)
        acceptances.push_back(inner_.move(particle, rng).acceptance);
      left = correlation(before, log_likelihoods(beta));
    }
    correlations_.push_back(left);
    return support::mean(acceptances);
  }

  Target& target_;
  support::TemperedSampler inner_;
  size_t count_;
  size_t most_moves_;
  double kept_share_;
  support::Particles<Point> particles_;
  std::vector<double> betas_{0};
  std::vector<double> correlations_;  ///< at each level, of log likelihoods before and after moving
  size_t next_ = 0;
};

}  // namespace

BANN_PLUGIN(registry) {
  registry.add<SequentialMonteCarlo>({
      .name = "smc",
      .summary = "particles tempered from prior to posterior, moved by any sampler",
      .details =
          "Del Moral, Doucet and Jasra (2006). Each chain is an independent population, and each "
          "warm-up iteration is one level: it takes as many as it needs, whatever chains.warmup "
          "is. A draw is a particle after one more move. The estimator smc gets the evidence from "
          "such a run at no further cost.",
      .options = {support::inner_sampler_option(),
                  Option::integer("particles", 1000, "in each chain").at_least(10).at_most(1e7),
                  Option::integer("moves", 20,
                                  "the most for each particle at a level; they stop once the "
                                  "likelihoods are little correlated with those before")
                      .at_least(1),
                  Option::real("effective_share", 0.7, "of the particles that a rise in β keeps")
                      .above(0)
                      .at_most(0.99)},
      .defaults = "chains = { warmup = 50, draws = 1000, thin = 1 }",
  });
}
