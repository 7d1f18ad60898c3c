// Linear regression: y = c + Σᵢ wᵢ xᵢ. With the gaussian prior and a fixed noise variance it is
// conjugate, so that its posterior and evidence can be checked against closed forms.
#include <algorithm>
#include <numeric>

#include "bann/model.hpp"
#include "bann/plugin.hpp"
#include "bann/support/linear_algebra.hpp"

namespace bann {
namespace {

/// With several outputs, the slopes of each come in turn, and then their intercepts.
class Linear final : public Model {
 public:
  Linear(const Options& /*options*/, const Dataset& data) : inputs_(data.train.inputs()) {
    layout_.add({"input_weights", Role::input_weight, {"input"}, {inputs_}});
    layout_.add({"output_bias", Role::output_bias, {}, {}});
    layout_.linear = layout_.size();
    layout_.has_gradient = true;
    layout_.has_curvature = true;
  }

  const Layout& layout() const override { return layout_; }

  bool provide_outputs(std::size_t count) override {
    if (count <= 1) return count == 1;
    layout_ = {.outputs = count, .has_gradient = true};
    layout_.add({"input_weights", Role::input_weight, {"output", "input"}, {count, inputs_}});
    layout_.add({"output_bias", Role::output_bias, {"output"}, {count}});
    return true;
  }

  void predict(std::span<const double> parameters, const Rows& rows,
               std::span<double> outputs) override {
    for (std::size_t j = 0; j < layout_.outputs; ++j) {
      const std::span<double> own = outputs.subspan(j * rows.size(), rows.size());
      std::ranges::fill(own, parameters[(layout_.outputs * inputs_) + j]);
      for (std::size_t k = 0; k < inputs_; ++k) {
        support::add_scaled(parameters[(j * inputs_) + k], rows.input(k), own);
      }
    }
  }

  void backpropagate(std::span<const double> /*parameters*/, const Rows& rows,
                     std::span<const double> weights, std::span<double> gradient) override {
    for (std::size_t j = 0; j < layout_.outputs; ++j) {
      const std::span<const double> own = weights.subspan(j * rows.size(), rows.size());
      for (std::size_t k = 0; k < inputs_; ++k) {
        gradient[(j * inputs_) + k] = support::dot(own, rows.input(k));
      }
      gradient[(layout_.outputs * inputs_) + j] = std::reduce(own.begin(), own.end());
    }
  }

  void jacobian(std::span<const double> /*parameters*/, const Rows& rows,
                std::span<double> out) override {
    auto next = out.begin();
    for (std::size_t k = 0; k < rows.inputs(); ++k) {
      next = std::ranges::copy(rows.input(k), next).out;
    }
    std::fill_n(next, rows.size(), 1.0);
  }

  void basis(std::span<const double> parameters, const Rows& rows, std::span<double> out) override {
    jacobian(parameters, rows, out);
  }

 private:
  std::size_t inputs_;
  Layout layout_;
};

}  // namespace
}  // namespace bann

BANN_PLUGIN(registry) {
  registry.add<bann::Linear>(
      {.name = "linear",
       .summary = "Linear regression on the inputs",
       .details = "y = c + Σ w x. With the gaussian prior and a fixed noise variance, the "
                  "posterior and the evidence have closed forms. There are as many outputs as the "
                  "likelihood takes.",
       .defaults = "data = { kind = 'auto' }"});
}
