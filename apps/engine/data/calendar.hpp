// Dates as seconds since 1970, and the steps between them.
#pragma once

#include <cstdint>
#include <span>

#include "bann/frame.hpp"

namespace bann {

inline constexpr double seconds_in_day = 86'400;

/// The commonest interval between rising times. A single time is taken to be daily.
TimeStep usual_step(std::span<const double> times);
/// Whether a step is plainly shorter than another, given that months vary.
bool is_finer(const TimeStep& step, const TimeStep& than);
/// A time in the step's unit: milliseconds or months.
std::int64_t tick(double time, const TimeStep& step);
double next_time(double time, const TimeStep& step);
double start_of_day(double time);
/// How much of its calendar year has passed, from 0 to 1.
double part_of_year(double time);

}  // namespace bann
