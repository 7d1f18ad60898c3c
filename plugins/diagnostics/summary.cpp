// The posterior of each quantity that a model reports on its own scale, such as the variables of a
// Stan program, with the R-hat and effective sample sizes of Vehtari and others (2021).
#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "bann/diagnostic.hpp"
#include "bann/plugin.hpp"
#include "bann/support/convergence.hpp"
#include "bann/support/series.hpp"
#include "bann/support/statistics.hpp"

namespace bann {
namespace {

constexpr std::size_t most_panels = 12;
constexpr std::size_t most_in_headline = 6;

struct Marginal {
  std::string name;
  double mean = NAN;
  double std_error = NAN;
  double deviation = NAN;
  double lower = NAN;
  double median = NAN;
  double upper = NAN;
  support::Convergence convergence{NAN, NAN, NAN};

  std::vector<Cell> row() const {
    return {name,
            mean,
            std_error,
            deviation,
            lower,
            median,
            upper,
            convergence.rhat,
            convergence.ess_bulk,
            convergence.ess_tail};
  }
};

Marginal marginal_of(const std::string& name, std::vector<double> draws, std::size_t chains) {
  Marginal marginal{.name = name,
                    .mean = support::mean(draws),
                    .std_error = support::standard_error(draws, chains),
                    .deviation = std::sqrt(support::variance(draws)),
                    .convergence = support::convergence(draws, chains)};
  std::ranges::sort(draws);
  marginal.lower = support::sorted_quantile(draws, 0.025);
  marginal.median = support::sorted_quantile(draws, 0.5);
  marginal.upper = support::sorted_quantile(draws, 0.975);
  return marginal;
}

Panel histogram_of(const std::string& name, const std::vector<double>& draws) {
  constexpr double tail = 0.001;  // left out, so that one far draw does not squeeze the rest
  constexpr std::size_t bins = 20;
  return {.x = {.label = name},
          .y = {.label = "density"},
          .series = {support::histogram(draws, support::quantile(draws, tail),
                                        support::quantile(draws, 1 - tail), bins)}};
}

/// To two figures of the deviation, which is as far as the draws tell.
std::string in_words(const Marginal& marginal) {
  const int decimals =
      std::max(0, 1 - static_cast<int>(std::floor(std::log10(marginal.deviation))));
  return fmt::format("{0} {2:.{1}f} ({3:.{1}f} to {4:.{1}f})", marginal.name, decimals,
                     marginal.mean, marginal.lower, marginal.upper);
}

class Summary final : public Diagnostic {
 public:
  Findings diagnose(const Run& run, Rng& /*rng*/) override {
    const Draws& all = run.constrained;
    if (all.values.empty()) return {};
    Table table{.name = "summary",
                .title = "The posterior, with 95% intervals",
                .place = Table::Place::run_file,
                .columns = {"variable", "mean", "std_error", "deviation", "lower", "median",
                            "upper", "rhat", "ess_bulk", "ess_tail"}};
    Figure figure{.name = "marginals", .title = "Marginal posteriors"};
    std::vector<std::string> first;
    std::vector<std::string> broken;
    for (std::size_t c = 0; c < all.names.size(); ++c) {
      check_interrupt();
      const std::vector<double> draws = all.column(c);
      const bool finite = std::ranges::all_of(draws, [](double x) { return std::isfinite(x); });
      const Marginal marginal =
          finite ? marginal_of(all.names[c], draws, all.chains) : Marginal{all.names[c]};
      table.rows.push_back(marginal.row());
      if (!finite) broken.push_back(marginal.name);
      if (!(marginal.upper > marginal.lower) || !std::isnormal(marginal.deviation)) continue;
      if (first.size() < most_in_headline) first.push_back(in_words(marginal));
      if (figure.panels.size() < most_panels)
        figure.panels.push_back(histogram_of(marginal.name, draws));
    }
    if (figure.panels.size() < table.rows.size()) figure.caption = "The table has the rest.";

    Findings findings{.tables = {std::move(table)}, .figures = {std::move(figure)}};
    if (!first.empty()) {
      findings.headlines.push_back(fmt::format(
          "The posterior is summarised in runs/{}/summary.csv. {}, with 95% intervals: {}.",
          run.name, first.size() < all.names.size() ? "The first means" : "Means",
          fmt::join(first, ", ")));
    }
    if (!broken.empty()) {
      findings.warnings.push_back(fmt::format(
          "Some draws of {}{} are missing or infinite, so there is no summary of them. See where "
          "the model computes them.",
          broken.front(), broken.size() > 1 ? fmt::format(" and {} more", broken.size() - 1) : ""));
    }
    return findings;
  }
};

}  // namespace
}  // namespace bann

BANN_PLUGIN(registry) {
  registry.add<bann::Summary>(
      {.name = "summary",
       .summary = "means, intervals, R-hat and ESS of a Stan program's variables",
       .details = "For any model that reports values on their own scales. `std_error` is the Monte "
                  "Carlo error of the mean. R-hat and the bulk and tail ESS are those of Vehtari "
                  "et al. (2021)."});
}
