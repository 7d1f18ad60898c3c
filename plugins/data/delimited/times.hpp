// The columns that give a row's time, and the times that they give.
#pragma once

#include "layout.hpp"
#include "spelling.hpp"

namespace bann::delimited {

inline constexpr double last_year = 9999;
inline constexpr std::array unix_units{1.0, 1e3, 1e6, 1e9};  ///< counts to the second

struct TimeColumns {
  enum Part : std::uint8_t { date, year, month, day, ordinal, clock, hour, minute, second, zone };
  using Columns = std::array<std::size_t, zone + 1>;
  static constexpr Columns unset{none, none, none, none, none, none, none, none, none, none};

  Columns column = unset;
  std::vector<std::size_t> rest_of_date;  ///< the other columns that `format` covers
  std::vector<std::size_t> unused;        ///< they repeat a part of the time, or give another
  std::string format;                     ///< of the date, unless it spells itself
  double rounding = 0;                    ///< of a spreadsheet's serial numbers, in seconds
  bool day_or_month = false;              ///< those two columns may be the other way round
  bool hhmm = false;                      ///< 930 in the clock's column is 9:30
  bool elapsed = false;                   ///< the rows are evenly spaced, with no calendar

  bool has(Part part) const { return column[part] != none; }
  bool dated() const { return has(date) || has(year); }
  /// Whether its stamps have the year first, whatever the order in the file.
  bool year_first() const { return !format.empty() || (has(year) && !day_or_month); }
  std::vector<std::size_t> used() const;
  std::string stamp(const Record& row) const;    ///< empty if the row has no time
  std::string written(const Record& row) const;  ///< the cells, for a message
};

/// What a column's name says about time: nothing, something as in `sample_date`, or nothing else.
enum class Naming : std::uint8_t { other, partly, wholly };
Naming naming_of(std::string_view name);

/// Refuses a column that is named or shaped like time and cannot be read as time.
TimeColumns find_time_columns(const FileLayout& layout, const Settings& settings);

/// Turns a stamp for each of the table's lines into its times and offsets, settling the order of
/// day and month, the century and the zone.
void read_times(const std::vector<std::string>& stamps, const TimeColumns& columns,
                const FileLayout& layout, const Settings& settings, DataTable& table);

}  // namespace bann::delimited
