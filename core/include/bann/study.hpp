#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "bann/findings.hpp"
#include "bann/value.hpp"

namespace bann {

struct StoredEvidence {
  std::string label;   ///< the `method` column of evidence.csv
  std::string method;  ///< what ran: for "auto", what it stood for
  double log_evidence = 0;
  double std_error = 0;
  bool reliable = false;
  bool approximate = false;
  std::string note;
  double cpu_seconds = 0;
  bool lower_bound = false;  ///< see Estimate::lower_bound
};

/// What is kept of a run beside its draws.
struct StoredRun {
  std::string name;
  std::string directory;
  std::size_t replicate = 1;  ///< from 1
  std::string variant;
  std::vector<std::pair<std::string, std::string>> swept;  ///< key and value
  Value settings;

  std::string status;   ///< "done", "failed" or "unfinished"
  std::string message;  ///< why it failed
  std::string
      training_hash;  ///< of the scored targets in their own units: equal if evidence compares

  /// train_rows, parameters, cpu_seconds, evaluations, gradients, acceptance, and what methods add.
  /// log_jacobian, added to a log density of the training targets, gives it in their own units.
  std::vector<std::pair<std::string, double>> summary;
  std::vector<StoredEvidence> evidence;
  /// The core's own (source "run"), the initialiser's, the estimators' and the diagnostics'.
  /// Run files of more than 100 rows are left out: read them from `directory`.
  std::vector<Findings> findings;

  bool done() const { return status == "done"; }
  double number(std::string_view name) const;       ///< from the summary; NaN if absent
  const Table* table(std::string_view name) const;  ///< null if absent
};

/// A results folder.
struct Study {
  std::string directory;
  std::string name;
  Value experiment;
  Value provenance;
  std::vector<StoredRun> runs;       ///< in the experiment's order
  std::vector<Findings> comparison;  ///< see Diagnostic::compare

  bool finished() const;
};

}  // namespace bann
