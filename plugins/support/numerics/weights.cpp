#include "bann/support/weights.hpp"

#include <cmath>

#include "bann/support/linear_algebra.hpp"
#include "bann/support/statistics.hpp"

namespace bann::support {

std::vector<double> normalised(std::span<const double> log_weights) {
  const double log_total = log_sum_exp(log_weights);
  std::vector<double> shares(log_weights.begin(), log_weights.end());
  for (double& share : shares) share = std::exp(share - log_total);
  return shares;
}

double effective_share(std::span<const double> log_weights) {
  const std::vector<double> shares = normalised(log_weights);
  const double squares = dot(shares, shares);
  return squares > 0 ? 1 / (squares * static_cast<double>(shares.size())) : 0;
}

std::size_t choose(std::span<const double> log_weights, Rng& rng) {
  return resample(log_weights, 1, rng).front();
}

std::vector<std::size_t> resample(std::span<const double> log_weights, std::size_t count,
                                  Rng& rng) {
  const std::vector<double> shares = normalised(log_weights);
  std::vector<std::size_t> ascending;
  double due = -rng.uniform();
  for (std::size_t i = 0; i < shares.size(); ++i) {
    due += static_cast<double>(count) * shares[i];
    while (static_cast<double>(ascending.size()) < due) ascending.push_back(i);
  }
  // Rounding can leave one too many or too few.
  const std::size_t spare = ascending.empty() ? 0 : ascending.back();
  ascending.resize(count, spare);
  std::vector<std::size_t> chosen = rng.permutation(count);
  for (std::size_t& index : chosen) index = ascending[index];
  return chosen;
}

}  // namespace bann::support
