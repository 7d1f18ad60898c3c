// Metropolis–Hastings: propose θ* from Q(θ* | θ), and accept it with probability
// min(1, p(θ*) Q(θ | θ*) / (p(θ) Q(θ* | θ))).
//
// Metropolis et al. (1953); Hastings (1970). The autoregressive and independence proposals are
// those of Tierney (1994), "Markov chains for exploring posterior distributions", §2.3.

#include <algorithm>
#include <cmath>

#include "bann/plugin.hpp"
#include "bann/sampler.hpp"
#include "bann/support/random_walk.hpp"

namespace {

using namespace bann;

class Metropolis : public Sampler {
 public:
  Metropolis(const Options& options, Target& target)
      : target_(target),
        dimension_(target.dimension()),
        symmetric_(options.text("proposal") == "symmetric"),
        independent_(options.text("proposal") == "independence"),
        tunes_(options.flag("tune")),
        degrees_(options.real("degrees")),
        given_steps_(for_each_parameter(options, "step_size")),
        jump_(dimension_),
        centre_(for_each_parameter(options, "centre")),
        tuner_{given_steps_.empty() ? support::optimal_scale(dimension_) : 1,
               options.real("target_acceptance")} {
    if (symmetric_ && !centre_.empty()) {
      options.fail("centre", "a symmetric proposal has no centre: choose another `proposal`");
    }
    if (!symmetric_ && centre_.empty() != given_steps_.empty()) {
      options.fail("proposal", "give both centre and step_size, or neither to have them fitted");
    }
    if (!symmetric_ && centre_.empty() && !tunes_) {
      options.fail("tune", "with no tuning, this proposal needs centre and step_size");
    }
    if (!centre_.empty()) tuner_.step_size = first_scale();
  }

  void start(Point& point, std::size_t /*warmup*/, Rng& /*rng*/) override {
    history_ = support::RunningCovariance(dimension_);
    const auto steps = given_steps_.empty() ? support::probe_scales(target_, point) : given_steps_;
    if (!shape_.factor(support::diagonal_covariance(steps))) {
      shape_.factor(support::Matrix::identity(dimension_));
    }
  }

  Transition step(Point& point, Rng& rng) override {
    candidate_.position = point.position;
    candidate_.variances = point.variances;
    rng.normals(jump_);
    double log_hastings = 0;
    if (centre_.empty()) {
      for (std::size_t i = 0; i < dimension_; ++i) {
        candidate_.position[i] += tuner_.step_size * shape_.lower()(i, i) * jump_[i];
      }
    } else {
      shape_.multiply_lower(jump_);
      const double length = spread() * std::sqrt(degrees_ / (2 * rng.gamma(degrees_ / 2)));
      for (std::size_t i = 0; i < dimension_; ++i) {
        candidate_.position[i] = proposal_mean(point, i) + (length * jump_[i]);
      }
      log_hastings = log_proposal(point, candidate_) - log_proposal(candidate_, point);
    }
    target_.evaluate(candidate_);

    const double acceptance =
        acceptance_probability(candidate_.log_density - point.log_density + log_hastings);
    if (rng.uniform() < acceptance) std::swap(point, candidate_);
    tally_.add(acceptance);
    return {acceptance};
  }

  /// Every proposal starts as a random walk, whose second and third eighths give its shape; the
  /// next three eighths, with that shape, give it again.
  void adapt(Point& point, Transition last, Warmup warmup, Rng& /*rng*/) override {
    tally_ = {};
    if (!tunes_) return;
    tuner_.update(last.acceptance);
    if (!centre_.empty()) tuner_.step_size = std::min(tuner_.step_size, 1.0);
    const std::size_t eighth = warmup.length / 8;
    if (!given_steps_.empty() || warmup.iteration < eighth || warmup.iteration > 6 * eighth) return;
    if (warmup.iteration % support::recording_interval(dimension_) == 0)
      history_.add(point.position);
    if (warmup.iteration == 3 * eighth || warmup.iteration == 6 * eighth) {
      if (fit(history_, warmup.iteration == 6 * eighth))
        tuner_ = {first_scale(), tuner_.target_acceptance};
      history_ = support::RunningCovariance(dimension_);
    }
  }

  void tune_to(std::span<const Point> population, Rng& /*rng*/) override {
    if (!tunes_) return;
    if (given_steps_.empty() && population.size() > 1) fit(support::moments_of(population), true);
    tally_.correct(tuner_);
    if (!centre_.empty()) tuner_.step_size = std::min(tuner_.step_size, 1.0);
    tally_ = {};
  }

