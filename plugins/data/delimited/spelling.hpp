// How a date is spelt, as a format for Howard Hinnant's date library, which does the reading.
#pragma once

#include <array>
#include <chrono>

#include "records.hpp"

namespace bann::delimited {

struct Spelling {
  /// For each DateOrder, or empty if the text cannot be in that order. All three are the same for
  /// 2001-04-03 or 3 April 2001, and for a time of day alone.
  std::array<std::string, 3> formats;
  bool dated = false;
  std::size_t zone_start = 0;  ///< the formats leave the zone out
  std::size_t zone_length = 0;
};

/// It depends only on where the digits stand and on the text between them.
std::optional<Spelling> spelling_of(std::string_view text);

inline double seconds_of(std::chrono::sys_days day) {
  return day_length * day.time_since_epoch().count();
}

struct Stamp {
  std::chrono::year_month_day day;
  double seconds = 0;  ///< after midnight; 86,400 for 24:00
  bool timed = false;
  bool short_year = false;
  std::string zone;

  double midnight() const { return seconds_of(day); }
};
std::optional<Stamp> read_stamp(std::string text, const std::string& format);
/// In the first order that fits.
std::optional<Stamp> read_stamp(std::string text);

bool is_month_name(std::string_view word);

}  // namespace bann::delimited
