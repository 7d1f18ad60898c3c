#include "bann/support/mixing.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

#include "bann/error.hpp"
#include "bann/support/linear_algebra.hpp"
#include "bann/support/statistics.hpp"

namespace bann::support {
namespace {

constexpr double tail = 0.025;
constexpr double normal_width = 3.92;  // of the 95% limits, in deviations

/// One row's predictive distribution: for each draw, a normal with the likelihood's 95% limits.
/// The draws come in `groups` of equal size that are independent of one another.
struct Mixture {
  std::span<const double> centres;
  std::span<const double> deviations;
  std::size_t groups;

  /// Of the mean of `value(draw)`.
  template <class Function>
  double standard_error(Function value) const {
    const std::size_t size = centres.size() / groups;
    std::vector<double> means(groups);
    for (std::size_t s = 0; s < centres.size(); ++s) means[s / size] += value(s) / size;
    return std::sqrt(variance(means) / groups);
  }

  /// A quantile errs by the error of the probability below it, over the density there.
  double quantile_error(double limit) const {
    double density = 0;
    const double error = standard_error([&](std::size_t s) {
      const double z = (limit - centres[s]) / deviations[s];
      density += std::exp(-z * z / 2) / deviations[s];
      return normal_cdf(z);
    });
    return error * std::sqrt(2 * std::numbers::pi) * centres.size() / density;
  }

  /// `deviates` are standard normal, one for each draw.
  std::array<double, 3> relative_errors(std::span<const double> deviates) const {
    std::vector<double> values(centres.size());
    for (std::size_t s = 0; s < values.size(); ++s) {
      values[s] = centres[s] + (deviations[s] * deviates[s]);
    }
    const auto limit = [&](double probability) {
      const auto place = values.begin() + static_cast<std::ptrdiff_t>(probability * values.size());
      std::ranges::nth_element(values, place);
      return *place;
    };
    const double lower = limit(tail);
    const double upper = limit(1 - tail);
    const double width = upper - lower;
    return {standard_error([&](std::size_t s) { return centres[s]; }) / width,
            quantile_error(lower) / width, quantile_error(upper) / width};
  }
};

/// Classes have no limits. For them the width is that of a normal with the variance of whether
/// each class happens, and the error that of their probabilities.
double error_of_classes(const Run& run, RowSelection& rows, std::size_t groups, std::size_t length,
                        std::size_t size) {
  const Target& target = run.target;
  const std::size_t count = rows.rows().size();
  std::vector<double> probabilities(target.data().classes.size() * count);
  Matrix means(groups, probabilities.size());
  for (std::size_t s = 0; s < groups * size; ++s) {
    check_interrupt();
    const std::size_t draw = s * length / size;
    target.likelihood().class_probabilities(
        target.likelihood_parameters(run.positions[draw], run.variances[draw]), rows.rows(),
        rows.predict(target.model_parameters(run.positions[draw])), probabilities);
    add_scaled(1.0 / size, probabilities, means.row(s / size));
  }
  const Matrix by_group = transposed(means);
  std::vector<double> errors;
  for (std::size_t i = 0; i < count; ++i) {
    double squared_error = 0;
    double scatter = 0;
    for (std::size_t place = i; place < by_group.rows; place += count) {
      const double probability = mean(by_group.row(place));
      squared_error += variance(by_group.row(place)) / groups;
      scatter += probability * (1 - probability);
    }
    errors.push_back(scatter <= 0 ? 0 : std::sqrt(squared_error / scatter) / normal_width);
  }
  return quantile(std::move(errors), 0.5);
}

}  // namespace

std::string mixing_of(const StoredRun& run) {
  constexpr std::array names{"unsettled", "ensemble", "converged"};
  const double stored = run.number("mixing");
  return stored >= 0 && stored < names.size() ? names.at(static_cast<std::size_t>(stored)) : "";
}

double monte_carlo_error(const Run& run, RowSelection& rows) {
  constexpr std::size_t most_draws = 4000;  // as many as predictions are made of
  const Target& target = run.target;
  const std::size_t groups = std::max<std::size_t>(run.positions.chains, 2);
  const std::size_t length = run.positions.total() / groups;
  const std::size_t size = std::min(length, std::max<std::size_t>(most_draws / groups, 1));
  if (!target.data().classes.empty()) return error_of_classes(run, rows, groups, length, size);
  // A count stands for the half on each side of it.
  const double step = target.likelihood().support().discrete ? 1 : 0;
  const std::size_t count = rows.rows().size();
  Matrix centres(count, groups * size);
  Matrix deviations = centres;
  std::vector<double> lower(count);
  std::vector<double> upper(count);
  for (std::size_t s = 0; s < centres.columns; ++s) {
    check_interrupt();
    const std::size_t draw = s * length / size;
    const auto outputs = rows.predict(target.model_parameters(run.positions[draw]));
    const auto own = target.likelihood_parameters(run.positions[draw], run.variances[draw]);
    target.likelihood().quantiles(own, rows.rows(), outputs, tail, lower);
    target.likelihood().quantiles(own, rows.rows(), outputs, 1 - tail, upper);
    for (std::size_t i = 0; i < count; ++i) {
      centres(i, s) = (lower[i] + upper[i]) / 2;
      deviations(i, s) = (upper[i] - lower[i] + step) / normal_width;
    }
  }
  std::vector<double> deviates(centres.columns);
  Rng(0, 0, 0, "monte carlo error").normals(deviates);
  const auto finite = [](double x) { return std::isfinite(x); };
  std::vector<double> errors;
  for (std::size_t i = 0; i < count && size > 0; ++i) {
    if (!std::ranges::all_of(deviations.row(i), finite)) continue;
    const Mixture mixture{centres.row(i), deviations.row(i), groups};
    std::ranges::copy_if(mixture.relative_errors(deviates), std::back_inserter(errors), finite);
  }
  return quantile(std::move(errors), 0.5);
}

}  // namespace bann::support