  void state(Archive& archive) override { archive(centre_, shape_, history_, tuner_, tally_); }

  std::vector<std::string> warnings() const override {
    auto found = tally_.warnings("Try adaptive-metropolis, which learns its proposal.");
    if (!symmetric_ && centre_.empty()) {
      found.emplace_back(
          "Warm-up was too short to fit the proposal, so a symmetric one was used. Lengthen "
          "chains.warmup, or give sampler.centre and sampler.step_size.");
    }
    return found;
  }

 private:
  std::vector<double> for_each_parameter(const Options& options, const char* name) const {
    if (!options.has(name)) return {};
    std::vector<double> values = options.reals(name);
    if (values.size() != 1 && values.size() != dimension_) {
      options.fail(name, "give one value, or one for each of the " + std::to_string(dimension_) +
                             " parameters");
    }
    values.resize(dimension_, double{values.front()});
    return values;
  }

  double first_scale() const { return std::min(1.0, support::optimal_scale(dimension_)); }

  bool fit(const support::RunningCovariance& moments, bool final) {
    const support::Matrix covariance = support::shrunk_covariance(moments);
    if (final && !symmetric_) {
      if (!shape_.factor(covariance)) return false;
      centre_ = moments.mean();
      return true;
    }
    std::vector<double> steps(dimension_);
    for (std::size_t i = 0; i < dimension_; ++i) steps[i] = std::sqrt(covariance(i, i));
    return shape_.factor(support::diagonal_covariance(steps));
  }

  // Q(· | θ) is Student's t about m + ρ (θ − m), with the spread √(1 − ρ²). ρ = 0 forgets θ.
  double spread() const { return independent_ ? 1 : tuner_.step_size; }
  double proposal_mean(const Point& from, std::size_t i) const {
    return centre_[i] + (std::sqrt(1 - (spread() * spread())) * (from.position[i] - centre_[i]));
  }
  /// ln Q(to | from), less a constant.
  double log_proposal(const Point& to, const Point& from) {
    for (std::size_t i = 0; i < dimension_; ++i) {
      jump_[i] = (to.position[i] - proposal_mean(from, i)) / spread();
    }
    shape_.solve_lower(jump_);
    return -(degrees_ + static_cast<double>(dimension_)) / 2 *
           std::log1p(support::dot(jump_, jump_) / degrees_);
  }

  Target& target_;
  std::size_t dimension_;
  bool symmetric_;
  bool independent_;
  bool tunes_;
  double degrees_;
  std::vector<double> given_steps_;
  std::vector<double> jump_;
  Point candidate_;

  std::vector<double> centre_;  ///< empty while the proposal is a random walk
  support::Cholesky shape_;
  support::RunningCovariance history_;
  support::StepSizeTuner tuner_;
  support::AcceptanceTally tally_;
};

}  // namespace

BANN_PLUGIN(registry) {
  registry.add<Metropolis>({
      .name = "metropolis",
      .summary = "Metropolis–Hastings with a symmetric, asymmetric or independence proposal",
      .details =
          "Metropolis et al. (1953), Hastings (1970) and Tierney (1994). The symmetric proposal "
          "is a normal random walk with a step size for each parameter. The independence proposal "
          "is Student's t about a centre. The asymmetric one is autoregressive: Student's t about "
          "a point drawn in from the current one toward the centre. Unless given, step sizes, "
          "centre and covariance are fitted to a random walk in warm-up. Proposals with a centre "
          "suit a nearly normal posterior of few parameters, which a network's is not.",
      .options =
          {
              Option::text("proposal", "symmetric", "the form of Q")
                  .one_of({"symmetric", "asymmetric", "independence"}),
              Option::reals("step_size", {}, "the proposal's spread, for all parameters or each")
                  .above(0),
              Option::reals("centre", {}, "where an asymmetric or independence proposal is aimed"),
              Option::real("degrees", 5.0, "degrees of freedom of those proposals").above(0),
              Option::flag("tune", true, "adapt the proposal in warm-up"),
              Option::real("target_acceptance", 0.234, "the rate that steps are tuned for")
                  .above(0)
                  .below(1),
          },
      .defaults = "chains = { warmup = 100000, draws = 1000, thin = 100 }",
  });
}
