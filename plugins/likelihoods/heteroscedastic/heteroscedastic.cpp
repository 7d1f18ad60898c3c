// Independent errors whose scale the model predicts, with a second output that is its log (Nix and
// Weigend 1994; Williams 1996).
#include <algorithm>
#include <array>
#include <boost/math/distributions/students_t.hpp>
#include <cmath>
#include <numbers>
#include <optional>

#include "bann/likelihood.hpp"
#include "bann/plugin.hpp"
#include "bann/support/joint_errors.hpp"
#include "bann/support/statistics.hpp"
#include "bent_normal.hpp"
#include "kernel.hpp"

namespace bann::location_scale {
namespace {

using std::size_t;

/// Of the normal priors of its own parameters. Noise of 1e-4 times the target's spread lies within
/// twice the offset's. The power's is nearly even from 1 to 2, and the skew's leans to none.
constexpr std::array prior_deviations{5.0, 1.6, 0.5};
/// Near the rounding of doubles. It keeps every scale above zero, in single precision too.
constexpr double least_scale = 1e-15;
/// With more, the t is as good as normal, and single precision would round its density away.
constexpr double most_degrees = 1000;
constexpr double log_two_pi = 1.8378770664093454836;

/// From the target's own units to the model's. A transform is taken at the centre of the scale.
double floor_for_model(double floor, const Scale& scale) {
  return floor > 0 ? floor * std::exp(scale.log_jacobian(scale.to_original(0))) : 0;
}

double log_constant(double degrees) {
  if (degrees == 0) return -log_two_pi / 2;
  return support::log_gamma((degrees + 1) / 2) - support::log_gamma(degrees / 2) -
         (std::log(degrees * std::numbers::pi) / 2);
}

/// Its own parameters are an offset to every row's log scale, and those of a Shape if it has one.
class Heteroscedastic final : public Likelihood, public support::Margin {
 public:
  Heteroscedastic(const Options& options, double floor, const Dataset& data)
      : floor_(std::max(least_scale, floor_for_model(floor, data.target_scale))),
        degrees_(options.has("degrees") ? options.real("degrees") : 0),
        per_reach_(options.has("max_ratio") ? 2 / std::log(options.real("max_ratio")) : 0),
        log_constant_(log_constant(degrees_)),
        shaped_(options.flag("infer_shape")) {
    if (shaped_ && degrees_ > 0)
      options.fail("degrees", "give `degrees` or `infer_shape`, not both");
  }

  size_t outputs() const override { return 2; }
  bool heavy_tailed() const override { return degrees_ > 0; }
  bool scores_blocks() const override { return true; }
  bool has_distribution() const override { return true; }
  bool has_curvature() const override { return !shaped_; }

  std::vector<OwnParameter> parameters() const override {
    if (!shaped_) return {{"log_noise_scale", 0}};
    return {{"log_noise_scale", 0}, {"noise_tails", 0}, {"noise_skew", 0}};
  }

  double log_prior(std::span<const double> own, std::span<double> gradient) override {
    double sum = 0;
    for (size_t k = 0; k < own.size(); ++k) {
      const double z = own[k] / prior_deviations.at(k);
      if (!gradient.empty()) gradient[k] = -z / prior_deviations.at(k);
      sum -= (((z * z) + log_two_pi) / 2) + std::log(prior_deviations.at(k));
    }
    return sum;
  }

  void draw_parameters(std::span<double> own, Rng& rng) override {
    for (size_t k = 0; k < own.size(); ++k) own[k] = prior_deviations.at(k) * rng.normal();
  }

  /// The offset that gives the standardised errors a mean square of one, the floor aside.
  void start(const Rows& rows, std::span<const double> outputs, std::span<double> own) override {
    double squares = 0;
    for (size_t i = 0; i < rows.size(); ++i) {
      squares +=
          std::pow((rows.target()[i] - outputs[i]) *
                       std::exp(-outputs[rows.size() + i] * squash(outputs[rows.size() + i])),
                   2);
    }
    const double offset = std::log(squares / static_cast<double>(rows.size())) / 2;
    if (std::isfinite(offset)) own[0] = offset;
  }

