// What a target can give a method.
#include <algorithm>
#include <cmath>

#include "bann/target.hpp"

namespace bann {
namespace {

/// Null if the target meets the need.
const char* unmet(const Target& target, Need need) {
  const Layout& layout = target.layout();
  const auto unless = [](bool met, const char* words) { return met ? nullptr : words; };
  switch (need) {
    case Need::outputs:
      return unless(layout.has_outputs, "a model with outputs");
    case Need::one_output:
      return unless(layout.has_outputs && layout.outputs == 1, "one output a row");
    case Need::normal_noise:
      return unless(target.noise().has_value(), "a plain gaussian likelihood");
    case Need::gradient:
      return unless(layout.has_gradient, "a gradient");
    case Need::curvature:
      return unless(layout.has_outputs && layout.has_curvature, "the model's curvature");
    case Need::independent_rows:
      return unless(!layout.sequential, "independent rows");
    case Need::no_bounds:
      return unless(layout.lower.empty(), "parameters with no bounds");
    case Need::minibatches:
      return unless(layout.has_outputs && layout.has_gradient && !layout.sequential &&
                        layout.spin_up == 0 && target.likelihood().independent_rows(),
                    "a gradient on any subset of the rows");
    case Need::fitted:
      return unless(std::isfinite(target.temperature()), "draws that have seen the data");
    case Need::untempered:
      return unless(target.temperature() == 1, "chains.temperature = 1");
    case Need::relabelling:
      return unless(layout.nodes.empty() || !target.prior().reparameterises(),
                    "a prior that gives no weight a scale of its own");
  }
  return nullptr;
}

}  // namespace

bool Target::meets(Need need) const { return unmet(*this, need) == nullptr; }

std::string Target::lacks(std::span<const Need> needs) const {
  const auto first = std::ranges::find_if_not(needs, [&](Need need) { return meets(need); });
  if (first == needs.end()) return {};
  if (*first == Need::fitted || *first == Need::untempered || *first == Need::relabelling)
    return unmet(*this, *first);
  std::string problem = "the model '" + model_name() + "'";
  if (layout().has_outputs)
    problem += " with the likelihood '" + settings()["likelihood"]["method"].text() + "'";
  return std::string(unmet(*this, *first)) + ", which " + problem + " does not give";
}

}  // namespace bann
