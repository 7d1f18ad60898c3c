#include "bann/support/persistence.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "bann/error.hpp"
#include "bann/recipe.hpp"
#include "bann/row_selection.hpp"
#include "bann/support/linear_algebra.hpp"
#include "bann/support/residuals.hpp"
#include "bann/support/run_file.hpp"
#include "bann/support/statistics.hpp"
#include "bann/targets.hpp"

namespace bann::support {
namespace {

/// Slow errors under quick noise show in the mean of many rows, and not in the row before.
constexpr std::array<std::size_t, 3> memories{1, 4, 16};
/// Standard errors. Independent values pass it at one of the memories about once in a hundred
/// times.
constexpr double significant = 2.5;
/// Enough for the posterior mean of a fit, whose own spread is small beside the errors.
constexpr std::size_t most_draws = 100;
/// Deviations. A few wild rows would otherwise drown the correlation of all the rest.
constexpr double widest_residual = 4;

std::vector<double> centred(std::span<const double> values) {
  std::vector<double> result(values.begin(), values.end());
  const double centre = mean(values);
  for (double& value : result) value -= centre;
  return result;
}

class Autocorrelation {
 public:
  explicit Autocorrelation(std::span<const double> values)
      : values_(centred(values)), squares_(dot(values_, values_)) {}

  /// Zero for a constant, and past the end.
  double operator()(std::size_t lag) const {
    if (lag >= values_.size() || !(squares_ > 0)) return 0;
    const std::span<const double> all = values_;
    return dot(all.subspan(lag), all.first(all.size() - lag)) / squares_;
  }

  /// At lag 1, less the bias of a short series (Kendall 1954), and within what its length can show.
  double first_unbiased() const {
    const auto count = static_cast<double>(values_.size());
    const double first = (*this)(1);
    return std::clamp(first + ((1 + (3 * first)) / count), 0.0, 1 - (1 / count));
  }

