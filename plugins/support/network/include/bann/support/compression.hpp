#pragma once

#include <cmath>
#include <span>

namespace bann::support {

/// Near ln(1 + u), for u = (x − from) / width, but defined for every x: it is the eighth root of
/// 1 + |u|, less 1, with the sign of u. It is then shifted and scaled to keep a standardised input
/// of about unit size. A negative width compresses the lower tail.
struct Compression {
  double from = 0;
  double width = 1;

  template <class T>
  void apply(std::span<T> values) const {
    constexpr double bulk = 3;  // what the values within two deviations of `from` come to span
    const auto factor = static_cast<T>(std::copysign(bulk, width) / root(2 / std::abs(width)));
    const auto centre = static_cast<T>(root(-from / width));
    const auto origin = static_cast<T>(from);
    const auto per_width = static_cast<T>(1 / width);
    for (T& x : values) x = factor * (root((x - origin) * per_width) - centre);
  }

 private:
  template <class T>
  static T root(T u) {
    return std::copysign(std::sqrt(std::sqrt(std::sqrt(1 + std::abs(u)))) - 1, u);
  }
};

}  // namespace bann::support
