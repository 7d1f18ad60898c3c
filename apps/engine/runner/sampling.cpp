#include "runner/sampling.hpp"

#include <algorithm>
#include <ctime>
#include <filesystem>

#include "bann/error.hpp"
#include "bann/interrupt.hpp"
#include "bann/text.hpp"
#include "runner/joint_warmup.hpp"
#include "runner/team.hpp"

namespace bann {
namespace {

double seconds_of(clockid_t clock) {
  timespec now{};
  clock_gettime(clock, &now);
  return static_cast<double>(now.tv_sec) + (1e-9 * static_cast<double>(now.tv_nsec));
}

/// Cheap enough to read at every iteration.
double wall_seconds() { return seconds_of(CLOCK_MONOTONIC_COARSE); }

struct Shared {
  const Job& job;
  const RunRecord& record;
  std::size_t goal;
  std::size_t chains;
  std::atomic<bool> failed{false};

  bool stopping() const { return stop_requested() || failed.load(std::memory_order_relaxed); }
};

Checkpoint sample_chain(Shared& shared, std::size_t index, const Checkpoint& warmed) {
  const Job& job = shared.job;
  const std::string path = checkpoint_folder(job.folder()) + "/chain-" + std::to_string(index);
  Checkpoint saved = read_checkpoint(path);
  if (saved.chain.empty()) saved = warmed;
  double shown = 0;
  const auto show = [&](double fraction) {
    job.progress += job.sampling_share() * (fraction - shown) / static_cast<double>(shared.chains);
    shown = fraction;
  };
  if (saved.extent.draws >= shared.goal || shared.stopping()) {
    show(1);
    return saved;
  }

  const Uninterrupted between_steps_only;
  Team team((job.threads + index) / shared.chains);  // its share, if there are more than chains
  double counted_to = team.cpu_seconds();
  const Target target = job.experiment.target(job.run);
  team.offer_to(target.model());
  Chain chain(job.run, target, index, shared.record.starts, shared.record.modes);
  if (!saved.chain.empty()) {
    Archive archive(saved.chain);
    archive(chain);
    counted_to = team.cpu_seconds();
  }
  ChainWriter writer(store_path(job.folder()), shared.record.format, index, saved.extent);
  const auto commit = [&] {
    saved.cpu_seconds += team.cpu_seconds() - counted_to;
    saved.extent = writer.flush();
    saved.counts = chain.counts();
    Archive archive;
    archive(chain);
    saved.chain = archive.bytes();
    write_checkpoint(path, saved);
    counted_to = team.cpu_seconds();
  };

  double committed_at = wall_seconds();
  double looked_at = committed_at;
  while (chain.draws() < shared.goal && !shared.stopping()) {
    if (const double now = wall_seconds(); now != looked_at) {
      looked_at = now;
      show(chain.progress(shared.goal));
      if (now - committed_at >= job.checkpoint_every) {
        commit();
        committed_at = wall_seconds();
      }
    }
    if (chain.iterate()) writer.add(chain.row());
  }
  if (chain.draws() == shared.goal) {
    saved.record = chain.record();
    saved.warnings = chain.sampler().warnings();
    show(1);
  }
  commit();
  return saved;
}

}  // namespace

Checkpoint read_checkpoint(const std::string& path) {
  Checkpoint checkpoint;
  if (!std::filesystem::exists(path)) return checkpoint;
  const std::string bytes = read_file(path);
  const std::size_t head = hash_text("").size();
  if (bytes.size() < head || !bytes.starts_with(hash_text(std::string_view(bytes).substr(head)))) {
    fail_damaged(path);
  }
  Archive archive(bytes.substr(head));
  archive(checkpoint);
  return checkpoint;
}

void write_checkpoint(const std::string& path, Checkpoint& checkpoint) {
  Archive archive;
  archive(checkpoint);
  write_file(path, hash_text(archive.bytes()) + archive.bytes());
}

void run_tasks(std::size_t threads, std::size_t count,
               const std::function<void(std::size_t)>& task) {
  Team(threads).run(count, task);
}

double thread_seconds() { return seconds_of(CLOCK_THREAD_CPUTIME_ID); }

std::string checkpoint_folder(const std::string& folder) { return folder + "/checkpoints"; }

std::vector<Checkpoint> sample_chains(const Job& job, const RunRecord& record, std::size_t chains,
                                      std::size_t goal) {
  Shared shared{job, record, goal, chains};
  std::vector<Checkpoint> checkpoints(shared.chains);
  job.progress = 0;
  const std::vector<Checkpoint> warmed = warm_up_together(job, record, shared.chains);
  run_tasks(job.threads, shared.chains, [&](std::size_t index) {
    try {
      checkpoints[index] = sample_chain(shared, index, warmed[index]);
    } catch (...) {
      shared.failed = true;
      throw;
    }
  });
  return checkpoints;
}

}  // namespace bann