 private:
  std::vector<double> values_;
  double squares_;
};

/// 1 + 2 Σ term(k), until a term is not positive, beyond which the terms are mostly noise. A record
/// of few autocorrelation times gives far too little, so the sum is at least that of a geometric
/// series from `first`.
template <class Term>
double two_sided_sum(const Term& term, double first) {
  double sum = 1;
  for (std::size_t lag = 1;; ++lag) {
    const double next = term(lag);
    if (!(next > 0)) return std::max(sum, (1 + first) / (1 - first));
    sum += 2 * next;
  }
}

/// What a model's log evidence would gain from AR(1) errors, by BIC.
double gain_from_autoregression(std::span<const double> residuals) {
  if (!persists(residuals)) return 0;
  const auto count = static_cast<double>(residuals.size());
  const double correlation = Autocorrelation(residuals)(1);
  return -((count * std::log1p(-correlation * correlation)) + std::log(count)) / 2;
}

/// Where a target is a whole number or a limit, its distance from the median says little.
std::vector<double> mean_quantile_residuals(const Run& run) {
  const Target& target = run.target;
  RowSelection scored(target.model(), target.data().train);
  Rng rng(0, 0, 0, "residuals");
  std::vector<double> means(scored.rows().size());
  const std::size_t draws = std::min(most_draws, run.positions.total());
  for (std::size_t d = 0; d < draws; ++d) {
    check_interrupt();
    const std::size_t s = d * run.positions.total() / draws;
    const auto own = target.likelihood_parameters(run.positions[s], run.variances[s]);
    const auto outputs = scored.predict(target.model_parameters(run.positions[s]));
    add_scaled(1.0 / draws,
               quantile_residuals(target.likelihood(), own, scored.rows(), outputs, rng), means);
  }
  for (std::size_t i = 0; i < means.size(); ++i) {
    const bool known = !std::isnan(means[i] + scored.rows().target()[i]);
    means[i] = known ? std::clamp(means[i], -widest_residual, widest_residual) : 0;
  }
  return means;
}

}  // namespace

bool is_series(const Dataset& data) {
  return !data.times.empty() || std::ranges::count(data.train.follows(), 1) > 0;
}

// Each product is set against its own size, so a spread that comes and goes raises no alarm.
bool persists(std::span<const double> values) {
  const std::vector<double> x = centred(values);
  return std::ranges::any_of(memories, [&](std::size_t memory) {
    double recent = 0;
    double sum = 0;
    double squares = 0;
    for (std::size_t i = 0; i < x.size(); ++i) {
      sum += x[i] * recent;
      squares += std::pow(x[i] * recent, 2);
      recent += x[i] - (i >= memory ? x[i - memory] : 0);
    }
    return sum > significant * std::sqrt(squares);
  });
}

double inflation(std::span<const double> a, std::span<const double> b) {
  const Autocorrelation first(a);
  const Autocorrelation second(b);
  return two_sided_sum([&](std::size_t lag) { return std::max(first(lag), 0.0) * second(lag); },
                       first.first_unbiased() * second.first_unbiased());
}

double autocorrelation_time(std::span<const double> values) {
  const Autocorrelation correlation(values);
  return two_sided_sum(correlation, correlation.first_unbiased());
}

Errors errors_of(const Run& run) {
  const Target& target = run.target;
  const Dataset& data = target.data();
  const Recipe recipe = data.recipe.empty() ? Recipe() : Recipe::from(data.recipe);
  if (run.positions.total() == 0 || !(is_series(data) || target.layout().sequential)) return {};
  if (data.train.censored() || target.likelihood().support().discrete) {
    return {mean_quantile_residuals(run),
            recipe.nearest_target_lag() == 1 || !target.likelihood().independent_rows()};
  }
  RowSelection scored(target.model(), data.train);
  const Rows& rows = scored.rows();
  std::vector<double> quantiles(rows.size());
  // Means over the draws: the output, and the likelihood's median and the point one deviation
  // above.
  std::vector<double> output(rows.size());
  std::vector<double> median(rows.size());
  std::vector<double> above(rows.size());
  const std::size_t draws = std::min(most_draws, run.positions.total());
  for (std::size_t d = 0; d < draws; ++d) {
    check_interrupt();
    const std::size_t s = d * run.positions.total() / draws;
    const auto own = target.likelihood_parameters(run.positions[s], run.variances[s]);
    const auto outputs = scored.predict(target.model_parameters(run.positions[s]));
    add_scaled(1.0 / draws, outputs.first(rows.size()), output);
    target.likelihood().quantiles(own, rows, outputs, 0.5, quantiles);
    add_scaled(1.0 / draws, quantiles, median);
    target.likelihood().quantiles(own, rows, outputs, normal_cdf(1), quantiles);
    add_scaled(1.0 / draws, quantiles, above);
  }
  const auto standardised = [&](const std::vector<double>& centre) {
    std::vector<double> errors(rows.size());
    for (std::size_t i = 0; i < errors.size(); ++i) {
      const double error = (rows.target()[i] - centre[i]) / (above[i] - median[i]);
      errors[i] = std::isnan(error) ? 0 : std::clamp(error, -widest_residual, widest_residual);
    }
    return errors;
  };
  Errors errors{standardised(median)};
  errors.given_past = recipe.nearest_target_lag() == 1 ||
                      (persists(standardised(output)) && !persists(errors.residuals));
  return errors;
}

// A large model can fit slow errors as if they were signal, so the rival's errors count too. But a
// small model's errors also persist where it misses a slow signal. So a winner with white errors is
// let off only if it would still win with the rival's persistence modelled.
double inflation(const Errors& winner, const Errors& rival, double slack) {
  if (winner.residuals.empty() || winner.residuals.size() != rival.residuals.size()) return 1;
  if (!persists(winner.residuals) &&
      (winner.given_past || gain_from_autoregression(rival.residuals) <= std::max(slack, 0.0))) {
    return 1;
  }
  std::vector<double> difference = rival.residuals;
  add_scaled(-1, winner.residuals, difference);
  return std::max(inflation(winner.residuals, difference), inflation(rival.residuals, difference));
}

std::vector<double> log_jacobians(const Run& run) {
  const Dataset& data = run.target.data();
  const std::vector<std::size_t> train = data.indices(Split::train);
  const std::vector<double> all = bann::log_jacobians(data);
  std::vector<double> logs;
  for (const std::size_t row : std::span(train).last(run.target.rows().size())) {
    logs.push_back(all[row]);
  }
  return logs;
}

void record_fit(const Run& run, const std::string& diagnostic, Findings& findings) {
  const std::vector<double> jacobians = log_jacobians(run);
  findings.summary.emplace_back(
      "mean_log_likelihood",
      mean(run.statistics.column("log_likelihood")) +
          (run.target.weight() * std::accumulate(jacobians.begin(), jacobians.end(), 0.0)));
  const Errors errors = errors_of(run);
  if (errors.residuals.empty()) return;
  findings.summary.emplace_back("error_correlation", Autocorrelation(errors.residuals)(1));
  Table table{.name = diagnostic + "_errors",
              .place = Table::Place::run_file,
              .columns = {"residual", "given_past"}};
  for (const double residual : errors.residuals) {
    table.rows.push_back({residual, errors.given_past ? 1.0 : 0.0});
  }
  findings.tables.push_back(std::move(table));
}

std::optional<Errors> stored_errors(const StoredRun& run, const std::string& diagnostic) {
  const auto own = std::ranges::find(run.findings, diagnostic, &Findings::source);
  if (own == run.findings.end() || std::ranges::none_of(own->summary, [](const auto& item) {
        return item.first == "error_correlation";
      })) {
    return Errors();
  }
  Columns file = read_run_file(run, diagnostic + "_errors");
  const std::size_t rows = file["residual"].size();
  if (rows != run.number("train_rows") || file["given_past"].size() != rows) return std::nullopt;
  return Errors{std::move(file["residual"]), file["given_past"].front() != 0};
}

}  // namespace bann::support
