#pragma once

#include <cstddef>

#include "bann/kind.hpp"

namespace bann {

struct AnnealingContext {
  std::size_t warmup = 0;
};

/// A temperature for each iteration of warm-up; the likelihood is raised to 1 / T. The core refuses
/// a schedule that is not 1 at the last of them.
class Annealing : public Component {
 public:
  static constexpr Kind kind = Kind::annealing;
  using Context = const AnnealingContext;

  virtual double temperature(std::size_t iteration) const = 0;
};

}  // namespace bann
