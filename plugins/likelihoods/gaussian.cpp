// Independent normal errors with one variance (Kingston 2006, §4.2.3.1).
#include <cmath>
#include <numbers>

#include "bann/likelihood.hpp"
#include "bann/plugin.hpp"
#include "bann/support/statistics.hpp"
#include "noise_prior.hpp"

namespace {

using namespace bann;

class Gaussian : public Likelihood {
 public:
  Gaussian(const Options& options, const Dataset& data)
      : noise_(options.has("variance") ? Variance{"noise_variance", options.real("variance")}
                                       : noise_prior(options, data)) {}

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

}  // namespace

BANN_PLUGIN(registry) {
  registry.add<Gaussian>({
      .name = "gaussian",
      .summary = "independent normal errors with one variance",
      .details = "The variance is that of the target as the model sees it, transformed and scaled. "
                 "Unless it is fixed, its prior is scaled-inverse-χ²(degrees, scale). Kingston "
                 "(2006) does not state these two for the noise; those of the chapter's weights "
                 "are 0.1 and 0.01.",
      .options = with_noise_prior(
          {Option::real("variance", {}, "fixes the noise; absent, it is inferred").above(0)}),
  });
}
