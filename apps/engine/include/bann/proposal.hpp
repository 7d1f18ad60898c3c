// A first experiment for some files.
#pragma once

#include <string>
#include <vector>

#include "bann/frame.hpp"

namespace bann {

struct Proposal {
  std::string toml;  ///< a commented experiment file, which is known to be valid
  std::vector<std::string> warnings;
  std::vector<std::string> notes;  ///< which columns were left out, and why
};

/// Chooses inputs, a transform and a split, from the rows that will train.
Proposal propose_experiment(const Registry& registry, const DataFiles& files,
                            const std::string& target);

}  // namespace bann
