#include "bann/support/metric.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <optional>

namespace bann::support {
namespace {

using std::size_t;

/// Centres each column, and returns its standard deviation.
std::vector<double> centre(Matrix& sample) {
  const auto count = static_cast<double>(sample.rows);
  // Measured from the first row, a column that never changes is exactly zero.
  for (size_t i = sample.rows; i-- > 0;) add_scaled(-1, sample.row(0), sample.row(i));
  std::vector<double> mean(sample.columns);
  multiply_transposed(sample, std::vector<double>(sample.rows, 1 / count), mean);
  std::vector<double> deviations(sample.columns);
  for (size_t i = 0; i < sample.rows; ++i) {
    add_scaled(-1, mean, sample.row(i));
    for (size_t j = 0; j < sample.columns; ++j) deviations[j] += sample(i, j) * sample(i, j);
  }
  for (double& deviation : deviations) deviation = std::sqrt(deviation / count);
  return deviations;
}

/// Orthonormal rows that span the rows of both, by Gram–Schmidt.
Matrix joint_basis(const Matrix& a, const Matrix& b) {
  constexpr double rounding = 1e-6;  // of a row's length
  Matrix basis(0, a.columns);
  for (const Matrix* sample : {&a, &b}) {
    for (size_t i = 0; i < sample->rows && basis.rows < basis.columns; ++i) {
      std::vector<double> rest(sample->row(i).begin(), sample->row(i).end());
      const double length = std::sqrt(dot(rest, rest));
      for (size_t k = 0; k < basis.rows; ++k)
        add_scaled(-dot(basis.row(k), rest), basis.row(k), rest);
      const double left = std::sqrt(dot(rest, rest));
      if (!(left > rounding * length)) continue;
      for (const double value : rest) basis.values.push_back(value / left);
      ++basis.rows;
    }
  }
  return basis;
}

/// The covariance of centred rows within a basis, shrunk a little towards the identity.
Matrix covariance_in(const Matrix& basis, const Matrix& sample) {
  const auto count = static_cast<double>(sample.rows);
  constexpr double identity_weight = 0.01;  // in draws: only enough to give it full rank
  Matrix result(basis.rows, basis.rows);
  add_gram(1 / count, product(basis, transposed(sample)), result);
  for (size_t i = 0; i < result.rows; ++i) result(i, i) += identity_weight / count;
  return result;
}

/// The spectrum of the Σ for which Σ G Σ = X: with G = L Lᵀ, it is L⁻ᵀ (Lᵀ X L)^½ L⁻¹.
std::optional<Spectrum> geometric_mean(const Matrix& x, const Matrix& g) {
  Cholesky factor;
  if (!factor.factor(g)) return std::nullopt;
  Spectrum inner =
      symmetric_spectrum(product(transposed(factor.lower()), product(x, factor.lower())));
  for (size_t i = 0; i < x.rows; ++i) {
    if (!(inner.values[i] > 0)) return std::nullopt;
    factor.solve_upper(inner.vectors.row(i));
    // These are 1 for a normal target. A bent ridge spreads the draws much further than one step
    // can follow, so that their say is limited.
    constexpr double largest = 16;
    const double root = std::pow(std::min(inner.values[i], largest), 0.25);
    for (double& value : inner.vectors.row(i)) value *= root;
  }
  Matrix mean(x.rows, x.rows);
  add_gram(1, transposed(inner.vectors), mean);
  Spectrum result = symmetric_spectrum(mean);
  if (!(result.values.front() > 0)) return std::nullopt;
  return result;
}

}  // namespace

void Metric::learn(Form form, size_t rank, Matrix draws, Matrix gradients) {
  if (draws.rows < 3) return;
  const std::vector<double> spread = centre(draws);
  const std::vector<double> steepness = centre(gradients);
  for (size_t j = 0; j < scales_.size(); ++j) {
    const double scale = steepness[j] > 0 ? std::sqrt(spread[j] / steepness[j]) : spread[j];
    if (std::isnormal(scale)) scales_[j] = scale;
    for (size_t i = 0; i < draws.rows; ++i) {
      draws(i, j) /= scales_[j];
      gradients(i, j) *= scales_[j];
    }
  }
  directions_ = {0, scales_.size()};
  stretches_.clear();
  if (form == Form::diagonal) return;

  const Matrix basis = joint_basis(draws, gradients);
  if (basis.rows == 0) return;
  const auto spectrum =
      geometric_mean(covariance_in(basis, draws), covariance_in(basis, gradients));
  if (!spectrum) return;
  // The directions that the scales fit worst come first.
  std::vector<size_t> order(basis.rows);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {},
                           [&](size_t i) { return -std::abs(std::log(spectrum->values[i])); });
  if (form == Form::low_rank) order.resize(std::min(rank, order.size()));
  directions_ = {order.size(), scales_.size()};
  for (size_t k = 0; k < order.size(); ++k) {
    multiply_transposed(basis, spectrum->vectors.row(order[k]), directions_.row(k));
    stretches_.push_back(std::sqrt(spectrum->values[order[k]]) - 1);
  }
}

void Metric::stretch(std::span<double> x) {
  if (stretches_.empty()) return;
  along_.resize(stretches_.size());
  change_.resize(x.size());
  multiply(directions_, x, along_);
  for (size_t k = 0; k < along_.size(); ++k) along_[k] *= stretches_[k];
  multiply_transposed(directions_, along_, change_);
  add_scaled(1, change_, x);
}

void Metric::move(double factor, std::span<const double> momentum, std::span<double> position) {
  velocity_.assign(momentum.begin(), momentum.end());
  stretch(velocity_);
  for (size_t i = 0; i < scales_.size(); ++i) position[i] += factor * scales_[i] * velocity_[i];
}

void Metric::transform_gradient(std::span<const double> gradient, std::span<double> force) {
  for (size_t i = 0; i < scales_.size(); ++i) force[i] = scales_[i] * gradient[i];
  stretch(force);
}

}  // namespace bann::support
