#include "bann/support/annealed_path.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <utility>

#include "bann/error.hpp"
#include "bann/sampler.hpp"
#include "bann/support/leapfrog.hpp"
#include "bann/support/linear_algebra.hpp"
#include "bann/support/log_uniform.hpp"

namespace bann::support {
namespace {

using std::size_t;

constexpr double normal_step_size = 0.55;   // a trajectory is then a third of a normal's period
constexpr double friction = 0.5;            // takes away the heat of annealing in about that time
constexpr LogUniform step_shares{0.45, 1};  // so that no period resonates

/// A point on its way, and ln(density / normal) there.
struct Traveller {
  std::vector<double> at;
  std::vector<double> momentum;
  double log_ratio = 0;

  double energy(double power) const {
    return ((dot(at, at) + dot(momentum, momentum)) / 2) - (power * log_ratio);
  }
};

double log_ratio_at(const PathDensity& density, std::span<const double> at) {
  const double log_two_pi = std::log(2 * std::numbers::pi);
  const double ratio =
      density.log_density(at) + ((dot(at, at) + (static_cast<double>(at.size()) * log_two_pi)) / 2);
  return std::isfinite(ratio) ? ratio : -INFINITY;
}

/// The levels crowd at the ends: the normal strays off a bent ridge, and the ridge outruns it.
double power_at(size_t level, size_t levels) {
  const double share = static_cast<double>(level) / static_cast<double>(levels + 1);
  return std::pow(std::sin(std::numbers::pi / 2 * share), 2);
}

/// Returns the probability of accepting.
double move(const PathDensity& density, double power, double step_size, Traveller& traveller,
            Rng& rng) {
  constexpr size_t steps = AnnealedPath::level_cost - 1;
  refresh_momentum(std::exp(-friction * step_size * steps), traveller.momentum, rng);
  Traveller end = traveller;
  std::vector<double> gradient(end.at.size());
  const auto drift = [&](double time) { add_scaled(time, end.momentum, end.at); };
  const auto kick = [&](double time) {
    if (!density.gradient(end.at, gradient)) return false;
    add_scaled(time * power, gradient, end.momentum);
    add_scaled(time * (power - 1), end.at, end.momentum);
    return true;
  };
  const bool arrived = leapfrog(steps, step_size * step_shares.draw(rng), drift, kick);
  end.log_ratio = arrived ? log_ratio_at(density, end.at) : -INFINITY;
  const double acceptance = acceptance_probability(traveller.energy(power) - end.energy(power));
  if (rng.uniform() < acceptance) {
    traveller = std::move(end);
  } else {
    for (double& value : traveller.momentum) value = -value;
  }
  return acceptance;
}

}  // namespace

PathEnd AnnealedPath::follow(const PathDensity& density, Towards towards, std::vector<double>& at,
                             Rng& rng) const {
  Traveller traveller{at, std::vector<double>(at.size()), log_ratio_at(density, at)};
  if (std::isinf(traveller.log_ratio)) return {.log_weight = -INFINITY, .acceptance = 1};
  rng.normals(traveller.momentum);
  PathEnd result{.acceptance = levels == 0 ? 1.0 : 0.0};
  for (size_t done = 0;; ++done) {
    check_interrupt();
    const size_t below = towards == Towards::density ? done : levels - done;
    result.log_weight +=
        (power_at(below + 1, levels) - power_at(below, levels)) * traveller.log_ratio;
    if (done == levels) break;
    const double power = power_at(towards == Towards::density ? below + 1 : below, levels);
    // The two ends' curvatures add, and each allows a step of one over its root.
    const double step =
        1 / std::hypot(std::sqrt(power) / step_size, std::sqrt(1 - power) / normal_step_size);
    result.acceptance += move(density, power, step, traveller, rng) / static_cast<double>(levels);
  }
  at = std::move(traveller.at);
  return result;
}

void AnnealedPath::tune(double acceptance) {
  constexpr double wanted = 0.75;    // high, since a rejection reverses the momentum
  constexpr double gain = 2;         // about one over the slope of acceptance in the log step
  constexpr double shortest = 0.01;  // rejections at a wall, or for rounding, have no cure here
  if (levels == 0) return;
  step_size =
      std::clamp(step_size * std::exp(gain * (acceptance - wanted)), shortest, normal_step_size);
}

}  // namespace bann::support
