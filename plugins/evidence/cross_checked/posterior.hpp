// The unnormalised posterior whose mass is the evidence, in the coordinates where it is nearest to
// normal: the variances are integrated out, and so is a network's output layer where it can be.
#pragma once

#include <cmath>
#include <cstddef>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "bann/run.hpp"
#include "bann/support/charts.hpp"
#include "bann/support/collapsed_network.hpp"

namespace bann::evidence {

/// The same problem with a model and counts of its own, for another thread.
Target apart(const Target& target);

double distance_from_origin(std::span<const double> at);

class Posterior {
 public:
  /// The density is zero further than `radius` from the origin.
  explicit Posterior(const Target& target, double radius = HUGE_VAL);

  std::vector<double> coordinates(const Run& run, std::size_t row);
  /// With no charts yet, for these coordinates.
  support::Charts blank_charts(std::size_t dimension) const;
  /// True if negating a node leaves the likelihood as it was, but not the prior.
  bool has_mirror_images() const { return !shears_.empty(); }
  bool has_gradient() const { return target_.has_gradient(); }

  double log_density(std::span<const double> at);
  /// False where there is none. Precision::single is taken only where it serves.
  bool gradient(std::span<const double> at, std::span<double> out, Precision precision);

 private:
  void place(std::span<const double> at);
  support::Charts::Companions own_scales() const;

  Target target_;
  double radius_;
  Point point_;
  std::optional<support::collapsed::CollapsedNetwork> network_;
  support::collapsed::State state_;
  /// Each weight out of a logistic node, with the bias that it adds to. Half of the weight is
  /// counted with the bias, which makes the node odd.
  std::vector<std::pair<std::size_t, std::size_t>> shears_;
};

}  // namespace bann::evidence
