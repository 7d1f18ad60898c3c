// What a column holds beside measurements: gap codes, row numbers and flags.
#pragma once

#include "bann/data_source.hpp"
#include "layout.hpp"
#include "numbers.hpp"

namespace bann::delimited {

/// Turns gap codes into gaps, marks columns that are doubtful or only number the rows, and notes
/// each.
void screen_columns(const FileLayout& layout, const Settings& settings, DataTable& table);
/// Notes how many values a column of qualifiers, as the USGS writes them, calls provisional or
/// estimated.
void count_qualifiers(const std::string& name, const NumberColumn& column, DataTable& table);

}  // namespace bann::delimited
