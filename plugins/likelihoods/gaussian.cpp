// Independent normal errors with one variance (Kingston 2006, §4.2.3.1).
#include <cmath>
#include <numbers>
#include <utility>

#include "bann/likelihood.hpp"
#include "bann/plugin.hpp"
#include "bann/support/joint_errors.hpp"
#include "bann/support/statistics.hpp"
#include "noise_prior.hpp"

namespace {

using namespace bann;

class Gaussian : public Likelihood {
 public:
  explicit Gaussian(Variance noise) : noise_(std::move(noise)) {}

  std::optional<Variance> normal_noise() const override { return noise_; }

  double log_density(std::span<const double> own, const Rows& rows, std::span<const double> outputs,
                     std::span<double> output_gradient, std::span<double> own_gradient) override {
    const double variance = own[0];
    double squares = 0;
    for (std::size_t i = 0; i < rows.size(); ++i) {
      const double error = rows.target()[i] - outputs[i];
      squares += error * error;
      if (!output_gradient.empty()) output_gradient[i] = error / variance;
    }
    const auto count = static_cast<double>(rows.size());
    if (!own_gradient.empty()) own_gradient[0] = ((squares / variance) - count) / (2 * variance);
    return Variance{.scale = variance}.log_marginal(count, squares);
  }

  void pointwise(std::span<const double> own, const Rows& rows, std::span<const double> outputs,
                 std::span<double> out) override {
    const double constant = -0.5 * std::log(2 * std::numbers::pi * own[0]);
    const double slope = 0.5 / own[0];
    const auto target = rows.target();
    for (std::size_t i = 0; i < rows.size(); ++i) {
      out[i] = constant - (slope * (target[i] - outputs[i]) * (target[i] - outputs[i]));
    }
  }

  void quantiles(std::span<const double> own, const Rows& rows, std::span<const double> outputs,
                 double probability, std::span<double> out) override {
    const double shift = std::sqrt(own[0]) * support::normal_quantile(probability);
    for (std::size_t i = 0; i < rows.size(); ++i) out[i] = outputs[i] + shift;
  }

  void simulate(std::span<const double> own, const Rows& rows, std::span<const double> outputs,
                std::span<double> out, Rng& rng) override {
    const double deviation = std::sqrt(own[0]);
    for (std::size_t i = 0; i < rows.size(); ++i) out[i] = outputs[i] + (deviation * rng.normal());
  }

 private:
  Variance noise_;
};

/// With censored rows or several targets the variance is not conjugate, so its log is sampled.
class GaussianMargin final : public support::Margin {
 public:
  explicit GaussianMargin(const Variance& noise) : log_fixed_(std::log(noise.scale)) {
    if (!noise.fixed()) prior_.emplace(noise);
  }

  std::vector<OwnParameter> parameters() const override {
    if (!prior_) return {};
    return {{"log_noise_variance", 0}};
  }

  double log_prior(std::span<const double> own, std::span<double> gradient) override {
    if (!gradient.empty()) gradient[0] = prior_->slope(own[0]);
    return prior_ ? prior_->log_density(own[0]) : 0;
  }

  void draw_parameters(std::span<double> own, Rng& rng) override {
    if (prior_) own[0] = prior_->draw(rng);
  }

  void start(const Rows& rows, std::span<const double> outputs, std::span<double> own) override {
    std::vector<double> errors(outputs.begin(), outputs.end());
    support::add_scaled(-1, rows.target(), errors);
    if (prior_) own[0] = prior_->mode(rows.size(), support::dot(errors, errors));
  }

  bool heavy_tailed() const override { return false; }

  LogScale log_scale(std::span<const double> own, double /*second_output*/) const override {
    return {(prior_ ? own[0] : log_fixed_) / 2, 0.5};
  }

  std::unique_ptr<support::ErrorShape> error_shape(std::span<const double> /*own*/) const override {
    return std::make_unique<support::ErrorShape>();
  }

 private:
  double log_fixed_;
  std::optional<LogVariancePrior> prior_;
};

std::unique_ptr<Likelihood> make(const Options& options, const Dataset& data) {
  const auto noise_of = [&](const Dataset& one) {
    return options.has("variance") ? Variance{"noise_variance", options.real("variance")}
                                   : noise_prior(options, one);
  };
  if (!support::needs_joint_errors(data)) return std::make_unique<Gaussian>(noise_of(data));
  return support::joint_errors(data, [&](std::size_t /*target*/, const Dataset& one) {
    return std::make_unique<GaussianMargin>(noise_of(one));
  });
}

}  // namespace

BANN_PLUGIN(registry) {
  registry.add<Likelihood>(
      {
          .name = "gaussian",
          .summary = "independent normal errors with one variance",
          .details =
              "The variance is that of the target as the model sees it, transformed and scaled. "
              "Unless it is fixed, its prior is scaled-inverse-χ²(degrees, scale). Kingston "
              "(2006) does not state these two for the noise; those of the chapter's weights "
              "are 0.1 and 0.01. With censored rows or several targets, the variance is stored as "
              "log_noise_variance.",
          .options = with_noise_prior(
              {Option::real("variance", {}, "fixes the noise; absent, it is inferred").above(0)}),
      },
      make);
}
