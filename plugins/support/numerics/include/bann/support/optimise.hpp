// Local minimisation, and bisection.
#pragma once

#include <cstddef>
#include <functional>
#include <span>
#include <vector>

#include "bann/support/linear_algebra.hpp"

namespace bann::support {

/// The value at a position, or +∞ where that is ruled out. Fills in `gradient` unless it is empty.
using Objective =
    std::function<double(std::span<const double> position, std::span<double> gradient)>;

/// Where a minimiser stands. It is called `damped` while the damping, and not the surface, is what
/// keeps its steps short, so that a small gain is no sign of convergence.
struct Iterate {
  std::vector<double> position;
  double value = 0;
  bool damped = false;
};
/// Is told of each step, and returns false to stop. A minimiser also stops when no step goes down.
using Monitor = std::function<bool(const Iterate&)>;

/// The limited-memory BFGS of Liu and Nocedal (1989), which keeps `memory` steps and no matrix.
Iterate minimise_lbfgs(const Objective& objective, std::vector<double> start, std::size_t memory,
                       const Monitor& monitor);

/// Levenberg's damped Newton steps, with the damping rule of Nielsen (1999), which starts at
/// `first_damping` times the largest curvature. `curvature` follows `objective` at one position.
/// Marquardt's scaling by the diagonal is left out: it lets a saturated node's weights run away.
Iterate minimise_levenberg(const Objective& objective,
                           const std::function<Matrix(std::span<const double>)>& curvature,
                           std::vector<double> start, double first_damping, const Monitor& monitor);

/// The greatest value, to within `tolerance`, at which `too_low` holds; or else `lower`.
template <class Predicate>
double bisect(double lower, double upper, double tolerance, Predicate too_low) {
  while (upper - lower > tolerance) {
    const double middle = (lower + upper) / 2;
    if (!(lower < middle && middle < upper)) break;  // no double lies between them
    (too_low(middle) ? lower : upper) = middle;
  }
  return lower;
}

}  // namespace bann::support
