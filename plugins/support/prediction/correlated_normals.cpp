#include "correlated_normals.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "bann/support/statistics.hpp"

namespace bann::support {
namespace {

using std::size_t;

/// Under the uniform prior, the partial correlations of a column are beta with this shape, twice.
double beta_shape(size_t size, size_t column) { return (size - column) / 2.0; }

}  // namespace

Correlations::Correlations(size_t size, std::span<const double> values)
    : partial_(size, size), left_(size, size), factor_(size, size), matrix_(size, size) {
  auto value = values.begin();
  for (size_t i = 0; i < size; ++i) {
    left_(i, 0) = 1;
    for (size_t j = 0; j < i; ++j, ++value) {
      partial_(i, j) = std::tanh(*value);
      factor_(i, j) = partial_(i, j) * left_(i, j);
      left_(i, j + 1) = left_(i, j) / std::cosh(*value);
    }
    factor_(i, i) = left_(i, i);
    for (size_t j = 0; j <= i; ++j)
      matrix_(i, j) = matrix_(j, i) = dot(factor_.row(i), factor_.row(j));
  }
}

void Correlations::backpropagate(const Matrix& by_matrix, std::span<double> gradient) const {
  const size_t size = matrix_.rows;
  Matrix by_factor(size, size);
  for (size_t i = 0; i < size; ++i) {
    for (size_t j = 0; j < i; ++j) {
      add_scaled(by_matrix(i, j), factor_.row(j), by_factor.row(i));
      add_scaled(by_matrix(i, j), factor_.row(i), by_factor.row(j));
    }
  }
  auto slope = gradient.begin();
  for (size_t i = 0; i < size; ++i) {
    for (size_t j = 0; j < i; ++j, ++slope) {
      const double partial = partial_(i, j);
      *slope += (by_factor(i, j) * left_(i, j) * (1 - (partial * partial))) -
                (partial * dot(by_factor.row(i).subspan(j + 1), factor_.row(i).subspan(j + 1)));
    }
  }
}

double Correlations::log_prior(size_t size, std::span<const double> values,
                               std::span<double> gradient) {
  double sum = 0;
  for (size_t i = 0, k = 0; i < size; ++i) {
    for (size_t j = 0; j < i; ++j, ++k) {
      const double shape = beta_shape(size, j);
      sum += log_gamma(2 * shape) - (2 * log_gamma(shape)) + std::numbers::ln2 -
             (2 * shape * std::log(2 * std::cosh(values[k])));
      if (!gradient.empty()) gradient[k] = -2 * shape * std::tanh(values[k]);
    }
  }
  return sum;
}

void Correlations::draw(size_t size, std::span<double> values, Rng& rng) {
  for (size_t i = 0, k = 0; i < size; ++i) {
    for (size_t j = 0; j < i; ++j, ++k) {
      values[k] = rng.log_gamma(beta_shape(size, j)) / 2;
      values[k] -= rng.log_gamma(beta_shape(size, j)) / 2;
    }
  }
}

CorrelatedNormals::CorrelatedNormals(const Matrix& correlations)
    : correlations_(correlations),
      by_matrix_(correlations.rows, correlations.rows),
      covariance_(by_matrix_),
      by_covariance_(by_matrix_),
      means_(correlations.rows) {}

double CorrelatedNormals::log_likelihood(std::span<const Entry> entries) {
  for (size_t i = 0; i < entries.size(); ++i) {
    means_[i] = 0;
    for (size_t k = 0; k <= i; ++k)
      covariance_(i, k) = correlations_(entries[i].index, entries[k].index);
  }
  steps_.clear();
  double sum = 0;
  for (size_t j = 0; j < entries.size(); ++j) {
    const double deviation = j == 0 ? 1 : std::sqrt(covariance_(j, j));
    const double standardised = (entries[j].z - means_[j]) / deviation;
    const NormalUpdate update(standardised, entries[j].side);
    steps_.push_back({deviation, standardised, update});
    sum += update.log_likelihood - (j > 0 && entries[j].side == 0 ? std::log(deviation) : 0);
    for (size_t i = j + 1; i < entries.size(); ++i) {
      means_[i] += covariance_(i, j) * update.mean / deviation;
      const double loss = covariance_(i, j) * update.explained / covariance_(j, j);
      for (size_t k = j + 1; k <= i; ++k) covariance_(i, k) -= loss * covariance_(k, j);
    }
  }
  return sum;
}

// The steps of log_likelihood(), backwards. The slope by a mean is that by its value, negated.
void CorrelatedNormals::backpropagate(std::span<Entry> entries) {
  for (size_t j = entries.size(); j-- > 0;) {
    const auto& [deviation, standardised, update] = steps_[j];
    const double variance = covariance_(j, j);
    const double shift = update.mean / deviation;
    const double loss = update.explained / variance;
    double by_shift = 0;
    double by_loss = 0;
    for (size_t i = j + 1; i < entries.size(); ++i) {
      by_shift -= entries[i].by_z * covariance_(i, j);
      by_covariance_(i, j) = -entries[i].by_z * shift;
      for (size_t k = j + 1; k <= i; ++k) {
        by_loss -= by_covariance_(i, k) * covariance_(i, j) * covariance_(k, j);
        by_covariance_(i, j) -= by_covariance_(i, k) * covariance_(k, j) * loss;
        by_covariance_(k, j) -= by_covariance_(i, k) * covariance_(i, j) * loss;
      }
    }
    const double by_standardised = (by_shift * update.explained / deviation) +
                                   (by_loss * update.explained_by_z / variance) - update.mean;
    entries[j].by_z = by_standardised / deviation;
    by_covariance_(j, j) = -((entries[j].side == 0 ? 1 : 0) + (by_shift * shift) +
                             (2 * by_loss * loss) + (by_standardised * standardised)) /
                           (2 * variance);
    for (size_t i = j + 1; i < entries.size(); ++i) {
      const auto [column, row] = std::minmax(entries[i].index, entries[j].index);
      by_matrix_(row, column) += by_covariance_(i, j);
    }
  }
}

}  // namespace bann::support
