// Censored rows and several targets, for any likelihood of a location, a scale and a shape.
//
// Each target keeps the errors that it would have alone, and a Gaussian copula joins them. A row is
// scored one target after another, each given those before it, and a gap is passed over. That is
// exact unless two of a row's targets are censored: see NormalUpdate.
#pragma once

#include <array>
#include <functional>
#include <memory>

#include "bann/likelihood.hpp"

namespace bann::support {

/// The distribution of an error over its scale. By default it is the standard normal.
class ErrorShape {
 public:
  struct Sloped {
    double value = 0;
    double by_error = 0;
    std::array<double, 2> by_own{};  ///< by a Margin's second and third parameters
  };

  virtual ~ErrorShape() = default;
  virtual Sloped log_density(double error) const;
  /// The standard normal value with as much probability below it, and the way back.
  virtual Sloped to_normal(double error) const { return {error, 1}; }
  virtual double from_normal(double z) const { return z; }
};

/// `by_own` is the derivative of the degrees of freedom by the Margin's second parameter.
std::unique_ptr<ErrorShape> student_shape(double freedom, double by_own);

/// The errors of one target. Its first parameter sets their scale, and up to two more their shape.
class Margin {
 public:
  struct LogScale {
    double value = 0;
    double by_own = 0;
    double by_output = 0;
  };

  virtual ~Margin() = default;
  // As those of a Likelihood. The rows given to start() may be censored.
  virtual std::vector<OwnParameter> parameters() const = 0;
  virtual double log_prior(std::span<const double> own, std::span<double> gradient) = 0;
  virtual void draw_parameters(std::span<double> own, Rng& rng) = 0;
  virtual void start(const Rows& rows, std::span<const double> outputs, std::span<double> own) = 0;
  virtual bool heavy_tailed() const = 0;

  /// True if it takes a second output, after the location.
  virtual bool predicts_scale() const { return false; }
  virtual LogScale log_scale(std::span<const double> own, double second_output) const = 0;
  virtual std::unique_ptr<ErrorShape> error_shape(std::span<const double> own) const = 0;
};

/// Whether the data are censored or have several targets.
bool needs_joint_errors(const Dataset& data);

/// `margin` is called for each target, with its index and its data alone. With several targets, the
/// likelihood adds parameters for a correlation matrix, whose prior is uniform.
std::unique_ptr<Likelihood> joint_errors(
    const Dataset& data,
    const std::function<std::unique_ptr<Margin>(std::size_t, const Dataset&)>& margin);

}  // namespace bann::support
