// Finds the columns that give a row's time.
#pragma once

#include <cstdint>
#include <string_view>

#include "layout.hpp"
#include "stamps.hpp"

namespace bann::delimited {

/// What a column's name says about time: nothing, something as in `sample_date`, or nothing else.
enum class Naming : std::uint8_t { other, partly, wholly };
Naming naming_of(std::string_view name);

/// Refuses a column that is named or shaped like time and cannot be read as time.
TimeColumns find_time_columns(const FileLayout& layout, const Settings& settings);

}  // namespace bann::delimited
