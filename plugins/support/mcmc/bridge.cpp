#include "bann/support/bridge.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numbers>

#include "bann/registry.hpp"
#include "bann/support/convergence.hpp"
#include "bann/support/optimise.hpp"
#include "bann/support/statistics.hpp"

namespace bann::support {
namespace {

using std::size_t;

double logistic(double x) { return 1 / (1 + std::exp(-x)); }

double effective_size(std::span<const double> chain) {
  const double size = ess_mean(chain, 1);
  const auto count = static_cast<double>(chain.size());
  return std::isfinite(size) ? std::clamp(size, 1.0, count) : count;
}

/// The squared relative error of a mean.
double relative_variance(std::span<const double> terms, double size) {
  const double centre = mean(terms);
  return variance(terms) / (centre * centre * size);
}

/// Kish's effective number of weights.
double weight_count(std::span<const double> weights) {
  const double sum = mean(weights) * static_cast<double>(weights.size());
  return sum > 0 ? sum * sum / dot(weights, weights) : 0;
}

/// True if draws recur apart from each other, as resampled particles do. Autocorrelation then
/// understates their dependence.
bool resampled(const Run& run) {
  std::vector<double> values = run.positions.column(std::size_t{0});
  values.erase(std::unique(values.begin(), values.end()), values.end());
  std::ranges::sort(values);
  const auto distinct = std::unique(values.begin(), values.end()) - values.begin();
  constexpr double least_share = 0.9;  // a Markov chain never comes back to a value
  return static_cast<double>(distinct) < least_share * static_cast<double>(values.size());
}

}  // namespace

LogMass pool_repeats(std::span<const double> logs) {
  if (logs.size() < 2) return {.value = log_mean_exp(logs)};
  // The spread of the logs: that of the masses themselves cannot show an error above one nat.
  return {log_mean_exp(logs), std::sqrt(variance(logs) / static_cast<double>(logs.size()))};
}

LogMass add_masses(std::span<const LogMass> parts) {
  std::vector<double> logs;
  for (const LogMass& part : parts) logs.push_back(part.value);
  const double total = log_sum_exp(logs);
  double squares = 0;
  for (const LogMass& part : parts) {
    const double share = std::exp(part.value - total);
    if (share > 0) squares += std::pow(share * part.error, 2);
  }
  return {total, std::sqrt(squares)};
}

double jackknife_error(std::span<const double> left_out) {
  const auto count = static_cast<double>(left_out.size());
  const double error = count < 2 ? NAN : (count - 1) * std::sqrt(variance(left_out) / count);
  return std::isnan(error) ? INFINITY : error;
}

LogMass jackknife(size_t batches, size_t runs,
                  const std::function<double(size_t, size_t)>& without) {
  std::vector<double> left_out;
  for (size_t run = 0; run < runs && runs <= batches; ++run) {
    left_out.push_back(without(run * batches / runs, (run + 1) * batches / runs));
  }
  return {without(0, 0), jackknife_error(left_out)};
}

LogMass average_chains(std::span<const LogMass> chains) {
  std::vector<double> values;
  double squares = 0;
  for (const LogMass& chain : chains) {
    values.push_back(chain.value);
    squares += chain.error * chain.error;
  }
  const auto count = static_cast<double>(chains.size());
  return {mean(values), std::fmax(std::sqrt(squares) / count, std::sqrt(variance(values) / count))};
}

bool exceeds(LogMass a, LogMass b) {
  constexpr double errors = 4;    // since errors from a handful of repeats are themselves unsure
  constexpr double trifle = 0.1;  // nats, which decide nothing
  return a.value - b.value > trifle + (errors * std::hypot(a.error, b.error));
}

Estimate judged(LogMass evidence, std::vector<std::string> faults, const std::string& scope,
                double largest_error) {
  if (!std::isfinite(evidence.value)) {
    if (faults.empty()) faults.emplace_back("it could not be worked out");
  } else if (!(evidence.error <= largest_error)) {
    faults.push_back(fmt::format("the standard error is above {} nat, where it is itself unsure",
                                 largest_error));
  }
  std::string note;
  for (const std::string& fault : faults) note += (note.empty() ? "Not reliable: " : "; ") + fault;
  if (!note.empty()) note += scope.empty() ? "." : ". ";
  const auto or_missing = [](double value) { return std::isfinite(value) ? value : NAN; };
  return {or_missing(evidence.value), or_missing(evidence.error), faults.empty(), note + scope};
}

std::vector<std::string> faults_of_draws(const Run& run) {
  std::vector<std::string> faults;
  const Value& sampler = run.settings["sampler"]["method"];
  if (!sampler.empty() && !run.target.registry().find(Kind::sampler, sampler).approximate.empty()) {
    faults.emplace_back("the sampler is approximate");
  }
  const std::vector<double> diverging = run.statistics.column("diverging");
  constexpr double many = 0.005;  // rarer divergences hide too little mass to matter
  if (!diverging.empty() && mean(diverging) >= many) faults.emplace_back("the sampler diverged");
  if (resampled(run)) faults.emplace_back("draws are repeated, so the standard error is too small");
  return faults;
}

/// y₁, y₁², y₂, y₂y₁, y₂², …: each product comes straight after the later of its factors.
std::vector<double> CurvedNormal::features(std::span<const double> x) const {
  std::vector<double> offset(x.begin(), x.end());
  add_scaled(-1, centre_, offset);
  std::vector<double> y(x.size());
  multiply(whiten_, offset, y);
  std::vector<double> result;
  result.reserve(y.size() + (curved_ * (curved_ + 1) / 2));
  for (size_t i = 0; i < y.size(); ++i) {
    result.push_back(y[i]);
    for (size_t k = 0; i < curved_ && k <= i; ++k) result.push_back(y[i] * y[k]);
  }
  return result;
}

bool CurvedNormal::fit(const Matrix& draws) {
  const size_t size = draws.columns;
  if (draws.rows < size + 2) return false;
  RunningCovariance moments(size);
  for (size_t row = 0; row < draws.rows; ++row) moments.add(draws.row(row));
  centre_ = moments.mean();
  const Spectrum spectrum = symmetric_spectrum(moments.covariance());
  whiten_ = colour_ = Matrix(size, size);
  log_constant_ = -0.5 * static_cast<double>(size) * std::log(2 * std::numbers::pi);
  for (size_t i = 0; i < size; ++i) {
    const double deviation = std::sqrt(spectrum.values[size - 1 - i]);
    if (!std::isnormal(deviation)) return false;
    add_scaled(1 / deviation, spectrum.vectors.row(size - 1 - i), whiten_.row(i));
    add_scaled(deviation, spectrum.vectors.row(size - 1 - i), colour_.row(i));
    log_constant_ -= std::log(deviation);
  }
  constexpr size_t most_curved = 10;      // the products grow as its square
  constexpr size_t draws_a_product = 30;  // every coefficient adds noise to the fit
  curved_ = std::min(size - 1, most_curved);
  while (draws_a_product * curved_ * (curved_ + 1) / 2 > draws.rows) --curved_;

  RunningCovariance extended(features(centre_).size());
  for (size_t row = 0; row < draws.rows; ++row) extended.add(features(draws.row(row)));
  feature_mean_ = extended.mean();
  if (!factor_.factor(extended.covariance())) return false;
  for (size_t i = 0, at = 0; i < size; at += i < curved_ ? i + 2 : 1, ++i) {
    log_constant_ -= std::log(factor_.lower()(at, at));
  }
  return true;
}

double CurvedNormal::log_density(std::span<const double> x) const {
  std::vector<double> residuals = features(x);
  add_scaled(-1, feature_mean_, residuals);
  factor_.solve_lower(residuals);
  double squares = 0;
  for (size_t i = 0, at = 0; i < x.size(); at += i < curved_ ? i + 2 : 1, ++i) {
    squares += residuals[at] * residuals[at];
  }
  return std::isnan(squares) ? -INFINITY : log_constant_ - (squares / 2);
}

std::vector<double> CurvedNormal::draw(Rng& rng) const {
  const Matrix& lower = factor_.lower();
  std::vector<double> residuals;
  residuals.reserve(lower.rows);
  const auto expected = [&](size_t at) {
    return feature_mean_[at] + dot(lower.row(at).first(at), residuals);
  };
  std::vector<double> y(centre_.size());
  for (size_t i = 0; i < y.size(); ++i) {
    size_t at = residuals.size();
    const double normal = rng.normal();
    y[i] = expected(at) + (lower(at, at) * normal);
    residuals.push_back(normal);
    for (size_t k = 0; i < curved_ && k <= i; ++k) {
      at = residuals.size();
      residuals.push_back(((y[i] * y[k]) - expected(at)) / lower(at, at));
    }
  }
  std::vector<double> x(y.size());
  multiply_transposed(colour_, y, x);
  add_scaled(1, centre_, x);
  return x;
}

Bridged bridge(std::span<const double> at_posterior, std::span<const double> at_reference) {
  // Both sides get equal weight, so that the mean of either's terms is half the overlap.
  std::vector<double> from_posterior(at_posterior.size());
  std::vector<double> from_reference(at_reference.size());
  const auto imbalance = [&](double log_mass) {
    for (size_t i = 0; i < at_posterior.size(); ++i) {
      from_posterior[i] = logistic(log_mass - at_posterior[i]);
    }
    for (size_t i = 0; i < at_reference.size(); ++i) {
      from_reference[i] = logistic(at_reference[i] - log_mass);
    }
    return mean(from_posterior) - mean(from_reference);
  };
  constexpr double margin = 100;  // nats, beyond which a draw has no weight on one side
  constexpr double widest = 1e6;  // keeps the bracket finite
  const double least = std::ranges::min(at_posterior);
  if (!std::isfinite(least)) return {};
  const double most = std::min(std::ranges::max(at_posterior), least + widest);
  const double log_mass = bisect(least - margin, most + margin, log_mass_tolerance,
                                 [&](double trial) { return !(imbalance(trial) > 0); });
  // Frühwirth-Schnatter (2004), with the chain's autocorrelation.
  const double size = effective_size(from_posterior);
  const double error =
      std::sqrt(relative_variance(from_posterior, size) +
                relative_variance(from_reference, static_cast<double>(at_reference.size())));
  const double thinned = size / static_cast<double>(at_posterior.size());
  return {.mass = {log_mass, std::isnan(error) ? INFINITY : error},
          .overlap = std::min(1.0, 2 * mean(from_reference)),
          .shared_draws =
              std::min(thinned * weight_count(from_posterior), weight_count(from_reference))};
}

Bridged bridge_basins(std::span<const Basin> basins) {
  std::vector<Bridged> bridges;
  std::vector<LogMass> parts;
  for (size_t b = 0; b < basins.size(); ++b) {
    const Basin& basin = basins[b];
    std::vector<double> ratios;
    std::vector<double> shares;
    for (size_t i = 0; i < basin.log_posterior.size(); ++i) {
      const double own = basin.log_references(i, b);
      ratios.push_back(basin.log_posterior[i] - own);
      shares.push_back(std::isinf(own) ? 0
                                       : std::exp(own - log_sum_exp(basin.log_references.row(i))));
    }
    bridges.push_back(bridge(ratios, basin.at_reference));
    const LogMass whole = bridges.back().mass;
    const double share_error = std::sqrt(relative_variance(shares, effective_size(shares)));
    parts.push_back({whole.value + std::log(mean(shares)), std::hypot(whole.error, share_error)});
  }
  Bridged total{.mass = add_masses(parts), .unconfirmed = 0};
  for (size_t b = 0; b < basins.size(); ++b) {
    const double share = std::exp(parts[b].value - total.mass.value);
    total.overlap += share * bridges[b].overlap;
    total.shared_draws += share * bridges[b].shared_draws;
    const auto agrees = [&](const Bridged& other) {
      return !exceeds(other.mass, bridges[b].mass) && !exceeds(bridges[b].mass, other.mass) &&
             other.mass.error < 1;
    };
    if (std::ranges::count_if(bridges, agrees) < 2) total.unconfirmed += share;
  }
  return total;
}

}  // namespace bann::support
