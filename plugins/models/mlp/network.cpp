// The forward and backward passes, composed from the kernel's steps.
//
// The last hidden layer's deltas leave out the output weights, which are the same for every row:
// they are applied once, to the finished sums.
#include "network.hpp"

#include <algorithm>
#include <type_traits>

namespace bann::mlp {

using std::size_t;

template <class T>
Network<T>::Network(size_t inputs, std::span<const size_t> hidden, const Kernel<T>& kernel)
    : kernel_(kernel) {
  size_t columns = 0;
  for (const size_t nodes : hidden) {
    layers_.push_back({inputs, nodes, readout_, readout_ + nodes * inputs, columns});
    readout_ += nodes * (inputs + 1);
    columns += nodes;
    inputs = nodes;
  }
}

// Not in the constructor, so that a network too large to sample can be refused first.
template <class T>
void Network<T>::allocate() {
  const size_t widest = std::ranges::max(layers_, {}, &Place::nodes).nodes;
  const size_t columns = layers_.back().column + layers_.back().nodes;
  rounded_.resize(parameter_count());
  transposed_.resize(readout_);
  zeros_.resize(widest);
  values_ = zeros<T>(columns * block_rows);
  output_ = zeros<T>(block_rows);
  upstream_ = zeros<T>(widest * block_rows);
  // The earlier layers' value sums are not wanted, and go after the parameters'.
  sums_ = zeros<T>((parameter_count() + widest) * kernel_.lanes);
}

template <class T>
void Network<T>::set_parameters(const double* parameters) {
  if (!sums_) allocate();
  if constexpr (std::is_same_v<T, double>) {
    parameters_ = parameters;
  } else {
    for (size_t i = 0; i < rounded_.size(); ++i) rounded_[i] = static_cast<T>(parameters[i]);
    parameters_ = rounded_.data();
  }
}

template <class T>
void Network<T>::transpose_weights() {
  for (size_t layer = 1; layer < layers_.size(); ++layer) {
    const Place& place = layers_[layer];
    for (size_t node = 0; node < place.nodes; ++node) {
      const T scale = layer + 1 == layers_.size() ? parameters_[readout_ + node] : T(1);
      const T* weights = parameters_ + place.weights + node * place.inputs;
      for (size_t i = 0; i < place.inputs; ++i) {
        transposed_[place.weights + i * place.nodes + node] = scale * weights[i];
      }
    }
  }
}

template <class T>
auto Network<T>::block_at(Inputs<T> rows, size_t first) const -> Block {
  const size_t count = std::min(block_rows, rows.count - first);
  return {first, count, padded(count), {rows.columns.values + first, rows.columns.stride}};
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
void Network<T>::forward(const Block& block) {
  for (size_t index = 0; index < layers_.size(); ++index) {
    const Place& place = layers_[index];
    const Layer<T> layer{parameters_ + place.weights, parameters_ + place.biases, place.inputs,
                         place.nodes};
    kernel_.hidden(layer, inputs(index, block), block.padded, values(index, block));
  }
  const size_t nodes = layers_.back().nodes;
  kernel_.linear({parameters_ + readout_, parameters_ + readout_ + nodes, nodes, 1},
                 inputs(layers_.size(), block), block.padded, output_.get());
}

// Turns a layer's values into deltas, from the layer above's or from the row weights in `output_`.
template <class T>
void Network<T>::make_deltas(size_t layer, const Block& block) {
  const Place& place = layers_[layer];
  Columns<T> upstream{output_.get(), 0};
  T* value_sums = sums(readout_);
  if (layer + 1 < layers_.size()) {
    const Place& above = layers_[layer + 1];
    kernel_.linear({&transposed_[above.weights], zeros_.data(), above.nodes, place.nodes},
                   {values(layer + 1, block), block.padded}, block.padded, upstream_.get());
    upstream = {upstream_.get(), block.padded};
    value_sums = sums(parameter_count());
  }
  kernel_.deltas(upstream, place.nodes, block.padded, values(layer, block), sums(place.biases),
                 value_sums);
}

template <class T>
void Network<T>::backward(const Block& block) {
  std::fill(output_.get() + block.count, output_.get() + block.padded, T(0));
  kernel_.add(output_.get(), block.padded, sums(parameter_count() - 1));
  for (size_t layer = layers_.size(); layer-- > 0;) {
    const Place& place = layers_[layer];
    make_deltas(layer, block);
    kernel_.products(values(layer, block), place.nodes, inputs(layer, block), place.inputs,
                     block.padded, sums(place.weights));
  }
}

template <class T>
void Network<T>::finish_gradient(double scale, double* gradient) {
  kernel_.total(sums_.get(), parameter_count(), gradient);
  const Place& last = layers_.back();
  for (size_t i = 0; i < last.weights; ++i) gradient[i] *= scale;
  for (size_t node = 0; node < last.nodes; ++node) {
    const double factor = scale * parameters_[readout_ + node];
    double* weights = gradient + last.weights + node * last.inputs;
    for (size_t i = 0; i < last.inputs; ++i) weights[i] *= factor;
    gradient[last.biases + node] *= factor;
    gradient[readout_ + node] *= scale;
  }
  gradient[readout_ + last.nodes] *= scale;
}

template <class T>
void Network<T>::predict(const double* parameters, Inputs<T> rows, T* outputs) {
  set_parameters(parameters);
  for (size_t first = 0; first < rows.count; first += block_rows) {
    const Block block = block_at(rows, first);
    forward(block);
    std::copy_n(output_.get(), block.count, outputs + first);
  }
}

template <class T>
double Network<T>::squared_error(const double* parameters, Inputs<T> rows, const T* targets) {
  set_parameters(parameters);
  double sum = 0;
  for (size_t first = 0; first < rows.count; first += block_rows) {
    const Block block = block_at(rows, first);
    forward(block);
    sum += kernel_.residuals(targets + first, block.count, output_.get());
  }
  return sum;
}

template <class T>
double Network<T>::squared_error(const double* parameters, Inputs<T> rows, const T* targets,
                                 double* gradient) {
  set_parameters(parameters);
  transpose_weights();
  double sum = 0;
  for (size_t first = 0; first < rows.count; first += block_rows) {
    const Block block = block_at(rows, first);
    forward(block);
    sum += kernel_.residuals(targets + first, block.count, output_.get());
    backward(block);
  }
  finish_gradient(-2, gradient);
  return sum;
}

template <class T>
void Network<T>::backpropagate(const double* parameters, Inputs<T> rows, const T* weights,
                               double* gradient) {
  set_parameters(parameters);
  transpose_weights();
  for (size_t first = 0; first < rows.count; first += block_rows) {
    const Block block = block_at(rows, first);
    forward(block);
    std::copy_n(weights + first, block.count, output_.get());
    backward(block);
  }
  finish_gradient(1, gradient);
}

template <class T>
void Network<T>::last_layer(const double* parameters, Inputs<T> rows, T* columns, size_t stride) {
  set_parameters(parameters);
  for (size_t first = 0; first < rows.count; first += block_rows) {
    const Block block = block_at(rows, first);
    forward(block);
    const Columns<T> nodes = inputs(layers_.size(), block);
    for (size_t node = 0; node < layers_.back().nodes; ++node) {
      std::copy_n(nodes[node], block.count, columns + node * stride + first);
    }
  }
}

template <class T>
void Network<T>::jacobian(const double* parameters, Inputs<T> rows, T* columns, size_t stride) {
  set_parameters(parameters);
  transpose_weights();
  for (size_t first = 0; first < rows.count; first += block_rows) {
    const Block block = block_at(rows, first);
    const auto column = [&](size_t parameter) { return columns + parameter * stride + first; };
    forward(block);
    for (size_t node = 0; node < layers_.back().nodes; ++node) {
      std::copy_n(inputs(layers_.size(), block)[node], block.count, column(readout_ + node));
    }
    std::fill_n(column(parameter_count() - 1), block.count, T(1));
    T* const ones = output_.get();
    std::fill_n(ones, block.padded, T(1));
    for (size_t layer = layers_.size(); layer-- > 0;) {
      const Place& place = layers_[layer];
      const Columns<T> below = inputs(layer, block);
      make_deltas(layer, block);
      for (size_t node = 0; node < place.nodes; ++node) {
        const T scale = layer + 1 == layers_.size() ? parameters_[readout_ + node] : T(1);
        const T* deltas = values(layer, block) + node * block.padded;
        for (size_t i = 0; i < place.inputs; ++i) {
          kernel_.multiply(scale, deltas, below[i], block.count,
                           column(place.weights + node * place.inputs + i));
        }
        kernel_.multiply(scale, deltas, ones, block.count, column(place.biases + node));
      }
    }
  }
  std::fill_n(sums_.get(), parameter_count() * kernel_.lanes, T(0));  // `make_deltas` added to them
}

template class Network<double>;
template class Network<float>;

}  // namespace bann::mlp
