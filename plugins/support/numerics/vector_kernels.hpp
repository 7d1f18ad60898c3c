// What linear_algebra.cpp needs of vector_kernels.cpp beyond the public products.
#pragma once

#include "bann/support/linear_algebra.hpp"

namespace bann::support::kernels {

/// Part of a matrix that is stored row after row.
struct Block {
  const double* values;
  std::size_t rows;
  std::size_t columns;
  std::size_t stride;
};

/// out = Aᵀ x: the rows of A, combined.
void combine(const Block& a, const double* x, double* out);
/// out += factor · x xᵀ. What lies above the diagonal is left meaningless.
void add_lower_outer(double factor, std::span<const double> x, Matrix& out);

}  // namespace bann::support::kernels
