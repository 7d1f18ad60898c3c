// What the model `auto` reads from the training rows.
#pragma once

#include <vector>

#include "bann/dataset.hpp"
#include "bann/support/compression.hpp"

namespace bann::automatic {

/// To two digits, so that a stored experiment is easy to read.
double rounded(double value);

/// The step to which the training targets are rounded, in their own units; 0 if they are not.
double rounding_step(const Dataset& data);

/// One over how often a row usually stands, exactly copied. Rows with the same inputs whose
/// targets differ are no copies, but separate measurements.
double distinct_share(const Rows& rows);

struct SkewedInput {
  std::size_t input = 0;
  support::Compression compression;
};
/// The inputs with a long tail that a line fits clearly better once it is compressed (Box and
/// Tidwell 1962). So an input that does act in proportion is left alone.
std::vector<SkewedInput> skewed_inputs(const Rows& rows);

}  // namespace bann::automatic
