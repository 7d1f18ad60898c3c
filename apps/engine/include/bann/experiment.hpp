#pragma once

#include <cstddef>
#include <cstdio>
#include <functional>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "bann/chain.hpp"
#include "bann/dataset.hpp"
#include "bann/registry.hpp"
#include "bann/run.hpp"
#include "bann/study.hpp"
#include "bann/value.hpp"

namespace bann {

/// One run of an experiment, validated.
struct PlannedRun {
  std::string name;
  std::size_t replicate = 1;
  std::string variant;
  std::vector<std::pair<std::string, std::string>> swept;
  Value settings;  ///< every default filled in, and `auto` resolved
  Value chosen;    ///< the settings that a method such as the model `auto` chose, and its `note`
  std::vector<Value> other_inputs;  ///< of the runs that it must share its rows with
  std::size_t parameters = 0;
  std::size_t train_rows = 0;
  bool extensible = true;  ///< see Sampler::extensible
  std::string data_hash;
  std::string source_hash;  ///< see Layout::source_hash
  std::string fingerprint;  ///< of all that its draws depend on, but their number
  std::string key;          ///< of all that its results depend on
  double memory_bytes = 0;

  // NOLINTNEXTLINE(google-explicit-constructor)
  operator RunSettings() const { return {settings, replicate}; }
};

/// An experiment file, read and validated: whatever is wrong with it throws InputError here.
class Experiment {
 public:
  /// Each of `overrides` is KEY=VALUE.
  static Experiment read(const std::string& path, const std::vector<std::string>& overrides = {});
  Experiment(const Value& document, std::string name,
             const std::vector<std::string>& overrides = {},
             Registry registry = Registry::installed());

  const std::string& name() const { return name_; }
  const std::string& file() const { return file_; }  ///< canonical; empty if it came from none
  const Registry& registry() const { return *registry_; }
  const std::vector<PlannedRun>& runs() const { return runs_; }
  const Value& as_run() const { return as_run_; }  ///< what experiment.toml holds

  std::shared_ptr<const Dataset> data(const PlannedRun& run) const;
  Target target(const PlannedRun& run) const;
  /// Initialises and samples a run on this thread, and stores nothing. The result uses this
  /// experiment's registry: keep the experiment while it lives.
  Run sample(const PlannedRun& run) const;

 private:
  struct Cache;
  std::string name_;
  std::string file_;
  std::shared_ptr<Registry> registry_;
  std::shared_ptr<Cache> cache_;
  std::vector<PlannedRun> runs_;
  Value as_run_;
};

struct Progress {
  std::size_t runs = 0;
  std::size_t runs_ended = 0;
  double fraction = 0;
  std::string event;  ///< a line worth keeping, or empty
};

struct StudyOptions {
  std::string directory;
  std::size_t threads = 0;  ///< 0 for every core
  bool fresh = false;
  double time_limit = 0;  ///< in seconds; 0 for none
  double checkpoint_every = 30;
  std::size_t shard = 0;  ///< from 0
  std::size_t shards = 1;
  std::function<void(const Progress&)> on_progress;  ///< called several times a second
  /// For processes that share a study: the next of 0, 1, 2, … that no other has been given.
  std::function<std::size_t()> claim;
  /// Runs on threads, with no fork and no signal handler. A plugin that crashes then ends the
  /// caller too, and a stop reaches all the sampling in the process.
  bool in_process = false;
  /// Asked several times a second. True stops the study cleanly, so that it can go on later. Every
  /// callback is made on the caller's thread.
  std::function<bool()> should_stop;
};

struct WorkDone {
  std::size_t done = 0;
  std::size_t skipped = 0;  ///< already in the folder
  std::size_t failed = 0;
  bool interrupted = false;
};

/// work_on_study(), then gather_study().
Study run_study(const Experiment& experiment, const StudyOptions& options);
/// Runs what the folder still lacks. Unless `in_process` is set, it does so in worker processes,
/// and handles SIGINT and SIGTERM meanwhile.
WorkDone work_on_study(const Experiment& experiment, const StudyOptions& options);
/// What StudyOptions::fresh does: removes the runs and tables that bann wrote for this experiment.
void clear_study(const Experiment& experiment, const std::string& directory);
/// Reads a results folder, compares its runs and rewrites its tables. Throws, and writes nothing,
/// if a finished run's record or one of its tables is damaged.
Study gather_study(const std::string& directory);

/// A run's folder, opened without its experiment or data files.
struct OpenedRun {
  std::shared_ptr<const Registry> registry;
  Run run;                            ///< its dataset has names, scales and recipe, and no rows
  std::vector<std::string> warnings;  ///< what was found wrong with it
  std::vector<std::string> notes;     ///< which run of a study it is
  std::vector<Findings> findings;     ///< see StoredRun
};
/// Of a study with several runs, it opens the one that was selected. An unfinished run opens, with
/// a warning, once every chain has draws.
OpenedRun open_run(const std::string& directory);
/// Throws unless a run has draws, and each is as it was written. It needs no plugin.
void verify_draws(const std::string& directory);
/// Writes a run's stored draws as CSV. It needs no plugin, and the run need not be finished.
void export_draws(const std::string& directory, std::FILE* out);

}  // namespace bann
