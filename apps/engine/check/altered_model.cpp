// A model made awkward for a sampler: undefined in part of its space, or bounded.
#include <algorithm>
#include <cmath>
#include <limits>

#include "check.hpp"

namespace bann::check {
namespace {

class AlteredModel final : public Model {
 public:
  AlteredModel(const Registry& registry, const Options& options, const Dataset& data) {
    Value settings = options.table();
    for (const char* own : {"inner", "undefined_above", "bound"}) settings.erase(own);
    inner_ = registry.create<Model>(settings.set("method", options.text("inner")), data);
    inner_->provide_outputs(inner_->layout().outputs);
    layout_ = inner_->layout();
    layout_.fuses = false;
    if (options.has("undefined_above")) limit_ = options.real("undefined_above");
    if (options.has("bound")) {
      // Lopsided, so that errors at the two edges do not cancel.
      layout_.lower.assign(layout_.size(), -options.real("bound") / 2);
      layout_.upper.assign(layout_.size(), options.real("bound"));
      for (Node& node : layout_.nodes) node.odd = false;
    }
  }

  const Layout& layout() const override { return layout_; }

  void predict(std::span<const double> parameters, const Rows& rows,
               std::span<double> outputs) override {
    inner_->predict(parameters, rows, outputs);
    spoil(parameters, outputs);
  }
  void backpropagate(std::span<const double> parameters, const Rows& rows,
                     std::span<const double> weights, std::span<double> gradient) override {
    inner_->backpropagate(parameters, rows, weights, gradient);
    spoil(parameters, gradient);
  }
  double squared_error(std::span<const double> parameters, const Rows& rows,
                       std::span<double> gradient, Precision precision) override {
    double error = inner_->squared_error(parameters, rows, gradient, precision);
    spoil(parameters, gradient);
    spoil(parameters, {&error, 1});
    return error;
  }
  void jacobian(std::span<const double> parameters, const Rows& rows,
                std::span<double> out) override {
    inner_->jacobian(parameters, rows, out);
    spoil(parameters, out);
  }
  void basis(std::span<const double> parameters, const Rows& rows, std::span<double> out) override {
    inner_->basis(parameters, rows, out);
    spoil(parameters, out);
  }

 private:
  // The region respects a network's symmetries, which a sampler may rely on.
  void spoil(std::span<const double> parameters, std::span<double> out) const {
    const Group& group = layout_.groups.front();
    if (std::ranges::any_of(parameters.subspan(group.offset, group.size()),
                            [&](double value) { return std::abs(value) > limit_; })) {
      std::ranges::fill(out, std::numeric_limits<double>::quiet_NaN());
    }
  }

  std::unique_ptr<Model> inner_;
  Layout layout_;
  double limit_ = std::numeric_limits<double>::infinity();
};

}  // namespace

void add_altered_model(Registry& registry, const Value& inner) {
  std::vector<Option> options = registry.find(Kind::model, inner).options;
  options.push_back(Option::text("inner", inner, "the model that is wrapped"));
  options.push_back(
      Option::real("undefined_above", {}, "NaN if the first group reaches this size"));
  options.push_back(Option::real("bound", {}, "parameters lie between −bound / 2 and bound"));
  registry.add<Model>(
      {.name = "altered", .summary = "a test problem", .options = std::move(options)},
      [&registry](const Options& given, const Dataset& data) {
        return std::make_unique<AlteredModel>(registry, given, data);
      });
}

}  // namespace bann::check
