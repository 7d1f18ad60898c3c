// The passes over the data, and the tempered densities that follow from them.
#include <stdexcept>

#include "bann/error.hpp"
#include "parts.hpp"

namespace bann {

double Target::Parts::misfit(const Point& point, const Rows* batch, std::span<double> gradient,
                             Precision precision) {
  const std::span<const double> position = point.position;
  const auto parameters = position.first(model_size);
  const auto model_gradient = part(gradient, 0, model_size);
  const Rows& rows = batch != nullptr ? *batch : data->train;
  if (noise) return model->squared_error(parameters, rows, model_gradient, precision);
  const auto own_values = position.subspan(model_size, likelihood_size);
  const auto own_gradient = part(gradient, model_size, likelihood_size);
  double log_likelihood = 0;
  if (layout->has_outputs && layout->fuses && likelihood->scores_blocks()) {
    log_likelihood = model->log_likelihood(parameters, rows, *likelihood, own_values,
                                           model_gradient, own_gradient, precision);
  } else if (layout->has_outputs) {
    std::optional<RowSelection> of_batch;
    RowSelection& pass = batch != nullptr ? of_batch.emplace(*model, *batch) : scored;
    const auto outputs = pass.predict(parameters);
    scratch.resize(gradient.empty() ? 0 : outputs.size());
    log_likelihood =
        likelihood->log_density(own_values, pass.rows(), outputs, scratch, own_gradient);
    if (!gradient.empty()) pass.backpropagate(parameters, scratch, model_gradient);
  } else {
    // The model gives the posterior: what is tempered is its ratio to the prior.
    scratch.resize(gradient.size());
    log_likelihood =
        model->log_density(parameters, model_gradient) - log_prior(point, true, scratch);
    for (std::size_t i = 0; i < gradient.size(); ++i) gradient[i] -= scratch[i];
  }
  for (double& slope : gradient) slope *= -2;
  return -2 * log_likelihood;
}

void Target::evaluate(Point& point) { evaluate(point, false, Precision::full); }

void Target::evaluate_with_gradient(Point& point, Precision precision) {
  evaluate(point, true, precision);
}

void Target::evaluate(Point& point, bool with_gradient, Precision precision) {
  check_interrupt();
  point.misfit_gradient.assign(with_gradient ? dimension() : 0, 0.0);
  point.misfit = HUGE_VAL;
  point.estimated = false;
  const Point& natural = rescaled_ ? parts_->unscaled(point) : point;
  if (parts_->in_bounds(natural.position)) {
    point.misfit = parts_->misfit(natural, nullptr, point.misfit_gradient, precision);
    if (rescaled_) parts_->pull_back(point.misfit_gradient, 0);
    ++counts_->evaluations;
    counts_->gradients += with_gradient ? 1 : 0;
  }
  refresh(point);
  counts_->non_finite += point.log_density == -HUGE_VAL ? 1 : 0;
}

void Target::estimate_gradient(Point& point, const Rows& batch, Precision precision) {
  if (!meets(Need::minibatches) || batch.size() == 0) {
    throw std::logic_error(
        "a minibatch needs some rows, and a method that declares Need::minibatches");
  }
  check_interrupt();
  point.misfit_gradient.assign(dimension(), 0.0);
  point.misfit = HUGE_VAL;
  point.estimated = true;
  const Point& natural = rescaled_ ? parts_->unscaled(point) : point;
  if (parts_->in_bounds(natural.position)) {
    const double share = static_cast<double>(batch.size()) / static_cast<double>(rows().size());
    point.misfit = parts_->misfit(natural, &batch, point.misfit_gradient, precision) / share;
    if (rescaled_) parts_->pull_back(point.misfit_gradient, 0);
    for (double& slope : point.misfit_gradient) slope /= share;
    double passes = 0;
    counts_->fraction = std::modf(counts_->fraction + share, &passes);
    counts_->evaluations += static_cast<std::uint64_t>(passes);
    counts_->gradients += static_cast<std::uint64_t>(passes);
  }
  refresh(point);
  counts_->non_finite += point.log_density == -HUGE_VAL ? 1 : 0;
}

void Target::refresh(Point& point) const {
  point.gradient.resize(point.misfit_gradient.size());
  const Point& natural = rescaled_ ? parts_->unscaled(point) : point;
  point.log_prior = parts_->log_prior(natural, integrated_, point.gradient);
  if (rescaled_) {
    point.log_prior += natural.log_prior;
    parts_->pull_back(point.gradient, 1);
  }
  point.log_likelihood = log_likelihood_at(point, beta_);
  point.log_density = point.log_prior + point.log_likelihood;
  if (!std::isfinite(point.log_density)) point.log_density = -HUGE_VAL;
  if (point.gradient.empty()) return;
  const double slope = noise_precision(point) / 2;
  for (std::size_t i = 0; i < point.gradient.size(); ++i) {
    point.gradient[i] -= slope * point.misfit_gradient[i];
  }
}

double Target::log_likelihood_at(const Point& point, double beta) const {
  if (!std::isfinite(point.misfit)) return -HUGE_VAL;
  beta *= weight();
  if (!noise()) return -beta * point.misfit / 2;
  const auto count = static_cast<double>(rows().size());
  if (integrated_) return noise()->log_marginal(beta * count, beta * point.misfit);
  return beta * log_normal(count, point.misfit, point.variances.back());
}

double Target::noise_precision(const Point& point) const {
  const double power = beta_ * weight();
  if (!noise()) return power;
  if (!integrated_) return power / point.variances.back();
  const auto count = static_cast<double>(rows().size());
  return power * noise()->precision(power * count, power * point.misfit);
}

double Target::weight() const { return parts_->weight / temperature(); }
double Target::temperature() const { return parts_->temperature; }
bool Target::may_anneal() const { return !settings().has("annealing"); }

}  // namespace bann
