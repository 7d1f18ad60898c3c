// Which runs of a study are rival models of the same data, and what to call them.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "bann/findings.hpp"
#include "bann/options.hpp"
#include "bann/study.hpp"

namespace bann::support {

/// A candidate set (Burnham and Anderson 2002): different models of one training target, in one
/// replicate, in the experiment's order.
struct CandidateSet {
  std::string label;  ///< the settings that set it apart, but for the replicate; may be empty
  std::size_t replicate = 1;
  std::vector<const StoredRun*> runs;  ///< some may not be done
  std::vector<std::string> names;      ///< of each run: the settings in which it differs
};

struct CandidateSets {
  std::vector<CandidateSet> all;      ///< those of two runs or more
  std::vector<std::string> warnings;  ///< of runs that cannot be compared
  std::vector<std::string> notes;
};

/// Runs that differ in model, likelihood, prior, inputs or transforms compete. Runs that differ
/// only in how they were computed are one model, so each way of computing has a candidate set of
/// its own. `within` names more settings that rivals must share: "variant", a table ("prior") or a
/// key
/// ("prior.variance").
CandidateSets candidate_sets(const Study& study, const std::vector<std::string>& within);

/// Whether a run stored log_jacobian. One that did not has a hash that includes its scale, so its
/// rivals are all on that scale.
bool knows_own_units(const StoredRun& run);
/// The power on its likelihood. Evidence compares only between runs that share it.
double likelihood_weight(const StoredRun& run);
/// What to add to the run's log evidence before it is set against a rival's.
double to_own_units(const StoredRun& run);
/// Whether runs of one replicate put the target on different scales. Densities on the model's scale
/// must then not stand side by side.
bool scales_differ(const Study& study);

/// The option `within`, as every diagnostic that compares runs declares it.
Option within_option();
/// Its value; throws InputError for a name that is no setting's.
std::vector<std::string> within_of(const Options& options);

/// "a, b and c"; after `most`, "and 4 more".
std::string listed(const std::vector<std::string>& words, std::size_t most = 4);
/// What the replicates chose: "a" if there is one, else "a in 4 of 5 replicates (b in 1)".
std::string tally(const std::vector<std::string>& choices);
/// Keeps the first `most` lines, and says where the rest are.
void shorten(std::vector<std::string>& lines, std::size_t most, const std::string& file);

/// Where a candidate set's runs stand on a figure: at the value of the one number that is swept if
/// there is one, with a line for each setting of the rest; otherwise at their names.
struct SizeAxis {
  Axis axis;
  std::vector<double> x;
  std::vector<std::string> line;
};
SizeAxis size_axis(const CandidateSet& set);

}  // namespace bann::support
