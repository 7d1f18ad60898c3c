// Made-up data with each kind of target, so that any likelihood finds one that it takes.
#pragma once

#include <cstdint>

#include "check.hpp"

namespace bann::check {

enum class Targets : std::uint8_t {
  real,
  positive,
  shares,  ///< between 0 and 1
  counts,
  three_classes,
  two_classes,
  several,  ///< two real ones
};

/// With `censored`, one row in three is only known to lie below its target, and one above.
std::shared_ptr<const Dataset> made_up_data(const Value& problem, Targets kind, bool censored,
                                            Rng rng);

}  // namespace bann::check
