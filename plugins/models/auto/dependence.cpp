#include "dependence.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

#include "bann/random.hpp"
#include "bann/support/linear_algebra.hpp"

namespace bann::automatic {
namespace {

using std::size_t;
using support::add_scaled;
using support::dot;
using support::Matrix;

constexpr size_t block_count = 8;  // long enough to outlast the errors, and enough to average
constexpr size_t least_rows = 5 * block_count;
constexpr size_t most_rows = 50'000;  // the latest, whose terms then fit in 100 MB
constexpr size_t most_nodes = 64;
constexpr size_t most_terms = 256;  // whose cube is the cost
constexpr size_t rows_a_node = 10;
/// White errors reach this effect by chance. It also divides a larger one, since the prior already
/// holds a network back more than the ridge does.
constexpr double tolerated_effect = 2;

struct Block {
  Matrix terms;  ///< a row for each term, and a column for each of the block's rows
  std::vector<double> targets;
  Matrix gram;
  std::vector<double> moments;
};

/// A constant, the inputs, and then the nodes.
std::vector<Block> blocks_of(const Rows& rows) {
  const size_t nodes = std::min(most_nodes, rows.size() / rows_a_node);
  const size_t plain = 1 + std::min(rows.inputs(), most_terms - most_nodes);
  Matrix weights(nodes, 1 + rows.inputs());
  Rng(0, 0, 0, "dependence").normals(weights.values);
  std::vector<Block> blocks;
  for (size_t b = 0; b < block_count; ++b) {
    const size_t first = b * rows.size() / block_count;
    const size_t count = ((b + 1) * rows.size() / block_count) - first;
    const auto column = [&](size_t k) { return rows.input(k).subspan(first, count); };
    Matrix terms(plain + nodes, count);
    std::ranges::fill(terms.row(0), 1.0);
    for (size_t k = 1; k < plain; ++k) std::ranges::copy(column(k - 1), terms.row(k).begin());
    for (size_t j = 0; j < nodes; ++j) {
      const std::span<double> values = terms.row(plain + j);
      for (size_t k = 0; k < rows.inputs(); ++k) {
        add_scaled(weights(j, 1 + k) / std::sqrt(rows.inputs()), column(k), values);
      }
      for (double& value : values) value = std::tanh(value + weights(j, 0));
    }
    const auto targets = column(rows.inputs());
    Block block{terms,
                {targets.begin(), targets.end()},
                Matrix(terms.rows, terms.rows),
                std::vector<double>(terms.rows)};
    add_gram(1, terms, block.gram);
    multiply(terms, targets, block.moments);
    blocks.push_back(std::move(block));
  }
  return blocks;
}

struct Ridge {
  support::Cholesky curvature;
  std::vector<double> slopes;

  /// `without` may be no block.
  Ridge(const std::vector<Block>& blocks, double penalty, const Block* without)
      : slopes(blocks.front().moments.size()) {
    Matrix gram(slopes.size(), slopes.size());
    for (size_t j = 0; j < slopes.size(); ++j) gram(j, j) = penalty;
    for (const Block& block : blocks) {
      if (&block == without) continue;
      add_scaled(1, block.gram.values, gram.values);
      add_scaled(1, block.moments, slopes);
    }
    if (curvature.factor(gram)) curvature.solve(slopes);
  }
};

/// Each block's errors, when it is left out.
std::vector<std::vector<double>> held_out_errors(const std::vector<Block>& blocks, double penalty) {
  std::vector<std::vector<double>> errors;
  for (const Block& block : blocks) {
    std::vector<double>& own = errors.emplace_back(block.targets.size());
    multiply_transposed(block.terms, Ridge(blocks, penalty, &block).slopes, own);
    add_scaled(-1, block.targets, own);
  }
  return errors;
}

double best_penalty(const std::vector<Block>& blocks) {
  return std::ranges::min({1e-2, 1e-1, 1.0, 1e1, 1e2, 1e3}, {}, [&](double penalty) {
    double squares = 0;
    for (const auto& errors : held_out_errors(blocks, penalty)) squares += dot(errors, errors);
    return squares;
  });
}

double design_effect(const Rows& rows) {
  const std::vector<Block> blocks = blocks_of(rows);
  const double penalty = best_penalty(blocks);
  const auto errors = held_out_errors(blocks, penalty);
  const Ridge whole(blocks, penalty, nullptr);
  if (whole.curvature.size() == 0) return 1;
  double by_blocks = 0;
  double by_rows = 0;
  for (size_t b = 0; b < blocks.size(); ++b) {
    Matrix terms = transposed(blocks[b].terms);
    std::vector<double> gradient(terms.columns);
    for (size_t i = 0; i < terms.rows; ++i) {
      whole.curvature.solve_lower(terms.row(i));
      add_scaled(errors[b][i], terms.row(i), gradient);
      by_rows += errors[b][i] * errors[b][i] * dot(terms.row(i), terms.row(i));
    }
    by_blocks += dot(gradient, gradient);
  }
  return by_blocks / by_rows;
}

}  // namespace

double independent_share(const Dataset& data) {
  const bool series = !data.times.empty() || std::ranges::count(data.train.follows(), 1) > 0;
  if (!series || data.train.size() < least_rows) return 1;
  const size_t count = std::min(data.train.size(), most_rows);
  const double effect = design_effect(data.train.slice(data.train.size() - count, count));
  return effect > tolerated_effect ? tolerated_effect / effect : 1;
}

}  // namespace bann::automatic
