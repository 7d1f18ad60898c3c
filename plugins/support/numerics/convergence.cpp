#include "bann/support/convergence.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <complex>
#include <cstdint>
#include <limits>
#include <numeric>
#include <unsupported/Eigen/FFT>
#include <vector>

#include "bann/support/linear_algebra.hpp"
#include "bann/support/statistics.hpp"

namespace bann::support {
namespace {

constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();

/// Chains of one length, each centred on its own mean.
class CentredChains {
 public:
  CentredChains(std::vector<double> values, std::size_t count)
      : values_(std::move(values)), count_(count), length_(values_.size() / count) {
    std::vector<double> means(count);
    const std::vector<double> ones(length_, 1.0);
    for (std::size_t c = 0; c < count; ++c) {
      const std::span<double> x(&values_[c * length_], length_);
      const double first = x[0];  // so that a chain that never moves has exactly no variance
      add_scaled(-first, ones, x);
      const double rest = dot(x, ones) / length_;
      add_scaled(-rest, ones, x);
      means[c] = first + rest;
    }
    const double spread = autocovariance(0);
    within_ = spread * length_ / (length_ - 1.0);
    pooled_ = spread + variance(means);
  }

  double rhat() const { return std::sqrt(pooled_ / within_); }

  /// By Geyer's initial monotone sequence, ended as Stan and ArviZ end it.
  double ess() {
    const auto total = static_cast<double>(values_.size());
    if (pooled_ == 0) return total;
    double even = 1;
    double odd = correlation(1);
    double sum = 0;
    double smallest = even + odd;
    for (std::size_t lag = 2; lag + 2 < length_ && even + odd > 0; lag += 2) {
      smallest = std::min(smallest, even + odd);
      sum += smallest;
      even = correlation(lag);
      odd = correlation(lag + 1);
    }
    const double last = even > 0 || even + odd >= 0 ? even : 0;
    return total / std::max((2 * sum) - 1 + last, 1 / std::log10(total));
  }

 private:
  double correlation(std::size_t lag) { return 1 - ((within_ - autocovariance(lag)) / pooled_); }

  /// Chains that mix well need only a few lags, which are quicker one by one than by transform.
  double autocovariance(std::size_t lag) {
    constexpr std::size_t direct_lags = 48;
    if (lag >= direct_lags) {
      if (every_lag_.empty()) transform();
      return every_lag_[lag] / values_.size();
    }
    double sum = 0;
    for (std::size_t c = 0; c < count_; ++c) {
      const std::span<const double> x(&values_[c * length_], length_);
      sum += dot(x.first(length_ - lag), x.subspan(lag));
    }
    return sum / values_.size();
  }

  void transform() {
    thread_local Eigen::FFT<double> fft;  // keeps its plans
    fft.SetFlag(Eigen::FFT<double>::HalfSpectrum);
    const std::size_t size = std::bit_ceil(2 * length_);
    std::vector<std::complex<double>> spectrum((size / 2) + 1);
    std::vector<std::complex<double>> power(spectrum.size());
    every_lag_.assign(size, 0);
    for (std::size_t c = 0; c < count_; ++c) {
      std::copy_n(&values_[c * length_], length_, every_lag_.begin());
      fft.fwd(spectrum.data(), every_lag_.data(), static_cast<Eigen::Index>(size));
      for (std::size_t k = 0; k < power.size(); ++k) power[k] += std::norm(spectrum[k]);
    }
    fft.inv(every_lag_.data(), power.data(), static_cast<Eigen::Index>(size));
  }

