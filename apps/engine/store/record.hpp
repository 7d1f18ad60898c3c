// run.json: all that is kept of a run beside its draws and checkpoints.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "bann/study.hpp"
#include "store/zarr.hpp"

namespace bann {

/// What the initialiser, an estimator or a diagnostic gave.
struct Part {
  std::string key;    ///< of all that it depends on
  Findings findings;  ///< its arrays without their values, and its long run files without rows
  std::vector<StoredEvidence> evidence;  ///< one, for an estimator
};

struct RunRecord {
  std::string fingerprint;
  std::string key;  ///< PlannedRun::key, once it has ended
  std::string status = "unfinished";
  std::string message;
  Value settings;
  Value plugins;
  Dataset data;  ///< names, scales, files and recipe alone
  std::string training_hash;

  std::vector<std::vector<double>> starts;
  std::vector<std::vector<double>> modes;
  std::optional<double> unseen_mass;
  std::vector<double> fit;
  double start_seconds = 0;
  Counts start_counts;
  Part start;

  DrawFormat format;
  bool changes_model = false;
  bool adjusted = true;
  bool markov_chain = true;
  std::size_t planned_draws = 0;
  std::vector<ChainExtent> chains;

  Findings findings;  ///< the core's own
  std::vector<Part> parts;
  Value hashes;  ///< of its files, by path from its folder, when work on it last ended
};

std::string record_path(const std::string& folder);
std::string store_path(const std::string& folder);
/// Empty if the folder has none.
std::optional<RunRecord> read_record(const std::string& folder);
void write_record(const std::string& folder, const RunRecord& record);

/// The initialiser's, then the others.
std::vector<const Part*> all_parts(const RunRecord& record);
std::string table_path(const std::string& folder, const Table& table);
/// The files and folders that a part wrote, beside the record.
std::vector<std::string> files_of(const std::string& folder, const Part& part);
/// Adds the first `draws` of each chain to a run, with the columns' names.
void read_draws(const std::string& folder, const RunRecord& record, std::size_t draws, Run& run);

}  // namespace bann
