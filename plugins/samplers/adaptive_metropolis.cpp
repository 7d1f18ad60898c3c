// Adaptive Metropolis: a normal random walk whose covariance is c² times that of the chain so far.
//
// Haario, Saksman and Tamminen (2001), "An adaptive Metropolis algorithm", Bernoulli 7, as applied
// to networks by Kingston (2006), "Bayesian artificial neural networks in water resources
// engineering", §4.2.3.4. Equation numbers are Kingston's.

#include <algorithm>
#include <cmath>

#include "bann/plugin.hpp"
#include "bann/sampler.hpp"
#include "bann/support/random_walk.hpp"

namespace {

using namespace bann;
using support::Matrix;

/// In nats, and nats a parameter: many times what the log likelihood varies by at equilibrium.
constexpr double long_climb = 20;
constexpr double long_climb_each = 10;
/// Records between factorisations, or twice the parameters if that is more: the O(d³) cost is then
/// shared among O(d²) iterations.
constexpr std::size_t least_records = 20;

class AdaptiveMetropolis : public Sampler {
 public:
  AdaptiveMetropolis(const Options& options, Target& target)
      : target_(target),
        options_(options),
        dimension_(target.dimension()),
        forgets_(options.text("history") == "recent"),
        tunes_scale_(options.flag("tune_scale")),
        keeps_adapting_(options.flag("adapt_after_warmup")),
        cools_(options.flag("cool_proposal")),
        integrated_(options.text("variances") == "integrated"),
        record_every_(support::recording_interval(dimension_)),
        factor_every_(record_every_ * std::max(least_records, 2 * dimension_)),
        jump_(dimension_),
        tuner_{support::optimal_scale(dimension_), options.real("target_acceptance")} {
    if (integrated_ && options.count("held_period") > 0) {
      options.fail("held_period", "variances that are integrated out cannot be held");
    }
    if (options.has("held_noise_variance")) {
      if (options.count("held_period") == 0) {
        options.fail("held_noise_variance", "it has no effect unless held_period is above 0");
      }
      if (!target.noise() || target.noise()->fixed()) {
        options.fail("held_noise_variance", "this likelihood infers no noise variance to hold");
      }
    }
  }

  void start(Point& point, std::size_t warmup, Rng& /*rng*/) override {
    warmup_ = warmup;
    history_ = support::RunningCovariance(dimension_);
    initial_period_ = options_.has("initial_period")
                          ? options_.count("initial_period")
                          : std::clamp<std::size_t>(warmup / 20, 10, 1000);
    window_end_ = initial_period_;
    held_period_ = std::min(options_.count("held_period"), warmup);
    if (held_period_ > 0) hold_variances(point);
    window_start_ = point;
    earlier_ = support::diagonal_covariance(options_.text("initial_covariance") == "probed"
                                                ? support::probe_scales(target_, point)
                                                : prior_scales(point));
    if (!shape_.factor(earlier_)) shape_.factor(earlier_ = Matrix::identity(dimension_));
  }

  Transition step(Point& point, Rng& rng) override {
    rng.normals(jump_);
    shape_.multiply_lower(jump_);
    candidate_.position = point.position;
    candidate_.variances = point.variances;
    support::add_scaled(scale(), jump_, candidate_.position);
    target_.evaluate(candidate_);

    const double acceptance = acceptance_probability(candidate_.log_density - point.log_density);
    if (rng.uniform() < acceptance) std::swap(point, candidate_);
    if (++steps_ > warmup_) {
      tally_.add(acceptance);
      if (keeps_adapting_ && steps_ > initial_period_) learn(point);
    }
    return {acceptance};
  }

  void adapt(Point& point, Transition last, Warmup /*warmup*/, Rng& /*rng*/) override {
    if (tunes_scale_ || learnt_ < initial_period_) tuner_.update(last.acceptance);
    if (cools_) follow_temperature();
    learn(point);
  }

  void tune_to(std::span<const Point> population, Rng& /*rng*/) override {
    if (population.size() > 1) {
      shape_.factor(support::shrunk_covariance(support::moments_of(population)));
    }
    if (tunes_scale_) tally_.correct(tuner_);
    tally_ = {};
    cooling_ = 1;
    // A population's members are not one chain: there is no history to learn or variance to hold.
    warmup_ = held_period_ = 0;
    keeps_adapting_ = false;
  }

  Variances variances() const override {
    if (integrated_) return Variances::integrated;
    return steps_ < held_period_ ? Variances::held : Variances::gibbs;
  }

