// How much a run samples: longer chains for `target_ess`, or more of them for `target_error`.
#pragma once

#include "runner/sampling.hpp"

namespace bann {

struct Effort {
  std::size_t chains = 0;
  std::size_t draws = 0;  ///< of each
};

/// Raises `effort` if the run falls short of its target, and may go on. `own` are the run's own
/// findings, which say so if it stops at a cap.
bool raise_effort(const Job& job, const Run& run, Findings& own, Effort& effort);

}  // namespace bann
