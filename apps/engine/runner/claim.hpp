// Whose a results folder is, and whose its files are.
#pragma once

#include <string>

#include "bann/experiment.hpp"
#include "store/ledger.hpp"

namespace bann {

/// Makes the folder. Throws InputError if bann's files would replace someone else's.
void claim_folder(const std::string& directory);
/// The folder's ledger, or for results that have none, one made from what they hold.
Ledger ledger_of(const std::string& directory);

/// study.json; empty if it is missing, damaged or not bann's.
Value stored_plan(const std::string& directory);

/// How an experiment stands to what a folder holds.
enum class Standing : std::uint8_t {
  owner,      ///< the folder is new, or was made by this file, however it was edited since
  successor,  ///< the file that made it is gone or unknown: this may be that file, moved
  guest       ///< another file made it, and this one has all its runs too
};
/// Throws InputError if it would displace the runs of another experiment.
Standing standing_of(const Experiment& experiment, const std::string& directory, bool fresh);
/// What study.json keeps to know the experiment's file again.
Value source_of(const Experiment& experiment, const std::string& directory);
/// Whether the experiment was read from the folder's own experiment.toml.
bool is_folders_own(const Experiment& experiment, const std::string& directory);

}  // namespace bann
