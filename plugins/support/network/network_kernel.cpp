// The steps of a network's passes. Highway compiles this file once for each instruction set.
#include "bann/support/network_kernel.hpp"

#include <algorithm>
#include <array>
#include <type_traits>
#include <utility>

#include "bann/support/instruction_sets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "network_kernel.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "activations-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace bann::mlp::HWY_NAMESPACE {
namespace {

using std::size_t;

constexpr bool many_registers = HWY_MAX_BYTES == 64;

/// The vectors in a pack of `row_multiple` rows or a divisor of it.
template <class T>
constexpr size_t narrow = std::min<size_t>(4, row_multiple / lanes<T>);

struct Identity {
  template <class Values>
  static HWY_INLINE Values value(const Values& sums) {
    return sums;
  }
};

/// GCC would otherwise load the vector again for each use, and loads would become the limit.
template <class T>
HWY_INLINE Vector<T> load_once(const T* from) {
  auto vector = hn::Load(Tag<T>(), from);
#if HWY_TARGET == HWY_AVX2
  asm("" : "+x"(vector.raw));
#endif
  return vector;
}

/// Adds one column of a pack of rows to each node's sum, with weights that are `step` apart.
template <class T, size_t N, size_t Nodes>
HWY_INLINE void add_column(const T* column, const T* weights, size_t step,
                           Pack<T, N> (&sum)[Nodes]) {
  Vector<T> weight[Nodes];
  BANN_UNROLL for (size_t j = 0; j < Nodes; ++j) weight[j] = hn::Set(Tag<T>(), weights[j * step]);
  BANN_UNROLL for (size_t i = 0; i < N; ++i) {
    const auto value = load_once(column + i * lanes<T>);
    BANN_UNROLL for (size_t j = 0; j < Nodes; ++j) {
      sum[j].part[i] = hn::MulAdd(weight[j], value, sum[j].part[i]);
    }
  }
}

/// Stores a node's values, given its sums. A kept slope goes `to_slopes` further on.
template <class Unit, class T, size_t N>
HWY_INLINE void activate(const Pack<T, N>& sums, T* values, size_t to_slopes) {
  if constexpr (keeps_slope<Unit>) {
    Unit::store_both(sums, values, values + to_slopes);
  } else {
    store(Unit::value(sums), values);
  }
}

/// The values of `Nodes` nodes for one pack of rows. They share each load of an input, and the
/// activation's division overlaps the next tile's sums.
template <class Unit, size_t N, size_t Nodes, class T>
HWY_INLINE void value_tile(const Layer<T>& layer, size_t node, Columns<T> inputs, T* values,
                           size_t stride) {
  const T* weights = layer.weights + node * layer.inputs;
  Pack<T, N> sum[Nodes];
  BANN_UNROLL for (size_t j = 0; j < Nodes; ++j) sum[j] = broadcast<N>(layer.biases[node + j]);
  for (size_t i = 0; i < layer.inputs; ++i) add_column(inputs[i], weights + i, layer.inputs, sum);
  BANN_UNROLL for (size_t j = 0; j < Nodes; ++j) {
    activate<Unit>(sum[j], values + (node + j) * stride, layer.nodes * stride);
  }
}

template <class Unit, size_t N, class T>
HWY_INLINE void value_tiles(const Layer<T>& layer, Columns<T> inputs, T* values, size_t stride) {
  size_t node = 0;
  if constexpr (many_registers) {
    for (; node + 3 <= layer.nodes; node += 3) {
      value_tile<Unit, N, 3>(layer, node, inputs, values, stride);
    }
  }
  for (; node + 2 <= layer.nodes; node += 2) {
    value_tile<Unit, N, 2>(layer, node, inputs, values, stride);
  }
  if (node < layer.nodes) value_tile<Unit, N, 1>(layer, node, inputs, values, stride);
}

template <class T, class Unit>
HWY_NOINLINE void fused_values(const Layer<T>& given, Columns<T> inputs, size_t rows, T* values) {
  const Layer<T> layer = given;  // a copy, which no store can alias
  size_t row = 0;
  for (; row + Pack<T, 4>::size <= rows; row += Pack<T, 4>::size) {
    value_tiles<Unit, 4>(layer, {inputs.values + row, inputs.stride}, values + row, rows);
  }
  if constexpr (narrow<T> < 4) {
    for (size_t node = 0; row < rows && node < layer.nodes; ++node) {
      value_tile<Unit, narrow<T>, 1>(layer, node, {inputs.values + row, inputs.stride},
                                     values + row, rows);
    }
  }
}

template <class T, class Unit>
void hidden(const Layer<T>& layer, Columns<T> inputs, size_t rows, T* values) {
  if constexpr (many_registers || std::is_same_v<Unit, Relu>) {
    fused_values<T, Unit>(layer, inputs, rows, values);
  } else {
    // Sixteen registers cannot hold a tile's sums and an activation's constants too.
    fused_values<T, Identity>(layer, inputs, rows, values);
    const size_t count = layer.nodes * rows;
    for (size_t i = 0; i < count; i += Pack<T, 2>::size) {
      activate<Unit>(load<2>(values + i), values + i, count);
    }
  }
}

template <class T>
HWY_INLINE T sum_of_lanes(Vector<T> vector) {
  return hn::GetLane(hn::SumOfLanes(Tag<T>(), vector));
}

template <class T, size_t N>
HWY_INLINE Vector<T> sum_of_parts(const Pack<T, N>& pack) {
  auto total = pack.part[0];
  BANN_UNROLL for (size_t i = 1; i < N; ++i) total = hn::Add(total, pack.part[i]);
  return total;
}

template <class T, size_t N>
HWY_INLINE void add_to(T* sum, const Pack<T, N>& pack) {
  hn::Store(hn::Add(sum_of_parts(pack), hn::Load(Tag<T>(), sum)), Tag<T>(), sum);
}

template <class T>
double residuals(const T* targets, size_t count, T* output) {
  constexpr size_t n = narrow<T>;
  auto squares = broadcast<n>(T(0));
  size_t row = 0;
  for (; row + squares.size <= count; row += squares.size) {
    const auto residual = load<n>(targets + row) - load<n>(output + row);
    store(residual, output + row);
    squares = multiply_add(residual, residual, squares);
  }
  T sum = sum_of_lanes<T>(sum_of_parts(squares));
  for (; row < count; ++row) {
    output[row] = targets[row] - output[row];
    sum += output[row] * output[row];
  }
  return sum;
}

/// `upstream` times the slope of the node with these values. A kept slope is `to_slopes` further
/// on.
template <class Unit, class T, size_t N>
HWY_INLINE Pack<T, N> chain(const T* values, size_t to_slopes, const Pack<T, N>& upstream) {
  if constexpr (keeps_slope<Unit>) {
    return upstream * load<N>(values + to_slopes);
  } else {
    return Unit::chain(load<N>(values), upstream);
  }
}

template <class T, class Unit>
void deltas(Columns<T> upstream, size_t nodes, size_t rows, T* values, T* delta_sums,
            T* value_sums) {
  constexpr size_t n = narrow<T>;
  for (size_t node = 0; node < nodes; ++node, values += rows) {
    auto delta_sum = broadcast<n>(T(0));
    auto value_sum = delta_sum;
    for (size_t row = 0; row < rows; row += Pack<T, n>::size) {
      const auto value = load<n>(values + row);
      const auto from_above = load<n>(upstream[node] + row);
      const auto delta = chain<Unit>(values + row, nodes * rows, from_above);
      store(delta, values + row);
      delta_sum = delta_sum + delta;
      value_sum = value_sum + from_above * value;
    }
    add_to(delta_sums + node * lanes<T>, delta_sum);
    add_to(value_sums + node * lanes<T>, value_sum);
  }
}

/// The deltas of `Nodes` of a layer's inputs, from `input` on, for one pack of rows.
template <class Unit, size_t N, size_t Nodes, class T>
HWY_INLINE void delta_tile(const Layer<T>& layer, size_t input, const T* deltas, size_t stride,
                           T* values, T* delta_sums) {
  Pack<T, N> sum[Nodes];
  BANN_UNROLL for (size_t j = 0; j < Nodes; ++j) sum[j] = broadcast<N>(T(0));
  const T* weights = layer.weights + input;
  for (size_t node = 0; node < layer.nodes; ++node, weights += layer.inputs) {
    add_column(deltas + node * stride, weights, 1, sum);
  }
  BANN_UNROLL for (size_t j = 0; j < Nodes; ++j) {
    T* const column = values + (input + j) * stride;
    const auto delta = chain<Unit>(column, layer.inputs * stride, sum[j]);
    store(delta, column);
    add_to(delta_sums + (input + j) * lanes<T>, delta);
  }
}

template <class T, class Unit>
void deltas_below(const Layer<T>& given, const T* deltas, size_t rows, T* values, T* delta_sums) {
  const Layer<T> layer = given;
  constexpr size_t n = narrow<T>;
  for (size_t row = 0; row < rows; row += Pack<T, n>::size) {
    size_t input = 0;
    for (; input + 2 <= layer.inputs; input += 2) {
      delta_tile<Unit, n, 2>(layer, input, deltas + row, rows, values + row, delta_sums);
    }
    if (input < layer.inputs) {
      delta_tile<Unit, n, 1>(layer, input, deltas + row, rows, values + row, delta_sums);
    }
  }
}

/// `products` for as many nodes and inputs as the registers can hold sums for.
template <class T, size_t Nodes, size_t Inputs>
void product_tile(const T* deltas, Columns<T> inputs, size_t rows, T* sums, size_t sums_stride) {
  Pack<T, Inputs> sum[Nodes];
  BANN_UNROLL for (size_t j = 0; j < Nodes; ++j) sum[j] = load<Inputs>(sums + j * sums_stride);
  for (size_t row = 0; row < rows; row += lanes<T>) {
    Vector<T> delta[Nodes];
    BANN_UNROLL for (size_t j = 0; j < Nodes; ++j) delta[j] = load_once(deltas + j * rows + row);
    BANN_UNROLL for (size_t i = 0; i < Inputs; ++i) {
      const auto input = load_once(inputs[i] + row);
      BANN_UNROLL for (size_t j = 0; j < Nodes; ++j) {
        sum[j].part[i] = hn::MulAdd(delta[j], input, sum[j].part[i]);
      }
    }
  }
  BANN_UNROLL for (size_t j = 0; j < Nodes; ++j) store(sum[j], sums + j * sums_stride);
}

constexpr size_t tile_nodes = 3;
constexpr size_t tile_inputs = 8;
constexpr size_t tile_sums = many_registers ? 24 : 12;

template <class T, size_t... Index>
constexpr auto product_tiles(std::index_sequence<Index...> /*unused*/) {
  return std::array{&product_tile<T, Index / tile_inputs + 1, Index % tile_inputs + 1>...};
}

/// The next tile's size. The last two share what is left, since a very small tile is slow.
constexpr size_t next_tile(size_t left, size_t most) {
  if (left <= most) return left;
  return left < 2 * most ? (left + 1) / 2 : most;
}

template <class T>
void products(const T* deltas, size_t nodes, Columns<T> inputs, size_t input_count, size_t rows,
              T* sums) {
  static constexpr auto tiles =
      product_tiles<T>(std::make_index_sequence<tile_nodes * tile_inputs>());
  // A few inputs go in one strip, even if that leaves room for only two nodes.
  const size_t tallest = std::min(nodes, input_count <= tile_sums / 2 ? 2 : tile_nodes);
  const size_t widest = std::min(tile_inputs, tile_sums / std::max<size_t>(tallest, 1));
  for (size_t input = 0; input < input_count;) {
    const size_t width = next_tile(input_count - input, widest);
    for (size_t node = 0; node < nodes;) {
      const size_t height = next_tile(nodes - node, std::min(tile_nodes, tile_sums / width));
      tiles[(height - 1) * tile_inputs + width - 1](
          deltas + node * rows, {inputs[input], inputs.stride}, rows,
          sums + (node * input_count + input) * lanes<T>, input_count * lanes<T>);
      node += height;
    }
    input += width;
  }
}

template <class T>
void add(const T* column, size_t rows, T* sum) {
  constexpr size_t n = narrow<T>;
  auto part = broadcast<n>(T(0));
  for (size_t row = 0; row < rows; row += Pack<T, n>::size) part = part + load<n>(column + row);
  add_to(sum, part);
}

/// Shuffles within 16 bytes are cheap on every processor.
template <class T>
using Short = hn::CappedTag<T, 16 / sizeof(T)>;

/// Adds up the lanes of `Count` sums that are `step` apart. With as many sums as the result has
/// lanes, each gets one.
template <size_t Count, class T>
HWY_INLINE hn::Vec<Short<T>> fold(const T* sums, size_t step) {
  const Short<T> tag;
  if constexpr (Count == 1) {
    auto folded = hn::Load(tag, sums);
    BANN_UNROLL for (size_t i = hn::MaxLanes(tag); i < lanes<T>; i += hn::MaxLanes(tag)) {
      folded = hn::Add(folded, hn::Load(tag, sums + i));
    }
    return folded;
  } else {
    const auto even = fold<Count / 2>(sums, 2 * step);
    const auto odd = fold<Count / 2>(sums + step, 2 * step);
    return hn::Add(InterleaveLower(tag, even, odd), InterleaveUpper(tag, even, odd));
  }
}

template <class T>
void total(T* sums, size_t count, double* totals) {
  constexpr size_t group = hn::MaxLanes(Short<T>());
  size_t i = 0;
  for (; i + group <= count; i += group, sums += group * lanes<T>) {
    std::array<T, group> folded{};
    hn::StoreU(fold<group>(sums, lanes<T>), Short<T>(), folded.data());
    BANN_UNROLL for (size_t k = 0; k < group; ++k) totals[i + k] = folded[k];
    store(broadcast<group>(T(0)), sums);
  }
  for (; i < count; ++i, sums += lanes<T>) {
    totals[i] = sum_of_lanes<T>(hn::Load(Tag<T>(), sums));
    store(broadcast<1>(T(0)), sums);
  }
}

template <class T>
void multiply(const T* a, const T* b, size_t count, T* result) {
  const Tag<T> tag;
  size_t row = 0;
  for (; row + lanes<T> <= count; row += lanes<T>) {
    hn::StoreU(hn::Mul(hn::Load(tag, a + row), hn::Load(tag, b + row)), tag, result + row);
  }
  for (; row < count; ++row) result[row] = a[row] * b[row];
}

template <class T, class Unit>
Kernel<T> kernel() {
  return {.lanes = lanes<T>,
          .columns_a_node = keeps_slope<Unit> ? 2 : 1,
          .hidden = hidden<T, Unit>,
          .linear = fused_values<T, Identity>,
          .residuals = residuals<T>,
          .deltas = deltas<T, Unit>,
          .deltas_below = deltas_below<T, Unit>,
          .products = products<T>,
          .add = add<T>,
          .total = total<T>,
          .multiply = multiply<T>};
}

template <class Unit>
Kernels kernels_of() {
  return {kernel<double, Unit>(), kernel<float, Unit>()};
}

Kernels kernels(Activation activation) {
  if (activation == Activation::logistic) return kernels_of<Logistic>();
  if (activation == Activation::softplus) return kernels_of<Softplus>();
  if (activation == Activation::relu) return kernels_of<Relu>();
  if (activation == Activation::silu) return kernels_of<Silu>();
  return kernels_of<Tanh>();
}

}  // namespace
}  // namespace bann::mlp::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace bann::mlp {

HWY_EXPORT(kernels);

Kernels choose_kernels(Activation activation) { return HWY_DYNAMIC_DISPATCH(kernels)(activation); }

}  // namespace bann::mlp
#endif
