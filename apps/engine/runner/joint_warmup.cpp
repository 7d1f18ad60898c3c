#include "runner/joint_warmup.hpp"

#include <chrono>

#include "bann/interrupt.hpp"

namespace bann {
namespace {

/// The group has one file, so that a kill cannot leave its chains at different iterations.
void warm_up_group(const Job& job, const RunRecord& record, std::size_t first,
                   std::span<Checkpoint> saved) {
  const std::string path = checkpoint_folder(job.folder()) + "/warmup-" + std::to_string(first);
  const ParallelFor on_threads = [&](std::size_t count, const auto& task) {
    run_tasks(job.threads, count, [&](std::size_t index) {
      const Uninterrupted between_steps_only;
      const double began = thread_seconds();
      task(index);
      saved[index].cpu_seconds += thread_seconds() - began;
    });
  };
  std::vector<std::unique_ptr<Chain>> chains(saved.size());
  on_threads(chains.size(), [&](std::size_t index) {
    chains[index] = std::make_unique<Chain>(job.run, job.experiment.target(job.run), first + index,
                                            record.starts, record.modes);
  });
  Checkpoint group = read_checkpoint(path);
  Archive stored(group.chain);
  for (std::size_t index = 0; index < chains.size() && !group.chain.empty(); ++index) {
    stored(saved[index]);
    Archive archive(saved[index].chain);
    archive(*chains[index]);
  }

  using Clock = std::chrono::steady_clock;
  for (bool warming = true; warming && !stop_requested();) {
    const auto due = Clock::now() + std::chrono::duration<double>(job.checkpoint_every);
    do {
      warming = Chain::warm_together(chains, on_threads);
    } while (warming && !stop_requested() && Clock::now() < due);
    Archive all;
    for (std::size_t index = 0; index < chains.size(); ++index) {
      Archive archive;
      archive(*chains[index]);
      saved[index].chain = archive.bytes();
      all(saved[index]);
    }
    group.chain = all.bytes();
    write_checkpoint(path, group);
  }
}

}  // namespace

std::vector<Checkpoint> warm_up_together(const Job& job, const RunRecord& record,
                                         std::size_t chains) {
  const std::size_t size = ChainPlan::of(job.run.settings).count;
  std::vector<Checkpoint> saved(chains + size);
  Target target = job.experiment.target(job.run);
  const bool together =
      target.registry().create<Sampler>(job.run.settings["sampler"], target)->steps_together();
  for (std::size_t first = 0; together && first < chains; first += size) {
    warm_up_group(job, record, first, std::span(saved).subspan(first, size));
  }
  saved.resize(chains);
  return saved;
}

}  // namespace bann
