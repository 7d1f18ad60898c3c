// How much a run samples: longer chains for `target_ess`, or more of them for `target_error`.
#pragma once

#include "runner/sampling.hpp"

namespace bann {

struct Effort {
  std::size_t chains = 0;
  std::size_t draws = 0;  ///< of each
};

/// Raises `effort` if the run falls short of its target, and may go on. `judged` is what the
/// stopping diagnostic found. `own` are the run's own findings, which say so if it stops at a cap.
bool raise_effort(const Run& run, const Findings& judged, Findings& own, Effort& effort);

}  // namespace bann
