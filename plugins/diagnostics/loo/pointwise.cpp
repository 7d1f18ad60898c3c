#include "pointwise.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "bann/error.hpp"
#include "bann/row_selection.hpp"
#include "bann/support/convergence.hpp"
#include "bann/support/linear_algebra.hpp"
#include "bann/support/pareto.hpp"
#include "bann/support/persistence.hpp"
#include "bann/support/statistics.hpp"
#include "bann/support/weights.hpp"

namespace bann {
namespace {

using support::Matrix;

/// The log likelihoods of `count` scored rows from `first`: a row for each, a column for each draw.
Matrix log_likelihoods(const Run& run, std::size_t first, std::size_t count) {
  const Target& target = run.target;
  // A row whose density depends on the rows before it is scored with them.
  const std::size_t before = target.likelihood().independent_rows() ? 0 : first;
  std::vector<std::size_t> indices(before + count);
  std::iota(indices.begin(), indices.end(), target.layout().spin_up + first - before);
  RowSelection scored(target.model(), target.data().train, indices);
  std::vector<double> densities(indices.size());
  Matrix result(count, run.positions.total());
  for (std::size_t s = 0; s < result.columns; ++s) {
    check_interrupt();
    const auto outputs = scored.predict(target.model_parameters(run.positions[s]));
    target.likelihood().pointwise(target.likelihood_parameters(run.positions[s], run.variances[s]),
                                  scored.rows(), outputs, densities);
    for (std::size_t i = 0; i < count; ++i) result(i, s) = densities[before + i];
  }
  return result;
}

/// Mean ESS per draw over all that is sampled, as ArviZ takes it. It sets the length of the tails.
double efficiency_of(const Run& run) {
  if (run.positions.chains == 1) return 1;
  std::vector<double> sizes;
  for (const Draws* draws : {&run.positions, &run.variances}) {
    for (std::size_t c = 0; c < draws->names.size(); ++c) {
      sizes.push_back(support::ess_mean(draws->column(c), draws->chains));
    }
  }
  return support::mean(sizes) / run.positions.total();
}

/// `work` holds the log importance ratios: minus what the rows that are left out add to each
/// draw's log posterior.
void add_row(Pointwise& result, std::span<const double> log_likelihood, std::vector<double> work,
             double efficiency) {
  const double fitted = support::log_mean_exp(log_likelihood);
  // WAIC's penalty is the variance of the row's log likelihood where that alone is left out.
  const double penalty = (support::mean(work) * support::mean(log_likelihood)) -
                         (support::dot(work, log_likelihood) / work.size());
  result.waic.push_back(fitted - (penalty * work.size() / (work.size() - 1.0)));
  result.pareto_k.push_back(support::pareto_smooth(work, efficiency));
  support::add_scaled(1, log_likelihood, work);
  result.loo.push_back(support::log_sum_exp(work));
  result.fitted.push_back(fitted);
}

}  // namespace

std::vector<double> Pointwise::p_loo() const {
  std::vector<double> result = fitted;
  support::add_scaled(-1, loo, result);
  return result;
}

Table Pointwise::table(std::string name) const {
  Table table{.name = std::move(name),
              .place = Table::Place::run_file,
              .columns = {"row", "elpd_loo", "pareto_k", "elpd_waic", "p_loo", "log_jacobian"}};
  for (std::size_t i = 0; i < loo.size(); ++i) {
    table.rows.push_back(
        {row[i], loo[i], pareto_k[i], waic[i], fitted[i] - loo[i], log_jacobian[i]});
  }
  return table;
}

Untrusted::Untrusted(std::span<const double> pareto_k, std::span<const double> p_loo, double limit,
                     double weight) {
  // On 40 to 80 rows of a network's own data, each of these is passed in at most 2 runs of 100.
  constexpr double most_nats = 6;
  constexpr double largest_share = 0.25;
  constexpr double largest_k = 1.5;
  for (std::size_t i = 0; i < pareto_k.size(); ++i) {
    if (!(pareto_k[i] > limit)) continue;
    ++rows;
    nats += p_loo[i];
    variance += p_loo[i] * p_loo[i] / weight;
    // Past a k of 1 the ratios have no mean, and one row alone needs less to be a warning.
    matters = matters || pareto_k[i] > largest_k ||
              (pareto_k[i] > 1 && weight * p_loo[i] > most_nats / 2);
  }
  matters = matters || !(weight * nats <= most_nats) || rows > largest_share * pareto_k.size();
}

std::size_t neighbours_left_out(const Run& run) {
  const Dataset& data = run.target.data();
  if (!support::is_series(data)) return 0;
  const double reach = std::round(1 / (run.target.weight() * run.target.temperature())) - 1;
  constexpr double most_share = 0.125;  // of the rows on each side, so that most stay in
  return static_cast<std::size_t>(std::min(reach, most_share * run.target.rows().size()));
}

Pointwise leave_one_out(const Run& run, std::vector<double>* stored) {
  const Dataset& data = run.target.data();
  const std::size_t rows = run.target.rows().size();
  const std::size_t draws = run.positions.total();
  const std::vector<std::size_t> train = data.indices(Split::train);
  if (stored != nullptr) stored->resize(rows * draws);

  Pointwise result{.log_jacobian = support::log_jacobians(run),
                   .limit = support::pareto_limit(draws)};
  const double efficiency = efficiency_of(run);
  const std::size_t reach = neighbours_left_out(run);
  const std::size_t block = std::max<std::size_t>(reach + 1, 16'000'000 / draws);  // 128 MB
  for (std::size_t start = 0; start < rows; start += block) {
    const std::size_t first = start - std::min(start, reach);
    const Matrix values =
        log_likelihoods(run, first, std::min(rows, start + block + reach) - first);
    for (std::size_t i = start - first; i < std::min(rows, start + block) - first; ++i) {
      check_interrupt();
      result.row.push_back(data.row_numbers[train[train.size() - rows + first + i]]);
      std::vector<double> log_ratios(draws);
      for (std::size_t j = i - std::min(i, reach); j < std::min(values.rows, i + reach + 1); ++j) {
        support::add_scaled(-run.target.weight(), values.row(j), log_ratios);
      }
      add_row(result, values.row(i), std::move(log_ratios), efficiency);
      for (std::size_t s = 0; s < draws && stored != nullptr; ++s) {
        (*stored)[(s * rows) + first + i] = values(i, s);
      }
    }
  }
  return result;
}

// Expectation–maximisation. The score is concave, so the largest ratio bounds what is left to gain.
std::vector<double> stacking_weights(const std::vector<std::vector<double>>& log_densities) {
  const std::size_t models = log_densities.size();
  Matrix density(log_densities.front().size(), models);
  for (std::size_t i = 0; i < density.rows; ++i) {
    for (std::size_t m = 0; m < models; ++m) density(i, m) = log_densities[m][i];
    std::ranges::copy(support::normalised(density.row(i)), density.row(i).begin());
  }
  std::vector<double> weights(models, 1.0 / models);
  std::vector<double> inverse(density.rows);
  std::vector<double> ratio(models);
  for (int step = 0; step < 20000; ++step) {
    support::multiply(density, weights, inverse);
    for (double& value : inverse) value = 1 / (value * density.rows);
    support::multiply_transposed(density, inverse, ratio);
    // The floor keeps a dying weight from slowing the arithmetic as a subnormal number.
    for (std::size_t m = 0; m < models; ++m) weights[m] = std::max(weights[m] * ratio[m], 1e-100);
    if (density.rows * (std::ranges::max(ratio) - 1) < 1e-4) break;
  }
  for (double& weight : weights) weight = weight < 1e-9 ? 0 : weight;
  return weights;
}

}  // namespace bann
