// Normal errors whose spread changes with the model's output, and which persist from one step to
// the next. The autoregression acts on the standardised errors, as Evin, Kavetski, Thyer and
// Kuczera (2013) advise. Their deviation is linear in the flow; ours is so at high flows, and bends
// at low ones so as never to reach zero.
#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>

#include "../noise_prior.hpp"
#include "bann/likelihood.hpp"
#include "bann/plugin.hpp"
#include "bann/recipe.hpp"
#include "filter.hpp"
#include "kernel.hpp"

namespace bann::heteroscedastic {
namespace {

constexpr double growth_deviation = 3;  // of its normal prior
constexpr double log_two_pi = 1.8378770664093454836;

/// Its own parameters are ln σ², the growth and, unless errors are independent, atanh φ.
class HeteroscedasticAr1 final : public Likelihood {
 public:
  HeteroscedasticAr1(const Options& options, const Dataset& data)
      : variance_(noise_prior(options, data)), correlated_(options.flag("correlated")) {
    if (!correlated_ || data.recipe.empty()) return;
    const Recipe recipe = Recipe::from(data.recipe);
    if (recipe.lead > 1 || recipe.nearest_target_lag() > 1) {
      options.fail("correlated",
                   "each prediction would use the target of the step before, which a forecast made "
                   "further ahead cannot know; set correlated = false, or fit one step ahead and "
                   "use `bann predict --ahead`");
    }
  }

  bool takes_censoring() const override { return true; }

  std::vector<OwnParameter> parameters() const override {
    std::vector<OwnParameter> own{{"log_noise_variance", 0}, {"noise_growth", 0}};
    if (correlated_) own.push_back({"atanh_noise_correlation", 0});
    return own;
  }

  double log_prior(std::span<const double> own, std::span<double> gradient) override {
    const double z = own[1] / growth_deviation;
    double sum =
        variance_.log_density(own[0]) - (((z * z) + log_two_pi) / 2) - std::log(growth_deviation);
    if (correlated_) sum -= std::numbers::ln2 + (2 * std::log(std::cosh(own[2])));  // φ is uniform
    if (gradient.empty()) return sum;
    gradient[0] = variance_.slope(own[0]);
    gradient[1] = -z / growth_deviation;
    if (correlated_) gradient[2] = -2 * std::tanh(own[2]);
    return sum;
  }

  void draw_parameters(std::span<double> own, Rng& rng) override {
    own[0] = variance_.draw(rng);
    own[1] = growth_deviation * rng.normal();
    if (correlated_) own[2] = std::atanh(rng.uniform(-1, 1));
  }

  /// For each of a few growths, the moments of the standardised errors give σ² and φ.
  void start(const Rows& rows, std::span<const double> outputs, std::span<double> own) override {
    std::vector<double> trial(own.size());
    double best = -std::numeric_limits<double>::infinity();
    for (const double growth : {0.0, 0.1, 0.2, 0.4, 0.8, 1.6, 3.2, -0.1, -0.2, -0.4, -0.8}) {
      const Sums sums = sum_rows({.growth = growth}, rows, outputs, {}, work_);
      trial[0] = variance_.mode(rows.size(), sums.squares);
      trial[1] = growth;
      if (correlated_ && sums.squares > 0) {
        trial[2] = std::atanh(std::clamp(sums.by_correlation / sums.squares, -0.99, 0.99));
      }
      const double density = log_density(trial, rows, outputs, {}, {});
      if (!(density > best)) continue;
      best = density;
      std::ranges::copy(trial, own.begin());
    }
  }

  double log_density(std::span<const double> own, const Rows& rows, std::span<const double> outputs,
                     std::span<double> output_gradient, std::span<double> own_gradient) override {
    const Noise noise = noise_of(own);
    const double innovation_variance = 1 - (noise.correlation * noise.correlation);
    const auto set_gradient = [&](const auto& slopes) {
      if (own_gradient.empty()) return;
      own_gradient[0] = slopes.by_log_deviation / 2;
      own_gradient[1] = slopes.by_growth;
      if (correlated_) own_gradient[2] = slopes.by_correlation * innovation_variance;
    };
    if (rows.censored()) {
      const Filtered filtered = filter_rows(noise, rows, outputs, output_gradient);
      set_gradient(filtered);
      return filtered.log_density;
    }
    const Sums sums = sum_rows(noise, rows, outputs, output_gradient, work_);
    set_gradient(sums);
    return -sums.log_widening - (((rows.size() * (log_two_pi + own[0])) + sums.squares +
                                  (sums.links * std::log(innovation_variance))) /
                                 2);
  }

