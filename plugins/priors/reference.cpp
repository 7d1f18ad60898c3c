// A proper density that is positive wherever the model allows its parameters. A model with no
// outputs gives the whole posterior, and needs one only for chains and tempering to start from.
#include <cmath>
#include <limits>
#include <numbers>

#include "bann/plugin.hpp"
#include "bann/prior.hpp"

namespace {

using namespace bann;

class Reference : public Prior {
 public:
  Reference(const Options& options, const PriorContext& context)
      : scale_(options.real("scale")),
        lower_(context.model.layout().lower),
        upper_(context.model.layout().upper) {
    constexpr double infinity = std::numeric_limits<double>::infinity();
    lower_.resize(context.model.layout().size(), -infinity);
    upper_.resize(lower_.size(), infinity);
  }

  double log_density(std::span<const double> model, std::span<const double> /*own*/,
                     std::span<double> model_gradient,
                     std::span<double> /*own_gradient*/) override {
    const double log_peak = -std::log(scale_ * std::sqrt(2 * std::numbers::pi));
    double sum = 0;
    for (std::size_t i = 0; i < model.size(); ++i) {
      if (bounds(i) == 2) {
        sum -= std::log(upper_[i] - lower_[i]);
        continue;
      }
      const double standard = (model[i] - centre(i)) / scale_;
      sum += log_peak + (bounds(i) * std::numbers::ln2) - (standard * standard / 2);
      if (!model_gradient.empty()) model_gradient[i] -= standard / scale_;
    }
    return sum;
  }

  void draw(std::span<double> model, std::span<double> /*own*/, Rng& rng) override {
    for (std::size_t i = 0; i < model.size(); ++i) {
      if (bounds(i) == 2) {
        model[i] = rng.uniform(lower_[i], upper_[i]);
        continue;
      }
      const double offset = scale_ * rng.normal();
      const bool outside = centre(i) + offset < lower_[i] || centre(i) + offset > upper_[i];
      model[i] = centre(i) + (outside ? -offset : offset);
    }
  }

 private:
  int bounds(std::size_t i) const {
    return (std::isfinite(lower_[i]) ? 1 : 0) + (std::isfinite(upper_[i]) ? 1 : 0);
  }
  double centre(std::size_t i) const {
    if (std::isfinite(lower_[i])) return lower_[i];
    return std::isfinite(upper_[i]) ? upper_[i] : 0;
  }

  double scale_;
  std::vector<double> lower_;
  std::vector<double> upper_;
};

}  // namespace

BANN_PLUGIN(registry) {
  registry.add<Reference>({
      .name = "reference",
      .summary = "normal, half-normal or flat, as each parameter has no bound, one or two",
      .details = "The default for a model with no outputs. Such a model gives its whole "
                 "posterior, and its prior is only where chains and tempering start.",
      .options = {Option::real("scale", 3.0, "the deviation, about 0 or the one bound").above(0)},
  });
}
