// Partial mutual information (Sharma 2000): what each input tells about the target that the inputs
// chosen before it do not. No model of the data is assumed.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "bann/rows.hpp"

namespace bann {

/// In nats, by kernel densities of the normal scores, less what chance alone would show.
double mutual_information(std::span<const double> x, std::span<const double> y);

/// Each input's percentage of the sum of the partial informations, the inputs being taken most
/// informative first. All zero if none has any.
std::vector<double> partial_information_shares(const Rows& rows);

}  // namespace bann
