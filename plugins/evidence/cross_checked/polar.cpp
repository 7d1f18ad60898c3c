#include "polar.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace bann::evidence {
namespace {

using support::add_scaled;

/// Of a node's few weights: too short to be worth the support library's dispatch.
double product(std::span<const double> a, const double* b) {
  double sum = 0;
  for (size_t k = 0; k < a.size(); ++k) sum += a[k] * b[k];
  return sum;
}

}  // namespace

PolarCoordinates::PolarCoordinates(CollapsedNetwork& network, State centre)
    : network_(&network),
      centre_(std::move(centre)),
      alignment_(network.alignment_to(centre_)),
      directions_(centre_.nodes, network.inputs()) {
  for (size_t j = 0; j < centre_.nodes; ++j) {
    const auto weights = std::span(centre_.hidden).subspan(j * network.width(), network.inputs());
    add_scaled(1 / std::sqrt(product(weights, weights.data())), weights, directions_.row(j));
  }
}

std::vector<double> PolarCoordinates::coordinates(const State& state) const {
  std::vector<double> result = network_->coordinates(state);
  alignment_.align(result);
  for (size_t j = 0; j < centre_.nodes; ++j) {
    const auto direction = directions_.row(j);
    const auto weights = std::span(result).subspan(j * network_->width(), direction.size());
    const double length = std::sqrt(product(weights, weights.data()));
    const double along = std::log(length) - (product(direction, weights.data()) / length);
    for (size_t k = 0; k < weights.size(); ++k) {
      weights[k] = (weights[k] / length) + (along * direction[k]);
    }
  }
  return result;
}

std::pair<double, double> PolarCoordinates::polar(std::span<const double> coordinates,
                                                  size_t node) const {
  const auto own = coordinates.subspan(node * network_->width(), network_->inputs());
  const double log_length = product(directions_.row(node), own.data());
  return {log_length, std::sqrt(1 - product(own, own.data()) + (log_length * log_length))};
}

bool PolarCoordinates::place(std::span<const double> coordinates, State& state) const {
  if (state.nodes != centre_.nodes) state = centre_;
  network_->place(coordinates, state);
  for (size_t j = 0; j < centre_.nodes; ++j) {
    const auto [log_length, cosine] = polar(coordinates, j);
    if (!(cosine > 0)) return false;
    const double length = std::exp(log_length);
    for (size_t k = 0; k < network_->inputs(); ++k) {
      double& weight = state.hidden[(j * network_->width()) + k];
      weight = length * (weight + ((cosine - log_length) * directions_(j, k)));
    }
  }
  return true;
}

double PolarCoordinates::log_volume(std::span<const double> coordinates) const {
  double sum = 0;
  for (size_t j = 0; j < centre_.nodes; ++j) {
    const auto [log_length, cosine] = polar(coordinates, j);
    const double copies = 2 * static_cast<double>(j + 1);
    sum += (static_cast<double>(network_->inputs()) * log_length) + std::log(copies / cosine);
  }
  return sum;
}

double PolarCoordinates::log_density(std::span<const double> coordinates, State& state,
                                     std::span<double> gradient, Precision precision) const {
  if (!place(coordinates, state)) return -INFINITY;
  const double log_marginal = network_->log_marginal(state, gradient, precision);
  for (size_t j = 0; j < centre_.nodes; ++j) {
    const size_t first = j * network_->width();
    const auto direction = directions_.row(j);
    const auto slopes = gradient.subspan(first, direction.size());
    const auto [log_length, cosine] = polar(coordinates, j);
    const double length = std::exp(log_length);
    const double radial =
        product(slopes, &state.hidden[first]) + static_cast<double>(slopes.size());
    const double along = product(direction, slopes.data());
    for (size_t k = 0; k < slopes.size(); ++k) {
      const double tilt = (coordinates[first + k] - (log_length * direction[k])) / cosine;
      slopes[k] = (radial * direction[k]) + (tilt / cosine) +
                  (length * (slopes[k] - (along * (direction[k] + tilt))));
    }
  }
  return log_marginal + log_volume(coordinates);
}

std::pair<Matrix, double> PolarCoordinates::laplace() const {
  constexpr double nudge = 1e-6;  // large beside rounding, and small beside a mode
  std::vector<double> at = coordinates(centre_);
  const size_t size = at.size();
  State state = centre_;
  std::vector<double> slopes(size);
  double log_mass = log_density(at, state, slopes, Precision::full);
  Matrix curvature(size, size);
  std::vector<double> nudged(size);
  for (size_t i = 0; i < size; ++i) {
    at[i] += nudge;
    log_density(at, state, nudged, Precision::full);
    at[i] -= nudge;
    for (size_t k = 0; k < size; ++k) {
      const double half = (slopes[k] - nudged[k]) / (2 * nudge);
      if (!std::isfinite(half)) return {Matrix::identity(size), -INFINITY};
      curvature(i, k) += half;
      curvature(k, i) += half;
    }
  }
  const support::Spectrum spectrum = support::symmetric_spectrum(curvature);
  curvature = Matrix(size, size);
  for (size_t i = 0; i < size; ++i) {
    const double value = std::max(1.0, std::abs(spectrum.values[i]));
    support::add_outer(value, spectrum.vectors.row(i), curvature);
    log_mass += std::log(2 * std::numbers::pi / value) / 2;
  }
  return {std::move(curvature), std::isfinite(log_mass) ? log_mass : -INFINITY};
}

}  // namespace bann::evidence
