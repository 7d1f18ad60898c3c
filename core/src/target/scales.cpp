// The coordinates of a prior that reparameterises the model's parameters.
#include "parts.hpp"

namespace bann {

const Point& Target::Parts::unscaled(const Point& point) {
  natural.position = point.position;
  natural.variances = point.variances;
  natural.log_prior = 0;
  scales.assign(model_size, 0.0);
  prior->log_scales(std::span(point.position).last(prior_size), scales);
  for (std::size_t i = 0; i < model_size; ++i) {
    natural.log_prior += scales[i];
    scales[i] = std::exp(scales[i]);
    natural.position[i] *= scales[i];
  }
  return natural;
}

void Target::Parts::pull_back(std::span<double> gradient, double jacobians) {
  if (gradient.empty()) return;
  scale_slopes.resize(model_size);
  for (std::size_t i = 0; i < model_size; ++i) {
    scale_slopes[i] = (gradient[i] * natural.position[i]) + jacobians;
    gradient[i] *= scales[i];
  }
  prior->backpropagate_scales(std::span(natural.position).last(prior_size), scale_slopes,
                              gradient.last(prior_size));
}

Target Target::reparameterised() const {
  Target result = *this;
  result.rescaled_ = prior().reparameterises();
  return result;
}

void Target::rescale(std::span<double> position, double power) const {
  if (!rescaled_) return;
  std::vector<double> logs(parts_->model_size);
  prior().log_scales(position.last(parts_->prior_size), logs);
  for (std::size_t i = 0; i < logs.size(); ++i) position[i] *= std::exp(power * logs[i]);
}

}  // namespace bann
