#include "runner/execute.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include "bann/error.hpp"
#include "bann/hash.hpp"
#include "bann/text.hpp"
#include "runner/analysis.hpp"
#include "runner/effort.hpp"
#include "store/damage.hpp"
#include "store/ledger.hpp"
#include "store/lock.hpp"

namespace bann {
namespace {

namespace fs = std::filesystem;
using Tell = std::function<void(const std::string&)>;

/// Empty if the stored draws serve this run.
std::string why_outdated(const RunRecord& record, const PlannedRun& run) {
  const ChainPlan plan = ChainPlan::of(run.settings);
  if (record.fingerprint != run.fingerprint) return "its settings, data or plugins have changed";
  if (plan.target_ess > 0 || record.planned_draws == 0 || plan.draws == record.planned_draws)
    return "";
  if (!run.extensible) {
    return run.settings["sampler"]["method"].text() +
           " cannot be extended to another number of draws";
  }
  return plan.draws < record.planned_draws ? "it has more draws than are now asked for" : "";
}

void set_aside_parts(const Job& job, RunRecord& record, const Tell& tell) {
  std::vector<std::string> keys = part_keys(job);
  for (const Part& part : record.parts) {
    const std::string file = damaged_file(job.folder(), record, part);
    if (!file.empty() && std::erase(keys, part.key) > 0) {
      tell(file + " is missing or damaged, and is rebuilt");
    }
  }
  const auto outdated = [&](const Part& part) { return std::ranges::count(keys, part.key) == 0; };
  if (std::ranges::none_of(record.parts, outdated)) return;
  const std::string place = place_for_outdated(job.directory, job.run.name);
  write_record(place, record);
  std::vector<std::string> files;
  for (const Part& part : record.parts) {
    if (outdated(part)) std::ranges::copy(files_of(job.folder(), part), std::back_inserter(files));
  }
  // The record lets go of them first: a kill then leaves spare files, not missing ones.
  std::erase_if(record.parts, outdated);
  write_record(job.folder(), record);
  for (const fs::path file : files) {
    if (fs::exists(file)) fs::rename(file, place / file.filename());
  }
}

RunRecord open_record(const Job& job, const Tell& tell) {
  std::optional<RunRecord> record;
  try {
    record = read_record(job.folder());
  } catch (const InputError&) {
    throw;
  } catch (const std::runtime_error&) {  // NOLINT(bugprone-empty-catch): as if it were missing
  }
  std::string reason = record ? why_outdated(*record, job.run) : "";
  if (!record && (fs::exists(record_path(job.folder())) || fs::exists(store_path(job.folder())) ||
                  fs::exists(checkpoint_folder(job.folder())))) {
    reason = "its run.json is missing or damaged";
  }
  if (record && reason.empty()) {
    const std::string file = damaged_draws(job.folder(), *record);
    if (!file.empty()) reason = file + " is missing or damaged";
  }
  if (!reason.empty()) {
    const std::string place = place_for_outdated(job.directory, job.run.name);
    fs::rename(job.folder(), place);
    tell(fmt::format("{} starts afresh: {}. What it had is in {}", job.run.name, reason, place));
    record.reset();
  }
  if (!record) record = RunRecord{.fingerprint = job.run.fingerprint};
  record->status = "unfinished";
  record->key.clear();
  record->message.clear();
  set_aside_parts(job, *record, tell);
  record->hashes = Value();
  record->settings = job.run.settings;
  record->plugins = job.experiment.as_run()["plugins"];
  return std::move(*record);
}

StoredArray observed_array(const char* name, const Rows& rows,
                           std::span<const double> (Rows::*column)(std::size_t) const) {
  StoredArray array{"observed_data", name, {"row"}, {rows.size()}};
  if (rows.targets() > 1) {
    array.dimensions.emplace_back("target");
    array.shape.push_back(rows.targets());
  }
  for (std::size_t i = 0; i < rows.size(); ++i) {
    for (std::size_t k = 0; k < rows.targets(); ++k) array.values.push_back((rows.*column)(k)[i]);
  }
  return array;
}

void start(const Job& job, RunRecord& record, Target& target) {
  const Dataset& data = target.data();
  record.data = {.input_names = data.input_names,
                 .input_scales = data.input_scales,
                 .target_name = data.target_name,
                 .target_scale = data.target_scale,
                 .files = data.files,
                 .recipe = data.recipe,
                 .input_variables = data.input_variables,
                 .target_kind = data.target_kind,
                 .classes = data.classes};
  for (const OtherTarget& other : data.other_targets)
    record.data.other_targets.push_back({other.name, other.scale});
  if (!record.start.findings.source.empty()) return;
  const std::vector<double> scored = scored_observations(target);
  record.training_hash = target.layout().has_outputs ? hash_text(bytes_of(std::span(scored)))
                                                     : target.layout().data_hash;
  if (record.training_hash.empty())
    record.training_hash = hash_text(target.settings()["model"].toml() + job.run.data_hash);
  Target sampled = target;
  const auto sampler = target.registry().create<Sampler>(job.run.settings["sampler"], sampled);
  record.format = DrawFormat::of(target, *sampler);
  record.changes_model = sampler->changes_model();
  record.adjusted = sampler->adjusted();
  record.markov_chain = sampler->markov_chain();

  const double began = thread_seconds();
  Start found = initialise(job.run, target);
  record.start_seconds = thread_seconds() - began;
  record.start_counts = target.counts();
  if (target.layout().has_outputs) {
    const Rows& rows = target.rows();
    found.findings.arrays.push_back(observed_array("y", rows, &Rows::target));
    if (rows.censored())
      found.findings.arrays.push_back(observed_array("censoring", rows, &Rows::censoring));
  }
  record.start = store_part(job, "", std::move(found.findings));
  record.fit = std::move(found.fit);
  record.starts = std::move(found.positions);
  record.modes = std::move(found.modes);
  record.unseen_mass = found.unseen_mass;
}

std::vector<StoredArray> other_arrays(const RunRecord& record) {
  auto arrays = record.start.findings.arrays;
  for (const Part& part : record.parts)
    std::ranges::copy(part.findings.arrays, std::back_inserter(arrays));
  return arrays;
}

void finish(const Job& job, RunRecord& record) {
  const std::string folder = job.folder();
  const ChainPlan plan = ChainPlan::of(job.run.settings);
  Run run{
      .target = job.experiment.target(job.run), .name = job.run.name, .settings = job.run.settings};
  start(job, record, run.target);

  // Each effort follows from the draws of the last, so a resumed run stops where it would have.
  Effort effort{std::max(plan.count, record.chains.size()),
                plan.target_ess > 0 ? std::max(plan.draws, record.planned_draws) : plan.draws};
  std::optional<Findings> judged;
  do {
    record.planned_draws = effort.draws;
    write_record(folder, record);
    write_metadata(store_path(folder), record.format, effort.chains, effort.draws,
                   other_arrays(record));
    const auto checkpoints = sample_chains(job, record, effort.chains, effort.draws);
    record.chains.clear();
    run.chains.clear();
    for (const Checkpoint& chain : checkpoints) {
      record.chains.push_back(chain.extent);
      run.chains.push_back(chain.record);
    }
    check_interrupt();
    read_draws(folder, record, effort.draws, run);
    record.findings = own_findings(job, record, run, checkpoints);
    judged = judge_effort(job, run);
  } while (judged && raise_effort(run, *judged, record.findings, effort));

  const std::size_t arrays_before = other_arrays(record).size();
  analyse(job, run, record, judged);
  if (const auto arrays = other_arrays(record); arrays.size() != arrays_before) {
    write_metadata(store_path(folder), record.format, effort.chains, effort.draws, arrays);
  }
}

}  // namespace

bool is_complete(const std::string& directory, const PlannedRun& run) {
  try {
    const std::string folder = directory + "/runs/" + run.name;
    const auto record = read_record(folder);
    return record && record->status == "done" && record->key == run.key &&
           damaged_table(folder, *record).empty() && damaged_store(folder, *record).empty();
  } catch (const std::exception&) {
    return false;  // execute() will say what is wrong
  }
}

void execute(const Job& job, const Tell& tell) {
  const Lock lock = Lock::run(job.directory, job.run.name);
  RunRecord record = open_record(job, tell);
  const auto end = [&](const char* status, const char* message) {
    record.status = status;
    record.message = message;
    record.key = job.run.key;
    note_hashes(job.folder(), record);
    write_record(job.folder(), record);
  };
  try {
    finish(job, record);
  } catch (const Interrupted&) {
    end("unfinished", "");
    throw;
  } catch (const std::bad_alloc&) {
    const char* message = "it ran out of memory; use a smaller model, fewer rows or fewer threads";
    end("failed", message);
    throw std::runtime_error(message);
  } catch (const std::exception& error) {
    end("failed", error.what());
    throw;
  }
  end("done", "");
}

void mark_failed(const std::string& directory, const PlannedRun& run, const std::string& message) {
  const std::string folder = directory + "/runs/" + run.name;
  RunRecord record = read_record(folder).value_or(RunRecord{.fingerprint = run.fingerprint});
  if (record.fingerprint != run.fingerprint) return;
  record.status = "failed";
  record.message = message;
  record.key = run.key;
  write_record(folder, record);
}

void remove_run(const std::string& folder) {
  try {
    const auto record = read_record(folder);
    if (!record) return;
    // First, so that a kill cannot leave a run that claims results which are gone.
    write_record(folder, {});
    for (const Part* part : all_parts(*record)) {
      for (const auto& file : files_of(folder, *part)) {
        if (!is_changed(folder, *record, file)) fs::remove_all(file);
      }
    }
  } catch (const std::runtime_error&) {  // NOLINT(bugprone-empty-catch): a damaged record goes too
  }
  fs::remove_all(checkpoint_folder(folder));
  fs::remove_all(store_path(folder));
  fs::remove(record_path(folder));
  std::error_code holds_other_files;
  fs::remove(folder, holds_other_files);
}

}  // namespace bann
