#include "bann/support/routing.hpp"

#include <algorithm>
#include <cmath>
#include <cstddef>

#include "bann/support/soil.hpp"

namespace bann::support {

Router::Router(const Routing& routing, double days, double fill)
    : routing_(routing), days_(days), stored_(fill * routing.capacity) {
  // The ordinates are the rises of an S-curve.
  const auto from_curve = [](double steps, const auto& curve) {
    std::vector<double> ordinates(static_cast<std::size_t>(std::ceil(steps)));
    for (std::size_t step = 0; step < ordinates.size(); ++step) {
      ordinates[step] = curve(std::min(step + 1.0, steps)) - curve(step + 0.0);
    }
    return UnitHydrograph{ordinates, std::vector<double>(ordinates.size() + 1)};
  };
  const double base = routing.delay / days;
  const auto rise = [&](double step) { return std::pow(step / base, 2.5); };
  to_store_ = from_curve(base, rise);
  to_river_ = from_curve(2 * base, [&](double step) {
    return step <= base ? rise(step) / 2 : 1 - (rise((2 * base) - step) / 2);
  });
}

double Router::UnitHydrograph::pass(double water) {
  for (std::size_t step = 0; step < ordinates.size(); ++step) {
    due[step] = due[step + 1] + (ordinates[step] * water);
  }
  return due.front();
}

double Router::pass(double water) {
  const double level = stored_ / routing_.capacity;
  const double exchange = days_ * routing_.exchange * level * level * level * std::sqrt(level);
  stored_ = std::max(0.0, stored_ + to_store_.pass(0.9 * water) + exchange);
  const double routed = stored_ * outflow_share(stored_ / routing_.capacity, days_);
  stored_ -= routed;
  return routed + std::max(0.0, to_river_.pass(0.1 * water) + exchange);
}

}  // namespace bann::support
