#include "bench_timing.hpp"

#include <ctime>

#include "bann/error.hpp"
#include "bann/support/statistics.hpp"

namespace bann::app {
namespace {

double now(Clock clock) {
  timespec time{};
  clock_gettime(clock == Clock::thread ? CLOCK_THREAD_CPUTIME_ID : CLOCK_MONOTONIC, &time);
  return static_cast<double>(time.tv_sec) + 1e-9 * static_cast<double>(time.tv_nsec);
}

double seconds_for(Clock clock, const Task& task, std::size_t calls) {
  check_interrupt();
  [[maybe_unused]] volatile double kept = 0;
  const double start = now(clock);
  for (std::size_t i = 0; i < calls; ++i) kept = task.call();
  return now(clock) - start;
}

}  // namespace

std::vector<Times> interleave(Clock clock, std::size_t rounds, const std::vector<Task>& tasks) {
  constexpr double shortest_turn = 0.01;
  std::vector<std::size_t> calls(tasks.size(), 1);
  for (std::size_t i = 0; i < tasks.size(); ++i) {
    while (seconds_for(clock, tasks[i], calls[i]) < shortest_turn) calls[i] *= 2;
  }
  std::vector<Times> times(tasks.size());
  for (std::size_t round = 0; round < rounds; ++round) {
    for (std::size_t i = 0; i < tasks.size(); ++i) {
      const double units = static_cast<double>(calls[i]) * tasks[i].units;
      times[i].push_back(seconds_for(clock, tasks[i], calls[i]) / units);
    }
  }
  return times;
}

double median(Times times) { return support::quantile(std::move(times), 0.5); }

double median_ratio(Times above, const Times& below) {
  for (std::size_t i = 0; i < above.size(); ++i) above[i] /= below[i];
  return median(std::move(above));
}

}  // namespace bann::app
