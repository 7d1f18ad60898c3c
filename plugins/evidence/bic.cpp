// −½BIC = ln L − (d/2) ln N at each draw, and its mean as a rough log evidence.
//
// Schwarz (1978); as a distribution, Kingston (2006), "Bayesian artificial neural networks in water
// resources engineering", equation 4.25.

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "bann/evidence.hpp"
#include "bann/plugin.hpp"
#include "bann/support/convergence.hpp"
#include "bann/support/series.hpp"
#include "bann/support/statistics.hpp"

namespace {

using namespace bann;

Findings distribution(std::vector<double> values) {
  std::ranges::sort(values);
  Findings findings;
  findings.tables.push_back(
      {.name = "bic",
       .title = "The distribution of −½BIC, on the model's scale",
       .place = Table::Place::study_file,
       .columns = {"min", "lower", "mean", "upper", "max"},
       .rows = {{values.front(), support::sorted_quantile(values, 0.025), support::mean(values),
                 support::sorted_quantile(values, 0.975), values.back()}}});

  constexpr std::size_t bins = 30;
  const Series bars = support::histogram(values, values.front(), values.back(), bins);
  if (bars.x.empty()) return findings;
  findings.figures.push_back(
      {.name = "bic",
       .title = "−½BIC over the draws",
       .panels = {{.x = {.label = "−½BIC (nats)"}, .y = {.label = "density"}, .series = {bars}}}});
  return findings;
}

class Bic : public EvidenceEstimator {
 public:
  Estimate estimate(const Run& run, Rng& /*rng*/) override {
    const Target& target = run.target;
    // The chapter does not count the noise's scale. Normal noise has it among the variances, and
    // other noise among its own parameters.
    const std::size_t own = target.likelihood().parameters().size();
    const std::size_t scales = own > 0 && !target.noise() ? 1 : 0;
    const auto parameters = static_cast<double>(target.layout().size() + own - scales);
    std::vector<double> values = run.statistics.column("log_likelihood");
    const double rows = target.weight() * static_cast<double>(target.rows().size());
    for (double& value : values) value -= parameters / 2 * std::log(rows);

    std::string note = "A large-sample approximation that ignores the prior";
    if (!target.layout().nodes.empty()) note += "; symmetric copies are not counted";
    const double rhat = support::convergence(values, run.statistics.chains).rhat;
    if (rhat > 1.05) note += fmt::format("; the chains' likelihoods differ (R-hat {:.2f})", rhat);
    return {.log_evidence = support::mean(values),
            .std_error = support::standard_error(values, run.statistics.chains),
            .note = note + ".",
            .findings = distribution(values)};
  }
};

}  // namespace

BANN_PLUGIN(registry) {
  registry.add<Bic>({
      .name = "bic",
      .summary = "the mean of −½BIC over the draws; free, and rough",
      .details =
          "Kingston (2006, §4.3.4.1): ln L − (d/2) ln N at each draw, for N training rows and d "
          "parameters of the model and likelihood, not counting the noise's scale. "
          "likelihood.weight multiplies both ln L and N. The "
          "standard error is that of the mean, and says nothing of the approximation's own error. "
          "bic.csv gives the range and the central 95% of each run's values.",
      .approximate = "−½BIC charges each parameter ½ ln N, even one that the data do not determine",
      .needs = {bann::Need::outputs},
  });
}
