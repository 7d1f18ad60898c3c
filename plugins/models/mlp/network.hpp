// A feed-forward network with one output, evaluated a block of rows at a time so that the hidden
// layers never leave the cache. It owns its scratch space: only the first call allocates, and one
// instance serves one thread.
#pragma once

#include <hwy/aligned_allocator.h>

#include <cstddef>
#include <span>
#include <vector>

#include "bann/support/network_kernel.hpp"

namespace bann::mlp {

/// Input columns, each padded with finite values to a multiple of `row_multiple` rows.
template <class T>
struct Inputs {
  Columns<T> columns;
  std::size_t count = 0;
};

/// Targets are aligned like inputs; weights and results need not be, nor padded.
///
/// Parameters are in the order: each hidden layer's weights [node][input] and biases, then the
/// output's weights and bias. They and gradients are doubles; `T` is the precision of the sums.
template <class T>
class Network {
 public:
  Network(std::size_t inputs, std::span<const std::size_t> hidden, const Kernel<T>& kernel);

  [[nodiscard]] std::size_t parameter_count() const { return readout_ + layers_.back().nodes + 1; }

  void predict(const double* parameters, Inputs<T> rows, T* outputs);
  double squared_error(const double* parameters, Inputs<T> rows, const T* targets);
  /// Also writes the gradient of the sum of squared errors.
  double squared_error(const double* parameters, Inputs<T> rows, const T* targets,
                       double* gradient);
  /// The gradient of the outputs' sum, each multiplied by its weight.
  void backpropagate(const double* parameters, Inputs<T> rows, const T* weights, double* gradient);
  /// A column of the outputs' derivatives for each parameter, `stride` apart.
  void jacobian(const double* parameters, Inputs<T> rows, T* columns, std::size_t stride);
  /// A column of values for each node of the last hidden layer, `stride` apart.
  void last_layer(const double* parameters, Inputs<T> rows, T* columns, std::size_t stride);

 private:
  // Small enough for the first cache, and no power of two, at which columns would evict each other.
  static constexpr std::size_t block_rows = 9 * row_multiple * sizeof(double) / sizeof(T);

  struct Place {
    std::size_t inputs, nodes;
    std::size_t weights, biases;  // offsets among the parameters
    std::size_t column;           // of the first node in `values_`
  };
  struct Block {
    std::size_t first, count, padded;
    Columns<T> inputs;
  };
  using Buffer = hwy::AlignedFreeUniquePtr<T[]>;

  void allocate();
  void set_parameters(const double* parameters);
  void transpose_weights();
  [[nodiscard]] Block block_at(Inputs<T> rows, std::size_t first) const;
  [[nodiscard]] T* values(std::size_t layer, const Block& block) const;
  [[nodiscard]] Columns<T> inputs(std::size_t layer, const Block& block) const;
  [[nodiscard]] T* sums(std::size_t parameter) const;
  void forward(const Block& block);
  void make_deltas(std::size_t layer, const Block& block);
  void backward(const Block& block);
  void finish_gradient(double scale, double* gradient);

  Kernel<T> kernel_;
  std::vector<Place> layers_;
  std::size_t readout_ = 0;  // offset of the output's weights
  const T* parameters_ = nullptr;
  std::vector<T> rounded_, transposed_, zeros_;
  Buffer values_, output_, upstream_, sums_;
};

extern template class Network<double>;
extern template class Network<float>;

}  // namespace bann::mlp
