// A feed-forward network, evaluated a block of rows at a time so that the hidden layers never leave
// the cache. It owns its scratch space: only the first call allocates, and one instance serves one
// thread.
#pragma once

#include <hwy/aligned_allocator.h>

#include <cstddef>
#include <functional>
#include <vector>

#include "bann/support/network_kernel.hpp"

namespace bann::mlp {

/// Some rows of the input columns, which are padded with finite values to a multiple of
/// `row_multiple` rows. `first` is such a multiple too.
template <class T>
struct Inputs {
  Columns<T> columns;
  std::size_t first = 0;
  std::size_t count = 0;
};

/// The outputs for some rows, in columns that are aligned and padded like the inputs.
template <class T>
struct Outputs {
  std::size_t first, count;
  T* values;
  std::size_t stride;
  T* column(std::size_t k) const { return values + k * stride; }
};

/// Returns some rows' share of a sum, and replaces their outputs with its derivatives.
template <class T>
using Score = std::function<double(const Outputs<T>&)>;

/// Parameters are in the order of the layers, each with its weights [node][input] and then its
/// biases. They and gradients are doubles; `T` is the precision of the sums.
template <class T>
class Network {
 public:
  /// `sizes` counts the inputs, each hidden layer's nodes, and the outputs.
  Network(const std::vector<std::size_t>& sizes, const Kernel<T>& kernel);

  [[nodiscard]] std::size_t parameter_count() const { return readout().biases + readout().nodes; }

  /// The sum of the scores of all the blocks, and its gradient unless that is null.
  double pass(const double* parameters, Inputs<T> rows, const Score<T>& score, double* gradient);
  /// For one output, a column of its derivatives for each parameter. Columns are not padded.
  void jacobian(const double* parameters, Inputs<T> rows, T* columns);
  /// A column of values for each node of the last hidden layer.
  void last_layer(const double* parameters, Inputs<T> rows, T* columns);

 private:
  // Small enough for the caches, and no power of two, at which columns would evict each other.
  static constexpr std::size_t block_rows = 9 * row_multiple;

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

  [[nodiscard]] const Place& readout() const { return layers_.back(); }
  [[nodiscard]] bool shallow() const { return layers_.size() == 2 && readout().nodes == 1; }
  [[nodiscard]] Layer<T> layer(std::size_t index) const;
  [[nodiscard]] T* values(std::size_t layer, const Block& block) const;
  [[nodiscard]] Columns<T> inputs(std::size_t layer, const Block& block) const;
  [[nodiscard]] T* sums(std::size_t parameter) const;

  void set_parameters(const double* parameters);
  /// Takes each block forward, and then calls `visit` with it.
  template <class Visit>
  void for_each_block(const double* parameters, Inputs<T> rows, const Visit& visit);
  void make_deltas_below(std::size_t index, const Block& block);
  void backward(const Block& block);
  void finish_gradient(double* gradient);

  Kernel<T> kernel_;
  std::vector<Place> layers_;  // the last is the outputs'
  const T* parameters_ = nullptr;
  std::vector<T> rounded_;
  Buffer values_, sums_;
};

extern template class Network<double>;
extern template class Network<float>;

}  // namespace bann::mlp
