// For any density τ, 1 / evidence is the posterior mean of τ(θ) / (likelihood × prior).
//
// Gelfand and Dey (1994), "Bayesian model choice: asymptotics and exact calculations", with the
// truncated normal τ of Geweke (1999). The other form is that of Kingston (2006), §4.3.4.1.

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "bann/support/statistics.hpp"
#include "shared.hpp"

namespace bann::from_draws {
namespace {

class GelfandDey : public TwoForms {
 public:
  GelfandDey(const Options& options, const EvidenceContext& context)
      : TwoForms(options, context), mass_(options.real("mass")) {}

 private:
  LogMass as_printed(const Run& run, const ChapterChain& chain, Rng& /*rng*/) const override {
    std::vector<double> terms(run.positions.count);
    for (std::size_t i = 0; i < terms.size(); ++i) {
      terms[i] = chain.proposal.log_density(run.positions[chain.first + i]) - chain.log_density[i];
    }
    const LogMean inverse = log_mean(terms, 1);
    return {-inverse.value, inverse.error};
  }

  LogMass sound(const Run& run, FoldedPosterior& posterior, Faults& faults,
                Rng& rng) const override {
    const Normal& normal = *posterior.normal;
    const double edge =
        support::chi_squared_quantile(mass_, static_cast<double>(normal.mean.size()));

    std::vector<double> terms(posterior.scored.rows, -INFINITY);
    for (std::size_t i = 0; i < terms.size(); ++i) {
      const auto draw = posterior.scored.row(i);
      if (normal.squared_distance(draw) > edge) continue;
      terms[i] = normal.log_density(draw) - posterior.scored_log_density[i];
    }
    const LogMean inverse = log_mean(terms, run.positions.chains);

    // τ is cut to the cell and to the prior's support as well, so its mass is found by drawing.
    // The same draws show how much of it lies where the chains never went: the estimate is too
    // high by about that share, and the terms alone cannot reveal it.
    const double largest = std::ranges::max(terms);
    double kept = 0;
    double unvisited = 0;
    std::vector<double> draw(normal.mean.size());
    for (std::size_t j = 0; j < proposals(); ++j) {
      do normal.draw(draw, rng);
      while (normal.squared_distance(draw) > edge);
      const double log_density = posterior.log_density(draw);
      if (!std::isfinite(log_density)) continue;
      ++kept;
      if (normal.log_density(draw) - log_density > largest) ++unvisited;
    }
    const double share = kept / static_cast<double>(proposals());
    const double std_error = std::hypot(inverse.error, std::sqrt((1 - share) / kept));

    constexpr double negligible = 0.01;  // a share, and so nats
    faults.check_terms(inverse, "draws");
    faults.add_unless(
        unvisited <= kept * std::max(negligible, std_error),
        fmt::format("{:.0f}% of τ lies where the chains never went", 100 * unvisited / kept));
    return {std::log(mass_ * share) - inverse.value, std_error};
  }

  double mass_;
};

}  // namespace

void declare_gelfand_dey(Registry& registry) {
  registry.add<GelfandDey>({
      .name = "gelfand-dey",
      .summary = "a harmonic mean steadied by a normal; for a nearly normal posterior",
      .details =
          "Gelfand and Dey (1994). The sound form integrates the variances out and aligns a "
          "network's nodes; τ is a truncated normal fitted to the first half of each chain, and "
          "scores the second. It is never marked reliable for a network, whose other modes it "
          "cannot see. The chapter's form (Kingston 2006, §4.3.4.1) takes for τ the last proposal "
          "of adaptive-metropolis about the chain's median, ignores the variances, and is "
          "averaged over the chains; it can be wrong by hundreds of nats.",
      .options = {form_option(),
                  Option::real("mass", 0.9, "the share of the normal that truncation keeps")
                      .at_least(0.05)
                      .below(1),
                  Option::integer("proposals", 4000, "draws from τ, to normalise and check it")
                      .at_least(100),
                  one_mode_option()},
      .needs = {Need::relabelling},
  });
}

}  // namespace bann::from_draws
