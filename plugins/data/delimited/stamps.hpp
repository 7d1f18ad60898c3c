// The columns that give a row's time, and their cells put together as one stamp.
#pragma once

#include <array>
#include <cstddef>
#include <string>
#include <vector>

#include "records.hpp"

namespace bann::delimited {

struct TimeColumns {
  // NOLINTNEXTLINE(performance-enum-size): it indexes an array
  enum Part : std::size_t {
    date,
    year,
    month,
    day,
    ordinal,
    clock,
    hour,
    minute,
    second,
    zone,
    parts
  };
  using Columns = std::array<std::size_t, parts>;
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

}  // namespace bann::delimited
