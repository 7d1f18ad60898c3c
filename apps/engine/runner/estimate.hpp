// Running an estimator of evidence: its threads, its progress and its checkpoint.
#pragma once

#include "runner/sampling.hpp"

namespace bann {

/// `key` names the part. Its progress fills the run's from `first` to `last`.
Part estimate(const Job& job, const Run& run, const Value& entry, std::string key, double first,
              double last);

}  // namespace bann
