// The passes over the data that a network with its output layer integrated out needs.
#pragma once

#include <hwy/aligned_allocator.h>

#include <cstddef>
#include <span>
#include <vector>

#include "bann/support/collapsed_network.hpp"
#include "bann/support/network_kernel.hpp"

namespace bann::support::collapsed {

/// The columns of the Gram matrix, a block of rows at a time. Their padding is zero, the ones
/// included, so it adds to no sum.
template <class T>
class Columns {
 public:
  Columns(const Rows& rows, size_t most_nodes, const mlp::Kernel<T>& kernel);

  /// `hidden` holds each node's weights, then its bias. `gram` must have its size already.
  void gram(std::span<const double> hidden, Matrix& gram);
  /// Once after gram(): the gradient in `hidden` of a function whose derivative in node j's outputs
  /// is the sum of the Gram matrix's columns, weighted by row j of `weights`.
  void pull_back(const Matrix& weights, std::span<double> gradient);

 private:
  static constexpr size_t block_rows = 5 * mlp::row_multiple * sizeof(double) / sizeof(T);

  struct Block {
    size_t count, padded;
    mlp::Columns<T> inputs;
    T* columns;  ///< `padded` apart
    T* column(size_t k) const { return columns + (k * padded); }
  };

  Block block_at(const T* data, size_t first) const;
  void fill(const Block& block);
  T* sums(size_t first) const { return sums_.get() + (first * kernel_.lanes); }

  Rows rows_;
  mlp::Kernel<T> kernel_;
  size_t width_;  ///< the most columns
  bool kept_;     ///< else there is room for one block, and pull_back() fills it again
  double target_sum_ = 0;
  double target_squares_ = 0;

  std::vector<T> weights_, biases_, mixture_, zeros_;
  std::vector<double> totals_;
  hwy::AlignedFreeUniquePtr<T[]> columns_, upstream_, sums_;
};

}  // namespace bann::support::collapsed
