// The answers and the warnings, in the order in which the summary and the report give them.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <span>

#include "bann/report.hpp"
#include "bann/support/comparison.hpp"
#include "bann/support/factors.hpp"
#include "comparison.hpp"
#include "intervals.hpp"
#include "markup.hpp"

namespace bann {
namespace report {
namespace {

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

/// The scores of one setting over its replicates; empty unless two or more have any.
std::string mean_scores(const Study& study, const StoredRun& one) {
  const std::string setting = setting_of(one);
  const std::string label = support::label_of(one, support::factors_of(study));
  std::vector<std::string> names;
  std::map<std::string, std::vector<double>> values;
  std::size_t planned = 0;
  std::string noun;
  for (const StoredRun& run : study.runs) {
    if (setting_of(run) != setting) continue;
    ++planned;
    const Value& split = run.settings["data"]["split"];
    noun = split.has("folds") ? "folds" : (split.has("test_rows") ? "splits" : "replicates");
    for (const auto& [name, value] : prediction_scores(run)) {
      if (!values.contains(name)) names.push_back(name);
      values[name].push_back(value);
    }
  }
  const std::size_t count = names.empty() ? 0 : values[names.front()].size();
  if (count < 2) return "";
  std::vector<std::string> scores;
  for (const std::string& name : names) {
    if (values[name].size() != count) continue;
    const Mean mean = mean_of(values[name]);
    const auto [value, error] = to_its_error(mean.value, mean.std_error);
    scores.push_back(fmt::format("{} {} ± {}", name, value, error));
  }
  return fmt::format("Over {}{} {}{}, with standard errors: {}.", count,
                     count < planned ? fmt::format(" of {}", planned) : "", noun,
                     label.empty() ? "" : " of " + label, fmt::join(scores, ", "));
}

/// A line for each setting, unless they are so many that only a table serves.
std::vector<std::string> mean_scores(const Study& study) {
  constexpr std::size_t most_settings = 4;
  std::vector<std::string> lines;
  for (const StoredRun& run : study.runs) {
    if (run.replicate != 2) continue;
    if (lines.size() == most_settings) return {};
    lines.push_back(mean_scores(study, run));
  }
  std::erase(lines, "");
  return lines;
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

}  // namespace report

using namespace report;

std::vector<std::string> headlines_of(const StoredRun& run) {
  std::vector<std::string> lines = gathered(run.findings, &Findings::headlines);
  const std::string loss = loss_to_baseline(run);
  std::ranges::stable_partition(lines, [&](const std::string& line) { return line == loss; });
  return lines;
}

std::vector<std::string> headlines_of(const Study& study) {
  std::vector<std::string> lines = gathered(study.comparison, &Findings::headlines);
  if (study.runs.size() == 1) {
    const std::vector<std::string> own = headlines_of(study.runs[0]);
    lines.insert(lines.begin(), own.begin(), own.end());
    return lines;
  }
  std::ranges::copy(mean_scores(study), std::back_inserter(lines));
  const std::vector<const StoredRun*> selected = selected_runs(study);
  // That a rejected model loses is no part of the answer.
  const bool first = selected.empty() || std::ranges::any_of(selected, loses);
  if (std::string losses = losses_in(study, selected); !losses.empty()) {
    lines.insert(first ? lines.begin() : lines.end(), std::move(losses));
  }
  return lines;
}

std::vector<StudyWarning> warnings_of(const Study& study) {
  std::vector<StudyWarning> warnings;
  for (const auto& text : gathered(study.comparison, &Findings::warnings))
    warnings.push_back({text});
  std::map<std::string, std::size_t> places;
  const auto add = [&](const std::string& text, const StoredRun& run) {
    std::string kind = text;
    std::erase_if(kind, [](char c) { return (c >= '0' && c <= '9') || c == '.' || c == ','; });
    const auto [place, added] = places.emplace(kind, warnings.size());
    if (added) warnings.push_back({text});
    auto& runs = warnings[place->second].runs;
    if (runs.empty() || runs.back() != &run) runs.push_back(&run);
  };
  for (const StoredRun& run : study.runs) {
    if (run.status == "failed") add("It failed: " + run.message, run);
  }
  for (const StoredRun& run : study.runs) {
    for (const std::string& text : gathered(run.findings, &Findings::warnings)) add(text, run);
  }
  return warnings;
}

}  // namespace bann
