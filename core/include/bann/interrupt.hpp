#pragma once

namespace bann {

/// Safe in a signal handler.
void set_stop_requested(bool requested);
bool stop_requested();

/// While one lives, check_interrupt() does nothing on this thread: a chain stops between steps,
/// where its state can be saved.
class Uninterrupted {
 public:
  Uninterrupted();
  Uninterrupted(const Uninterrupted&) = delete;
  Uninterrupted& operator=(const Uninterrupted&) = delete;
  ~Uninterrupted();
};

}  // namespace bann
