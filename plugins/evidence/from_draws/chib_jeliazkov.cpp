// The evidence is likelihood × prior / posterior at any one point θ*, and reversibility gives
// posterior(θ*) = E_posterior[α(θ → θ*) Q(θ* | θ)] / E_Q(· | θ*)[α(θ* → θ)] for any proposal Q.
//
// Chib and Jeliazkov (2001), "Marginal likelihood from the Metropolis–Hastings output". The other
// form is that of Kingston (2006), §4.3.4.1.

#include <algorithm>
#include <cmath>

#include "shared.hpp"

namespace bann::from_draws {
namespace {

class ChibJeliazkov : public TwoForms {
 public:
  using TwoForms::TwoForms;

 private:
  /// Q is the random walk, so that Q(θ* | θ) = Q(θ | θ*).
  LogMass as_printed(const Run& run, const ChapterChain& chain, Rng& rng) const override {
    Target target = run.target;
    Point point{.position = chain.proposal.mean, .variances = chain.median_variances};
    target.evaluate(point);
    const double at_median = point.log_density;

    std::vector<double> arrivals;
    arrivals.reserve(run.positions.count);
    for (std::size_t i = 0; i < run.positions.count; ++i) {
      arrivals.push_back(std::min(0.0, at_median - chain.log_density[i]) +
                         chain.proposal.log_density(run.positions[chain.first + i]));
    }
    std::vector<double> departures(1 + (proposals() / run.positions.chains));
    for (double& departure : departures) {
      chain.proposal.draw(point.position, rng);
      target.evaluate(point);
      departure = std::min(0.0, point.log_density - at_median);
    }
    const LogMean in = log_mean(arrivals, 1);
    const LogMean out = log_mean(departures, 0);
    return {at_median - in.value + out.value, std::hypot(in.error, out.error)};
  }

  /// Q is the fitted normal, whatever the current point. A random walk's Q(θ* | θ) would leave the
  /// first mean to the few draws nearest θ*. With w = density / Q, α(θ → θ′) = min(1, w′ / w).
  LogMass sound(const Run& run, FoldedPosterior& posterior, Faults& faults,
                Rng& rng) const override {
    const Normal& proposal = *posterior.normal;
    const auto log_weight = [&](std::span<const double> position) {
      return posterior.log_density(position) - proposal.log_density(position);
    };
    const double at_best = log_weight(posterior.best);

    std::vector<double> arrivals;
    for (std::size_t i = 0; i < posterior.scored.rows; ++i) {
      const double weight =
          posterior.scored_log_density[i] - proposal.log_density(posterior.scored.row(i));
      arrivals.push_back(std::min(0.0, at_best - weight));
    }
    std::vector<double> departures(proposals());
    std::vector<double> draw(proposal.mean.size());
    for (double& departure : departures) {
      proposal.draw(draw, rng);
      departure = std::min(0.0, log_weight(draw) - at_best);
    }
    const LogMean in = log_mean(arrivals, run.positions.chains);
    const LogMean out = log_mean(departures, 0);

    faults.check_terms(in, "draws");
    faults.check_terms(out, "proposals");
    return {at_best - in.value + out.value, std::hypot(in.error, out.error)};
  }
};

}  // namespace

void declare_chib_jeliazkov(Registry& registry) {
  registry.add<ChibJeliazkov>({
      .name = "chib-jeliazkov",
      .summary = "from the posterior's height at one point; for a nearly normal posterior",
      .details =
          "Chib and Jeliazkov (2001). The sound form integrates the variances out and aligns a "
          "network's nodes. The first half of each chain gives the point, its draw of highest "
          "density, and a normal independence proposal; the second half is scored. It serves any "
          "sampler, and is never marked reliable for a network, whose other modes it cannot see. "
          "The chapter's form (Kingston 2006, §4.3.4.1) uses the last proposal of "
          "adaptive-metropolis at the chain's median, ignores the variances, and is averaged over "
          "the chains; it can be wrong by hundreds of nats.",
      .options = {form_option(),
                  Option::integer("proposals", 4000, "draws from the proposal").at_least(100),
                  one_mode_option()},
      .needs = {Need::relabelling},
  });
}

}  // namespace bann::from_draws
