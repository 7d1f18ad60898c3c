#pragma once

#include <string>

#include "bann/data_source.hpp"
#include "settings.hpp"

namespace bann::delimited {

/// Throws InputError, and nothing else, for bytes that are not a table.
DataTable read_table(std::string bytes, const Settings& settings);

}  // namespace bann::delimited
