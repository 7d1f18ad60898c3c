#include "chunks.hpp"

#include <algorithm>
#include <bit>

#include "bann/support/linear_algebra.hpp"

namespace bann::mlp {
namespace {

using std::size_t;

/// Finishing a chunk's gradient costs about as much as twenty rows, a hundredth of this.
constexpr size_t least_chunk_rows = 2048;
/// Each chunk that is shared holds a copy of the gradient.
constexpr size_t most_chunks = 64;
/// In rows times parameters. A smaller pass ends in about the time that a thread takes to wake.
constexpr size_t least_shared_work = 1'000'000;

/// A power of two, which most teams of threads divide evenly.
size_t chunk_count(size_t rows) {
  return std::bit_floor(std::clamp<size_t>(rows / least_chunk_rows, 1, most_chunks));
}

template <class T>
Inputs<T> chunk_of(Inputs<T> rows, size_t chunk, size_t chunks) {
  const auto start = [&](size_t i) {
    return std::min(padded(rows.count * i / chunks), rows.count);
  };
  return {rows.columns, rows.first + start(chunk), start(chunk + 1) - start(chunk)};
}

}  // namespace

template <class T>
ChunkedNetwork<T>::ChunkedNetwork(std::vector<size_t> sizes, const Kernel<T>& kernel)
    : sizes_(std::move(sizes)), kernel_(kernel), network_(sizes_, kernel) {}

template <class T>
std::unique_ptr<Network<T>> ChunkedNetwork<T>::borrow() {
  const std::scoped_lock lock(mutex_);
  if (idle_.empty()) return std::make_unique<Network<T>>(sizes_, kernel_);
  auto network = std::move(idle_.back());
  idle_.pop_back();
  return network;
}

template <class T>
void ChunkedNetwork<T>::give_back(std::unique_ptr<Network<T>> network) {
  const std::scoped_lock lock(mutex_);
  idle_.push_back(std::move(network));
}

template <class T>
double ChunkedNetwork<T>::pass(std::span<const double> parameters, Inputs<T> rows,
                               const OwnScore& score, std::span<double> gradient,
                               std::span<double> own_gradient) {
  const auto sum = [&](Network<T>& network, Inputs<T> part, std::span<double> by_parameter,
                       std::span<double> by_own) {
    std::ranges::fill(by_own, 0.0);
    const auto score_block = [&](const Outputs<T>& outputs) { return score(outputs, by_own); };
    return network.pass(parameters.data(), part, std::cref(score_block),
                        by_parameter.empty() ? nullptr : by_parameter.data());
  };
  const size_t chunks = chunk_count(rows.count);
  if (chunks == 1) return sum(network_, rows, gradient, own_gradient);

  const bool shared = parallel_for_ && rows.count * parameters.size() >= least_shared_work;
  sums_.resize(shared ? chunks : 1);
  const auto sums_of = [&](size_t chunk) -> Sums& { return sums_[shared ? chunk : 0]; };
  const auto sum_chunk = [&](size_t chunk) {
    Sums& sums = sums_of(chunk);
    sums.gradient.resize(gradient.size());
    sums.own_gradient.resize(own_gradient.size());
    auto network = borrow();
    sums.score = sum(*network, chunk_of(rows, chunk, chunks), sums.gradient, sums.own_gradient);
    give_back(std::move(network));
  };
  if (shared) parallel_for_(chunks, std::cref(sum_chunk));

  double total = 0;
  std::ranges::fill(gradient, 0.0);
  std::ranges::fill(own_gradient, 0.0);
  for (size_t chunk = 0; chunk < chunks; ++chunk) {
    if (!shared) sum_chunk(chunk);
    const Sums& sums = sums_of(chunk);
    total += sums.score;
    support::add_scaled(1, sums.gradient, gradient);
    support::add_scaled(1, sums.own_gradient, own_gradient);
  }
  return total;
}

template class ChunkedNetwork<double>;
template class ChunkedNetwork<float>;

}  // namespace bann::mlp
