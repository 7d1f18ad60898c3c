#pragma once

#include <string>
#include <vector>

namespace bann {

/// The folder of the run that stands for a study: its only one, or the one that it selected, which
/// is then added to `notes`. Any other folder stands for itself. Throws InputError if a study of
/// several runs selects none, or several alike.
std::string selected_run(const std::string& directory, std::vector<std::string>& notes);

}  // namespace bann
