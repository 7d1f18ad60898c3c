#include "bann/support/residuals.hpp"

#include <algorithm>
#include <cmath>

#include "bann/support/statistics.hpp"

namespace bann::support {
namespace {

constexpr double least_tail = 1e-9;  // which keeps a wild row's residual finite

std::vector<double> randomised(Likelihood& likelihood, std::span<const double> own,
                               const Rows& rows, std::span<const double> outputs, Rng& rng) {
  std::vector<double> residuals(rows.size(), NAN);
  if (!likelihood.has_distribution()) return residuals;
  std::vector<double> one_less(rows.size());
  std::ranges::transform(rows.target(), one_less.begin(), [](double y) { return y - 1; });
  std::vector<double> below(rows.size());
  likelihood.distribution(own, rows, outputs, one_less, below);
  likelihood.distribution(own, rows, outputs, rows.target(), residuals);
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const double probability = std::lerp(below[i], residuals[i], rng.uniform());
    residuals[i] = normal_quantile(std::clamp(probability, least_tail, 1 - least_tail));
  }
  return residuals;
}

}  // namespace

// Every likelihood gives quantiles, so each target is placed between those at evenly spaced normal
// values. For normal errors that is exact.
std::vector<double> quantile_residuals(Likelihood& likelihood, std::span<const double> own,
                                       const Rows& rows, std::span<const double> outputs,
                                       Rng& rng) {
  if (likelihood.support().discrete) return randomised(likelihood, own, rows, outputs, rng);
  constexpr double spacing = 0.5;
  constexpr int reach = 12;  // spacings each way, to a probability of 1e-9
  std::vector<double> residuals(rows.size());
  std::vector<double> lower(rows.size());
  std::vector<double> upper(rows.size());
  likelihood.quantiles(own, rows, outputs, normal_cdf(-reach * spacing), upper);
  for (int k = -reach; k < reach; ++k) {
    lower.swap(upper);
    likelihood.quantiles(own, rows, outputs, normal_cdf((k + 1) * spacing), upper);
    for (std::size_t i = 0; i < rows.size(); ++i) {
      const double above = rows.target()[i] - lower[i];
      if (k == -reach || above >= 0) residuals[i] = spacing * (k + (above / (upper[i] - lower[i])));
    }
  }
  for (std::size_t i = 0; i < rows.size() && rows.censored(); ++i) {
    const double side = rows.censoring()[i];
    if (side == 0) continue;
    const double beyond = normal_cdf(-side * residuals[i]) * rng.uniform();
    residuals[i] = -side * normal_quantile(std::clamp(beyond, least_tail, 1 - least_tail));
  }
  return residuals;
}

}  // namespace bann::support
