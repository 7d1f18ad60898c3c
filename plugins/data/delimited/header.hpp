// Which line names the columns, and what their names are.
#pragma once

#include <optional>
#include <span>

#include "layout.hpp"

namespace bann::delimited {

/// How much a line looks like the table's header; 0 if it cannot be.
int header_merit(const Record& line, const FileLayout& layout, const Settings& settings);
/// The last of the lines above the rows, or one over it if that is a row of units.
std::optional<Record> find_header(std::span<const Record> above, const FileLayout& layout,
                                  const Settings& settings);
/// Whether the first of these rows labels the others, as wavelengths do.
bool is_numeric_header(std::span<const Record> rows, const Profile& profile,
                       const Settings& settings);
/// Whether it is the header of the training file.
bool is_known_header(const Record& line, const Settings& settings);
void name_columns(FileLayout& layout, const Settings& settings);

}  // namespace bann::delimited
