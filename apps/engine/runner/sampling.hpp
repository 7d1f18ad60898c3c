// Taking a run's chains to a number of draws: threads, the store and checkpoints.
#pragma once

#include <atomic>
#include <string>
#include <vector>

#include "bann/experiment.hpp"
#include "store/record.hpp"

namespace bann {

/// One run, in the hands of a worker.
struct Job {
  const Experiment& experiment;
  const PlannedRun& run;
  std::string directory;  ///< of the study
  std::size_t threads = 1;
  double checkpoint_every = 30;
  std::atomic<double>& progress;

  std::string folder() const { return directory + "/runs/" + run.name; }
  /// Of its progress. The rest is for its estimators, which take about as long.
  double sampling_share() const { return run.settings["evidence"].items().empty() ? 1 : 0.5; }
};

/// A chain's file under checkpoints/: its point of commit.
struct Checkpoint {
  ChainExtent extent;
  double cpu_seconds = 0;
  Counts counts;
  ChainRecord record;  ///< and the warnings: as they were when a goal was last reached
  std::vector<std::string> warnings;
  std::string chain;

  void state(Archive& archive) {
    archive(extent, cpu_seconds, counts, record.trace.names, record.trace.chains,
            record.trace.count, record.trace.values, record.warmup, record.results, warnings,
            chain);
  }
};

std::string checkpoint_folder(const std::string& folder);
Checkpoint read_checkpoint(const std::string& path);  ///< blank if there is no such file
void write_checkpoint(const std::string& path, Checkpoint& checkpoint);

/// A ParallelFor. Once all the tasks have ended, it throws the error of the first that had one.
void run_tasks(std::size_t threads, std::size_t count,
               const std::function<void(std::size_t)>& task);

/// Goes on from the checkpoints until each of `chains` has `goal` draws, or a stop is asked for.
std::vector<Checkpoint> sample_chains(const Job& job, const RunRecord& record, std::size_t chains,
                                      std::size_t goal);

double thread_seconds();

}  // namespace bann
