#include "runner/claim.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <set>

#include "bann/error.hpp"
#include "bann/text.hpp"
#include "store/json.hpp"
#include "store/record.hpp"

namespace bann {
namespace {

namespace fs = std::filesystem;

/// A JSON file, if it is whole and has these keys.
Value read_if_it_has(const std::string& path, std::initializer_list<const char*> keys) {
  const Value found = read_json(path);
  const bool has = std::ranges::all_of(keys, [&](const char* key) { return found.has(key); });
  return has ? found : Value();
}

bool holds_results(const std::string& directory) {
  return Ledger::is_in(directory) || !stored_plan(directory).empty() ||
         !read_if_it_has(directory + "/provenance.json", {"version", "cpu", "plugins"}).empty();
}

bool is_same_file(const fs::path& a, const fs::path& b) {
  std::error_code absent;
  return fs::equivalent(a, b, absent);
}

/// Whether every run that the folder's study has begun is one of the experiment's too.
bool keeps_every_run(const Experiment& experiment, const std::string& directory,
                     const Value& plan) {
  std::set<std::string> fingerprints;
  for (const PlannedRun& run : experiment.runs()) fingerprints.insert(run.fingerprint);
  return std::ranges::all_of(plan["runs"].items(), [&](const Value& run) {
    const auto record = read_record(directory + "/runs/" + run["name"].text());
    return !record || fingerprints.contains(record->fingerprint);
  });
}

}  // namespace

Value stored_plan(const std::string& directory) {
  Value plan = read_if_it_has(directory + "/study.json", {"experiment", "provenance", "runs"});
  if (!plan.empty()) check_format(directory + "/study.json", plan["format"].integer());
  return plan;
}

Ledger ledger_of(const std::string& directory) {
  Ledger ledger(directory);
  if (Ledger::is_in(directory) || !holds_results(directory)) return ledger;
  const auto add_as_it_is = [&](const std::string& name) {
    const std::string path = directory + "/" + name;
    if (fs::is_regular_file(path)) ledger.add({name, read_file(path)});
  };
  const Value plan = stored_plan(directory);
  add_as_it_is("study.json");
  add_as_it_is("provenance.json");
  ledger.add({"experiment.toml", plan["experiment"].document()});
  ledger.add_unchecked("report.html");
  if (plan["runs"].items().size() != 1) ledger.add_unchecked("comparison.csv");
  std::ifstream tables(directory + "/.tables");
  if (!tables) {
    // It was copied without its hidden files. Any table may be bann's or the user's, so each
    // counts as edited.
    for (const fs::path& path : fs::directory_iterator(directory)) {
      const std::string name = path.filename();
      if (name.ends_with(".csv") && name == file_name(name) && ledger.is_foreign(name)) {
        ledger.add({name, name});
      }
    }
  }
  for (std::string name; tables >> name;) add_as_it_is(file_name(name) + ".csv");
  return ledger;
}

void claim_folder(const std::string& directory) {
  std::error_code failure;
  fs::create_directories(directory, failure);
  if (failure) throw InputError("cannot make the folder " + directory + ": " + failure.message());
  for (const std::string name :
       {"study.json", "experiment.toml", "provenance.json", "report.html", "comparison.csv",
        "runs.csv", "metrics.csv", "evidence.csv", "selection.csv", "figures", "runs"}) {
    // The file is looked for first, since a shard lists a file before it writes it.
    if (!is_taken(directory + "/" + name)) continue;
    const bool folder = name.find('.') == std::string::npos;
    if (folder ? !holds_results(directory) : ledger_of(directory).is_foreign(name)) {
      throw InputError(fmt::format(
          "{}/{} is not bann's, and would be overwritten; move it, or choose another --out",
          directory, name));
    }
  }
}

bool is_folders_own(const Experiment& experiment, const std::string& directory) {
  return is_same_file(experiment.file(), directory + "/experiment.toml");
}

// The path from the folder serves when the two are moved or copied together.
Value source_of(const Experiment& experiment, const std::string& directory) {
  const fs::path source = experiment.file();
  if (source.empty()) return {};
  return Value::list(
      {source.lexically_relative(fs::canonical(directory)).string(), source.string()});
}

Standing standing_of(const Experiment& experiment, const std::string& directory, bool fresh) {
  const std::string& source = experiment.file();
  if (source.empty() || is_folders_own(experiment, directory)) return Standing::owner;
  const Value plan = stored_plan(directory);
  std::string maker;
  for (const Value& stored : plan["source"].items()) {
    const fs::path path = (fs::canonical(directory) / stored.text()).lexically_normal();
    if (is_same_file(path, source)) return Standing::owner;
    if (std::error_code absent; maker.empty() && fs::exists(path, absent)) maker = path;
  }
  if (maker.empty()) return Standing::successor;
  if (!fresh && keeps_every_run(experiment, directory, plan)) return Standing::guest;
  throw InputError(fmt::format(
      "{} holds the results of another experiment, {}; choose another folder with --out", directory,
      maker));
}

}  // namespace bann
