// The likelihood that each kind of target gets.
#pragma once

#include "bann/dataset.hpp"
#include "bann/value.hpp"

namespace bann::automatic {

/// Its method, and the options that follow from the training rows.
Value likelihood_for(const Dataset& data, const Value& given);

}  // namespace bann::automatic
