// What a model expects of its rows, under some of a run's draws.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "bann/run.hpp"
#include "bann/support/linear_algebra.hpp"

namespace bann::importance {

std::vector<std::size_t> evenly_spaced(std::size_t count, std::size_t most);

/// A response is the target's expected value on the model's scale, or the probability of a class.
/// An output that only sets the noise is none.
class Responses {
 public:
  /// Keep `run` while this lives.
  Responses(const Run& run, std::size_t most_draws);

  std::size_t draws() const { return draws_.size(); }
  const std::vector<std::string>& names() const { return names_; }
  double in_own_units(double value) const;
  /// A row for each response, and a column for each of `rows`.
  support::Matrix of(const Rows& rows, std::size_t draw) const;

 private:
  const Run& run_;
  bool classes_;
  std::vector<std::size_t> draws_;
  std::vector<std::string> names_;
};

}  // namespace bann::importance
