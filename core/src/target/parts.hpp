// What the copies of a Target share.
#pragma once

#include <cmath>
#include <numbers>

#include "bann/row_selection.hpp"
#include "bann/target.hpp"

namespace bann {

struct Target::Parts {
  const Registry* registry = nullptr;
  Value settings;
  std::shared_ptr<const Dataset> data;
  RowSelection scored;
  std::unique_ptr<Model> model;
  std::unique_ptr<Likelihood> likelihood;
  std::unique_ptr<Prior> prior;
  const Layout* layout = nullptr;
  std::vector<NormalGroup> groups;
  std::optional<Variance> noise;
  double weight = 1;
  double temperature = 1;
  std::vector<OwnParameter> own;  // the likelihood's, then the prior's
  std::size_t model_size = 0;
  std::size_t likelihood_size = 0;
  std::size_t prior_size = 0;
  std::vector<double> scratch;
  std::vector<double> scales, scale_slopes;  // see unscaled()
  Point natural;

  std::size_t prior_offset() const { return model_size + likelihood_size; }

  void bind_data();
  void bind_prior();
  template <class Interface>
  std::unique_ptr<Interface> make(const char* key, typename Interface::Context& context);

  bool in_bounds(std::span<const double> position) const;
  /// Overwrites the gradient, unless it is empty.
  double log_prior(const Point& point, bool integrated, std::span<double> gradient) const;
  /// The pass over `batch`, or over the training rows if it is null. The gradient comes as zeros.
  double misfit(const Point& point, const Rows* batch, std::span<double> gradient,
                Precision precision);

  /// A reparameterised point in the model's own parameters. Sets `scales`, and the log Jacobian as
  /// the result's log_prior.
  const Point& unscaled(const Point& point);
  /// Turns a gradient at the last unscaled() point into one at the point that it was given, and
  /// adds `jacobians` times that of the log Jacobian.
  void pull_back(std::span<double> gradient, double jacobians);

  /// The name is left out: this is on the path of every evaluation.
  Variance variance_of(const NormalGroup& group, std::span<const double> position) const {
    const double factor =
        group.log_scale ? std::exp(position[prior_offset() + *group.log_scale]) : 1;
    return {{}, group.variance.scale * factor, group.variance.degrees};
  }
};

inline double squares_of(const NormalGroup& group, std::span<const double> position) {
  double sum = 0;
  for (const std::size_t i : group.members) sum += position[i] * position[i];
  return sum;
}

inline double log_normal(double count, double squares, double variance) {
  return -0.5 * ((count * std::log(2 * std::numbers::pi * variance)) + (squares / variance));
}

/// A part of a gradient that may be empty.
inline std::span<double> part(std::span<double> gradient, std::size_t first, std::size_t count) {
  return gradient.empty() ? gradient : gradient.subspan(first, count);
}

}  // namespace bann
