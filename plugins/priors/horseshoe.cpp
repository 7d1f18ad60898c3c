// The regularised horseshoe (Carvalho, Polson and Scott 2010; Piironen and Vehtari 2017). A weight
// is N(0, σ²) with 1/σ² = 1/(τλ)² + 1/slab², where λ is its own and τ its layer's, both
// half-Cauchy.
//
// A weight that the data leave free sits in a funnel with its λ, and one that they fix sits on a
// curved ridge if it is non-centred. So samplers move it in units of its rough posterior deviation,
// (1/σ² + information)^−½, which is non-centred while σ is small and centred once σ is large.
#include <algorithm>
#include <cmath>
#include <numbers>

#include "bann/plugin.hpp"
#include "bann/prior.hpp"
#include "groups.hpp"

namespace {

using namespace bann;
using std::size_t;
using std::numbers::pi;

class Horseshoe final : public Prior {
 public:
  Horseshoe(const Options& options, const PriorContext& context)
      : slab_precision_(std::pow(options.real("slab"), -2)),
        information_(options.real("centring") * static_cast<double>(context.data.train.size())) {
    const Layout& layout = context.model.layout();
    if (!layout.lower.empty()) throw Refusal("horseshoe needs parameters with no bounds");
    for (const Group& group : layout.groups) {
      if (group.role == Role::other) {
        throw Refusal("horseshoe needs a model of weights and biases, and '" + group.name +
                      "' is neither");
      }
      if (group.role == Role::hidden_bias || group.role == Role::output_bias) {
        biases_.push_back(
            whole_group(group, {group.name + "_variance", std::pow(options.real("bias"), 2)}));
      } else {
        add_layer(group, options.real("scale"));
      }
    }
  }

  std::vector<NormalGroup> normal_groups() const override { return biases_; }
  std::vector<OwnParameter> parameters() const override { return own_; }

  double log_density(std::span<const double> model, std::span<const double> own,
                     std::span<double> model_gradient, std::span<double> own_gradient) override {
    take(own);
    double sum = 0;
    for (size_t k = 0; k < own.size(); ++k) {
      sum += std::log(2 / (pi * (1 + inverse_squares_[k]))) - own[k];
      if (!own_gradient.empty()) own_gradient[k] += 1 - (2 / (1 + inverse_squares_[k]));
    }
    for (const Weight& weight : weights_) {
      const double precision = weight.shrinkage + slab_precision_;
      const double value = model[weight.index];
      sum += (std::log(precision / (2 * pi)) - (precision * value * value)) / 2;
      if (model_gradient.empty()) continue;
      model_gradient[weight.index] -= precision * value;
      weight.add_slope(weight.shrinkage * ((value * value) - (1 / precision)), own_gradient);
    }
    return sum;
  }

  void draw(std::span<double> model, std::span<double> own, Rng& rng) override {
    for (double& value : own) value = std::log(std::tan(pi / 2 * rng.uniform()));
    take(own);
    for (const Weight& weight : weights_) {
      model[weight.index] = rng.normal() / std::sqrt(weight.shrinkage + slab_precision_);
    }
  }

  bool reparameterises() const override { return true; }
  void log_scales(std::span<const double> own, std::span<double> out) override {
    take(own);
    for (const Weight& weight : weights_) out[weight.index] = weight.log_scale;
  }
  void backpropagate_scales(std::span<const double> own, std::span<const double> slopes,
                            std::span<double> own_gradient) override {
    take(own);
    for (const Weight& weight : weights_) {
      const double share = weight.shrinkage / (weight.shrinkage + slab_precision_ + information_);
      weight.add_slope(share * slopes[weight.index], own_gradient);
    }
  }

 private:
  struct Weight {
    size_t index;
    size_t global;  ///< the places among the prior's own parameters of ln(τ / τ₀) and of ln λ
    size_t local;
    double usual_precision;  ///< 1 / τ₀²
    double shrinkage = 0;    ///< 1 / (τλ)²
    double log_scale = 0;

    void add_slope(double slope, std::span<double> own_gradient) const {
      own_gradient[global] += slope;
      own_gradient[local] += slope;
    }
  };

  /// One evaluation asks five times about the same values, whose exponentials are most of its cost.
  void take(std::span<const double> own) {
    if (std::ranges::equal(own, taken_)) return;
    taken_.assign(own.begin(), own.end());
    inverse_squares_.resize(own.size());
    std::ranges::transform(own, inverse_squares_.begin(),
                           [](double x) { return std::exp(-2 * x); });
    for (Weight& weight : weights_) {
      weight.shrinkage =
          weight.usual_precision * inverse_squares_[weight.global] * inverse_squares_[weight.local];
      weight.log_scale = -std::log(weight.shrinkage + slab_precision_ + information_) / 2;
    }
  }

  void add_layer(const Group& group, double scale) {
    const size_t global = own_.size();
    const double usual_precision = std::max<size_t>(fan_in(group), 1) / (scale * scale);
    own_.push_back({group.name + "_log_global"});
    const std::vector<std::string> names = names_of({&group, 1});
    for (size_t i = 0; i < names.size(); ++i) {
      weights_.push_back({group.offset + i, global, own_.size(), usual_precision});
      own_.push_back({group.name + "_log_local" + names[i].substr(group.name.size())});
    }
  }

  double slab_precision_;
  double information_;
  std::vector<NormalGroup> biases_;
  std::vector<Weight> weights_;
  std::vector<OwnParameter> own_;
  std::vector<double> taken_;
  std::vector<double> inverse_squares_;  ///< of each λ, and each τ / τ₀
};

}  // namespace

BANN_PLUGIN(registry) {
  registry.add<Horseshoe>({
      .name = "horseshoe",
      .summary = "shrinks most weights towards zero, and leaves a few free",
      .details =
          "The regularised horseshoe of Piironen and Vehtari (2017), with a slab of fixed width. "
          "Each weight has a local scale λ, which is half-Cauchy, and each layer a global scale τ, "
          "which is half-Cauchy times τ₀ = `scale` / √n for n inputs to a node. They are stored as "
          "ln λ and ln(τ / τ₀). Biases are normal. It reparameterises the weights, so samplers "
          "that work on the network itself refuse it. The defaults suit standardised data.",
      .options = {Option::real("scale", 1.0, "τ₀, times √n").above(0),
                  Option::real("slab", 2.0, "the largest standard deviation of a weight").above(0),
                  Option::real("bias", 1.0, "the biases' standard deviation").above(0),
                  Option::real("centring", 0.1,
                               "what a row is taken to tell of a weight, as a precision; 0 is "
                               "wholly non-centred. It changes only how well chains mix")
                      .at_least(0)},
  });
}
