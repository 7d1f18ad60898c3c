// Dense linear algebra for plugins, compiled once. Vectors are spans and a Matrix is a std::vector,
// so nothing here depends on a plugin's compiler flags.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "bann/archive.hpp"

namespace bann::support {

/// Row after row.
struct Matrix {
  std::size_t rows = 0;
  std::size_t columns = 0;
  std::vector<double> values;

  Matrix() = default;
  Matrix(std::size_t row_count, std::size_t column_count)
      : rows(row_count), columns(column_count), values(row_count * column_count) {}
  static Matrix identity(std::size_t size);

  double& operator()(std::size_t i, std::size_t j) { return values[(i * columns) + j]; }
  double operator()(std::size_t i, std::size_t j) const { return values[(i * columns) + j]; }
  std::span<double> row(std::size_t i) { return {values.data() + (i * columns), columns}; }
  std::span<const double> row(std::size_t i) const {
    return {values.data() + (i * columns), columns};
  }
  void state(Archive& archive) { archive(rows, columns, values); }
};

double dot(std::span<const double> a, std::span<const double> b);
/// y += factor · x
void add_scaled(double factor, std::span<const double> x, std::span<double> y);
/// out = A x, and out = Aᵀ x
void multiply(const Matrix& a, std::span<const double> x, std::span<double> out);
void multiply_transposed(const Matrix& a, std::span<const double> x, std::span<double> out);
Matrix product(const Matrix& a, const Matrix& b);
Matrix transposed(const Matrix& a);
/// out += factor · A Aᵀ, both triangles
void add_gram(double factor, const Matrix& a, Matrix& out);
/// out += factor · x xᵀ, both triangles
void add_outer(double factor, std::span<const double> x, Matrix& out);

/// A = L Lᵀ.
class Cholesky {
 public:
  /// Reads the lower triangle. If A is not positive definite, returns false and keeps the factor
  /// that it had.
  bool factor(const Matrix& a);

  std::size_t size() const { return lower_.rows; }
  const Matrix& lower() const { return lower_; }
  double log_determinant() const;  ///< of A
  Matrix inverse() const;          ///< of A

  // Each works in place.
  void multiply_lower(std::span<double> x) const;  ///< L x: from N(0, I) to N(0, A)
  void multiply_upper(std::span<double> x) const;  ///< Lᵀ x
  void solve_lower(std::span<double> x) const;     ///< L⁻¹ x
  void solve_upper(std::span<double> x) const;     ///< L⁻ᵀ x: from N(0, I) to N(0, A⁻¹)
  void solve(std::span<double> x) const;           ///< A⁻¹ x

  void state(Archive& archive) { archive(lower_, upper_); }

 private:
  Matrix lower_;
  Matrix upper_;  ///< Lᵀ, so that columns of L are contiguous too
};

struct Spectrum {
  std::vector<double> values;  ///< ascending
  Matrix vectors;              ///< one in each row
};
Spectrum symmetric_spectrum(const Matrix& a);

/// A running mean and covariance, by Welford's update.
class RunningCovariance {
 public:
  explicit RunningCovariance(std::size_t size = 0)
      : mean_(size), difference_(size), squares_(size, size) {}

  void add(std::span<const double> x);
  std::size_t count() const { return count_; }
  const std::vector<double>& mean() const { return mean_; }
  Matrix covariance() const;  ///< with count − 1; zero until there are two

  void state(Archive& archive) { archive(count_, mean_, difference_, squares_); }

 private:
  std::size_t count_ = 0;
  std::vector<double> mean_;
  std::vector<double> difference_;
  Matrix squares_;
};

}  // namespace bann::support
