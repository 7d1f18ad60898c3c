// Numbers and dates as text.
#pragma once

#include <span>
#include <string>

namespace bann {

/// The shortest text that reads back as the same number; empty for NaN.
std::string number_text(double number);
/// ISO 8601 for seconds since 1970, with the time only if it is not midnight.
std::string date_text(double seconds);
/// The same instant on a clock `offset` seconds ahead of UTC, as in 2020-01-23T15:00:00-08:00.
std::string date_text(double seconds, double offset);
/// A row's time, with its zone if there are offsets; empty if there are no times.
std::string date_text(std::span<const double> times, std::span<const double> offsets,
                      std::size_t row);

}  // namespace bann
