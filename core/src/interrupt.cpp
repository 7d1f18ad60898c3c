#include "bann/interrupt.hpp"

#include <atomic>

#include "bann/error.hpp"

namespace bann {
namespace {
std::atomic<bool> stop{false};
thread_local int shields = 0;
}  // namespace

void set_stop_requested(bool requested) { stop.store(requested); }
bool stop_requested() { return stop.load(std::memory_order_relaxed); }

void check_interrupt() {
  if (stop_requested() && shields == 0) throw Interrupted();  // NOLINT(bugprone-*): see its comment
}

Uninterrupted::Uninterrupted() { ++shields; }
Uninterrupted::~Uninterrupted() { --shields; }

}  // namespace bann
