#include "bann/support/tempering.hpp"

#include <cmath>

#include "bann/error.hpp"

namespace bann::support {

Option inner_sampler_option() {
  return Option::method("sampler", "auto", "makes the moves: a name, or a table with its options");
}

TemperedSampler::TemperedSampler(const std::string& method, const Options& options,
                                 const Target& target)
    : driver_(options.value("sampler"), target), integrated_(target) {
  if (!target.prior().proper()) {
    throw Refusal(method + " starts from the prior, and this one is improper: give it bounds");
  }
  if (sampler().changes_model() || sampler().yields_particles()) {
    throw Refusal(method + " needs a sampler that moves one point of one model; " +
                  options.value("sampler").toml() + " does not");
  }
  integrated_.set_integrated(true);
  for (std::size_t g = 0; g < target.groups().size(); ++g) {
    if (!target.groups()[g].variance.fixed()) scalable_groups_.push_back(g);
  }
}

void TemperedSampler::set_beta(double beta) {
  driver_.target().set_beta(beta);
  integrated_.set_beta(beta);
}

double TemperedSampler::log_likelihood(const Point& point, double beta) const {
  const double result = beta == 0 ? 0 : integrated_.log_likelihood_at(point, beta);
  return std::isnan(result) ? -INFINITY : result;
}

void TemperedSampler::start(Point& point, std::size_t warmup, Rng& rng) {
  draw_variances(point, rng);
  driver_.start(point, warmup, rng);
}

Transition TemperedSampler::move(Point& point, Rng& rng) {
  if (!scalable_groups_.empty()) rescale_group(point, rng);
  return driver_.iterate(point, rng);
}

void TemperedSampler::rescale_group(Point& point, Rng& rng) {
  const auto& members =
      integrated_.groups()[scalable_groups_[rng.below(scalable_groups_.size())]].members;
  // Of the log of the factor: from what the posterior allows to what a vague prior spans.
  constexpr double least_scale = 0.05;
  constexpr double most_scale = 10;
  const double scale = least_scale * std::pow(most_scale / least_scale, rng.uniform());
  const double log_factor = scale * rng.normal();
  Point candidate{.position = point.position, .variances = point.variances};
  for (const std::size_t i : members) candidate.position[i] *= std::exp(log_factor);
  integrated_.evaluate(candidate);
  integrated_.refresh(point);
  const double log_jacobian = static_cast<double>(members.size()) * log_factor;
  if (rng.accept(candidate.log_density - point.log_density + log_jacobian)) {
    point = std::move(candidate);
  }
  draw_variances(point, rng);
}

}  // namespace bann::support
