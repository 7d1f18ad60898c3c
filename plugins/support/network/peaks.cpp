#include "bann/support/peaks.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "bann/error.hpp"

namespace bann::support::collapsed {
namespace {

constexpr double softening = 0.02;

/// The BFGS update of an inverse curvature, for a move and the fall in slope along it.
void update_inverse(Matrix& inverse, std::span<const double> move, std::span<const double> fall) {
  const double curvature = dot(move, fall);
  if (!(curvature > 0)) return;
  std::vector<double> image(move.size());
  multiply(inverse, fall, image);
  const double stretch = (1 + (dot(fall, image) / curvature)) / 2;
  add_scaled(-stretch, move, image);
  for (size_t i = 0; i < move.size(); ++i) {
    add_scaled(-move[i] / curvature, image, inverse.row(i));
    add_scaled(-image[i] / curvature, move, inverse.row(i));
  }
}

}  // namespace

double climb(Network& network, State& state, double rival) {
  std::vector<double> at = network.coordinates(state);
  const size_t size = at.size();
  std::vector<double> slopes(size);
  std::vector<double> next_slopes(size);
  std::vector<double> move(size);
  double height = network.log_marginal(state, slopes, Precision::full, softening);
  Matrix inverse = Matrix::identity(size);
  for (double& value : inverse.values) value *= 3 / network.rows();
  double earlier = -INFINITY;
  for (size_t iteration = 1; iteration <= 100 + (15 * size); ++iteration) {
    check_interrupt();
    multiply(inverse, slopes, move);
    double length = std::min(1.0, 1 / std::sqrt(dot(move, move)));
    std::vector<double> next;
    double reached = -INFINITY;
    for (int cut = 0; cut < 12; ++cut, length *= 0.3) {
      next = at;
      add_scaled(length, move, next);
      network.place(next, state);
      reached = network.log_marginal(state, next_slopes, Precision::full, softening);
      if (reached > height + (1e-4 * length * dot(move, slopes))) break;
    }
    if (!(reached > height + 1e-7)) break;
    for (double& value : move) value *= length;
    add_scaled(-1, next_slopes, slopes);
    update_inverse(inverse, move, slopes);
    slopes = next_slopes;
    at = std::move(next);
    height = reached;
    if (iteration % 20 > 0) continue;
    if (height - earlier < std::max(0.005, (rival - hopeless - height) / 50)) break;
    earlier = height;
  }
  network.place(at, state);
  network.evaluate(state, 1);
  return height;
}

void set_node(const Network& network, State& state, size_t node, double scale, Rng& rng) {
  const auto inputs = static_cast<double>(network.inputs());
  for (size_t k = 0; k < network.width(); ++k) {
    const double share = k < network.inputs() ? inputs * network.input_square(k) : 1;
    state.hidden[(node * network.width()) + k] = scale * rng.normal() / std::sqrt(share);
  }
}

void add_node(Network& network, State& state, Rng& rng) {
  state.hidden.resize(++state.nodes * network.width());
  State candidate = state;
  for (int attempt = 0; attempt < 4; ++attempt) {
    set_node(network, candidate, state.nodes - 1, 0.4 * std::pow(6, rng.uniform()), rng);
    network.evaluate(candidate, 1);
    if (attempt == 0 || candidate.log_likelihood > state.log_likelihood) state = candidate;
  }
}

}  // namespace bann::support::collapsed
