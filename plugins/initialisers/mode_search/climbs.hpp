// A wide, cheap search for the peaks of a network of one layer of tanh nodes.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "bann/support/collapsed_network.hpp"

namespace bann::mode_search {

class Climbs {
 public:
  /// Where the target's prior or likelihood does not allow the output layer to be integrated out,
  /// it climbs the posterior of the usual ones instead.
  explicit Climbs(Target& target);

  bool possible() const { return network_.has_value(); }
  bool own_posterior() const { return possible() && !stand_in_; }

  /// The model's parameters at distinct peaks that may matter, the highest first.
  std::vector<std::vector<double>> search(std::uint64_t evaluations, Rng& rng);

 private:
  Target& target_;
  std::optional<Target> stand_in_;
  std::optional<support::collapsed::Network> network_;
};

}  // namespace bann::mode_search
