// The settings of a study and what was measured of each, for its tables and figures.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "bann/support/factors.hpp"
#include "intervals.hpp"

namespace bann::report {

/// The replicates of one variant and one combination of swept values.
struct Setting {
  std::string name;
  const StoredRun* first = nullptr;
  std::map<std::size_t, const StoredRun*> done;                   ///< by replicate
  std::map<std::size_t, ScoredRows> rows;                         ///< by replicate
  std::map<std::string, std::map<std::size_t, double>> measured;  ///< by quantity, then replicate
  bool shares_rows = false;  ///< its replicates draw their rows from one set
  const Setting* baseline = nullptr;
  std::string label;  ///< short, for a page

  /// Whether the chains of any replicate have not converged, and are no sound ensemble either.
  bool unsettled() const;
  /// What follows its label: † if it is unsettled, or ‡ for an ensemble.
  std::string mark() const;
};

struct Design {
  std::vector<support::Factor> factors;
  std::vector<Setting> settings;
  std::vector<std::string> results;  ///< the names of quantities
  std::vector<std::string> costs;
  bool replicated = false;

  /// What the marks of its settings mean, as sentences that each follow a space.
  std::string key_to_marks() const;
};

/// The mean over the replicates: of a quantity, or of what it is above another setting's.
Mean mean_less(const Setting& setting, const std::string& quantity, const Setting* other);
Mean level(const Setting& setting, const std::string& quantity);
Mean difference(const Setting& setting, const std::string& quantity);
/// The ends of a level's interval, within what the quantity can be.
std::pair<double, double> limits_of(const Mean& mean, const std::string& quantity);

/// A score of predictions against what was measured, an evidence or an elpd.
bool is_skill(const std::string& quantity);
/// Of those, the ones that figures show.
std::vector<std::string> leading_scores(const Design& design);
/// Equal for settings that read the same rows.
std::string source_of(const Setting& setting);

/// The value, with the half-width of its interval if it has one.
Cell cell_of(const Mean& mean);

void add_tables(const Design& design, Findings& findings);
void add_figures(const Design& design, Findings& findings);
/// For a study of several factors. Returns the same numbers as a file; otherwise it is empty.
Table add_effects(const Design& design, Findings& findings);

}  // namespace bann::report
