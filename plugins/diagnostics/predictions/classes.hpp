#pragma once

#include "bann/findings.hpp"
#include "bann/run.hpp"

namespace bann::predictions {

/// Each row's probabilities, their scores beside two baselines, their reliability and a confusion
/// table.
Findings diagnose_classes(const Run& run);

}  // namespace bann::predictions