  std::vector<double> values_;
  std::size_t count_;
  std::size_t length_;
  double within_ = 0;
  double pooled_ = 0;
  std::vector<double> every_lag_;
};

bool usable(std::span<const double> draws, std::size_t chains) {
  return chains > 0 && draws.size() / chains >= 4 &&
         std::ranges::all_of(draws, [](double x) { return std::isfinite(x); });
}

/// Each chain as two, without its middle draw if it has one.
std::vector<double> halves(std::span<const double> draws, std::size_t chains) {
  const std::size_t length = draws.size() / chains;
  const std::size_t half = length / 2;
  std::vector<double> out(2 * chains * half);
  for (std::size_t c = 0; c < chains; ++c) {
    std::copy_n(&draws[c * length], half, &out[2 * c * half]);
    std::copy_n(&draws[((c + 1) * length) - half], half, &out[((2 * c) + 1) * half]);
  }
  return out;
}

struct Ranked {
  double value;
  std::size_t index;
};

/// Sorting is most of the cost of a diagnosis. This is a radix sort on 16-bit positions between
/// the extremes; the few values that share a position are then sorted by comparison. On 4,000
/// normal draws it is twice as fast as Highway's vqsort, and five times as fast as std::sort.
std::vector<Ranked> sorted(std::span<const double> x) {
  double lowest = x[0];
  double highest = x[0];
  for (const double value : x) {
    lowest = std::min(lowest, value);
    highest = std::max(highest, value);
  }
  const double factor = 65535 / (highest - lowest);
  const bool spread = std::isnormal(factor);
  std::vector<std::uint64_t> keys(x.size());  // the index above the position
  std::array<std::array<std::size_t, 256>, 2> starts{};
  for (std::size_t i = 0; i < x.size(); ++i) {
    const std::uint64_t position =
        spread ? static_cast<std::uint16_t>((x[i] - lowest) * factor) : 0;
    keys[i] = (std::uint64_t{i} << 16U) | position;
    ++starts[0][position & 255U];
    ++starts[1][position >> 8U];
  }
  std::vector<std::uint64_t> moved(x.size());
  for (std::size_t digit = 0; digit < 2; ++digit) {
    auto& start = starts[digit];
    std::exclusive_scan(start.begin(), start.end(), start.begin(), std::size_t{0});
    for (const std::uint64_t key : keys) moved[start[(key >> (8 * digit)) & 255U]++] = key;
    keys.swap(moved);
  }
  std::vector<Ranked> out(x.size());
  for (std::size_t i = 0; i < x.size(); ++i) out[i] = {x[keys[i] >> 16U], keys[i] >> 16U};
  for (std::size_t first = 0, end = 1; first < x.size(); first = end++) {
    while (end < x.size() && (keys[end] & 65535U) == (keys[first] & 65535U)) ++end;
    if (end - first > 1) std::ranges::sort(&out[first], out.data() + end, {}, &Ranked::value);
  }
  return out;
}

/// The normal score of each value's rank; ties share the mean of their ranks.
std::vector<double> normal_scores(const std::vector<Ranked>& order) {
  const std::size_t count = order.size();
  thread_local std::vector<double> by_half_rank;
  if (by_half_rank.size() != 2 * count) by_half_rank.assign(2 * count, not_a_number);
  std::vector<double> scores(count);
  for (std::size_t first = 0, end = 1; first < count; first = end++) {
    while (end < count && order[end].value == order[first].value) ++end;
    double& score = by_half_rank[first + end];
    if (std::isnan(score)) {
      score = normal_quantile((((first + end + 1) / 2.0) - 0.375) / (count + 0.25));
    }
    for (std::size_t i = first; i < end; ++i) scores[order[i].index] = score;
  }
  return scores;
}

/// Distances from the median, in order: a merge of the two sides.
std::vector<Ranked> folded(std::vector<Ranked> order) {
  const auto middle = order.begin() + static_cast<std::ptrdiff_t>(order.size() / 2);
  const double median = (middle[-1].value + middle[0].value) / 2;
  for (Ranked& item : order) item.value = std::abs(item.value - median);
  std::vector<Ranked> out(order.size());
  std::merge(std::make_reverse_iterator(middle), order.rend(), middle, order.end(), out.begin(),
             [](const Ranked& a, const Ranked& b) { return a.value < b.value; });
  return out;
}

}  // namespace

Convergence convergence(std::span<const double> draws, std::size_t chains) {
  const Convergence unknown{not_a_number, not_a_number, not_a_number};
  if (!usable(draws, chains)) return unknown;
  const std::vector<double> split = halves(draws, chains);
  const std::vector<Ranked> order = sorted(split);
  // Draws that never vary say nothing of how well a chain mixes.
  if (order.front().value == order.back().value) return unknown;

  CentredChains bulk(normal_scores(order), 2 * chains);
  const CentredChains tails(normal_scores(folded(order)), 2 * chains);
  Convergence result{std::fmax(bulk.rhat(), tails.rhat()), bulk.ess(),
                     std::numeric_limits<double>::infinity()};

  const std::vector<Ranked> with_middles =
      split.size() == draws.size() ? std::vector<Ranked>() : sorted(draws);
  const std::vector<Ranked>& all = with_middles.empty() ? order : with_middles;
  for (const double probability : {0.05, 0.95}) {
    // No draw lies between this one and the interpolated quantile.
    const double limit = all[static_cast<std::size_t>(probability * (all.size() - 1))].value;
    std::vector<double> below(split.size());
    for (std::size_t i = 0; i < split.size(); ++i) below[i] = split[i] <= limit ? 1 : 0;
    result.ess_tail = std::min(result.ess_tail, CentredChains(std::move(below), 2 * chains).ess());
  }
  return result;
}

double ess_mean(std::span<const double> draws, std::size_t chains) {
  if (!usable(draws, chains)) return not_a_number;
  return CentredChains(halves(draws, chains), 2 * chains).ess();
}

double standard_error(std::span<const double> draws, std::size_t chains) {
  return std::sqrt(variance(draws) / ess_mean(draws, chains));
}

}  // namespace bann::support
