#include "columns.hpp"

#include <algorithm>
#include <numeric>
#include <type_traits>

namespace bann::support::collapsed {
namespace {

/// The Gram matrix's lower triangle is summed in strips of this many rows.
constexpr size_t strip = 3;
/// Beyond about this many bytes, columns are quicker to work out again than to fetch.
constexpr size_t most_kept = 1U << 21U;

template <class T>
const T* values_of(const Rows& rows) {
  if constexpr (std::is_same_v<T, double>) {
    return rows.data();
  } else {
    return rows.single();
  }
}

/// Calls `visit` with each strip's first row, the row after its last, and the place of its sums.
template <class Visit>
void for_each_strip(size_t size, Visit visit) {
  size_t place = 0;
  for (size_t top = first_node_row; top < size; top += strip) {
    const size_t end = std::min(top + strip, size);
    visit(top, end, place);
    place += (end - top) * end;
  }
}

}  // namespace

template <class T>
Columns<T>::Columns(const Rows& rows, size_t most_nodes, const mlp::Kernel<T>& kernel)
    : rows_(rows),
      kernel_(kernel),
      width_(first_node_row + most_nodes),
      kept_(rows.stride() * width_ * sizeof(T) <= most_kept),
      target_sum_(std::accumulate(rows.target().begin(), rows.target().end(), 0.0)),
      target_squares_(dot(rows.target(), rows.target())),
      zeros_(most_nodes),
      totals_(most_nodes * std::max(width_, rows.inputs() + 2)),
      columns_(mlp::zeros<T>(width_ * (kept_ ? rows.stride() : block_rows))),
      upstream_(mlp::zeros<T>(most_nodes * block_rows)),
      sums_(mlp::zeros<T>(totals_.size() * kernel.lanes)) {}

template <class T>
auto Columns<T>::block_at(const T* data, size_t first) const -> Block {
  const size_t count = std::min(block_rows, rows_.size() - first);
  return {count,
          mlp::padded(count),
          {data + first, rows_.stride()},
          columns_.get() + (kept_ ? first * width_ : 0)};
}

template <class T>
void Columns<T>::fill(const Block& block) {
  const size_t nodes = biases_.size();
  std::fill_n(block.column(ones_row), block.count, T(1));
  std::copy_n(block.inputs[rows_.inputs()], block.count, block.column(target_row));
  kernel_.hidden({weights_.data(), biases_.data(), rows_.inputs(), nodes}, block.inputs,
                 block.padded, block.column(first_node_row));
  for (size_t k = 0; block.count < block.padded && k < first_node_row + nodes; ++k) {
    std::fill(block.column(k) + block.count, block.column(k + 1), T(0));
  }
}

template <class T>
void Columns<T>::gram(std::span<const double> hidden, Matrix& gram) {
  const size_t inputs = rows_.inputs();
  biases_.resize(gram.rows - first_node_row);
  weights_.resize(biases_.size() * inputs);
  for (size_t j = 0; j < biases_.size(); ++j) {
    std::copy_n(&hidden[j * (inputs + 1)], inputs, &weights_[j * inputs]);
    biases_[j] = static_cast<T>(hidden[(j * (inputs + 1)) + inputs]);
  }
  const T* const data = values_of<T>(rows_);
  for (size_t first = 0; first < rows_.size(); first += block_rows) {
    const Block block = block_at(data, first);
    fill(block);
    for_each_strip(gram.rows, [&](size_t top, size_t end, size_t place) {
      kernel_.products(block.column(top), end - top, {block.columns, block.padded}, end,
                       block.padded, sums(place));
    });
  }

  gram(ones_row, ones_row) = static_cast<double>(rows_.size());
  gram(target_row, ones_row) = gram(ones_row, target_row) = target_sum_;
  gram(target_row, target_row) = target_squares_;
  for_each_strip(gram.rows, [&](size_t top, size_t end, size_t place) {
    kernel_.total(sums(place), (end - top) * end, totals_.data());
    for (size_t i = top; i < end; ++i) {
      for (size_t k = 0; k <= i; ++k) gram(i, k) = gram(k, i) = totals_[((i - top) * end) + k];
    }
  });
}

template <class T>
void Columns<T>::pull_back(const Matrix& weights, std::span<double> gradient) {
  const size_t inputs = rows_.inputs();
  const size_t nodes = weights.rows;
  const size_t biases = nodes * inputs;  // the place of their sums; after them, some not wanted
  mixture_.assign(weights.values.begin(), weights.values.end());
  const T* const data = values_of<T>(rows_);
  for (size_t first = 0; first < rows_.size(); first += block_rows) {
    const Block block = block_at(data, first);
    if (!kept_) fill(block);
    T* const deltas = block.column(first_node_row);
    kernel_.linear({mixture_.data(), zeros_.data(), weights.columns, nodes},
                   {block.columns, block.padded}, block.padded, upstream_.get());
    kernel_.deltas({upstream_.get(), block.padded}, nodes, block.padded, deltas, sums(biases),
                   sums(biases + nodes));
    kernel_.products(deltas, nodes, block.inputs, inputs, block.padded, sums(0));
  }
  kernel_.total(sums(0), biases + (2 * nodes), totals_.data());
  for (size_t j = 0; j < nodes; ++j) {
    std::copy_n(&totals_[j * inputs], inputs, &gradient[j * (inputs + 1)]);
    gradient[(j * (inputs + 1)) + inputs] = totals_[biases + j];
  }
}

template class Columns<double>;
template class Columns<float>;

}  // namespace bann::support::collapsed
