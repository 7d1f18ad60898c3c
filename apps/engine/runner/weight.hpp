// `likelihood.weight = "auto"`, which a run gets unless it gives a number.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>

#include "bann/experiment.hpp"
#include "data/dependence.hpp"

namespace bann {

class AutomaticWeights {
 public:
  /// `compose` gives the target of a run whose parts are not yet resolved.
  explicit AutomaticWeights(std::function<Target(PlannedRun)> compose)
      : compose_(std::move(compose)) {}

  /// Evidence compares only at one weight, so the runs that ask for it on the same rows share one:
  /// that of the inputs which predict best, or 1 if any of their likelihoods models the dependence
  /// itself. Enter each of them before any is settled.
  void enter_rival(const PlannedRun& run, const Dataset& data);
  /// Leaves a number in the run's likelihood, or no weight. True if it chose one below 1.
  bool settle(PlannedRun& run, const Dataset& data);

 private:
  Dependence own(PlannedRun run, const Dataset& data);

  std::function<Target(PlannedRun)> compose_;
  std::map<std::string, Dependence> measured_;  ///< by the data and the model's memory
  std::map<std::uint64_t, Dependence> shared_;  ///< by the training targets
};

bool asks_for_evidence(const PlannedRun& run);
/// Records a weight that `settle` chose, and why, among the run's choices.
void record_weight(PlannedRun& run);

}  // namespace bann
