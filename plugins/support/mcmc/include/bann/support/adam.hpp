// Climbing by Adam (Kingma and Ba 2015), and the minibatches that it climbs on.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "bann/options.hpp"
#include "bann/target.hpp"

namespace bann::support {

/// The rows in random order, cut evenly into batches of at least `size`. None if there would be
/// only one, or if the target has no gradient on part of its rows.
std::vector<Rows> shuffled_batches(const Target& target, std::size_t size, Rng& rng);

/// How long to train, and how.
struct Training {
  std::size_t steps;
  std::size_t batch;
  double rate;

  /// The options that the constructor reads.
  static std::vector<Option> options(int steps);
  explicit Training(const Options& options);
};

/// The learning rate falls to zero along a cosine.
class Adam {
 public:
  Adam(const Training& training, std::size_t size)
      : training_(training), means_(size), squares_(size) {}

  void climb(std::span<const double> gradient, std::span<double> position);

 private:
  Training training_;
  std::size_t done_ = 0;
  std::vector<double> means_;
  std::vector<double> squares_;
};

/// The point's gradient in single precision: on one of the batches, or on all the rows if there are
/// none.
void training_gradient(Target& target, Point& point, std::span<const Rows> batches, Rng& rng);

/// Climbs the log density with the prior's variances held, and returns the last finite position.
std::vector<double> train(Target& target, Point point, const Training& training,
                          std::span<const Rows> batches, Rng& rng);

}  // namespace bann::support
