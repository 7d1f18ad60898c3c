// Independent logistic errors of unknown scale. Replace the density and quantiles with your own.
// For counts or classes, start from `bann plugin new likelihood NAME --discrete`.
#include <bann/likelihood.hpp>
#include <cmath>
#include <numbers>

#include <bann/plugin.hpp>

namespace {

using namespace bann;

class MyMethod : public Likelihood {
 public:
  // Its own parameters are unbounded, and are sampled with the model's. This one is N(−1, 1).
  std::vector<OwnParameter> parameters() const override { return {{"log_scale", -1}}; }
  double log_prior(std::span<const double> own, std::span<double> gradient) override {
    if (!gradient.empty()) gradient[0] = -(own[0] + 1);
    return -(std::pow(own[0] + 1, 2) + std::log(2 * std::numbers::pi)) / 2;
  }
  void draw_parameters(std::span<double> own, Rng& rng) override { own[0] = rng.normal() - 1; }

  double log_density(std::span<const double> own, const Rows& rows, std::span<const double> outputs,
                     std::span<double> output_gradient, std::span<double> own_gradient) override {
    const double scale = std::exp(own[0]);
    double sum = 0;
    double by_log_scale = 0;
    for (std::size_t i = 0; i < rows.size(); ++i) {
      const double error = (rows.target()[i] - outputs[i]) / scale;
      sum += standard_log_density(error) - own[0];
      if (output_gradient.empty()) continue;
      const double pull = std::tanh(error / 2);
      output_gradient[i] = pull / scale;
      by_log_scale += (error * pull) - 1;
    }
    if (!own_gradient.empty()) own_gradient[0] = by_log_scale;
    return sum;
  }

  void pointwise(std::span<const double> own, const Rows& rows, std::span<const double> outputs,
                 std::span<double> out) override {
    for (std::size_t i = 0; i < rows.size(); ++i) {
      out[i] = standard_log_density((rows.target()[i] - outputs[i]) / std::exp(own[0])) - own[0];
    }
  }

  // Prediction limits and simulated observations both come from these.
  void quantiles(std::span<const double> own, const Rows& rows, std::span<const double> outputs,
                 double probability, std::span<double> out) override {
    const double error = std::exp(own[0]) * std::log(probability / (1 - probability));
    for (std::size_t i = 0; i < rows.size(); ++i) out[i] = outputs[i] + error;
  }

 private:
  static double standard_log_density(double error) {
    return -std::abs(error) - (2 * std::log1p(std::exp(-std::abs(error))));
  }
};

}  // namespace

BANN_PLUGIN(registry) {
  registry.add<MyMethod>({.name = "my-method", .summary = "Independent logistic errors"});
}
