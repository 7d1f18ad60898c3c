#include "headlines.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <span>

#include "bann/support/comparison.hpp"
#include "markup.hpp"

namespace bann::app {
namespace {

std::vector<std::string> all_of(const std::vector<Findings>& findings) {
  std::vector<std::string> lines;
  for (const Findings& one : findings) std::ranges::copy(one.headlines, std::back_inserter(lines));
  return lines;
}

bool loses(const StoredRun* run) { return !loss_to_baseline(*run).empty(); }

/// One line for the runs of a sweep that lose, in the words of a selected one if there is any.
std::string losses_in(const Study& study, const std::vector<const StoredRun*>& selected) {
  std::vector<const StoredRun*> losers;
  for (const StoredRun& run : study.runs) {
    if (loses(&run)) losers.push_back(&run);
  }
  if (losers.empty()) return "";
  std::ranges::stable_partition(
      losers, [&](const StoredRun* run) { return std::ranges::count(selected, run) > 0; });
  std::string line = fmt::format("In {}: {}", losers[0]->name, loss_to_baseline(*losers[0]));
  if (losers.size() == 1) return line;
  std::vector<std::string> others;
  for (const StoredRun* run : std::span(losers).subspan(1)) others.push_back(run->name);
  return fmt::format("{} Of the {} runs, {} lose to a baseline: also {}.", line, study.runs.size(),
                     losers.size(), support::listed(others));
}

}  // namespace

std::vector<const StoredRun*> selected_runs(const Study& study) {
  std::vector<const StoredRun*> selected;
  std::string first_method;
  for (const Findings& findings : study.comparison) {
    for (const Table& table : findings.tables) {
      for (const auto& row : table.rows) {
        if (text_in(table, row, "selected") != "true") continue;
        const auto run =
            std::ranges::find(study.runs, text_in(table, row, "run"), &StoredRun::name);
        if (run == study.runs.end()) continue;
        if (selected.empty()) first_method = text_in(table, row, "method");
        if (text_in(table, row, "method") == first_method) selected.push_back(&*run);
      }
    }
  }
  return selected;
}

std::string loss_to_baseline(const StoredRun& run) {
  for (const Findings& findings : run.findings) {
    const bool scores = std::ranges::count(findings.tables, "metrics", &Table::name) > 0;
    if (!scores || findings.headlines.empty()) continue;
    if (findings.headlines[0].find(" loses to ") != std::string::npos) return findings.headlines[0];
  }
  return "";
}

std::vector<std::string> headlines_of(const StoredRun& run) {
  std::vector<std::string> lines = all_of(run.findings);
  const std::string loss = loss_to_baseline(run);
  std::ranges::stable_partition(lines, [&](const std::string& line) { return line == loss; });
  return lines;
}

std::vector<std::string> headlines_of(const Study& study) {
  std::vector<std::string> lines = all_of(study.comparison);
  if (study.runs.size() == 1) {
    const std::vector<std::string> own = headlines_of(study.runs[0]);
    lines.insert(lines.begin(), own.begin(), own.end());
    return lines;
  }
  const std::vector<const StoredRun*> selected = selected_runs(study);
  // That a rejected model loses is no part of the answer.
  const bool first = selected.empty() || std::ranges::any_of(selected, loses);
  if (std::string losses = losses_in(study, selected); !losses.empty()) {
    lines.insert(first ? lines.begin() : lines.end(), std::move(losses));
  }
  return lines;
}

std::string without_numbers(std::string text) {
  std::erase_if(text, [](char c) { return (c >= '0' && c <= '9') || c == '.' || c == ','; });
  return text;
}

}  // namespace bann::app
