// Turns the rows' stamps into times, settling the order of day and month, the century and the zone.
#pragma once

#include <string>
#include <vector>

#include "bann/data_source.hpp"
#include "layout.hpp"
#include "stamps.hpp"

namespace bann::delimited {

/// Fills in the table's times and offsets, and what it judged. There is a stamp for each of its
/// lines.
void read_times(const std::vector<std::string>& stamps, const TimeColumns& columns,
                const FileLayout& layout, const Settings& settings, DataTable& table);

}  // namespace bann::delimited
