// The vectorised steps of a network's forward and backward passes, each on one block of rows.
// Rows lie along the vector lanes; the instruction set is chosen at run time.
#pragma once

#include <hwy/aligned_allocator.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <new>

namespace bann::mlp {

enum class Activation : std::uint8_t { tanh, logistic, softplus, relu, silu };

/// Every step works on a multiple of this many rows, in columns aligned to 64 bytes.
inline constexpr std::size_t row_multiple = 32;

constexpr std::size_t padded(std::size_t rows) {
  return (rows + row_multiple - 1) / row_multiple * row_multiple;
}

template <class T>
hwy::AlignedFreeUniquePtr<T[]> zeros(std::size_t count) {
  auto buffer = hwy::AllocateAligned<T>(count);
  if (!buffer) throw std::bad_alloc();
  std::fill_n(buffer.get(), count, T(0));
  return buffer;
}

template <class T>
struct Columns {
  const T* values = nullptr;
  std::size_t stride = 0;  ///< from one column to the next; 0 repeats one column
  const T* operator[](std::size_t column) const { return values + column * stride; }
};

template <class T>
struct Layer {
  const T* weights;  ///< [node][input]
  const T* biases;
  std::size_t inputs, nodes;
};

/// A block's own columns (`values`, `deltas`, `output`) lie `rows` apart. A sum over rows is kept
/// as a vector of `lanes` partial sums until `total` adds them up.
template <class T>
struct Kernel {
  std::size_t lanes;
  /// 2 if a node's slope cannot be told from its value: a layer's slopes then follow its values.
  std::size_t columns_a_node;

  /// The nodes' values.
  void (*hidden)(const Layer<T>&, Columns<T> inputs, std::size_t rows, T* values);
  /// The same without the activation.
  void (*linear)(const Layer<T>&, Columns<T> inputs, std::size_t rows, T* values);
  /// Turns `count` outputs into targets minus outputs, and returns their sum of squares.
  double (*residuals)(const T* targets, std::size_t count, T* output);
  /// Turns each node's value into its delta, `upstream` times its slope. Adds the deltas to
  /// `delta_sums`, and `upstream` times the value to `value_sums`.
  void (*deltas)(Columns<T> upstream, std::size_t nodes, std::size_t rows, T* values, T* delta_sums,
                 T* value_sums);
  /// Turns the values of the nodes that feed a layer into deltas, given that layer's own, and adds
  /// them to `delta_sums`.
  void (*deltas_below)(const Layer<T>&, const T* deltas, std::size_t rows, T* values,
                       T* delta_sums);
  /// Adds deltas times inputs to `sums`, [node][input].
  void (*products)(const T* deltas, std::size_t nodes, Columns<T> inputs, std::size_t input_count,
                   std::size_t rows, T* sums);
  /// Adds a column to `sum`.
  void (*add)(const T* column, std::size_t rows, T* sum);
  /// Finishes `count` sums, and clears them for the next pass.
  void (*total)(T* sums, std::size_t count, double* totals);
  /// result = a * b for `count` rows; `result` need be neither aligned nor padded.
  void (*multiply)(const T* a, const T* b, std::size_t count, T* result);
};

struct Kernels {
  Kernel<double> in_double;
  Kernel<float> in_single;
};

/// The kernels for the best instruction set that this processor has.
Kernels choose_kernels(Activation activation);

}  // namespace bann::mlp
