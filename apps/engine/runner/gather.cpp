// From the stored runs to the study's tables.
#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <limits>
#include <set>

#include "bann/diagnostic.hpp"
#include "bann/support/comparison.hpp"
#include "bann/support/mixing.hpp"
#include "runner/folder.hpp"
#include "store/damage.hpp"
#include "store/lock.hpp"
#include "store/record.hpp"

namespace bann {
namespace {

constexpr double nothing = std::numeric_limits<double>::quiet_NaN();

void add_findings(StoredRun& run, Findings findings) {
  std::erase_if(findings.tables, [](const Table& table) {
    return table.place == Table::Place::run_file && table.rows.empty();
  });
  findings.arrays.clear();
  std::ranges::copy(findings.summary, std::back_inserter(run.summary));
  run.findings.push_back(std::move(findings));
}

StoredRun read_run(const std::string& directory, const Value& planned) {
  StoredRun run{.name = planned["name"].text(),
                .directory = directory + "/runs/" + planned["name"].text(),
                .replicate = static_cast<std::size_t>(planned["replicate"].integer()),
                .variant = planned["variant"].text(),
                .settings = planned["settings"],
                .status = "unfinished"};
  for (const auto& key : planned["swept"].keys())
    run.swept.emplace_back(key, planned["swept"][key].text());
  std::optional<RunRecord> record = read_record(run.directory);
  if (!record && std::filesystem::exists(store_path(run.directory))) {
    fail_damaged(record_path(run.directory));
  }
  // What was stored for other settings is never mixed in.
  if (!record || record->key != planned["key"].text()) return run;
  run.status = record->status;
  run.message = record->message;
  if (!run.done()) return run;
  // Comparisons read the runs' tables, and without one would rank the others as if that were all.
  if (const std::string file = damaged_table(run.directory, *record); !file.empty()) {
    throw std::runtime_error(fmt::format(
        "{} is missing or damaged, so the tables and the report are left as they were. Restore it, "
        "or run the experiment again, which rebuilds it",
        file));
  }
  if (const std::string file = damaged_store(run.directory, *record); !file.empty()) {
    run.message = file + " is missing or damaged";
    record->findings.warnings.push_back(
        run.message + ". Restore it, or run the experiment again, which rebuilds it.");
  }
  run.training_hash = record->training_hash;
  add_findings(run, std::move(record->findings));
  add_findings(run, std::move(record->start.findings));
  for (Part& part : record->parts) {
    std::ranges::copy(part.evidence, std::back_inserter(run.evidence));
    add_findings(run, std::move(part.findings));
  }
  return run;
}

std::size_t column_for(Table& table, const std::string& name) {
  const auto found = std::ranges::find(table.columns, name);
  if (found != table.columns.end()) return found - table.columns.begin();
  table.columns.push_back(name);
  for (auto& row : table.rows) row.emplace_back(nothing);
  return table.columns.size() - 1;
}

void add_row(Table& table) { table.rows.emplace_back(table.columns.size(), nothing); }

void put(Table& table, const std::string& column, const Cell& cell) {
  const std::size_t index = column_for(table, column);
  table.rows.back()[index] = cell;
}

Table runs_table(const Study& study) {
  Table table{.name = "runs", .columns = {"run", "replicate", "variant"}};
  for (const StoredRun& run : study.runs) {
    for (const auto& [key, value] : run.swept) column_for(table, key);
  }
  for (const char* name : {"status", "train_rows", "parameters", "cpu_seconds", "evaluations",
                           "gradients", "acceptance", "ess_median", "ess_min", "ess_tail_median",
                           "rhat_max", "message", "mixing", "mc_error"}) {
    column_for(table, name);
  }
  for (const StoredRun& run : study.runs) {
    add_row(table);
    for (const auto& [name, value] : run.summary) put(table, name, value);
    for (const auto& [key, value] : run.swept) put(table, key, value);
    put(table, "mixing", support::mixing_of(run));
    put(table, "run", run.name);
    put(table, "replicate", static_cast<double>(run.replicate));
    put(table, "variant", run.variant);
    put(table, "status", run.status);
    put(table, "message", run.message);
  }
  return table;
}

Table evidence_table(const Study& study) {
  Table table{.name = "evidence",
              .columns = {"run", "method", "log_evidence", "std_error", "reliable", "note",
                          "log_evidence_own_units", "lower_bound"}};
  for (const StoredRun& run : study.runs) {
    for (const StoredEvidence& found : run.evidence) {
      table.rows.push_back(
          {run.name, found.label, found.log_evidence, found.std_error,
           std::string(found.reliable ? "true" : "false"), found.note,
           found.log_evidence + (support::likelihood_weight(run) * run.number("log_jacobian")),
           std::string(found.lower_bound ? "true" : "false")});
    }
  }
  return table;
}

/// `run` is empty for a table of the comparison.
void add_study_files(std::vector<Table>& tables, const Findings& findings, const std::string& run) {
  for (const Table& part : findings.tables) {
    if (part.place != Table::Place::study_file) continue;
    const auto found = std::ranges::find(tables, part.name, &Table::name);
    Table& whole = found != tables.end() ? *found : tables.emplace_back(Table{.name = part.name});
    if (!run.empty()) column_for(whole, "run");
    for (const auto& column : part.columns) column_for(whole, column);
    for (const auto& row : part.rows) {
      add_row(whole);
      if (!run.empty()) put(whole, "run", run);
      for (std::size_t k = 0; k < row.size(); ++k) put(whole, part.columns.at(k), row[k]);
    }
  }
}

void compare(Study& study, const Registry& registry) {
  std::set<std::string> seen;
  for (const StoredRun& run : study.runs) {
    for (const Value& entry : run.settings["diagnostics"].items()) {
      const std::string& method = entry["method"].text();
      if (entry.has("enabled") || !seen.insert(method).second) continue;
      Findings findings;
      try {
        findings = registry.create<Diagnostic>(entry, {})->compare(study);
      } catch (const std::exception& error) {
        findings.warnings.push_back(method + " could not compare the runs: " + error.what());
      }
      findings.source = method;
      study.comparison.push_back(std::move(findings));
    }
  }
}

Study compared(const std::string& directory, const Value& plan, const Registry& registry) {
  Study study{directory, plan["name"].text(), plan["experiment"], plan["provenance"]};
  for (const Value& planned : plan["runs"].items())
    study.runs.push_back(read_run(directory, planned));
  compare(study, registry);
  return study;
}

Registry registry_of(const Value& plan) {
  Registry registry = Registry::installed();
  for (const Value& folder : plan["experiment"]["plugins"].items()) registry.load(folder.text());
  return registry;
}

}  // namespace

Study read_study(const std::string& directory) {
  const Value plan = read_plan(directory);
  return compared(directory, plan, registry_of(plan));
}

Study gather(const std::string& directory, const Registry& registry) {
  const Value plan = read_plan(directory);
  const Lock lock = Lock::tables(directory);
  Study study = compared(directory, plan, registry);

  std::vector<Table> tables{runs_table(study), evidence_table(study)};
  for (const StoredRun& run : study.runs) {
    for (const Findings& findings : run.findings) add_study_files(tables, findings, run.name);
  }
  for (const Findings& findings : study.comparison) add_study_files(tables, findings, "");
  if (auto told = replace_tables(study, tables); !told.empty()) {
    study.comparison.push_back({.source = "study", .warnings = std::move(told)});
  }
  return study;
}

Study gather_study(const std::string& directory) {
  return gather(directory, registry_of(read_plan(directory)));
}

}  // namespace bann
