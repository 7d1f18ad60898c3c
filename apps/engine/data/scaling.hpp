// Transforms and scaling, fitted on the training rows alone.
#pragma once

#include <cstddef>
#include <span>

#include "bann/dataset.hpp"
#include "bann/frame.hpp"

namespace bann {

/// The transform that `data` gives the term's column, with a power of NaN if that is to be fitted.
/// Throws InputError, with the line, if it is not defined on one of `rows` of the frame.
Scale checked_transform(const Value& data, const Term& term, const Frame& frame,
                        std::span<const double> values, std::span<const std::size_t> rows,
                        bool is_target);

/// The Box–Cox power in [0, 1] under which the values are most nearly normal (Box and Cox 1964).
double likeliest_power(std::span<const double> values, double offset);

/// Sets the centre and spread to the mean and sample standard deviation of the transformed values.
void standardise(Scale& scale, std::span<const double> values);

}  // namespace bann
