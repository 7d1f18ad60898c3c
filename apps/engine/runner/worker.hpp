// A long-lived process that takes runs, so that a plugin that crashes costs one run; or a thread.
#pragma once

#include <sys/types.h>

#include <atomic>
#include <optional>
#include <string>
#include <thread>

#include "bann/experiment.hpp"

namespace bann {

struct Message {
  enum class Type : char { note, done, failed, stopped, crashed };
  Type type = Type::note;
  std::string text;
};

class Worker {
 public:
  Worker(const Experiment& experiment, const StudyOptions& options, std::size_t threads);
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;
  ~Worker();

  /// Starts the process or thread if there is none.
  void give(std::size_t run);
  const std::optional<std::size_t>& run() const { return run_; }
  double progress() const { return run_ ? progress_->load() : 0; }
  void stop() const;

  /// Readable when receive() will not block.
  int socket() const { return socket_; }
  /// Anything but a note ends the run.
  Message receive();

 private:
  void spawn();
  int reap();
  void serve(int socket) const;

  const Experiment& experiment_;
  const StudyOptions& options_;
  std::size_t threads_;
  std::atomic<double>* progress_;  // in memory that both processes see
  pid_t process_ = 0;
  std::thread thread_;
  int socket_ = -1;
  std::optional<std::size_t> run_;
};

}  // namespace bann