  void state(Archive& archive) override {
    archive(steps_, learnt_, warmup_, initial_period_, held_period_, keeps_adapting_, window_end_,
            window_start_, history_, earlier_, earlier_weight_, shape_, tuner_, first_beta_,
            cooling_, tally_);
  }

  std::vector<std::string> statistic_names() const override { return {"proposal_scale"}; }
  void statistics(std::span<double> out) const override { out[0] = scale(); }

  std::vector<Result> results() const override {
    Matrix covariance(dimension_, dimension_);
    support::add_gram(scale() * scale(), shape_.lower(), covariance);
    return {{"proposal_covariance", std::move(covariance.values)}};
  }

  std::vector<std::string> warnings() const override {
    auto found = tally_.warnings(tunes_scale_ ? "Lengthen chains.warmup."
                                              : "Set sampler.tune_scale = true.");
    if (warmup_ > 0 && options_.count("held_period") > warmup_) {
      found.emplace_back("sampler.held_period was cut to the length of warm-up.");
    }
    return found;
  }

 private:
  double scale() const { return tuner_.step_size * cooling_; }

  /// Wide variances flatten the posterior, so that the chain can leave its start (§4.2.3.5).
  void hold_variances(Point& point) const {
    for (std::size_t g = 0; g < target_.groups().size(); ++g) {
      if (!target_.groups()[g].variance.fixed()) {
        point.variances[g] = options_.real("held_weight_variance");
      }
    }
    if (options_.has("held_noise_variance")) {
      point.variances.back() = options_.real("held_noise_variance");
    }
    target_.refresh(point);
  }

  /// (4.15). A parameter in no normal group gets the spread of its bounds, or else 1.
  std::vector<double> prior_scales(const Point& point) const {
    const Layout& layout = target_.layout();
    std::vector<double> scales(dimension_);
    target_.prior_precision(point, scales);
    for (std::size_t i = 0; i < dimension_; ++i) {
      const double range = i < layout.lower.size() ? layout.upper[i] - layout.lower[i] : INFINITY;
      const double ungrouped = std::isfinite(range) ? range / std::sqrt(12.0) : 1;
      scales[i] = scales[i] > 0 ? 1 / std::sqrt(scales[i]) : ungrouped;
    }
    return scales;
  }

  /// The history is hotter, and so wider, than the target: scale by √(T / T₀) while T > 1.
  void follow_temperature() {
    const double beta = target_.beta();
    if (learnt_ == 0) first_beta_ = beta;
    if (beta < 1 && first_beta_ > 0 && beta > 0) {
      cooling_ = std::sqrt(first_beta_ / beta);
    } else {
      if (tunes_scale_) tuner_.step_size *= cooling_;  // a tuned scale must not jump
      cooling_ = 1;
    }
  }

  void learn(const Point& point) {
    if (++learnt_ % record_every_ == 0) history_.add(point.position);
    if (learnt_ < initial_period_) return;
    if (learnt_ == initial_period_) {
      // Step 2f resets c. What tuning has found so far passes into Σ₀.
      const double ratio = tuner_.step_size / support::optimal_scale(dimension_);
      for (double& value : earlier_.values) value *= ratio * ratio;
      shape_.factor(earlier_);
      earlier_weight_ = forgets_ ? 1 + static_cast<double>(history_.count()) : 0;
      tuner_.step_size = support::optimal_scale(dimension_);
    }
    if (learnt_ != window_end_ && learnt_ % factor_every_ != 0) return;

    Matrix estimate = covariance();
    if (!shape_.factor(estimate)) estimate = earlier_;  // the last good factor stays
    if (forgets_ && learnt_ == window_end_) next_window(point, std::move(estimate));
  }

  /// A chain that climbed far drew the path of its climb, not the posterior, so its estimate is
  /// dropped. Nor may a variance fall far below what probing finds: it would never grow back.
  void next_window(const Point& point, Matrix estimate) {
    const std::vector<double> probed = support::probe_scales(target_, point);
    window_start_.variances = point.variances;
    const double climb =
        point.log_likelihood - target_.log_likelihood_at(window_start_, target_.beta());
    if (climb > long_climb + (long_climb_each * static_cast<double>(dimension_))) {
      estimate = support::diagonal_covariance(probed);
      tuner_.step_size = support::optimal_scale(dimension_);
    }
    for (std::size_t i = 0; i < dimension_; ++i) {
      estimate(i, i) = std::max(estimate(i, i), probed[i] * probed[i] / 4);
    }
    if (shape_.factor(estimate)) earlier_ = std::move(estimate);
    earlier_weight_ = 1 + (static_cast<double>(history_.count()) / 2);
    history_ = support::RunningCovariance(dimension_);
    tuner_.updates = 0;
    window_start_ = point;
    // The last window runs to the end, so that warm-up does not close on a young estimate.
    window_end_ = 3 * learnt_ <= warmup_ ? 2 * learnt_ : 0;
  }

