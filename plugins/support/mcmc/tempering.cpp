#include "bann/support/tempering.hpp"

#include <algorithm>
#include <cmath>

#include "bann/error.hpp"
#include "bann/registry.hpp"
#include "bann/support/statistics.hpp"

namespace bann::support {

double effective_share(std::span<const double> log_weights) {
  const double centre = log_mean_exp(log_weights);
  double squares = 0;
  for (const double value : log_weights) squares += std::exp(2 * (value - centre));
  return std::isfinite(centre) ? static_cast<double>(log_weights.size()) / squares : 0;
}

std::vector<std::size_t> resample(std::span<const double> log_weights, Rng& rng) {
  const double centre = log_mean_exp(log_weights);
  std::vector<std::size_t> chosen;
  double due = -rng.uniform();
  for (std::size_t i = 0; i < log_weights.size(); ++i) {
    due += std::exp(log_weights[i] - centre);
    while (static_cast<double>(chosen.size()) < due) chosen.push_back(i);
  }
  // Rounding can leave one too many or too few.
  const std::size_t spare = chosen.empty() ? 0 : chosen.back();
  chosen.resize(log_weights.size(), spare);
  return chosen;
}

Option inner_sampler_option() {
  return Option::method("sampler", "auto", "makes the moves: a name, or a table with its options");
}

Rung::Rung(const std::string& method, const Options& options, const Target& target)
    : target_(std::make_unique<Target>(target)), integrated_(target) {
  if (!target.prior().proper()) {
    throw Refusal(method + " starts from the prior, and this one is improper: give it bounds");
  }
  sampler_ = target.registry().create<Sampler>(options.value("sampler"), *target_);
  if (sampler_->changes_model() || !sampler_->warmed_up(0, 0)) {
    throw Refusal(method + " needs a sampler that moves one point of one model; " +
                  options.value("sampler").toml() + " does not");
  }
  integrated_.set_integrated(true);
  for (std::size_t g = 0; g < target.groups().size(); ++g) {
    if (!target.groups()[g].variance.fixed()) stretchable_.push_back(g);
  }
}

void Rung::set_beta(double beta) {
  target_->set_beta(beta);
  integrated_.set_beta(beta);
}

double Rung::log_likelihood(const Point& point, double beta) const {
  const double result = beta == 0 ? 0 : integrated_.log_likelihood_at(point, beta);
  return std::isnan(result) ? -INFINITY : result;
}

void Rung::start(Point& point, std::size_t warmup, Rng& rng) {
  receive(point, rng);
  begin(*sampler_, *target_, point, warmup, rng);
}

Transition Rung::move(Point& point, Rng& rng) {
  if (!stretchable_.empty()) stretch(point, rng);
  return advance(*sampler_, *target_, point, rng);
}

void Rung::stretch(Point& point, Rng& rng) {
  const auto& members = target_->groups()[stretchable_[rng.below(stretchable_.size())]].members;
  const double scale = 0.05 * std::pow(200, rng.uniform());
  const double log_factor = scale * rng.normal();
  Point candidate{.position = point.position, .variances = point.variances};
  for (const std::size_t i : members) candidate.position[i] *= std::exp(log_factor);
  integrated_.evaluate(candidate);
  integrated_.refresh(point);
  const double log_jacobian = static_cast<double>(members.size()) * log_factor;
  if (rng.accept(candidate.log_density - point.log_density + log_jacobian)) {
    point = std::move(candidate);
  }
  receive(point, rng);
}

}  // namespace bann::support
