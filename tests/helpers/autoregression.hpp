#pragma once

#include <cmath>
#include <vector>

#include "bann/random.hpp"

namespace bann::test {

/// A stationary AR(1) series of standard normal values.
inline std::vector<double> autoregression(std::size_t count, double correlation, Rng& rng) {
  std::vector<double> values{rng.normal()};
  while (values.size() < count) {
    values.push_back((correlation * values.back()) +
                     (std::sqrt(1 - (correlation * correlation)) * rng.normal()));
  }
  return values;
}

}  // namespace bann::test
