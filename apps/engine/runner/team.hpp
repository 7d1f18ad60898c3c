// Threads that help one caller through many short loops, and wait between them.
#pragma once

#include <atomic>
#include <condition_variable>
#include <cstddef>
#include <exception>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

#include "bann/model.hpp"

namespace bann {

class Team {
 public:
  /// `threads` counts the caller. The helpers start when they are first needed.
  explicit Team(std::size_t threads) : threads_(threads) {}

  /// Calls task(0) to task(count − 1). When all are done, throws the first one's error, if any.
  void run(std::size_t count, const std::function<void(std::size_t)>& task);
  /// Lets a model share its rows, if there are helpers. The team must outlive the model's work.
  void offer_to(Model& model);
  /// Of the calling thread and the helpers.
  double cpu_seconds();

 private:
  void help(const std::stop_token& stop);
  void take_tasks(std::unique_lock<std::mutex>& lock);

  std::size_t threads_;
  std::mutex mutex_;  // guards all below; the atomics are also watched without it
  std::condition_variable_any started_;
  std::condition_variable finished_;
  const std::function<void(std::size_t)>* task_ = nullptr;
  std::vector<std::exception_ptr> errors_;  // one for each task
  std::atomic<std::size_t> untaken_{0};
  std::atomic<std::size_t> unfinished_{0};
  std::vector<std::jthread> helpers_;  // last, so that they stop first
};

}  // namespace bann