  void pointwise(std::span<const double> own, const Rows& rows, std::span<const double> outputs,
                 std::span<double> out) override {
    each_row(own, rows, outputs, rows.target(), [&](std::size_t i, double mean, double deviation) {
      const double z = (rows.target()[i] - mean) / deviation;
      const double side = rows.censored() ? rows.censoring()[i] : 0;
      out[i] =
          support::NormalUpdate(z, side).log_likelihood - (side == 0 ? std::log(deviation) : 0);
    });
  }

  void quantiles(std::span<const double> own, const Rows& rows, std::span<const double> outputs,
                 double probability, std::span<double> out) override {
    const double z = support::normal_quantile(probability);
    each_row(own, rows, outputs, rows.target(), [&](std::size_t i, double mean, double deviation) {
      out[i] = mean + (deviation * z);
    });
  }

  void simulate(std::span<const double> own, const Rows& rows, std::span<const double> outputs,
                std::span<double> out, Rng& rng) override {
    each_row(own, rows, outputs, out, [&](std::size_t i, double mean, double deviation) {
      out[i] = mean + (deviation * rng.normal());
    });
  }

 private:
  Noise noise_of(std::span<const double> own) const {
    return {.deviation = std::exp(own[0] / 2),
            .growth = own[1],
            .correlation = correlated_ ? std::tanh(own[2]) : 0};
  }

  /// Calls `visit` with each row's mean and deviation, given the observation before it.
  template <class Visit>
  void each_row(std::span<const double> own, const Rows& rows, std::span<const double> outputs,
                std::span<const double> observations, Visit visit) const {
    const Noise noise = noise_of(own);
    // Simulated observations are not censored.
    const bool censored = rows.censored() && observations.data() == rows.target().data();
    Belief last;
    for (std::size_t i = 0; i < rows.size(); ++i) {
      const Belief expected = rows.follows()[i] != 0 ? last.carried(noise.correlation) : Belief();
      const double deviation = deviation_at(noise, outputs[i]);
      const double spread = std::sqrt(expected.variance);
      visit(i, outputs[i] + (deviation * expected.mean), deviation * spread);
      const double error = (observations[i] - outputs[i]) / deviation;
      last = std::isnan(error) ? Belief() : Belief{error, 0};
      if (censored && rows.censoring()[i] != 0 && !std::isnan(error))
        last = expected.updated({(error - expected.mean) / spread, rows.censoring()[i]});
    }
  }

  LogVariancePrior variance_;
  bool correlated_;
  Workspace work_;
};

}  // namespace
}  // namespace bann::heteroscedastic

BANN_PLUGIN(registry) {
  using namespace bann;
  registry.add<heteroscedastic::HeteroscedasticAr1>({
      .name = "heteroscedastic-ar1",
      .summary = "normal errors that grow with the prediction and persist in time",
      .details =
          "Where the model gives f, the error's deviation is σ (b f + √(b² f² + 1)). Errors "
          "over their deviations follow a stationary AR(1) process with correlation φ (Evin "
          "et al. 2013), which starts afresh after a gap. In a table with no order no row "
          "follows another, so the errors are independent and φ has no effect. σ² is "
          "scaled-inverse-χ²(degrees, "
          "scale), the growth b is N(0, 3²) and φ is uniform on (-1, 1); b's prior suits a "
          "standardised target. A prediction uses the error of the step before where that "
          "is known, so the metrics are those of forecasts one step ahead, even if the "
          "target is not an input. After a censored row, what is known of its error is carried on "
          "as a normal with the same mean and variance, which is an approximation.",
      .options = with_noise_prior({Option::flag(
          "correlated", true, "false fixes φ at 0, as a simulation or a lead above 1 needs")}),
  });
}
