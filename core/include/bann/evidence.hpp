#pragma once

#include <functional>
#include <limits>
#include <string>

#include "bann/findings.hpp"
#include "bann/kind.hpp"
#include "bann/random.hpp"
#include "bann/run.hpp"

namespace bann {

struct Estimate {
  double log_evidence = std::numeric_limits<double>::quiet_NaN();
  double std_error = std::numeric_limits<double>::quiet_NaN();
  /// True only if its own checks say that the true log evidence is within a few standard errors.
  /// The core clears it for a method that declares itself approximate.
  bool reliable = false;
  std::string note;  ///< why not; and whether symmetric copies were counted
  Findings findings;
  bool lower_bound = false;  ///< it is not reliable, but the evidence is at least about this
};

struct EvidenceContext {
  Target& target;
  const Value& sampler;  ///< the run's sampler table, to refuse one whose results are needed
  /// The run's threads, for tasks that share no model. Empty where there are none to lend.
  ParallelFor parallel_for;
  /// Shows the share of a long estimate that is done, and may save state(). Call it between steps.
  std::function<void(double)> reached = [](double /*share*/) {};
};

/// The core refuses every estimator for an improper prior or a sampler that changes the model.
class EvidenceEstimator : public Component {
 public:
  static constexpr Kind kind = Kind::evidence;
  using Context = const EvidenceContext;

  virtual Estimate estimate(const Run& run, Rng& rng) = 0;
  /// What estimate() had done when it last called `reached`. To resume, the engine restores this
  /// and that call's `rng`, and calls estimate() again.
  virtual void state(Archive& /*archive*/) {}
};

}  // namespace bann
