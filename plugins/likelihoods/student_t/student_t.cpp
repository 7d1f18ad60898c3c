// Independent errors from Student's t distribution, whose tails let a few wild rows pass without
// widening the limits of all the others. The degrees of freedom, less one, have the gamma(2, 0.1)
// prior of Juárez and Steel (2010).
#include <algorithm>
#include <boost/math/special_functions/digamma.hpp>
#include <cmath>
#include <limits>
#include <numbers>

#include "../noise_prior.hpp"
#include "bann/likelihood.hpp"
#include "bann/plugin.hpp"
#include "bann/support/joint_errors.hpp"
#include "kernel.hpp"

namespace bann::student_t {
namespace {

constexpr double prior_rate = 0.1;
constexpr double most_degrees = 1e6;  // The prior leaves e^-100000 beyond.
/// With more, single precision would round the density away. The prior leaves e^-95 beyond.
constexpr double most_fused_degrees = 1000;

/// What depends on ν alone: the log of the density's constant, and its derivative less that of
/// −ln(ν) / 2.
struct Constant {
  double freedom = 0;
  double log = 0;
  double slope = 0;
};

/// Every block of a pass asks for the same one, so each thread keeps its last.
Constant constant_for(double nu) {
  thread_local Constant last;
  if (last.freedom != nu) {
    last = {nu,
            support::log_gamma((nu + 1) / 2) - support::log_gamma(nu / 2) -
                (std::log(nu * std::numbers::pi) / 2),
            (boost::math::digamma((nu + 1) / 2) - boost::math::digamma(nu / 2)) / 2};
  }
  return last;
}

Columns<double> columns_of(const Rows& rows, std::span<const double> outputs,
                           std::span<double> slopes = {}) {
  return {rows.size(), rows.target().data(), outputs.data(),
          slopes.empty() ? nullptr : slopes.data()};
}

/// Its own parameters are ln σ² and, unless ν is fixed, ln(ν − 1).
class StudentT final : public Likelihood, public support::Margin {
 public:
  StudentT(const Options& options, const Dataset& data)
      : variance_(noise_prior(options, data)),
        fixed_(options.has("freedom") ? options.real("freedom") : 0) {}

  std::vector<OwnParameter> parameters() const override {
    std::vector<OwnParameter> own{{"log_noise_variance", 0}};
    if (fixed_ == 0) own.push_back({"log_freedom_less_one", std::log(4)});
    return own;
  }

  double log_prior(std::span<const double> own, std::span<double> gradient) override {
    if (!gradient.empty()) gradient[0] = variance_.slope(own[0]);
    if (fixed_ > 0) return variance_.log_density(own[0]);
    const double scaled = prior_rate * std::exp(own[1]);
    if (!gradient.empty()) gradient[1] = 2 - scaled;
    return variance_.log_density(own[0]) + (2 * (own[1] + std::log(prior_rate))) - scaled;
  }

  void draw_parameters(std::span<double> own, Rng& rng) override {
    own[0] = variance_.draw(rng);
    if (fixed_ == 0) own[1] = rng.log_gamma(2) - std::log(prior_rate);
  }

  /// A few steps of expectation–maximisation for σ², at each of a few ν; the best is kept.
  void start(const Rows& rows, std::span<const double> outputs, std::span<double> own) override {
    std::vector<double> trial(own.begin(), own.end());
    double best = -std::numeric_limits<double>::infinity();
    for (const double excess : {32.0, 16.0, 8.0, 4.0, 2.0, 1.0, 0.5}) {
      if (fixed_ == 0) trial[1] = std::log(excess);
      for (int step = 0; step < 12; ++step) {
        const double shares = sum_rows(columns_of(rows, outputs), precision(trial), 0).shares;
        trial[0] = variance_.mode(rows.size(), std::exp(trial[0]) * (freedom(trial) + 1) * shares);
      }
      const double density = log_density(trial, rows, outputs, {}, {}) + log_prior(trial, {});
      if (!(density > best)) continue;
      best = density;
      std::ranges::copy(trial, own.begin());
    }
  }

  double log_density(std::span<const double> own, const Rows& rows, std::span<const double> outputs,
                     std::span<double> output_gradient, std::span<double> own_gradient) override {
    std::ranges::fill(own_gradient, 0.0);
    return add_rows(own, columns_of(rows, outputs, output_gradient), own_gradient);
  }

  bool independent_rows() const override { return true; }
  bool scores_blocks() const override { return fixed_ <= most_fused_degrees; }

