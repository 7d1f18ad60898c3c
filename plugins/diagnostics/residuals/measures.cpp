#include "measures.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "bann/support/linear_algebra.hpp"
#include "bann/support/statistics.hpp"

namespace bann::residuals {
namespace {

double root_mean_square(std::span<const double> x) {
  return std::sqrt(support::dot(x, x) / x.size());
}

/// A gap is passed over, so that samples taken at uneven times are checked too.
std::vector<double> correlations(std::span<const double> residuals) {
  constexpr std::size_t most_lags = 20;
  const double mean = support::mean(residuals);
  std::vector<double> centred(residuals.begin(), residuals.end());
  for (double& z : centred) z -= mean;
  const std::span<const double> x = centred;
  std::vector<double> result;
  for (std::size_t lag = 1; lag <= std::min(most_lags, x.size() / 4); ++lag) {
    result.push_back(support::dot(x.subspan(lag), x.first(x.size() - lag)) / support::dot(x, x));
  }
  return result;
}

}  // namespace

Measures measure(std::span<const double> residuals, std::span<const double> outputs) {
  const std::size_t count = residuals.size();
  Measures result{.correlations = correlations(residuals)};

  std::vector<std::size_t> order(count);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](std::size_t i) { return outputs[i]; });
  std::vector<double> sizes(count);
  std::ranges::transform(order, sizes.begin(), [&](auto i) { return std::abs(residuals[i]); });
  const std::size_t parts = std::clamp<std::size_t>(count / 20, 3, 10);
  for (std::size_t part = 0; part < parts; ++part) {
    const std::size_t first = part * count / parts;
    result.spreads.push_back(
        root_mean_square(std::span(sizes).subspan(first, ((part + 1) * count / parts) - first)));
  }
  const auto low = std::span(sizes).first(count / 3);
  const auto high = std::span(sizes).last(count / 3);
  result.spread_ratio = support::mean(high) / support::mean(low);
  result.spread_score = (support::mean(high) - support::mean(low)) /
                        std::sqrt((support::variance(high) + support::variance(low)) / low.size());

  result.root_mean_square = root_mean_square(sizes);
  result.geary_ratio = support::mean(sizes) / result.root_mean_square;
  const std::size_t bins = count < 400 ? 10 : 20;
  result.densities.resize(bins);
  for (const double z : residuals) {
    const auto bin = static_cast<std::size_t>(support::normal_cdf(z) * bins);
    result.densities[std::min(bin, bins - 1)] += static_cast<double>(bins) / count;
  }
  return result;
}

}  // namespace bann::residuals
