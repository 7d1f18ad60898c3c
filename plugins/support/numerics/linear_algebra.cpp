#include "bann/support/linear_algebra.hpp"

#include <Eigen/Cholesky>
#include <Eigen/Eigenvalues>
#include <algorithm>
#include <array>
#include <cmath>

#include "vector_kernels.hpp"

namespace bann::support {
namespace {

using RowMajor = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

Eigen::Map<const RowMajor> view(const Matrix& a) {
  return {a.values.data(), static_cast<Eigen::Index>(a.rows), static_cast<Eigen::Index>(a.columns)};
}
Eigen::Map<RowMajor> view(Matrix& a) {
  return {a.values.data(), static_cast<Eigen::Index>(a.rows), static_cast<Eigen::Index>(a.columns)};
}

/// Σ weights[i] · a(i, column + k) over rows [first, end), for each k below `width`.
template <std::size_t Most>
std::array<double, Most> combine(const Matrix& a, std::span<const double> weights,
                                 std::size_t first, std::size_t end, std::size_t column,
                                 std::size_t width) {
  std::array<double, Most> sums{};
  if (first < end) {
    kernels::combine({&a.row(first)[column], end - first, width, a.columns}, &weights[first],
                     sums.data());
  }
  return sums;
}

// Triangles are taken in strips of columns. Within its strip a solve is serial, so that is narrow.
constexpr std::size_t wide_strip = 32;
constexpr std::size_t narrow_strip = 8;

}  // namespace

Matrix Matrix::identity(std::size_t size) {
  Matrix result(size, size);
  for (std::size_t i = 0; i < size; ++i) result(i, i) = 1;
  return result;
}

Matrix product(const Matrix& a, const Matrix& b) {
  Matrix result(a.rows, b.columns);
  for (std::size_t i = 0; i < a.rows; ++i) multiply_transposed(b, a.row(i), result.row(i));
  return result;
}

Matrix transposed(const Matrix& a) {
  Matrix result(a.columns, a.rows);
  view(result) = view(a).transpose();
  return result;
}

// Eigen is compiled for one instruction set only. With 70 rows, its factorisation takes over twice
// as long as this one on AVX2, and its products and solves 1.2 to 2 times as long.
bool Cholesky::factor(const Matrix& a) {
  const std::size_t n = a.rows;
  Matrix lower(n, n);
  Matrix upper(n, n);
  for (std::size_t j = 0; j < n; ++j) {
    const std::span<double> column = upper.row(j);
    kernels::combine({&upper(0, j), j, n - j, n}, lower.row(j).data(), &column[j]);
    const double pivot = a(j, j) - column[j];
    if (!(pivot > 0) || !std::isfinite(pivot)) return false;
    lower(j, j) = column[j] = std::sqrt(pivot);
    const double reciprocal = 1 / column[j];
    for (std::size_t i = j + 1; i < n; ++i) {
      lower(i, j) = column[i] = (a(i, j) - column[i]) * reciprocal;
    }
  }
  lower_ = std::move(lower);
  upper_ = std::move(upper);
  return true;
}

double Cholesky::log_determinant() const {
  double sum = 0;
  for (std::size_t i = 0; i < size(); ++i) sum += 2 * std::log(lower_(i, i));
  return sum;
}

Matrix Cholesky::inverse() const {
  Matrix result = Matrix::identity(size());
  for (std::size_t i = 0; i < size(); ++i) solve(result.row(i));
  return result;
}

void Cholesky::multiply_lower(std::span<double> x) const {
  for (std::size_t end = size(); end > 0;) {
    const std::size_t width = std::min(wide_strip, end);
    const auto sums = combine<wide_strip>(upper_, x, 0, end, end - width, width);
    end -= width;
    std::copy_n(sums.begin(), width, &x[end]);
  }
}

void Cholesky::multiply_upper(std::span<double> x) const {
  for (std::size_t first = 0; first < size(); first += wide_strip) {
    const std::size_t width = std::min(wide_strip, size() - first);
    const auto sums = combine<wide_strip>(lower_, x, first, size(), first, width);
    std::copy_n(sums.begin(), width, &x[first]);
  }
}

void Cholesky::solve_lower(std::span<double> x) const {
  for (std::size_t first = 0; first < size(); first += narrow_strip) {
    const std::size_t end = std::min(first + narrow_strip, size());
    const auto known = combine<narrow_strip>(upper_, x, 0, first, first, end - first);
    for (std::size_t i = first; i < end; ++i) {
      double rest = x[i] - known[i - first];
      for (std::size_t j = first; j < i; ++j) rest -= lower_(i, j) * x[j];
      x[i] = rest * (1 / lower_(i, i));  // the reciprocal need not wait for the rest
    }
  }
}

void Cholesky::solve_upper(std::span<double> x) const {
  for (std::size_t end = size(); end > 0;) {
    const std::size_t first = end - std::min(narrow_strip, end);
    const auto known = combine<narrow_strip>(lower_, x, end, size(), first, end - first);
    for (std::size_t i = end; i-- > first;) {
      double rest = x[i] - known[i - first];
      for (std::size_t j = end - 1; j > i; --j) rest -= upper_(i, j) * x[j];
      x[i] = rest * (1 / upper_(i, i));
    }
    end = first;
  }
}

void Cholesky::solve(std::span<double> x) const {
  solve_lower(x);
  solve_upper(x);
}

Spectrum symmetric_spectrum(const Matrix& a) {
  const Eigen::SelfAdjointEigenSolver<Eigen::MatrixXd> solver(view(a));
  Spectrum result{{solver.eigenvalues().begin(), solver.eigenvalues().end()}, {a.rows, a.rows}};
  view(result.vectors) = solver.eigenvectors().transpose();
  return result;
}

void RunningCovariance::add(std::span<const double> x) {
  const auto count = static_cast<double>(++count_);
  for (std::size_t i = 0; i < mean_.size(); ++i) difference_[i] = x[i] - mean_[i];
  add_scaled(1 / count, difference_, mean_);
  kernels::add_lower_outer((count - 1) / count, difference_, squares_);
}

Matrix RunningCovariance::covariance() const {
  Matrix result(mean_.size(), mean_.size());
  if (count_ < 2) return result;
  const double scale = 1 / static_cast<double>(count_ - 1);
  for (std::size_t i = 0; i < mean_.size(); ++i) {
    for (std::size_t j = 0; j <= i; ++j) result(i, j) = result(j, i) = scale * squares_(i, j);
  }
  return result;
}

}  // namespace bann::support
