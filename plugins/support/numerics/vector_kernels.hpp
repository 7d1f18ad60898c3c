// The inner loops of linear_algebra.cpp, for the best instruction set that the processor has.
// Nothing need be aligned or padded, and results do not depend on alignment.
#pragma once

#include <cstddef>

namespace bann::support::kernels {

/// Part of a matrix that is stored row after row.
struct Block {
  const double* values;
  std::size_t rows;
  std::size_t columns;
  std::size_t stride;
};

double dot(const double* a, const double* b, std::size_t size);
void add_scaled(double factor, const double* x, double* y, std::size_t size);
/// out = A x
void multiply(const Block& a, const double* x, double* out);
/// out = Aᵀ x: the rows of A, combined.
void combine(const Block& a, const double* x, double* out);
/// out += factor · A Aᵀ, where the rows of `out` are `stride` apart
void add_gram(double factor, const Block& a, double* out, std::size_t stride);
/// out += factor · x xᵀ. If `lower_only`, what lies above the diagonal is left meaningless.
void add_outer(double factor, const double* x, std::size_t size, bool lower_only, double* out,
               std::size_t stride);

}  // namespace bann::support::kernels
