// Importance sampling of the likelihood with the posterior as the sampling density, which gives the
// harmonic mean, or with a mixture of prior and posterior.
//
// Newton and Raftery (1994), "Approximate Bayesian inference with the weighted likelihood
// bootstrap", §7.

#include <algorithm>
#include <cmath>

#include "bann/support/optimise.hpp"
#include "bann/support/statistics.hpp"
#include "shared.hpp"

namespace bann::from_draws {
namespace {

constexpr const char* copies_implied =
    "Symmetric copies need no counting: their likelihoods are equal.";

class HarmonicMean : public EvidenceEstimator {
 public:
  Estimate estimate(const Run& run, Rng& /*rng*/) override {
    std::vector<double> terms = run.statistics.column("log_likelihood");
    for (double& term : terms) term = -term;
    const LogMean inverse = log_mean(terms, run.statistics.chains);
    return {.log_evidence = -inverse.value,
            .std_error = inverse.error,
            .note = std::string("Not reliable: its variance is usually infinite, so it is too high "
                                "by far more than its standard error. ") +
                    copies_implied};
  }
};

/// ln (1 / (1 + e⁻ˣ))
double log_logistic(double x) { return std::min(x, 0.0) - std::log1p(std::exp(-std::abs(x))); }

class NewtonRaftery : public EvidenceEstimator {
 public:
  explicit NewtonRaftery(const Options& options)
      : prior_share_(options.real("prior_share")), one_mode_(options.flag("one_mode")) {}

  Estimate estimate(const Run& run, Rng& rng) override {
    Target target = run.target;
    target.set_integrated(true);
    support::Matrix posterior(run.positions.total(), 1);
    for (std::size_t i = 0; i < posterior.rows; ++i) {
      posterior(i, 0) = run.point(i, target).log_likelihood;
    }
    const auto count = static_cast<double>(posterior.rows);
    std::vector<double> prior(2 +
                              static_cast<std::size_t>(count * prior_share_ / (1 - prior_share_)));
    for (double& value : prior) {
      value = target.draw_from_prior(rng).log_likelihood;
      if (!std::isfinite(value)) value = -INFINITY;
    }

    // The estimate Z stands on both sides of its equation. Given Z, a draw is the posterior's with
    // odds L (1 − δ) / (Z δ); at the solution, as many of each kind are taken for the other.
    const double log_odds = std::log(count / static_cast<double>(prior.size()));
    const auto mistaken = [&](std::vector<double> values, double sign, double log_evidence) {
      for (double& value : values) value = log_logistic(sign * (value + log_odds - log_evidence));
      return values;
    };
    const double prior_best = std::ranges::max(prior);
    if (!std::isfinite(prior_best)) return {.note = "No draw from the prior has any likelihood."};
    constexpr double margin = 50;  // nats, beyond which no draw is taken for the other kind
    const double log_evidence =
        support::bisect(std::min(prior_best, std::ranges::min(posterior.values)) - margin,
                        std::max(prior_best, std::ranges::max(posterior.values)) + margin,
                        support::log_mass_tolerance, [&](double trial) {
                          return support::log_sum_exp(mistaken(prior, 1, trial)) >
                                 support::log_sum_exp(mistaken(posterior.values, -1, trial));
                        });
    const LogMean from_prior = log_mean(mistaken(prior, 1, log_evidence), 0);
    const LogMean from_posterior =
        log_mean(mistaken(posterior.values, -1, log_evidence), run.positions.chains);

    Faults faults(run, one_mode_);
    faults.check_convergence(posterior);
    faults.check_terms(from_prior, "prior's draws");
    faults.check_terms(from_posterior, "posterior's draws");
    return faults.conclude({log_evidence, std::hypot(from_prior.error, from_posterior.error)},
                           copies_implied);
  }

 private:
  double prior_share_;
  bool one_mode_;
};

}  // namespace

void declare_harmonic_means(Registry& registry) {
  registry.add<HarmonicMean>({
      .name = "harmonic-mean",
      .summary = "the harmonic mean of the likelihood; a baseline that is never reliable",
      .details = "Newton and Raftery (1994). It hardly depends on the prior, which the evidence "
                 "does, and rests on rare draws of low likelihood.",
  });
  registry.add<NewtonRaftery>({
      .name = "newton-raftery",
      .summary = "importance sampling from a mixture of prior and posterior",
      .details = "Newton and Raftery (1994), with real draws from the prior and the variances "
                 "integrated out. It works only where some of those fit the data about as well as "
                 "the posterior's do: with few parameters and few rows.",
      .options = {Option::real("prior_share", 0.25, "δ, the share of draws made from the prior")
                      .above(0)
                      .at_most(0.99),
                  one_mode_option()},
  });
}

}  // namespace bann::from_draws