  double log_density(std::span<const double> own, const Rows& rows, std::span<const double> outputs,
                     std::span<double> output_gradient, std::span<double> own_gradient) override {
    std::ranges::fill(own_gradient, 0.0);
    double* const slopes = output_gradient.empty() ? nullptr : output_gradient.data();
    return add_rows<double>(
        own, {rows.size(), rows.target().data(), outputs.data(), slopes, rows.size()},
        own_gradient);
  }

  double score(std::span<const double> own, const RowBlock<float>& block,
               std::span<double> own_gradient) const override {
    return add_rows(own, in_place(block), own_gradient);
  }

  double score(std::span<const double> own, const RowBlock<double>& block,
               std::span<double> own_gradient) const override {
    return add_rows(own, in_place(block), own_gradient);
  }

  void pointwise(std::span<const double> own, const Rows& rows, std::span<const double> outputs,
                 std::span<double> out) override {
    const ToNormal to_normal(shape(own).value_or(Shape()));
    each_row(own, outputs, [&](size_t i, double location, double scale) {
      const double x = (rows.target()[i] - location) / scale;
      const auto [z, log_slope] = shaped_ ? to_normal(x) : ToNormal::Value{x, 0};
      const double misfit = degrees_ > 0 ? (degrees_ + 1) * std::log1p(z * z / degrees_) : z * z;
      out[i] = log_constant_ + log_slope - std::log(scale) - (misfit / 2);
    });
  }

  void distribution(std::span<const double> own, const Rows& /*rows*/,
                    std::span<const double> outputs, std::span<const double> values,
                    std::span<double> out) override {
    const ToNormal to_normal(shape(own).value_or(Shape()));
    each_row(own, outputs, [&](size_t i, double location, double scale) {
      const double x = (values[i] - location) / scale;
      const double z = shaped_ ? to_normal(x).z : x;
      out[i] = degrees_ > 0 && !std::isnan(z) ? cdf(boost::math::students_t(degrees_), z)
                                              : support::normal_cdf(z);
    });
  }

  void quantiles(std::span<const double> own, const Rows& /*rows*/, std::span<const double> outputs,
                 double probability, std::span<double> out) override {
    const double z = degrees_ > 0 ? support::student_t_quantile(probability, degrees_)
                                  : bent(own, support::normal_quantile(probability));
    each_row(own, outputs,
             [&](size_t i, double location, double scale) { out[i] = location + (scale * z); });
  }

  void simulate(std::span<const double> own, const Rows& /*rows*/, std::span<const double> outputs,
                std::span<double> out, Rng& rng) override {
    each_row(own, outputs, [&](size_t i, double location, double scale) {
      if (degrees_ > 0) scale *= std::sqrt(degrees_ / (2 * rng.gamma(degrees_ / 2)));
      out[i] = location + (scale * bent(own, rng.normal()));
    });
  }

  /// For the t, see Lange, Little and Taylor (1989), appendix B.
  void curvature(std::span<const double> own, const Rows& rows, std::span<const double> outputs,
                 std::span<double> out) override {
    const double of_location = degrees_ > 0 ? (degrees_ + 1) / (degrees_ + 3) : 1;
    const double of_log_scale = degrees_ > 0 ? 2 * degrees_ / (degrees_ + 3) : 2;
    std::ranges::fill(out, 0.0);
    each_row(own, outputs, [&](size_t i, double /*location*/, double scale) {
      const double share_predicted =
          (1 - std::pow(floor_ / scale, 2)) * std::pow(squash(outputs[rows.size() + i]), 3);
      out[i] = of_location / (scale * scale);
      out[(3 * rows.size()) + i] = of_log_scale * share_predicted * share_predicted;
    });
  }

  bool predicts_scale() const override { return true; }

  LogScale log_scale(std::span<const double> own, double second_output) const override {
    const double factor = squash(second_output);
    const double predicted = std::exp(2 * ((second_output * factor) + own[0]));
    const double variance = predicted + (floor_ * floor_);
    const double share = predicted / variance;
    return {std::log(variance) / 2, share, share * factor * factor * factor};
  }

  std::unique_ptr<support::ErrorShape> error_shape(std::span<const double> own) const override {
    if (shaped_) return std::make_unique<BentNormal>(*shape(own));
    return degrees_ > 0 ? support::student_shape(degrees_, 0)
                        : std::make_unique<support::ErrorShape>();
  }

