// Follows Sharma (2000), with one departure. The chosen inputs' effect is taken out of the target
// and the other inputs by least squares on linear splines and products. The paper's kernel
// regression costs rows², and leaves so much in that a series' neighbouring lags all seem to
// matter.
#include "bann/information.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <utility>

#include "bann/error.hpp"
#include "bann/random.hpp"
#include "bann/support/linear_algebra.hpp"

namespace bann {
namespace {

using support::dot;
using Values = std::vector<double>;

constexpr std::size_t most_rows = 5000;        // more would sharpen the ranking little
constexpr std::size_t rows_for_splines = 100;  // with fewer, only a line can be told from noise
constexpr std::size_t most_steps = 20;  // past these, inputs keep the information that they have
constexpr std::size_t grid = 48;        // so that a cell is narrower than the narrowest kernel
constexpr double reach = 4.5;           // of the grid, in standard deviations
constexpr double cell = 2 * reach / (grid - 1);

/// Takes out of `values` their part along a direction of unit length.
void remove_direction(const Values& direction, Values& values) {
  support::add_scaled(-dot(direction, values), direction, values);
}

/// Normal values in the same order as x. Ties are broken at random, which adds no information.
Values normal_scores(std::span<const double> x, const Values& sorted_normals, Rng& rng) {
  std::vector<std::size_t> order = rng.permutation(x.size());
  std::ranges::stable_sort(order, {}, [&](std::size_t i) { return x[i]; });
  Values scores(x.size());
  for (std::size_t rank = 0; rank < x.size(); ++rank) scores[order[rank]] = sorted_normals[rank];
  return scores;
}

/// The entropy of pairs, but for a constant, by a binned normal kernel of the reference bandwidth.
double entropy(const Values& u, const Values& v) {
  const auto node = [](double x) {
    return static_cast<std::size_t>(std::lround((std::clamp(x, -reach, reach) + reach) / cell));
  };
  Values counts(grid * grid);
  for (std::size_t i = 0; i < u.size(); ++i) ++counts[(node(u[i]) * grid) + node(v[i])];
  const double bandwidth = std::pow(u.size(), -1.0 / 6);
  std::array<double, grid> kernel{};
  for (std::size_t k = 0; k < grid; ++k)
    kernel[k] = std::exp(-0.5 * std::pow(k * cell / bandwidth, 2));
  const auto weight = [&](std::size_t a, std::size_t b) { return kernel[a > b ? a - b : b - a]; };

  Values across(grid * grid);
  for (std::size_t at = 0; at < counts.size(); ++at) {
    for (std::size_t b = 0; b < grid && counts[at] > 0; ++b) {
      across[at - (at % grid) + b] += counts[at] * weight(at % grid, b);
    }
  }
  double sum = 0;
  for (std::size_t at = 0; at < counts.size(); ++at) {
    if (counts[at] == 0) continue;
    double density = 0;
    for (std::size_t a = 0; a < grid; ++a) {
      density += across[(a * grid) + (at % grid)] * weight(at / grid, a);
    }
    sum -= counts[at] * std::log(density);
  }
  return sum / u.size();
}

/// Estimates mutual information for samples of one size.
class MutualInformation {
 public:
  explicit MutualInformation(std::size_t count) : normals_(count) {
    for (std::size_t i = 0; i < count; ++i) {
      const double p = (static_cast<double>(i) + 0.5) / count;
      normals_[i] = std::pow(p, 0.14) - std::pow(1 - p, 0.14);  // Tukey's near-normal quantiles
    }
    const double deviation = std::sqrt(dot(normals_, normals_) / count);
    for (double& value : normals_) value /= deviation;
    const Values ties(count);
    constexpr int shuffles = 4;
    for (int i = 0; i < shuffles; ++i) independent_ += entropy(normals_, scores(ties)) / shuffles;
  }

  Values scores(std::span<const double> x) { return normal_scores(x, normals_, rng_); }

  /// The correlation's part is exact, so the kernel blurs only what is not linear.
  double information(const Values& u, Values v) const {
    const double correlation = dot(u, v) / u.size();
    const double rest = std::sqrt(std::max(1 - (correlation * correlation), 1e-12));
    for (std::size_t i = 0; i < v.size(); ++i) v[i] = (v[i] - (correlation * u[i])) / rest;
    return std::max(0.0, independent_ - entropy(u, v) - std::log(rest));
  }

