// The prior's density, and the Gibbs step for the variances.
#include <algorithm>

#include "parts.hpp"

namespace bann {

bool Target::Parts::in_bounds(std::span<const double> position) const {
  for (std::size_t i = 0; i < layout->lower.size(); ++i) {
    if (!(position[i] >= layout->lower[i] && position[i] <= layout->upper[i])) return false;
  }
  return true;
}

double Target::Parts::log_prior(const Point& point, bool integrated,
                                std::span<double> gradient) const {
  const std::span<const double> position = point.position;
  std::ranges::fill(gradient, 0.0);
  if (!in_bounds(position)) return -HUGE_VAL;
  double sum =
      prior->log_density(position.first(model_size), position.last(prior_size),
                         part(gradient, 0, model_size), part(gradient, prior_offset(), prior_size));
  if (likelihood_size > 0) {
    sum += likelihood->log_prior(position.subspan(model_size, likelihood_size),
                                 part(gradient, model_size, likelihood_size));
  }
  for (std::size_t g = 0; g < groups.size(); ++g) {
    const NormalGroup& group = groups[g];
    const Variance variance = variance_of(group, position);
    const auto count = static_cast<double>(group.members.size());
    const double squares = squares_of(group, position);
    if (integrated || variance.fixed()) {
      sum += variance.log_marginal(count, squares);
    } else {
      sum += log_normal(count, squares, point.variances[g]);
      // The variance's own prior is constant, and left out, unless the position sets its scale.
      if (group.log_scale) sum += variance.log_density(point.variances[g]);
    }
    if (gradient.empty()) continue;
    const double precision = integrated || variance.fixed() ? variance.precision(count, squares)
                                                            : 1 / point.variances[g];
    for (const std::size_t i : group.members) gradient[i] -= precision * position[i];
    if (group.log_scale) {
      gradient[prior_offset() + *group.log_scale] +=
          variance.fixed() ? ((precision * squares) - count) / 2
                           : variance.degrees * (1 - (variance.scale * precision)) / 2;
    }
  }
  return sum;
}

Variance Target::group_variance(std::size_t group, std::span<const double> position) const {
  Variance variance = parts_->variance_of(groups()[group], position);
  variance.name = groups()[group].variance.name;
  return variance;
}

void Target::prior_precision(const Point& point, std::span<double> out) const {
  std::ranges::fill(out, 0.0);
  for (std::size_t g = 0; g < groups().size(); ++g) {
    const NormalGroup& group = groups()[g];
    const Variance variance = parts_->variance_of(group, point.position);
    const double precision = integrated_ || variance.fixed()
                                 ? variance.precision(static_cast<double>(group.members.size()),
                                                      squares_of(group, point.position))
                                 : 1 / point.variances[g];
    for (const std::size_t i : group.members) out[i] = precision;
  }
}

void Target::draw_variances(Point& point, Rng& rng) const {
  for (std::size_t g = 0; g < groups().size(); ++g) {
    const NormalGroup& group = groups()[g];
    point.variances[g] = parts_->variance_of(group, point.position)
                             .draw(static_cast<double>(group.members.size()),
                                   squares_of(group, point.position), rng);
  }
  if (noise() && std::isfinite(point.misfit)) {
    const auto count = static_cast<double>(rows().size());
    const double power = beta_ * weight();
    point.variances.back() = noise()->draw(power * count, power * point.misfit, rng);
  }
  refresh(point);
}

}  // namespace bann
