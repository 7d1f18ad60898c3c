// What is printed when a study ends.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <ranges>

#include "bann/report.hpp"
#include "bann/support/comparison.hpp"
#include "bann/support/mixing.hpp"
#include "run.hpp"
#include "terminal.hpp"

namespace bann::app {
namespace {

constexpr std::size_t most_runs = 40;
constexpr std::size_t most_warnings = 8;

std::string fixed(double number, int decimals) {
  return std::isnan(number) ? "" : fmt::format("{:.{}f}", number, decimals);
}

void print_runs(const Study& study) {
  std::vector<std::vector<std::string>> rows{{"run", "status", "CPU s", "ESS", "R-hat", "mixing"}};
  bool doubtful = false;
  const bool scales_differ = support::scales_differ(study);
  for (const StoredRun& run : study.runs | std::views::take(most_runs)) {
    std::vector row{run.name,
                    run.status,
                    fixed(run.number("cpu_seconds"), 1),
                    fixed(run.number("ess_median"), 0),
                    fixed(run.number("rhat_max"), 3),
                    support::mixing_of(run)};
    if (!run.evidence.empty() && (support::knows_own_units(run) || !scales_differ)) {
      const StoredEvidence& first = run.evidence.front();
      const bool sound = first.reliable || first.approximate;
      doubtful = doubtful || !sound;
      rows[0].resize(row.size());
      rows[0].emplace_back(support::to_own_units(run) != 0 ? "log evidence, in the target's units"
                                                           : "log evidence");
      row.push_back(fmt::format("{}{:.2f} ± {:.2f} ({}{}){}", first.lower_bound ? "≥ " : "",
                                first.log_evidence + support::to_own_units(run), first.std_error,
                                first.label, first.approximate ? ", approximate" : "",
                                sound ? "" : " ?"));
    }
    rows.push_back(std::move(row));
  }
  fmt::print("{}", aligned(rows));
  if (doubtful) fmt::print("? is not reliable: evidence.csv says why.\n");
  if (study.runs.size() > most_runs)
    fmt::print("… and {} more in runs.csv\n", study.runs.size() - most_runs);
}

void print_warnings(const Study& study) {
  const std::vector<StudyWarning> warnings = warnings_of(study);
  for (const auto& [text, runs] : warnings | std::views::take(most_warnings)) {
    std::string who;
    if (!runs.empty() && study.runs.size() > 1) {
      who = runs[0]->name +
            (runs.size() > 1 ? fmt::format(", and {} more alike: ", runs.size() - 1) : ": ");
    }
    fmt::print("{}", wrapped("warning: ", who + text));
  }
  if (warnings.size() > most_warnings) {
    fmt::print("… and {} more warnings in the report\n", warnings.size() - most_warnings);
  }
}

}  // namespace

void print_summary(const Study& study) {
  // What was read and dropped: the first run stands for all.
  if (const auto first = std::ranges::find_if(study.runs, &StoredRun::done);
      first != study.runs.end()) {
    const auto& notes = first->findings.front().notes;
    if (study.runs.size() > 1 && !notes.empty()) fmt::print("In {}:\n", first->name);
    for (const auto& note : notes) fmt::print("{}", wrapped("  ", note));
    if (!notes.empty()) fmt::print("\n");
  }
  print_runs(study);
  fmt::print("\n");
  for (const std::string& headline : headlines_of(study)) fmt::print("{}", wrapped("", headline));
  print_warnings(study);
  fmt::print("{}: {}/report.html\n", study.finished() ? "Report" : "Report so far",
             study.directory);
}

}  // namespace bann::app
