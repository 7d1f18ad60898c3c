// The forward and backward passes, composed from the kernel's steps. Going back, each layer's
// deltas take the place of its values.
//
// In a shallow network, which has one hidden layer and one output, the deltas leave out the output
// weights. These are the same for every row, and are applied once, to the finished sums.
#include "network.hpp"

#include <algorithm>
#include <type_traits>

namespace bann::mlp {

using std::size_t;

template <class T>
Network<T>::Network(const std::vector<size_t>& sizes, const Kernel<T>& kernel) : kernel_(kernel) {
  size_t parameters = 0;
  size_t columns = 0;
  for (size_t i = 1; i < sizes.size(); ++i) {
    const size_t inputs = sizes[i - 1];
    const size_t nodes = sizes[i];
    layers_.push_back({inputs, nodes, parameters, parameters + nodes * inputs, columns});
    parameters += nodes * (inputs + 1);
    columns += nodes * kernel_.columns_a_node;
  }
}

template <class T>
Layer<T> Network<T>::layer(size_t index) const {
  const Place& place = layers_[index];
  return {parameters_ + place.weights, parameters_ + place.biases, place.inputs, place.nodes};
}

template <class T>
T* Network<T>::values(size_t layer, const Block& block) const {
  return values_.get() + layers_[layer].column * block.padded;
}

template <class T>
Columns<T> Network<T>::inputs(size_t layer, const Block& block) const {
  return layer == 0 ? block.inputs : Columns<T>{values(layer - 1, block), block.padded};
}

template <class T>
T* Network<T>::sums(size_t parameter) const {
  return sums_.get() + parameter * kernel_.lanes;
}

template <class T>
void Network<T>::set_parameters(const double* parameters) {
  // Not in the constructor, so that a network too large to sample can be refused first.
  if (!sums_) {
    values_ = zeros<T>((readout().column + readout().nodes) * block_rows);
    sums_ = zeros<T>(parameter_count() * kernel_.lanes);
  }
  if constexpr (std::is_same_v<T, double>) {
    parameters_ = parameters;
  } else {
    rounded_.assign(parameters, parameters + parameter_count());
    parameters_ = rounded_.data();
  }
}

template <class T>
template <class Visit>
void Network<T>::for_each_block(const double* parameters, Inputs<T> rows, const Visit& visit) {
  set_parameters(parameters);
  const size_t end = rows.first + rows.count;
  for (size_t first = rows.first; first < end; first += block_rows) {
    const size_t count = std::min(block_rows, end - first);
    const Block block{
        first, count, padded(count), {rows.columns.values + first, rows.columns.stride}};
    for (size_t index = 0; index < layers_.size(); ++index) {
      const auto step = index + 1 < layers_.size() ? kernel_.hidden : kernel_.linear;
      step(layer(index), inputs(index, block), block.padded, values(index, block));
    }
    visit(block);
  }
}

template <class T>
void Network<T>::make_deltas_below(size_t index, const Block& block) {
  kernel_.deltas_below(layer(index), values(index, block), block.padded, values(index - 1, block),
                       sums(layers_[index - 1].biases));
}

template <class T>
void Network<T>::backward(const Block& block) {
  const size_t last = layers_.size() - 1;
  for (size_t k = 0; k < readout().nodes; ++k) {
    T* const column = values(last, block) + k * block.padded;
    std::fill(column + block.count, column + block.padded, T(0));
    kernel_.add(column, block.padded, sums(readout().biases + k));
  }
  const auto add_products = [&](size_t index) {
    const Place& place = layers_[index];
    kernel_.products(values(index, block), place.nodes, inputs(index, block), place.inputs,
                     block.padded, sums(place.weights));
  };
  if (shallow()) {
    kernel_.deltas({values(last, block), 0}, layers_[0].nodes, block.padded, values(0, block),
                   sums(layers_[0].biases), sums(readout().weights));
  } else {
    for (size_t index = last; index > 0; --index) {
      add_products(index);
      make_deltas_below(index, block);
    }
  }
  add_products(0);
}

template <class T>
void Network<T>::finish_gradient(double* gradient) {
  kernel_.total(sums_.get(), parameter_count(), gradient);
  if (!shallow()) return;
  const Place& hidden = layers_[0];
  for (size_t node = 0; node < hidden.nodes; ++node) {
    const double weight = parameters_[readout().weights + node];
    for (size_t i = 0; i < hidden.inputs; ++i) gradient[node * hidden.inputs + i] *= weight;
    gradient[hidden.biases + node] *= weight;
  }
}

template <class T>
double Network<T>::pass(const double* parameters, Inputs<T> rows, const Score<T>& score,
                        double* gradient) {
  double sum = 0;
  for_each_block(parameters, rows, [&](const Block& block) {
    sum += score({block.first, block.count, values(layers_.size() - 1, block), block.padded});
    if (gradient != nullptr) backward(block);
  });
  if (gradient != nullptr) finish_gradient(gradient);
  return sum;
}

template <class T>
void Network<T>::last_layer(const double* parameters, Inputs<T> rows, T* columns) {
  for_each_block(parameters, rows, [&](const Block& block) {
    const Columns<T> nodes = inputs(layers_.size() - 1, block);
    for (size_t node = 0; node < readout().inputs; ++node) {
      std::copy_n(nodes[node], block.count, columns + node * rows.count + block.first);
    }
  });
}

template <class T>
void Network<T>::jacobian(const double* parameters, Inputs<T> rows, T* columns) {
  for_each_block(parameters, rows, [&](const Block& block) {
    const auto column = [&](size_t parameter) {
      return columns + parameter * rows.count + block.first;
    };
    std::fill_n(values(layers_.size() - 1, block), block.padded, T(1));
    for (size_t index = layers_.size(); index-- > 0;) {
      const Place& place = layers_[index];
      const Columns<T> below = inputs(index, block);
      for (size_t node = 0; node < place.nodes; ++node) {
        const T* deltas = values(index, block) + node * block.padded;
        for (size_t i = 0; i < place.inputs; ++i) {
          kernel_.multiply(deltas, below[i], block.count,
                           column(place.weights + node * place.inputs + i));
        }
        std::copy_n(deltas, block.count, column(place.biases + node));
      }
      if (index > 0) make_deltas_below(index, block);
    }
  });
  std::fill_n(sums_.get(), parameter_count() * kernel_.lanes, T(0));  // the deltas were added up
}

template class Network<double>;
template class Network<float>;

}  // namespace bann::mlp
