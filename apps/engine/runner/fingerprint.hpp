// Hashes that tell whether stored results still answer an experiment.
#pragma once

#include <string>

#include "bann/experiment.hpp"

namespace bann {

std::string hash_of(const Dataset& data);
/// Of all that draws can depend on, which leaves out the test rows.
std::string training_hash_of(const Dataset& data);
/// Of the file as it was when this process first asked.
std::string file_hash(const std::string& path);
/// Of some settings, of the library of each method that they name, and of each file that they name.
std::string hash_of(const Registry& registry, const Value& settings);

/// Sets PlannedRun::fingerprint and key.
void fingerprint(const Target& target, const std::string& training_hash, PlannedRun& run);

}  // namespace bann
