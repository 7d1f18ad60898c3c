#include "runner/selected_run.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <filesystem>
#include <map>
#include <set>

#include "bann/error.hpp"
#include "bann/support/comparison.hpp"
#include "report/comparison.hpp"
#include "runner/folder.hpp"

namespace bann {
namespace {

using Runs = std::vector<const StoredRun*>;

/// The runs of the setting that most replicates selected. There are none if two settings tie, or
/// if a replicate has several candidate sets, between which nothing has chosen.
Runs most_selected(const Runs& selected) {
  std::map<std::string, Runs> by_setting;
  std::set<std::size_t> replicates;
  for (const StoredRun* run : selected) {
    if (!replicates.insert(run->replicate).second) return {};
    by_setting[report::setting_of(*run)].push_back(run);
  }
  Runs most;
  bool tied = false;
  for (const auto& [setting, runs] : by_setting) {
    if (runs.size() < most.size()) continue;
    tied = runs.size() == most.size();
    most = runs;
  }
  return tied ? Runs() : most;
}

[[noreturn]] void refuse(const Study& study, const Runs& selected) {
  std::vector<std::string> names;
  for (const StoredRun* run : selected) names.push_back(run->name);
  std::string reason = fmt::format("{} were each selected.", support::listed(names));
  if (selected.empty()) {
    reason =
        fmt::to_string(fmt::join(report::gathered(study.comparison, &Findings::headlines), " "));
  }
  if (reason.empty()) reason = "To have one selected, run it with evidence = \"auto\".";
  throw InputError(fmt::format(
      "{} has {} runs, and no one model is selected. {} To choose a run yourself, name its folder, "
      "as in {}",
      study.directory, study.runs.size(), reason,
      selected.empty() ? study.runs.front().directory : selected.front()->directory));
}

}  // namespace

std::string selected_run(const std::string& directory, std::vector<std::string>& notes) {
  if (!std::filesystem::is_directory(directory + "/runs")) return directory;
  const Value planned = stored_plan(directory)["runs"];
  if (planned.items().empty()) return directory;
  if (planned.items().size() == 1) {
    const std::string only = directory + "/runs/" + planned.items().front()["name"].text();
    return std::filesystem::is_directory(only) ? only : directory;
  }
  const Study study = read_study(directory);
  const Runs selected = report::selected_runs(study);
  const Runs most = most_selected(selected);
  if (most.empty()) refuse(study, selected);
  notes.push_back(fmt::format(
      "This is the run {}, whose model {} selected.", most.front()->name,
      selected.size() == 1 ? "the study"
                           : fmt::format("{} of {} replicates", most.size(), selected.size())));
  return most.front()->directory;
}

}  // namespace bann