  /// (4.11) by Welford's update, blended with the estimate from the window before. The term that
  /// keeps it regular is relative to each variance, for parameters of very different scales.
  Matrix covariance() const {
    Matrix result = history_.covariance();
    const auto count = static_cast<double>(history_.count());
    const double share = earlier_weight_ / std::max(1.0, earlier_weight_ + count);
    for (std::size_t k = 0; k < result.values.size(); ++k) {
      result.values[k] += share * (earlier_.values[k] - result.values[k]);
    }
    const double regulariser = options_.real("regulariser");
    for (std::size_t i = 0; i < dimension_; ++i) result(i, i) *= 1 + regulariser;
    return result;
  }

  Target& target_;
  Options options_;
  std::size_t dimension_;
  bool forgets_;
  bool tunes_scale_;
  bool keeps_adapting_;
  bool cools_;
  bool integrated_;
  std::size_t record_every_;
  std::size_t factor_every_;
  std::vector<double> jump_;
  Point candidate_;

  std::size_t steps_ = 0;
  std::size_t learnt_ = 0;
  std::size_t warmup_ = 0;
  std::size_t initial_period_ = 0;
  std::size_t held_period_ = 0;
  std::size_t window_end_ = 0;
  Point window_start_;
  support::RunningCovariance history_;
  Matrix earlier_;
  double earlier_weight_ = 0;
  support::Cholesky shape_;
  support::StepSizeTuner tuner_;
  double first_beta_ = 1;
  double cooling_ = 1;
  support::AcceptanceTally tally_;
};

}  // namespace

BANN_PLUGIN(registry) {
  registry.add<AdaptiveMetropolis>({
      .name = "adaptive-metropolis",
      .summary = "a random walk that learns the posterior's covariance; needs no gradient",
      .details =
          "Haario, Saksman and Tamminen (2001), with the Gibbs draws of the variances of Kingston "
          "(2006, §4.2.3.4). By default it probes the density for its first steps, forgets early "
          "history, tunes its scale c through warm-up and then stops adapting. Kingston's form is "
          "initial_covariance = \"prior\", history = \"all\", tune_scale = false and "
          "adapt_after_warmup = true. In either form the covariance takes one state in 1 + d/8 "
          "and is factorised at intervals, for d parameters.",
      .options =
          {
              Option::integer("initial_period", {},
                              "iterations before the covariance adapts (t₀); if absent, a "
                              "twentieth of warm-up and at most 1000")
                  .at_least(2),
              Option::text("initial_covariance", "probed",
                           "first step sizes: from the density, or the prior's variances")
                  .one_of({"probed", "prior"}),
              Option::text("history", "recent",
                           "learn from windows that double in length, or from every state")
                  .one_of({"recent", "all"}),
              Option::flag("tune_scale", true,
                           "tune c through warm-up; if false, it is 2.4/√d after t₀"),
              Option::real("target_acceptance", 0.234, "the rate that c is tuned for")
                  .above(0)
                  .below(1),
              Option::flag("adapt_after_warmup", false,
                           "go on learning the covariance while draws are kept"),
              Option::real("regulariser", 1e-8, "the share added to each variance of the proposal")
                  .at_least(0),
              Option::flag("cool_proposal", true,
                           "under annealing, scale steps by √(T/T₀) while T > 1"),
              Option::text("variances", "gibbs", "draw the variances, or integrate them out")
                  .one_of({"gibbs", "integrated"}),
              Option::integer("held_period", 0, "first iterations with the variances held fixed")
                  .at_least(0),
              Option::real("held_noise_variance", {},
                           "the noise variance while held; if absent, that of the start")
                  .above(0),
              Option::real("held_weight_variance", 1.0, "each weight group's variance while held")
                  .above(0),
          },
      .defaults = "chains = { warmup = 100000, draws = 1000, thin = 100 }",
  });
}
