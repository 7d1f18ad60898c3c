// A pass over many rows, in chunks that threads can share. The chunks depend only on the number of
// rows, and their sums are added in order, so the result is the same whatever the threads.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include "bann/model.hpp"
#include "network.hpp"

namespace bann::mlp {

template <class T>
class ChunkedNetwork {
 public:
  /// As a Score, but it may also add to the gradient in some parameters of its own. Several threads
  /// may call it at once.
  using OwnScore = std::function<double(const Outputs<T>&, std::span<double> own_gradient)>;

  ChunkedNetwork(std::vector<std::size_t> sizes, const Kernel<T>& kernel);

  void share(ParallelFor parallel_for) { parallel_for_ = std::move(parallel_for); }
  /// For work that is not shared.
  Network<T>& network() { return network_; }
  [[nodiscard]] const Kernel<T>& kernel() const { return kernel_; }

  /// The sum of the scores of all the rows. Overwrites the gradients, which may be empty.
  double pass(std::span<const double> parameters, Inputs<T> rows, const OwnScore& score,
              std::span<double> gradient, std::span<double> own_gradient);

 private:
  struct Sums {
    double score = 0;
    std::vector<double> gradient, own_gradient;
  };

  std::unique_ptr<Network<T>> borrow();
  void give_back(std::unique_ptr<Network<T>> network);

  std::vector<std::size_t> sizes_;
  Kernel<T> kernel_;
  ParallelFor parallel_for_;
  std::vector<Sums> sums_;
  Network<T> network_;
  std::mutex mutex_;  // guards `idle_`, which grows to a network for each thread that takes chunks
  std::vector<std::unique_ptr<Network<T>>> idle_;
};

extern template class ChunkedNetwork<double>;
extern template class ChunkedNetwork<float>;

}  // namespace bann::mlp
