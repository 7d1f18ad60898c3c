#include "runner/analysis.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <numeric>

#include "bann/diagnostic.hpp"
#include "bann/error.hpp"
#include "bann/support/persistence.hpp"
#include "bann/text.hpp"
#include "runner/estimate.hpp"
#include "runner/fingerprint.hpp"
#include "store/ledger.hpp"

namespace bann {
namespace {

/// The estimators, then the diagnostics that are enabled.
std::vector<Value> entries_of(const PlannedRun& run) {
  std::vector<Value> entries = run.settings["evidence"].items();
  for (const Value& entry : run.settings["diagnostics"].items()) {
    if (!entry.has("enabled")) entries.push_back(entry);
  }
  return entries;
}

Findings diagnose(const Job& job, const Run& run, const Value& entry) {
  const std::string& method = entry["method"].text();
  Rng rng = stream_of(job.run, 0, "diagnostic " + method);
  Findings findings = job.experiment.registry().create<Diagnostic>(entry, {})->diagnose(run, rng);
  findings.source = method;
  return findings;
}

}  // namespace

std::optional<Findings> judge_effort(const Job& job, const Run& run) {
  const ChainPlan plan = ChainPlan::of(run.settings);
  if ((plan.target_ess == 0 && plan.target_error == 0) || !run.markov_chain) return std::nullopt;
  const Value& method = job.experiment.registry().defaults()["stopping"]["diagnostic"];
  for (const Value& entry : entries_of(job.run)) {
    if (entry["method"].text() == method.text()) return diagnose(job, run, entry);
  }
  return diagnose(job, run, Value::table().set("method", method));
}

Part store_part(const Job& job, std::string key, Findings findings) {
  constexpr std::size_t longest_kept = 100;
  for (Table& table : findings.tables) {
    if (table.place != Table::Place::run_file) continue;
    const std::string path = table_path(job.folder(), table);
    const std::string text = csv_text(table);
    // A killed run leaves tables that its record lacks, but with these very bytes.
    if (is_taken(path) && (!std::filesystem::is_regular_file(path) || read_file(path) != text)) {
      findings.notes.push_back(set_aside(job.directory, path));
    }
    write_file(path, text);
    if (table.rows.size() > longest_kept) table.rows = {};
  }
  for (StoredArray& array : findings.arrays) {
    write_chunks(store_path(job.folder()), array);
    array.values = std::vector<double>();
  }
  return {std::move(key), std::move(findings)};
}

std::vector<double> scored_observations(const Target& target) {
  if (!target.layout().has_outputs) return {};
  const std::vector<std::size_t> rows = target.data().indices(Split::train);
  std::vector<double> observed;
  const Dataset& data = target.data();
  for (const std::size_t row : std::span(rows).subspan(target.layout().spin_up)) {
    observed.push_back(data.observed[row]);
    for (const OtherTarget& other : data.other_targets) observed.push_back(other.observed[row]);
    for (std::size_t k = 0; k < data.all.targets() && data.all.censored(); ++k) {
      observed.push_back(data.all.censoring(k)[row]);
    }
  }
  // The probability of a class is not to be compared with a density of its number.
  if (!data.classes.empty()) observed.push_back(static_cast<double>(data.classes.size()));
  return observed;
}

Findings own_findings(const Job& job, const RunRecord& record, const Run& run,
                      const std::vector<Checkpoint>& checkpoints) {
  const Dataset& data = run.target.data();
  Findings findings{.source = "run", .warnings = data.warnings, .notes = data.notes};
  if (job.run.chosen.has("note")) findings.notes.push_back(job.run.chosen["note"].text());
  double seconds = record.start_seconds;
  Counts counts = record.start_counts;
  counts.non_finite = 0;
  for (const Checkpoint& chain : checkpoints) {
    seconds += chain.cpu_seconds;
    counts.evaluations += chain.counts.evaluations;
    counts.gradients += chain.counts.gradients;
    counts.non_finite += chain.counts.non_finite;
    counts.fraction += chain.counts.fraction;
    for (const auto& warning : chain.warnings) {
      if (std::ranges::count(findings.warnings, warning) == 0) findings.warnings.push_back(warning);
    }
  }
  const std::vector<double> jacobians =
      run.target.layout().has_outputs ? support::log_jacobians(run) : std::vector<double>();
  const double log_jacobian = std::accumulate(jacobians.begin(), jacobians.end(), 0.0);
  const auto acceptance = run.statistics.column("acceptance_rate");
  findings.summary = {
      {"train_rows", job.run.train_rows},
      {"parameters", job.run.parameters},
      {"cpu_seconds", std::round(seconds * 1e6) / 1e6},
      {"evaluations", counts.evaluations + std::ceil(counts.fraction)},
      {"gradients", counts.gradients + std::ceil(counts.fraction)},
      {"acceptance", std::reduce(acceptance.begin(), acceptance.end()) / acceptance.size()},
      {"draws", run.positions.total()},
      {"non_finite", counts.non_finite},
      {"log_jacobian", log_jacobian}};
  if (counts.non_finite > 0) {
    findings.notes.push_back(
        fmt::format("{} proposals were rejected for a density that was zero or not finite.",
                    counts.non_finite));
  }
  const Method& sampler =
      run.target.registry().find(Kind::sampler, run.settings["sampler"]["method"]);
  if (!run.adjusted) {
    findings.notes.push_back(sampler.name +
                             " is unadjusted: no Metropolis test removes the bias of its steps.");
  }
  if (!sampler.approximate.empty()) {
    findings.warnings.push_back(
        fmt::format("{} is approximate: {}", sampler.name, sampler.approximate));
  }
  return findings;
}

std::vector<std::string> part_keys(const Job& job) {
  std::vector<std::string> keys;
  for (const Value& entry : entries_of(job.run)) {
    Value basis = Value::list({job.run.fingerprint, job.run.settings["chains"], entry});
    // Evidence is of the training rows alone, and a diagnostic may look at any.
    if (keys.size() >= job.run.settings["evidence"].items().size()) basis.push(job.run.data_hash);
    keys.push_back(hash_of(job.experiment.registry(), basis));
  }
  return keys;
}

void analyse(const Job& job, const Run& run, RunRecord& record,
             const std::optional<Findings>& judged) {
  const std::size_t estimators = run.settings["evidence"].items().size();
  const auto progress_before = [&](std::size_t estimator) {
    return job.sampling_share() + ((1 - job.sampling_share()) * estimator / estimators);
  };
  const auto entries = entries_of(job.run);
  const auto keys = part_keys(job);
  double saved_at = thread_seconds();
  for (std::size_t i = 0; i < entries.size(); ++i) {
    if (std::ranges::count(record.parts, keys[i], &Part::key) > 0) continue;
    check_interrupt();
    const Value& entry = entries[i];
    try {
      if (i < estimators) {
        record.parts.push_back(
            estimate(job, run, entry, keys[i], progress_before(i), progress_before(i + 1)));
      } else {
        job.progress = 1;
        const bool known = judged && judged->source == entry["method"].text();
        record.parts.push_back(
            store_part(job, keys[i], known ? *judged : diagnose(job, run, entry)));
      }
    } catch (const std::exception& error) {
      throw std::runtime_error(entry["method"].text() + ": " + error.what());
    }
    if (i < estimators || thread_seconds() - saved_at > 1) {
      write_record(job.folder(), record);
      saved_at = thread_seconds();
    }
  }
  std::ranges::sort(record.parts, {},
                    [&](const Part& part) { return std::ranges::find(keys, part.key); });
}

}  // namespace bann
