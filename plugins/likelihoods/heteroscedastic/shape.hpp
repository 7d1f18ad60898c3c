// The sinh-arcsinh distribution (Jones and Pewsey 2009): a standard normal z, bent to
//   x = (sinh(power · asinh z + skew) − sinh skew) / (power · cosh skew),
// which has a median of 0 and a slope of 1 there. Its tails grow as z to that power. Below 2 they
// fall faster than any exponential, so a mean is left when a logarithm is undone, as it is not by
// Student's t, and a forecast that feeds on its own errors does not run wild.
#pragma once

#include <cmath>

namespace bann::location_scale {

struct Shape {
  double power = 1;
  double skew = 0;

  /// From unbounded values, to a power between 1 and 2 and a skew between −1 and 1.
  static Shape of(double tails, double lean) {
    return {1 + (1 / (1 + std::exp(-tails))), std::tanh(lean)};
  }

  double from_normal(double z) const {
    return (std::sinh((power * std::asinh(z)) + skew) - std::sinh(skew)) /
           (power * std::cosh(skew));
  }
};

/// The way back, for many values of one shape.
class ToNormal {
 public:
  struct Value {
    double z;
    double log_slope;  ///< ln dz/dx
  };

  explicit ToNormal(Shape shape)
      : shape_(shape), sinh_(std::sinh(shape.skew)), cosh_(std::cosh(shape.skew)) {}

  Value operator()(double x) const {
    const double u = (x * shape_.power * cosh_) + sinh_;
    const double z = std::sinh((std::asinh(u) - shape_.skew) / shape_.power);
    return {z, std::log(cosh_ * std::sqrt((1 + (z * z)) / (1 + (u * u))))};
  }

 private:
  Shape shape_;
  double sinh_;
  double cosh_;
};

}  // namespace bann::location_scale
