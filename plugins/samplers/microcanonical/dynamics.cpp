#include "dynamics.hpp"

#include <algorithm>
#include <cmath>

#include "bann/error.hpp"
#include "bann/support/leapfrog.hpp"

namespace bann::microcanonical {
namespace {

using support::add_scaled;
using support::dot;

void normalise(std::span<double> x) {
  const double factor = 1 / std::sqrt(dot(x, x));
  for (double& value : x) value *= factor;
}

}  // namespace

Dynamics::Dynamics(Target& target)
    : target_(target),
      coordinates_(target),
      preconditioner_(target.layout(), coordinates_.dimension(),
                      coordinates_.dimension() - target.dimension()),
      direction_(coordinates_.dimension()),
      offset_(direction_),
      accepted_(direction_),
      summed_offsets_(direction_),
      gradient_(direction_),
      force_(direction_),
      scratch_(direction_) {
  if (dimension() < 2) {
    throw Refusal("a microcanonical sampler needs two parameters or more. Try nuts");
  }
}

void Dynamics::start_at(const Point& point) {
  coordinates_.gradient(point, gradient_);
  preconditioner_.pull(gradient_, force_);
}

void Dynamics::redirect(Rng& rng) {
  rng.normals(direction_);
  normalise(direction_);
}

void Dynamics::redirect(double lengths, Rng& rng) {
  rng.normals(scratch_);
  for (double& value : direction_) value *= std::exp(-lengths);
  add_scaled(std::sqrt(-std::expm1(-2 * lengths) / dimension()), scratch_, direction_);
  normalise(direction_);
}

// The exact flow of the direction under a fixed force, written so that nothing overflows.
double Dynamics::turn(double step_size) {
  const double strength = std::sqrt(dot(force_, force_));
  if (strength == 0) return 0;
  const auto freedom = static_cast<double>(dimension() - 1);
  const double delta = step_size * strength / freedom;
  const double cosine = dot(direction_, force_) / strength;
  const double decay = std::exp(-delta);
  const double norm = 1 + cosine + ((1 - cosine) * decay * decay);
  const double kept = 2 * decay / norm;
  const double pulled = (1 - decay) * (1 + decay + (cosine * (1 - decay))) / (norm * strength);
  for (std::size_t i = 0; i < dimension(); ++i) {
    direction_[i] = (kept * direction_[i]) + (pulled * force_[i]);
  }
  normalise(direction_);  // against rounding, which a turn away from the force magnifies
  return freedom * (delta + std::log(norm / 2));
}

double Dynamics::leapfrog(Point& point, std::size_t steps, double step_size) {
  double kinetic = 0;
  const auto drift = [&](double distance) {
    add_scaled(distance, direction_, offset_);
    preconditioner_.push(distance, direction_, scratch_);
    coordinates_.move(scratch_, point);
    target_.evaluate_with_gradient(point, Precision::single);
    start_at(point);
    return std::isfinite(point.log_density);
  };
  const auto kick = [&](double distance) { kinetic += turn(distance); };
  return support::leapfrog(steps, step_size, kick, drift) ? kinetic : HUGE_VAL;
}

void Dynamics::rebound(double step_size) {
  for (double& value : direction_) value = -value;
  turn(step_size / 2);  // reversed, this undoes the step's first half
}

bool Dynamics::observe() {
  gradients_.values.insert(gradients_.values.end(), gradient_.begin(), gradient_.end());
  gradients_.columns = dimension();
  add_scaled(1, offset_, summed_offsets_);
  squared_offsets_ += dot(offset_, offset_);
  if (++gradients_.rows < window) return false;

  const double spread =
      (squared_offsets_ - (dot(summed_offsets_, summed_offsets_) / window)) / window;
  if (spread > 0 && std::isnormal(spread)) length_ = std::sqrt(spread);
  preconditioner_.learn(gradients_);
  gradients_ = {};
  squared_offsets_ = 0;
  for (auto* values : {&offset_, &accepted_, &summed_offsets_}) std::ranges::fill(*values, 0.0);
  return true;
}

void Dynamics::state(Archive& archive) {
  archive(preconditioner_, direction_, length_, gradients_, offset_, accepted_, summed_offsets_,
          squared_offsets_);
}

}  // namespace bann::microcanonical
