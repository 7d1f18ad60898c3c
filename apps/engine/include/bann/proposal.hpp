// A first experiment for some files.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "bann/frame.hpp"

namespace bann {

struct Proposal {
  std::string toml;  ///< a commented experiment file, which is known to be valid
  std::vector<std::string> warnings;
  std::vector<std::string> notes;  ///< which columns were left out, and why
};

struct ProposalOptions {
  bool simulate = false;             ///< no input is a past value of the target
  std::int64_t lead = 0;             ///< the target lies this many steps after its inputs
  std::vector<std::string> exclude;  ///< columns that no input may read
  std::vector<std::string> other_targets;
};

/// Chooses inputs, a transform and a split, from the rows that will train.
Proposal propose_experiment(const Registry& registry, const DataFiles& files,
                            const std::string& target, ProposalOptions options = {});

}  // namespace bann
