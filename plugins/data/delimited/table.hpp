// From the bytes of a file to its table, and what the columns hold beside measurements.
#pragma once

#include "layout.hpp"

namespace bann::delimited {

/// Throws InputError, and nothing else, for bytes that are not a table.
DataTable read_table(std::string bytes, const Settings& settings);

struct Suspects {
  std::vector<double> codes;     ///< gap codes beyond doubt
  std::vector<double> doubtful;  ///< codes, slips or real values: only the user can say
};
/// Judges a column's values by their spelling and by how far they stand from the rest.
Suspects find_suspects(std::span<const double> values, std::span<const double> genuine);

/// Turns gap codes into gaps, and notes columns that are doubtful or only number the rows.
void screen_columns(const FileLayout& layout, const Settings& settings, DataTable& table);
/// Notes how many rows a column of qualifiers, such as the USGS's, calls provisional or estimated.
void count_qualifiers(const std::string& name, const NumberColumn& column, DataTable& table);

}  // namespace bann::delimited
