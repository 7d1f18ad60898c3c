// Timing that holds on a busy machine: tasks take turns, and a ratio is formed within each round,
// where both of its terms met the same load and clock speed.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <vector>

namespace bann::app {

struct Task {
  std::function<double()> call;  ///< its result is kept, so that the work cannot be optimised away
  double units = 1;              ///< of work in a call
};

enum class Clock : std::uint8_t { thread, wall };

/// Seconds for a unit of a task's work, in each round.
using Times = std::vector<double>;

std::vector<Times> interleave(Clock clock, std::size_t rounds, const std::vector<Task>& tasks);
double median(Times times);
double median_ratio(Times above, const Times& below);

}  // namespace bann::app
