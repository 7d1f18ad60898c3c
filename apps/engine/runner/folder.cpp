#include "runner/folder.hpp"

#include <fmt/core.h>

#include <filesystem>
#include <fstream>
#include <map>
#include <set>

#include "bann/error.hpp"
#include "bann/support/factors.hpp"
#include "bann/text.hpp"
#include "bann/version.hpp"
#include "runner/execute.hpp"
#include "runner/fingerprint.hpp"
#include "store/json.hpp"
#include "store/lock.hpp"

namespace bann {
namespace {

namespace fs = std::filesystem;

std::string processor_name() {
  std::ifstream processors("/proc/cpuinfo");
  for (std::string line; std::getline(processors, line);) {
    if (line.starts_with("model name")) return line.substr(line.find(':') + 2);
  }
  return "unknown";
}

Value provenance_of(const Experiment& experiment) {
  Value plugins = Value::table();
  for (const Method& method : experiment.registry().methods()) {
    if (method.library.empty()) continue;
    plugins.set(fs::path(method.library).filename().string(),
                method.revision.empty() ? file_hash(method.library) : method.revision);
  }
  Value data = Value::table();
  std::set<std::string> sources;
  for (const PlannedRun& run : experiment.runs()) {
    if (!run.settings["data"].has("file") || !sources.insert(run.settings["data"].toml()).second)
      continue;
    const Value files = experiment.data(run)->files;
    for (const auto& path : files.keys()) data.set(path, files[path]);
  }
  return Value::table()
      .set("format", format_version)
      .set("version", version())
      .set("commit", commit())
      .set("cpu", processor_name())
      .set("data", data)
      .set("plugins", plugins);
}

std::vector<std::string> run_folders(const std::string& directory) {
  std::vector<std::string> folders;
  std::error_code absent;
  for (const auto& entry : fs::directory_iterator(directory + "/runs", absent)) {
    if (entry.is_directory() && !entry.is_symlink()) folders.push_back(entry.path());
  }
  return folders;
}

/// A new key in the sweep changes names, and need not cost the runs.
void adopt_renamed(const Experiment& experiment, const std::string& directory) {
  std::set<std::string> planned;
  std::map<std::string, std::string> lacking;
  for (const PlannedRun& run : experiment.runs()) {
    const std::string folder = directory + "/runs/" + run.name;
    planned.insert(run.name);
    if (!fs::exists(folder)) lacking.emplace(run.fingerprint, folder);
  }
  for (const auto& folder : run_folders(directory)) {
    if (lacking.empty() || planned.contains(fs::path(folder).filename())) continue;
    try {
      const auto record = read_record(folder);
      if (record && lacking.contains(record->fingerprint)) {
        fs::rename(folder, lacking.extract(record->fingerprint).mapped());
      }
    } catch (const std::runtime_error&) {  // NOLINT(bugprone-empty-catch): it is not in this study
    }
  }
}

}  // namespace

std::vector<std::string> write_plan(const Experiment& experiment, const std::string& directory,
                                    Standing standing) {
  Value runs = Value::list();
  for (const PlannedRun& run : experiment.runs()) {
    Value swept = Value::table();
    for (const auto& [key, value] : run.swept) swept.set(key, value);
    runs.push(Value::table()
                  .set("name", run.name)
                  .set("replicate", run.replicate)
                  .set("variant", run.variant)
                  .set("swept", swept)
                  .set("key", run.key)
                  .set("settings", run.settings));
  }
  const Value provenance = provenance_of(experiment);
  Value plan = Value::table()
                   .set("format", format_version)
                   .set("name", experiment.name())
                   .set("experiment", experiment.as_run())
                   .set("provenance", provenance);
  plan.set("runs", std::move(runs));
  const Lock lock = Lock::tables(directory);
  const bool own = is_folders_own(experiment, directory);
  const Value source = source_of(experiment, directory);
  const bool keeps_source = own || source.empty() || standing == Standing::guest;
  plan.set("source", keeps_source ? Value(stored_plan(directory)["source"]) : source);

  Ledger ledger = ledger_of(directory);
  std::vector<Ledger::File> files{{"study.json", json_text(plan)},
                                  {"provenance.json", json_text(provenance)}};
  if (!own || !ledger.is_edited("experiment.toml")) {
    files.push_back({"experiment.toml", experiment.as_run().document()});
  }
  std::vector<std::string> told = ledger.write(files);
  adopt_renamed(experiment, directory);
  return told;
}

Value read_plan(const std::string& directory) {
  Value plan = stored_plan(directory);
  if (!plan.empty()) return plan;
  if (ledger_of(directory).is_foreign("study.json") || !is_taken(directory + "/study.json")) {
    throw InputError(
        directory + " holds no study; name the folder that `bann run` wrote, such as results/NAME");
  }
  throw std::runtime_error(directory +
                           "/study.json is damaged; run the experiment again, which rewrites it "
                           "and keeps the runs");
}

std::vector<std::string> replace_tables(const Study& study, const std::vector<Table>& tables) {
  Ledger ledger = ledger_of(study.directory);
  std::vector<Ledger::File> files;
  std::vector<std::string> names{"report.html", "comparison.csv"};  // which the report writes
  const bool has_effects = support::factors_of(study).size() > 1;
  if (has_effects) names.emplace_back("effects.csv");
  for (const Table& table : tables) {
    names.push_back(file_name(table.name) + ".csv");
    files.push_back({names.back(), csv_text(table)});
  }
  for (const std::string& name : names) {
    if (!ledger.is_foreign(name)) continue;
    throw InputError(fmt::format(
        "{}/{} is not bann's, and would be overwritten. The runs are kept: move that file, then "
        "run `bann report {}`",
        study.directory, name, shell_word(study.directory)));
  }
  ledger.add_unchecked("report.html");
  ledger.add_unchecked("comparison.csv");
  if (has_effects) ledger.add_unchecked("effects.csv");
  if (study.runs.size() < 2) std::erase(names, "comparison.csv");
  ledger.remove_tables_but(names);
  return ledger.write(files);
}

void clear_folder(const std::string& directory, Standing standing) {
  for (const auto& folder : run_folders(directory)) {
    if (standing == Standing::owner) {
      remove_run(folder);
    } else if (fs::exists(record_path(folder))) {
      fs::rename(folder, place_for_outdated(directory, fs::path(folder).filename()));
    }
  }
  ledger_of(directory).remove_tables_but({});
}

void clear_study(const Experiment& experiment, const std::string& directory) {
  claim_folder(directory);
  const Lock lock = Lock::study(directory, false);
  clear_folder(directory, standing_of(experiment, directory, true));
}

}  // namespace bann