 private:
  std::optional<Shape> shape(std::span<const double> own) const {
    return shaped_ ? std::optional(Shape::of(own[1], own[2])) : std::nullopt;
  }

  double bent(std::span<const double> own, double z) const {
    return shaped_ ? shape(own)->from_normal(z) : z;
  }

  /// The factor that keeps an output within reach.
  double squash(double output) const { return 1 / std::sqrt(1 + std::pow(output * per_reach_, 2)); }

  template <class T>
  static Columns<T> in_place(const RowBlock<T>& block) {
    return {block.count, block.targets, block.outputs, block.outputs, block.stride};
  }

  template <class T>
  double add_rows(std::span<const double> own, const Columns<T>& columns,
                  std::span<double> own_gradient) const {
    const Noise noise{own[0], floor_ * floor_, degrees_, per_reach_, shape(own)};
    const Sums sums = sum_rows(noise, columns);
    if (!own_gradient.empty()) own_gradient[0] += sums.by_offset;
    if (!own_gradient.empty() && noise.shape) {
      const auto [power, skew] = *noise.shape;
      own_gradient[1] += sums.by_power * (power - 1) * (2 - power);
      own_gradient[2] += sums.by_skew * (1 - (skew * skew));
    }
    return sums.log_density + (static_cast<double>(columns.count) * log_constant_);
  }

  /// Calls `visit` with each row's index, location and scale.
  template <class Visit>
  void each_row(std::span<const double> own, std::span<const double> outputs, Visit visit) const {
    const size_t count = outputs.size() / 2;
    for (size_t i = 0; i < count; ++i) {
      visit(
          i, outputs[i],
          std::hypot(floor_, std::exp((outputs[count + i] * squash(outputs[count + i])) + own[0])));
    }
  }

  double floor_;
  double degrees_;
  double per_reach_;
  double log_constant_;
  bool shaped_;
};

std::unique_ptr<Likelihood> make(const Options& options, const Dataset& data) {
  const std::vector<double> floors = options.reals("floor");
  if (floors.size() != 1 && floors.size() != 1 + data.other_targets.size())
    options.fail("floor", "give one `floor`, or one for each target");
  const auto margin = [&](size_t target, const Dataset& one) {
    return std::make_unique<Heteroscedastic>(options, floors[target % floors.size()], one);
  };
  if (support::needs_joint_errors(data)) return support::joint_errors(data, margin);
  return margin(0, data);
}

}  // namespace
}  // namespace bann::location_scale

BANN_PLUGIN(registry) {
  using namespace bann;
  registry.add<Likelihood>(
      {
          .name = "heteroscedastic",
          .summary = "independent errors whose size the model predicts too",
          .details =
              "The model gives two outputs for each row: the location, and a log scale s (Nix and "
              "Weigend 1994). An error is √(floor² + exp(2 (s + c))) times a standard normal, or "
              "times "
              "Student's t. The offset c is stored as log_noise_scale and is N(0, 5²), which suits "
              "a "
              "standardised target. A floor keeps repeated rows or a rounded target from being "
              "fitted "
              "with no noise. If the target is transformed, the floor is converted at the centre "
              "of "
              "its scale. With infer_shape the normal is bent into a sinh-arcsinh (Jones and "
              "Pewsey "
              "2009) with the same median. Its tails grow as the normal's to the power 1 + "
              "logistic(noise_tails), and its skew is tanh(noise_skew); those two are N(0, 1.6²) "
              "and "
              "N(0, 0.5²). Unlike Student's t, it leaves a mean when a logarithm is undone.",
          .options = {Option::reals(
                          "floor", 0.0,
                          "the least scale, in the target's own units; or one for each target")
                          .at_least(0),
                      Option::real("max_ratio", {},
                                   "of the largest scale to the least; s then levels off smoothly")
                          .above(1),
                      Option::real("degrees", {}, "of Student's t; absent, the errors are normal")
                          .above(1)
                          .at_most(location_scale::most_degrees),
                      Option::flag("infer_shape", false,
                                   "infers the errors' skew and the weight of their tails")},
      },
      location_scale::make);
}