  double score(std::span<const double> own, const RowBlock<float>& block,
               std::span<double> own_gradient) const override {
    return add_rows<float>(own, {block.count, block.targets, block.outputs, block.outputs},
                           own_gradient);
  }

  double score(std::span<const double> own, const RowBlock<double>& block,
               std::span<double> own_gradient) const override {
    return add_rows<double>(own, {block.count, block.targets, block.outputs, block.outputs},
                            own_gradient);
  }

  void pointwise(std::span<const double> own, const Rows& rows, std::span<const double> outputs,
                 std::span<double> out) override {
    const double constant =
        freedom(own) <= most_degrees ? constant_for(freedom(own)).log - (own[0] / 2) : -INFINITY;
    const double power = (freedom(own) + 1) / 2;
    const double factor = precision(own);
    for (std::size_t i = 0; i < rows.size(); ++i) {
      const double error = rows.target()[i] - outputs[i];
      out[i] = constant - (power * std::log(1 + (factor * error * error)));
    }
  }

  void quantiles(std::span<const double> own, const Rows& /*rows*/, std::span<const double> outputs,
                 double probability, std::span<double> out) override {
    const double shift =
        std::exp(own[0] / 2) * support::student_t_quantile(probability, freedom(own));
    std::ranges::transform(outputs, out.begin(), [&](double output) { return output + shift; });
  }

  void simulate(std::span<const double> own, const Rows& /*rows*/, std::span<const double> outputs,
                std::span<double> out, Rng& rng) override {
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      const double chi_squared = 2 * rng.gamma(freedom(own) / 2);
      out[i] = outputs[i] + (rng.normal() / std::sqrt(precision(own) * chi_squared));
    }
  }

  bool heavy_tailed() const override { return true; }

  LogScale log_scale(std::span<const double> own, double /*second_output*/) const override {
    return {own[0] / 2, 0.5};
  }

  std::unique_ptr<support::ErrorShape> error_shape(std::span<const double> own) const override {
    const double nu = std::min(freedom(own), most_degrees);
    return support::student_shape(nu, fixed_ > 0 ? 0 : nu - 1);
  }

 private:
  double freedom(std::span<const double> own) const {
    return fixed_ > 0 ? fixed_ : 1 + std::exp(own[1]);
  }
  double precision(std::span<const double> own) const { return std::exp(-own[0]) / freedom(own); }

  template <class T>
  double add_rows(std::span<const double> own, const Columns<T>& columns,
                  std::span<double> own_gradient) const {
    const double nu = freedom(own);
    const double factor = std::exp(-own[0]) / nu;
    const Sums sums = sum_rows(columns, factor, (nu + 1) * factor);
    if (!(nu <= most_degrees) || std::isnan(sums.shares)) {
      return -std::numeric_limits<double>::infinity();
    }
    const auto count = static_cast<double>(columns.count);
    const Constant constant = constant_for(nu);
    if (!own_gradient.empty()) {
      const double by_log_variance = (((nu + 1) * sums.shares) - count) / 2;
      own_gradient[0] += by_log_variance;
      if (fixed_ == 0) {
        own_gradient[1] +=
            (nu - 1) * ((count * constant.slope) - (sums.logs / 2) + (by_log_variance / nu));
      }
    }
    return (count * (constant.log - (own[0] / 2))) - ((nu + 1) * sums.logs / 2);
  }

  LogVariancePrior variance_;
  double fixed_;
};

std::unique_ptr<Likelihood> make(const Options& options, const Dataset& data) {
  if (!support::needs_joint_errors(data)) return std::make_unique<StudentT>(options, data);
  return support::joint_errors(data, [&](std::size_t /*target*/, const Dataset& one) {
    return std::make_unique<StudentT>(options, one);
  });
}

}  // namespace
}  // namespace bann::student_t

BANN_PLUGIN(registry) {
  using namespace bann;
  registry.add<Likelihood>(
      {
          .name = "student-t",
          .summary = "independent errors with heavy tails, for data with outliers",
          .details =
              "Errors are σ times Student's t. σ² has a scaled-inverse-χ²(degrees, scale) prior. "
              "The degrees of freedom, less one so that a mean exists, are gamma with shape 2 "
              "and rate 0.1 (after Juárez and Steel 2010). Once a log or a root of the target is "
              "undone there may be no mean, and the median is given.",
          .options = with_noise_prior(
              {Option::real("freedom", {},
                            "fixes the t's degrees of freedom; absent, they are inferred")
                   .above(1)
                   .at_most(student_t::most_degrees)}),
      },
      student_t::make);
}
