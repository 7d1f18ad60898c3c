#include "non_centred.hpp"

#include <algorithm>
#include <cmath>

namespace bann::microcanonical {

NonCentred::NonCentred(const Target& target) : target_(target) {
  const auto add = [&](std::size_t index, const Variance& prior) {
    if (prior.fixed()) return;
    inferred_.push_back(index);
    priors_.push_back(prior);
  };
  for (std::size_t g = 0; g < target.groups().size(); ++g) add(g, target.groups()[g].variance);
  if (target.noise()) add(target.groups().size(), *target.noise());
}

void NonCentred::move(std::span<const double> change, Point& point) const {
  const std::size_t size = point.position.size();
  for (std::size_t i = 0; i < size; ++i) point.position[i] += change[i];
  for (std::size_t k = 0; k < inferred_.size(); ++k) {
    const std::size_t v = inferred_[k];
    const double deviation = std::sqrt(point.variances[v]);
    const double growth = std::exp(change[size + k]);
    point.variances[v] *= growth * growth;
    if (!is_group(v)) continue;
    for (const std::size_t i : target_.groups()[v].members) {
      point.position[i] = growth * (point.position[i] + ((deviation - 1) * change[i]));
    }
  }
}

double NonCentred::log_density(const Point& point) const {
  double sum = point.log_density;
  for (std::size_t k = 0; k < inferred_.size(); ++k) {
    const std::size_t v = inferred_[k];
    const double variance = point.variances[v];
    const std::size_t members = is_group(v) ? target_.groups()[v].members.size() : 0;
    sum += (1 + (members / 2.0)) * std::log(variance);  // the Jacobian
    // The target counts a variance's own prior only where the position sets its scale.
    if (!is_group(v) || !target_.groups()[v].log_scale) sum += priors_[k].log_density(variance);
  }
  return sum;
}

void NonCentred::gradient(const Point& point, std::span<double> out) const {
  std::ranges::copy(point.gradient, out.begin());
  for (std::size_t k = 0; k < inferred_.size(); ++k) {
    const std::size_t v = inferred_[k];
    const double variance = point.variances[v];
    double scale = priors_[k].scale;
    double slope = 0;
    if (is_group(v)) {
      const NormalGroup& group = target_.groups()[v];
      if (group.log_scale) scale = target_.group_variance(v, point.position).scale;
      const double deviation = std::sqrt(variance);
      const double precision = 1 / variance;
      for (const std::size_t i : group.members) {
        slope += point.position[i] * (point.gradient[i] + (precision * point.position[i]));
        out[i] *= deviation;
      }
    } else {
      slope = target_.noise_precision(point) * (point.misfit - (variance * target_.rows().size()));
    }
    out[point.position.size() + k] = slope + (priors_[k].degrees * ((scale / variance) - 1));
  }
}

}  // namespace bann::microcanonical
