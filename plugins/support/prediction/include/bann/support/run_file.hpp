// Reading back the tables that diagnostics write for a run, whose cells are never quoted.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "bann/study.hpp"

namespace bann::support {

using Columns = std::map<std::string, std::vector<double>>;

/// runs/RUN/NAME.csv, with NaN for a cell that holds no number. There are no columns if the file is
/// missing or ends within a line.
Columns read_run_file(const StoredRun& run, const std::string& name);
/// One column of it, as text.
std::vector<std::string> read_run_texts(const StoredRun& run, const std::string& name,
                                        const std::string& column);

}  // namespace bann::support
