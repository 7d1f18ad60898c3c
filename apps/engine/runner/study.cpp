// Handing a study's runs to workers.
#include <poll.h>
#include <sched.h>

#include <algorithm>
#include <chrono>
#include <csignal>
#include <ctime>
#include <deque>
#include <map>

#include "bann/error.hpp"
#include "bann/interrupt.hpp"
#include "runner/execute.hpp"
#include "runner/folder.hpp"
#include "runner/memory.hpp"
#include "runner/worker.hpp"
#include "store/lock.hpp"

namespace bann {
namespace {

/// A request to stop lasts no longer than this does. With `signals`, SIGINT and SIGTERM make one,
/// and another, seconds later, is obeyed at once.
class StopScope {
 public:
  explicit StopScope(bool signals) {
    if (!signals) return;
    for (const int signal : {SIGINT, SIGTERM}) replaced_[signal] = std::signal(signal, handle);
  }
  StopScope(const StopScope&) = delete;
  StopScope& operator=(const StopScope&) = delete;
  ~StopScope() {
    for (const auto& [signal, handler] : replaced_) std::signal(signal, handler);
    set_stop_requested(false);
  }

 private:
  static void handle(int signal) {
    static std::atomic<std::time_t> first{0};
    if (!stop_requested()) {
      first = std::time(nullptr);
      set_stop_requested(true);
    } else if (first != 0 && std::time(nullptr) > first + 1) {
      std::signal(signal, SIG_DFL);
      std::raise(signal);
    }
  }

  std::map<int, void (*)(int)> replaced_;
};

std::size_t usable_cores() {
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
}

double cost_of(const PlannedRun& run) {
  const ChainPlan plan = ChainPlan::of(run.settings);
  return static_cast<double>(run.parameters) *
         static_cast<double>(run.train_rows + run.parameters) *
         static_cast<double>(plan.count * (plan.warmup + (plan.draws * plan.thin)));
}

class Dispatcher {
 public:
  Dispatcher(const Experiment& experiment, const StudyOptions& options)
      : runs_(experiment.runs()), options_(options) {
    double memory = 1;
    for (std::size_t i = options.shard; i < runs_.size(); i += options.shards) {
      // Processes that share a study must have one list, whenever each looks at the folder.
      if (!options.claim && is_complete(options.directory, runs_[i])) {
        ++result_.skipped;
        continue;
      }
      queue_.emplace_back(cost_of(runs_[i]), i);
      total_cost_ += queue_.back().first;
      memory = std::max(memory, runs_[i].memory_bytes);
    }
    // The longest first, so that no core waits at the end.
    std::ranges::stable_sort(queue_, std::greater{}, [](const auto& entry) { return entry.first; });
    const std::size_t threads = options.threads == 0 ? usable_cores() : options.threads;
    const auto fit = static_cast<std::size_t>(std::max(available_memory() / memory, 1.0));
    const std::size_t count = std::min({threads, queue_.size(), fit});
    for (std::size_t w = 0; w < count; ++w)
      workers_.emplace_back(experiment, options, (threads + w) / count);
  }

  WorkDone work() {
    const auto began = std::chrono::steady_clock::now();
    while (true) {
      const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - began;
      const bool late = options_.time_limit > 0 && elapsed.count() >= options_.time_limit;
      if (stopping_ || late || stop_requested() || (options_.should_stop && options_.should_stop()))
        stop();
      std::vector<pollfd> sockets;
      for (Worker& worker : workers_) {
        if (!worker.run() && !stopping_) feed(worker);
        sockets.push_back({worker.run() ? worker.socket() : -1, POLLIN, 0});
      }
      if (std::ranges::none_of(workers_,
                               [](const Worker& worker) { return worker.run().has_value(); }))
        break;
      poll(sockets.data(), sockets.size(), 20);
      for (std::size_t w = 0; w < workers_.size(); ++w) {
        if (sockets[w].revents != 0) hear(workers_[w]);
      }
      report("");
    }
    result_.interrupted = stopping_ && ended() < queue_.size();
    return result_;
  }

 private:
  std::size_t ended() const { return result_.done + result_.failed; }

  void stop() {
    // The threads of every study share one request, which another may withdraw when it ends.
    if (std::exchange(stopping_, true) && !options_.in_process) return;
    for (const Worker& worker : workers_) worker.stop();
  }

  void feed(Worker& worker) {
    while (next_ < queue_.size()) {
      if (options_.claim) next_ = options_.claim();
      if (next_ >= queue_.size()) return;
      const std::size_t run = queue_[options_.claim ? next_ : next_++].second;
      if (!options_.claim || !is_complete(options_.directory, runs_[run])) {
        worker.give(run);
        return;
      }
      ++result_.skipped;
    }
  }

  void hear(Worker& worker) {
    const PlannedRun& run = runs_[*worker.run()];
    const Message message = worker.receive();
    if (message.type == Message::Type::note) {
      report(message.text);
    } else if (message.type == Message::Type::stopped) {
      stop();
    } else if (message.type == Message::Type::done) {
      ++result_.done;
      ended_cost_ += cost_of(run);
    } else {
      ++result_.failed;
      ended_cost_ += cost_of(run);
      report(run.name + " failed: " + message.text);
      record_failure(run, message.text);
    }
  }

  void record_failure(const PlannedRun& run, const std::string& message) const {
    try {
      const Lock lock = Lock::run(options_.directory, run.name);
      mark_failed(options_.directory, run, message);
    } catch (const std::runtime_error&) {  // NOLINT(bugprone-empty-catch): the cause has been told
    }
  }

  void report(std::string event) const {
    if (!options_.on_progress) return;
    double cost = ended_cost_;
    for (const Worker& worker : workers_) {
      if (worker.run()) cost += worker.progress() * cost_of(runs_[*worker.run()]);
    }
    options_.on_progress({queue_.size(), ended(), cost / total_cost_, std::move(event)});
  }

  const std::vector<PlannedRun>& runs_;
  const StudyOptions& options_;
  std::vector<std::pair<double, std::size_t>> queue_;  // cost and run
  std::size_t next_ = 0;
  std::deque<Worker> workers_;
  double total_cost_ = 0;
  double ended_cost_ = 0;
  bool stopping_ = false;
  WorkDone result_;
};

}  // namespace

WorkDone work_on_study(const Experiment& experiment, const StudyOptions& options) {
  const bool shared = options.shards > 1 || options.claim;
  if (shared && options.fresh) {
    throw InputError(
        "--fresh in one shard would remove the work of the others; choose a new --out");
  }
  claim_folder(options.directory);
  const Lock lock = Lock::study(options.directory, shared);
  const Standing standing = standing_of(experiment, options.directory, options.fresh);
  if (options.fresh) clear_folder(options.directory, standing);
  for (std::string& told : write_plan(experiment, options.directory, standing)) {
    if (options.on_progress) options.on_progress({.event = std::move(told)});
  }
  const StopScope scope(!options.in_process);
  StudyOptions used = options;
  used.in_process = options.in_process ||
                    !std::ranges::all_of(experiment.registry().methods(), &Method::survives_fork);
  return Dispatcher(experiment, used).work();
}

Study run_study(const Experiment& experiment, const StudyOptions& options) {
  work_on_study(experiment, options);
  return gather(options.directory, experiment.registry());
}

}  // namespace bann
