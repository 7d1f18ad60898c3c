// The runs of a study side by side: means over replicates, paired differences and cost.
#pragma once

#include <string>
#include <vector>

#include "bann/study.hpp"

namespace bann::report {

/// Its variant and swept values; empty if the study has neither.
std::string setting_of(const StoredRun& run);

struct Score {
  std::string name;
  double value = 0;
};
/// How well the posterior predicts, on the test rows if there are any: from the run's metrics.
std::vector<Score> prediction_scores(const StoredRun& run);

struct Comparison {
  Findings findings;  ///< for the page
  Table file;         ///< the same numbers, one in each cell
  Findings effects;   ///< of the factors, if there are several
  Table effects_file;
};
Comparison compare_settings(const Study& study);

/// The runs that the first estimator to select any has selected.
std::vector<const StoredRun*> selected_runs(const Study& study);

/// The run's headline that it loses to a baseline; empty if it has none.
std::string loss_to_baseline(const StoredRun& run);

/// One part of each of these findings, end to end.
template <class Item>
std::vector<Item> gathered(const std::vector<Findings>& all, std::vector<Item> Findings::* part) {
  std::vector<Item> items;
  for (const Findings& one : all) items.insert(items.end(), (one.*part).begin(), (one.*part).end());
  return items;
}

}  // namespace bann::report