 private:
  Rng rng_;
  Values normals_;
  double independent_ = 0;
};

struct InformativeInput {
  std::size_t input = 0;
  double information = 0;
};

class Selection {
 public:
  explicit Selection(const Rows& rows)
      : count_(std::min(rows.size(), most_rows)), estimator_(count_), open_(rows.inputs()) {
    std::iota(open_.begin(), open_.end(), 0);
    // At random, since even spacing could fall in step with a daily or weekly cycle.
    const std::vector<std::size_t> order = Rng().permutation(rows.size());
    directions_.emplace_back(count_, 1 / std::sqrt(count_));
    for (std::size_t k = 0; k <= rows.inputs(); ++k) {
      Values& column = columns_.emplace_back(count_);
      for (std::size_t i = 0; i < count_; ++i) column[i] = rows.input(k)[order[i]];
      const double before = dot(column, column);
      remove_direction(directions_.front(), column);
      const double squares = dot(column, column);
      for (double& x : column) x = squares > 1e-24 * before ? x / std::sqrt(squares) : 0;
    }
    residuals_ = columns_;
  }

  /// The inputs not yet chosen, the most informative first.
  std::vector<InformativeInput> ranking() {
    check_interrupt();
    const auto spent = [](const Values& residual) { return dot(residual, residual) < 1e-12; };
    const Values target = estimator_.scores(residuals_.back());
    std::vector<InformativeInput> ranked;
    for (const std::size_t k : open_) {
      const bool useless = spent(residuals_[k]) || spent(residuals_.back());
      ranked.push_back(
          {k, useless ? 0 : estimator_.information(estimator_.scores(residuals_[k]), target)});
    }
    std::ranges::stable_sort(ranked, std::greater(), &InformativeInput::information);
    return ranked;
  }

  void choose(std::size_t input) {
    for (Values& direction : new_directions(input)) {
      for (Values& residual : residuals_) remove_direction(direction, residual);
      directions_.push_back(std::move(direction));
    }
    chosen_.push_back(input);
    std::erase(open_, input);
  }

 private:
  /// The functions of an input that the fit lacks, orthonormal.
  std::vector<Values> new_directions(std::size_t input) const {
    const Values& x = columns_[input];
    std::vector<Values> functions{x};
    if (count_ >= rows_for_splines) {
      Values sorted = x;
      std::ranges::sort(sorted);
      for (const double share : {0.2, 0.5, 0.8, 0.95}) {
        const double knot = sorted[static_cast<std::size_t>(share * count_)];
        for (double& value : functions.emplace_back(x)) value = std::max(value - knot, 0.0);
      }
      for (std::size_t j = 0; j < std::min<std::size_t>(chosen_.size(), 2); ++j) {
        Values& product = functions.emplace_back(x);
        for (std::size_t i = 0; i < count_; ++i) product[i] *= columns_[chosen_[j]][i];
      }
    }
    std::vector<Values> added;
    for (Values& function : functions) {
      const double before = dot(function, function);
      for (const Values& direction : directions_) remove_direction(direction, function);
      for (const Values& direction : added) remove_direction(direction, function);
      const double after = dot(function, function);
      if (!(after > 1e-10 * before)) continue;
      for (double& value : function) value /= std::sqrt(after);
      added.push_back(std::move(function));
    }
    return added;
  }

  std::size_t count_;
  MutualInformation estimator_;
  std::vector<std::size_t> open_;
  std::vector<std::size_t> chosen_;
  std::vector<Values> columns_;  ///< centred and of unit length; the target is the last
  std::vector<Values> residuals_;
  std::vector<Values> directions_;
};

constexpr std::size_t fewest_rows = 5;

}  // namespace

double mutual_information(std::span<const double> x, std::span<const double> y) {
  if (x.size() < fewest_rows) return 0;
  MutualInformation estimator(x.size());
  const Values u = estimator.scores(x);
  return estimator.information(u, estimator.scores(y));
}

std::vector<double> partial_information_shares(const Rows& rows) {
  Values shares(rows.inputs());
  if (rows.size() < fewest_rows) return shares;
  Selection selection(rows);
  for (std::size_t step = 0; step < std::min(rows.inputs(), most_steps); ++step) {
    const std::vector<InformativeInput> ranked = selection.ranking();
    for (const auto& [input, information] : ranked) shares[input] = information;
    selection.choose(ranked.front().input);
  }
  const double total = std::reduce(shares.begin(), shares.end());
  for (double& share : shares) share = total > 0 ? 100 * share / total : 0;
  return shares;
}

}  // namespace bann
