#include "persistent_hmc.hpp"

#include <algorithm>
#include <cmath>

#include "bann/support/leapfrog.hpp"

namespace bann::evidence {
namespace {

using support::dot;

constexpr double target_acceptance = 0.85;   // high, since a rejection reverses the momentum
constexpr double most_steps = 16;            // between the other moves
constexpr double slice_drift = 0.08;         // crosses the slice in 25 trajectories
constexpr double shape_gain = 1.0 / 8;       // of the scale's: a shape has more to learn
constexpr double least_log_curvature = -12;  // by when the prior's is all that counts
constexpr double ridge = 0.01;               // keeps a shape from few gradients definite
constexpr double prior_stiffening = 6;       // so that a step is at most 0.4 of its deviation

/// to += factor · matrix · from, for each node's part of the two.
void add_by_node(double factor, const Matrix& matrix, std::span<const double> from,
                 std::span<double> to) {
  for (size_t first = 0; first < from.size(); first += matrix.rows) {
    for (size_t k = 0; k < matrix.rows; ++k) {
      double sum = 0;
      for (size_t l = 0; l < matrix.rows; ++l) sum += matrix(k, l) * from[first + l];
      to[first + k] += factor * sum;
    }
  }
}

}  // namespace

void Walker::launch(Rng& rng) {
  momentum.resize(state.hidden.size());
  rng.normals(momentum);
  slice = rng.uniform(-1, 1);
}

/// The root of the likelihood's curvature in each of a node's parameters, as the variances imply.
std::vector<double> PersistentHmc::stiffnesses(const State& state, double beta) const {
  const double curvature = beta * network_->rows() * static_cast<double>(state.nodes) *
                           state.variances[output_slot] / state.variances[noise_slot];
  std::vector<double> result;
  double reach = 0;
  for (size_t k = 0; k < network_->width(); ++k) {
    // Where nodes are nearly linear, the output bias undoes most of a change in their biases.
    const double leverage =
        k < network_->inputs() ? network_->input_square(k) : std::min(1.0, reach);
    reach += 2 * state.variances[network_->slot(k)] * leverage;
    result.push_back(std::sqrt(curvature * leverage));
  }
  return result;
}

/// The inverse of the Cholesky factor of a node's curvature, the prior's included.
Matrix PersistentHmc::step_matrix(const State& state, std::span<const double> stiffness) const {
  const size_t width = network_->width();
  const double scale = std::exp(log_curvature_);
  Matrix curvature(width, width);
  for (size_t k = 0; k < width; ++k) {
    for (size_t l = 0; l <= k; ++l) {
      curvature(k, l) = scale * stiffness[k] * stiffness[l] * (shape_(k, l) + (k == l ? ridge : 0));
    }
    curvature(k, k) += prior_stiffening / state.variances[network_->slot(k)];
  }
  support::Cholesky factor;
  if (!factor.factor(curvature)) return {width, width};
  Matrix inverse = Matrix::identity(width);
  for (size_t k = 0; k < width; ++k) factor.solve_upper(inverse.row(k));
  return inverse;
}

/// The gradient's covariance is the mean curvature. Each gradient is scaled to one length, so that
/// a few huge ones do not decide it.
void PersistentHmc::learn_shape(std::span<const double> gradient, std::span<const double> stiffness,
                                double gain) {
  const size_t width = stiffness.size();
  std::vector<double> scaled(gradient.size());
  for (size_t i = 0; i < scaled.size(); ++i) scaled[i] = gradient[i] / stiffness[i % width];
  const double weight = gain * static_cast<double>(width) / dot(scaled, scaled);
  if (!std::isnormal(weight)) return;
  for (double& value : shape_.values) value *= 1 - gain;
  for (size_t first = 0; first < scaled.size(); first += width) {
    support::add_outer(weight, std::span(scaled).subspan(first, width), shape_);
  }
}

void PersistentHmc::step(Walker& walker, double beta, Rng& rng, double gain) {
  const State& state = walker.state;
  const std::vector<double> stiffness = stiffnesses(state, beta);
  const Matrix root = step_matrix(state, stiffness);
  const Matrix transposed_root = support::transposed(root);
  const double step_size = rng.uniform(0.7, 1.2);  // varied, so that no period resonates
  std::vector<double> precisions(state.hidden.size());
  for (size_t i = 0; i < precisions.size(); ++i) {
    precisions[i] = 1 / state.variances[network_->slot(i % root.rows)];
  }
  double stride = 0;  // of a step, in the prior's deviations
  for (size_t k = 0; k < root.rows; ++k) {
    stride = std::max(stride, step_size * root(k, k) * std::sqrt(precisions[k]));
  }
  const double count = stride > 1 / most_steps ? std::ceil(1 / stride) : most_steps;
  // The posterior is crossed fastest with little friction; but a rising β heats the stiff
  // directions, and friction must take that heat away.
  const double kept = std::exp(beta < 1 ? -std::sqrt(count * stride) : -count * stride);
  support::refresh_momentum(kept, walker.momentum, rng);
  const auto energy = [&](const State& at, std::span<const double> momentum) {
    double twice = dot(momentum, momentum);
    for (size_t i = 0; i < momentum.size(); ++i)
      twice += precisions[i] * at.hidden[i] * at.hidden[i];
    return (twice / 2) - at.log_likelihood;
  };

  candidate_ = state;
  std::vector<double> momentum = walker.momentum;
  std::vector<double> gradient(momentum.size());
  std::vector<double> force(momentum.size());
  const auto drift = [&](double time) {
    add_by_node(time, transposed_root, momentum, candidate_.hidden);
  };
  const auto kick = [&](double time) {
    // Rough gradients cost acceptance, not accuracy: the energy is exact.
    network_->differentiate(candidate_, beta, gradient, network_->precision_for(state, beta));
    for (size_t i = 0; i < force.size(); ++i)
      force[i] = gradient[i] - (precisions[i] * candidate_.hidden[i]);
    add_by_node(time, root, force, momentum);
    return true;
  };
  support::leapfrog(static_cast<size_t>(count), step_size, drift, kick);
  network_->evaluate(candidate_, beta);
  const double ratio = std::exp(energy(state, walker.momentum) - energy(candidate_, momentum));

  walker.slice = std::remainder(walker.slice + slice_drift, 2.0);
  if (std::abs(walker.slice) < ratio) {
    walker.slice /= ratio;
    std::swap(walker.state, candidate_);
    walker.momentum = std::move(momentum);
    if (gain > 0) learn_shape(gradient, stiffness, gain * shape_gain);
  } else {
    for (double& value : walker.momentum) value = -value;
  }
  const double shortfall = target_acceptance - (std::isnan(ratio) ? 0 : std::min(1.0, ratio));
  log_curvature_ = std::max(least_log_curvature, log_curvature_ + (gain * shortfall));
}

}  // namespace bann::evidence
