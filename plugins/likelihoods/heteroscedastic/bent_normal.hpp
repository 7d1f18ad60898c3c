// A Shape with its derivatives, for censored rows and several targets.
#pragma once

#include <array>
#include <cmath>

#include "bann/support/censoring.hpp"
#include "bann/support/joint_errors.hpp"
#include "shape.hpp"

namespace bann::location_scale {

class BentNormal final : public support::ErrorShape {
 public:
  explicit BentNormal(Shape shape)
      : shape_(shape), sinh_(std::sinh(shape.skew)), cosh_(std::cosh(shape.skew)) {}

  Sloped log_density(double error) const override {
    const Steps at(*this, error);
    const double value =
        support::NormalUpdate(at.z, 0).log_likelihood + std::log(cosh_ * at.z_root / at.root);
    return sloped(at, value, (at.z / at.z_root) - (at.z * at.z_root), -at.u / (at.root * at.root),
                  sinh_ / cosh_);
  }

  Sloped to_normal(double error) const override {
    const Steps at(*this, error);
    return sloped(at, at.z, at.z_root, 0, 0);
  }

  double from_normal(double z) const override { return shape_.from_normal(z); }

 private:
  /// From the error to u, to w = (asinh u − skew) / power, and to z = sinh w.
  struct Steps {
    double error, u, root, w, z, z_root;

    Steps(const BentNormal& bent, double x)
        : error(x),
          u((x * bent.shape_.power * bent.cosh_) + bent.sinh_),
          root(std::sqrt(1 + (u * u))),
          w((std::copysign(std::log(std::abs(u) + root), u) - bent.shape_.skew) /
            bent.shape_.power) {
      const double half = std::exp(w) / 2;
      z = half - (0.25 / half);
      z_root = half + (0.25 / half);
    }
  };

  /// By the chain rule, from a value's own derivatives by w, u and the skew.
  Sloped sloped(const Steps& at, double value, double by_w, double by_u, double by_skew) const {
    const auto [power, skew] = shape_;
    by_u += by_w / (at.root * power);
    by_skew += (by_u * ((at.error * power * sinh_) + cosh_)) - (by_w / power);
    const double by_power = (by_u * at.error * cosh_) - (by_w * at.w / power);
    return {value,
            by_u * power * cosh_,
            {by_power * (power - 1) * (2 - power), by_skew * (1 - (skew * skew))}};
  }

  Shape shape_;
  double sinh_;
  double cosh_;
};

}  // namespace bann::location_scale
