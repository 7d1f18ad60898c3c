// Dates as seconds since 1970, and the steps between them.
#pragma once

#include <cstdint>
#include <span>

#include "bann/frame.hpp"

namespace bann {

inline constexpr double seconds_in_day = 86'400;
inline constexpr double seconds_in_year = 365.2425 * seconds_in_day;
inline constexpr TimeStep one_day{.milliseconds = 86'400'000};

/// The commonest interval between rising times. A single time is taken to be daily.
TimeStep usual_step(std::span<const double> times);
/// Whether a step is plainly shorter than another, given that months vary.
bool is_finer(const TimeStep& step, const TimeStep& than);
bool in_days(const TimeStep& step);  ///< whole days or months
/// A month is taken at its mean length.
double seconds_in(const TimeStep& step);
/// A time in the step's unit: milliseconds or months.
std::int64_t tick(double time, const TimeStep& step);
double next_time(double time, const TimeStep& step);
double start_of_day(double time);
double start_of_month(std::int64_t tick);
/// Whether most of these rising times follow the last by their usual step.
bool is_regular(std::span<const double> times);
/// How much of its calendar year has passed, from 0 to 1.
double part_of_year(double time);

}  // namespace bann
