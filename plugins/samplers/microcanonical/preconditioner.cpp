#include "preconditioner.hpp"

#include <algorithm>
#include <cmath>
#include <map>

namespace bann::microcanonical {
namespace {

using std::size_t;
using support::Matrix;

/// Rotating a larger layer would cost more than a pass over a thousand rows does.
constexpr size_t longest_side = 256;
/// Curvature grows exponentially along a log deviation, however flat it has been so far.
constexpr double widest_deviation = 0.25;

/// The weights of each output and its bias, output after output.
std::vector<size_t> output_layer(const Layout& layout, const std::vector<const Node*>& nodes) {
  const auto biases = std::ranges::find(layout.groups, Role::output_bias, &Group::role);
  const size_t outputs = nodes.front()->outgoing.size();
  std::vector<size_t> members;
  for (size_t k = 0; k < outputs; ++k) {
    for (const Node* node : nodes) members.push_back(node->outgoing[k]);
    if (biases != layout.groups.end() && biases->size() == outputs)
      members.push_back(biases->offset + k);
  }
  return members;
}

}  // namespace

// A network's weights roam much further than their curvature says. So their scale is the geometric
// mean of that width and the prior's, which is about 1.
Preconditioner::Preconditioner(const Layout& layout, size_t dimension, size_t deviations)
    : scales_(dimension, 1.0),
      deviations_(deviations),
      power_(layout.nodes.empty() ? -0.5 : -0.25) {
  std::ranges::fill(std::span(scales_).last(deviations), widest_deviation);
  std::map<size_t, std::vector<const Node*>> layers;
  for (const Node& node : layout.nodes) layers[node.layer].push_back(&node);
  for (const auto& [layer, nodes] : layers) {
    std::vector<size_t> members;
    // A row for each input, since a layer's nodes are more often a whole number of vectors.
    const size_t inputs = nodes.front()->incoming.size();
    for (size_t i = 0; i < inputs; ++i) {
      for (const Node* node : nodes) members.push_back(node->incoming.at(i));
    }
    add_block(std::move(members), inputs);
  }
  if (!layers.empty()) {
    const auto& last = layers.rbegin()->second;
    add_block(output_layer(layout, last), last.front()->outgoing.size());
  }
  std::vector<bool> taken(dimension);
  for (const Block& block : blocks_) {
    for (const size_t i : block.members) taken[i] = true;
  }
  for (size_t i = 0; i < dimension; ++i) {
    if (!taken[i]) loose_.push_back(i);
  }
}

void Preconditioner::add_block(std::vector<size_t> members, size_t rows) {
  if (members.empty()) return;
  const size_t columns = members.size() / rows;
  if (std::max(rows, columns) > longest_side) return;
  blocks_.push_back({std::move(members),
                     {Matrix::identity(rows), Matrix::identity(rows)},
                     {Matrix::identity(columns), Matrix::identity(columns)},
                     Matrix(rows, columns),
                     Matrix(rows, columns)});
}

void Preconditioner::Axes::learn(const Matrix& squares) {
  if (!std::isnormal(support::dot(squares.values, squares.values))) return;
  forward = symmetric_spectrum(squares).vectors;
  back = transposed(forward);
}

void Preconditioner::Block::gather(std::span<const double> all) {
  for (size_t i = 0; i < members.size(); ++i) values.values[i] = all[members[i]];
}

/// values = left · values · right
void Preconditioner::Block::rotate(const Matrix& left, const Matrix& right) {
  for (size_t i = 0; i < values.rows; ++i)
    multiply_transposed(values, left.row(i), half_rotated.row(i));
  for (size_t i = 0; i < values.rows; ++i)
    multiply_transposed(right, half_rotated.row(i), values.row(i));
}

void Preconditioner::learn(const Matrix& gradients) {
  for (Block& block : blocks_) {
    Matrix of_rows(block.values.rows, block.values.rows);
    Matrix of_columns(block.values.columns, block.values.columns);
    for (size_t s = 0; s < gradients.rows; ++s) {
      block.gather(gradients.row(s));
      add_gram(1, block.values, of_rows);
      add_gram(1, transposed(block.values), of_columns);
    }
    block.of_rows.learn(of_rows);
    block.of_columns.learn(of_columns);
  }
  std::ranges::fill(scales_, 1.0);
  std::vector<double> squares(scales_.size());
  std::vector<double> force(scales_.size());
  for (size_t s = 0; s < gradients.rows; ++s) {
    pull(gradients.row(s), force);
    for (size_t i = 0; i < force.size(); ++i) squares[i] += force[i] * force[i] / gradients.rows;
  }
  double mean_log = 0;
  for (size_t i = 0; i < scales_.size(); ++i) {
    if (std::isnormal(squares[i])) scales_[i] = std::pow(squares[i], power_);
    if (i + deviations_ >= scales_.size()) scales_[i] = std::min(scales_[i], widest_deviation);
    mean_log += std::log(scales_[i]) / scales_.size();
  }
  for (double& scale : scales_) scale *= std::exp(-mean_log);
}

void Preconditioner::pull(std::span<const double> gradient, std::span<double> force) {
  auto out = force.begin();
  for (Block& block : blocks_) {
    block.gather(gradient);
    block.rotate(block.of_rows.forward, block.of_columns.back);
    out = std::ranges::copy(block.values.values, out).out;
  }
  for (const size_t i : loose_) *out++ = gradient[i];
  for (size_t i = 0; i < force.size(); ++i) force[i] *= scales_[i];
}

void Preconditioner::push(double distance, std::span<const double> direction,
                          std::span<double> change) {
  size_t first = 0;
  const auto scaled = [&](size_t i) {
    return distance * scales_[first + i] * direction[first + i];
  };
  for (Block& block : blocks_) {
    std::vector<double>& values = block.values.values;
    for (size_t i = 0; i < values.size(); ++i) values[i] = scaled(i);
    block.rotate(block.of_rows.back, block.of_columns.forward);
    for (size_t i = 0; i < values.size(); ++i) change[block.members[i]] = values[i];
    first += values.size();
  }
  for (size_t i = 0; i < loose_.size(); ++i) change[loose_[i]] = scaled(i);
}

void Preconditioner::state(Archive& archive) {
  archive(scales_);
  for (Block& block : blocks_) {
    archive(block.of_rows.forward, block.of_rows.back, block.of_columns.forward,
            block.of_columns.back);
  }
}

}  // namespace bann::microcanonical
