#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "bann/support/doubts.hpp"

namespace bann {

/// One candidate set, as one estimator sees it.
struct Ranking {
  struct Entry {
    std::size_t index = 0;  ///< into the candidate set
    const StoredEvidence* evidence = nullptr;
    double log_evidence = 0;      ///< see support::Weighing
    double log_bayes_factor = 0;  ///< of the best model over this one
    double std_error = 0;         ///< of that
    double probability = 0;
  };

  const support::CandidateSet* set = nullptr;
  std::string method;
  std::vector<Entry> entries;  ///< the runs that have an estimate, best first
  std::size_t selected = 0;    ///< into `entries`, as is `rival`
  std::size_t rival = 0;  ///< what might be selected instead; `selected` if the choice is clear
  support::Doubt doubt;   ///< if there is one, nothing is selected
  bool sure_of_probabilities = true;

  bool selects(std::size_t entry) const { return !doubt && entry == selected; }
  bool too_close() const { return rival != selected; }
  const StoredRun& run(const Entry& entry) const { return *set->runs[entry.index]; }
  const std::string& name(std::size_t entry) const { return set->names[entries[entry].index]; }
};

/// Evidence against size, for the rankings that share a candidate set's label.
Figure evidence_figure(const std::vector<const Ranking*>& rankings);

}  // namespace bann
