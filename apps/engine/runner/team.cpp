#include "runner/team.hpp"

#include <pthread.h>

#include <algorithm>
#include <chrono>
#include <ctime>

namespace bann {
namespace {

/// A thread that sleeps takes tens of microseconds to wake, so it first watches a while.
template <class Ready>
void watch_for(const Ready& ready) {
  constexpr std::chrono::microseconds patience(200);
  const auto until = std::chrono::steady_clock::now() + patience;
  while (!ready() && std::chrono::steady_clock::now() < until) std::this_thread::yield();
}

double cpu_seconds_of(pthread_t thread) {
  clockid_t clock{};
  timespec used{};
  if (pthread_getcpuclockid(thread, &clock) == 0) clock_gettime(clock, &used);
  return static_cast<double>(used.tv_sec) + (1e-9 * static_cast<double>(used.tv_nsec));
}

}  // namespace

void Team::take_tasks(std::unique_lock<std::mutex>& lock) {
  while (untaken_ > 0) {
    const std::size_t index = errors_.size() - untaken_--;
    lock.unlock();
    try {
      (*task_)(index);
    } catch (...) {
      errors_[index] = std::current_exception();
    }
    lock.lock();
    if (--unfinished_ == 0) finished_.notify_one();
  }
}

void Team::help(const std::stop_token& stop) {
  const auto has_work = [&] { return untaken_ > 0; };
  while (true) {
    watch_for(has_work);
    std::unique_lock lock(mutex_);
    if (!started_.wait(lock, stop, has_work)) return;
    take_tasks(lock);
  }
}

void Team::run(std::size_t count, const std::function<void(std::size_t)>& task) {
  while (helpers_.size() + 1 < std::min(threads_, count)) {
    helpers_.emplace_back([this](const std::stop_token& stop) { help(stop); });
  }
  std::unique_lock lock(mutex_);
  task_ = &task;
  errors_.assign(count, nullptr);
  unfinished_ = count;
  untaken_ = count;
  started_.notify_all();
  take_tasks(lock);

  const auto all_done = [&] { return unfinished_ == 0; };
  lock.unlock();
  watch_for(all_done);
  lock.lock();
  finished_.wait(lock, all_done);
  for (const std::exception_ptr& error : errors_) {
    if (error) std::rethrow_exception(error);
  }
}

void Team::offer_to(Model& model) {
  if (threads_ > 1) model.share_rows(std::bind_front(&Team::run, this));
}

double Team::cpu_seconds() {
  double seconds = cpu_seconds_of(pthread_self());
  for (std::jthread& helper : helpers_) seconds += cpu_seconds_of(helper.native_handle());
  return seconds;
}

}  // namespace bann
