// The cells that give a row's time, put together as one stamp.
#include <boost/algorithm/string/replace.hpp>

#include "bann/format.hpp"
#include "times.hpp"

namespace bann::delimited {
namespace {

std::string iso_text(double day, double seconds, const std::string& zone) {
  const auto minutes = static_cast<int>(seconds / 60);
  return fmt::format("{} {}:{:02}:{:06.3f} {}", date_text(day), minutes / 60, minutes % 60,
                     std::fmod(seconds, 60), zone);
}

std::string from_unix(double time) {
  constexpr double most_seconds = 1e11;  // the year 5138: a larger count is of parts of a second
  if (!(std::abs(time) < most_seconds * unix_units.back())) return "";
  while (std::abs(time) >= most_seconds) time /= 1000;
  const double day = std::floor(time / day_length) * day_length;
  return iso_text(day, time - day, "Z");
}

/// A serial number is rounded, so this is the roundest time that it could stand for.
std::string from_serial(double serial, double rounding) {
  constexpr double of_1970 = 25'569, of_march_1900 = 61, of_10000 = 2'958'466;
  if (!(serial >= of_march_1900 && serial < of_10000)) return "";
  const double time = (serial - of_1970) * day_length;
  for (const double minutes : {60, 15, 5, 1}) {
    const double excess = std::remainder(time, 60 * minutes);
    if (std::abs(excess) <= rounding) return date_text(time - excess);
  }
  return date_text(time);
}

std::string date_in(const Record& row, const TimeColumns& time) {
  std::string text(row.cell(time.column[TimeColumns::date]));
  if (time.format == "unix") return from_unix(number_in(text));
  if (time.format == "excel") return from_serial(number_in(text), time.rounding);
  if (time.format.empty()) return is_number(text) ? number_text(number_in(text)) : text;
  for (const std::size_t c : time.rest_of_date) text += ' ' + std::string(row.cell(c));
  const std::optional<Stamp> read = read_stamp(text, time.format);
  if (!read) return "";
  text = read->timed ? iso_text(read->midnight(), read->seconds, read->zone)
                     : date_text(read->midnight());
  return std::string(trimmed(text).substr(read->short_year ? 2 : 0));
}

}  // namespace

std::vector<std::size_t> TimeColumns::used() const {
  std::vector<std::size_t> columns(column.begin(), column.end());
  columns.insert(columns.begin() + 1, rest_of_date.begin(), rest_of_date.end());
  std::erase(columns, none);
  return columns;
}

std::string TimeColumns::written(const Record& row) const {
  std::string cells;
  for (const std::size_t c : used()) cells += ' ' + std::string(row.cell(c));
  return std::string(trimmed(cells));
}

std::string TimeColumns::stamp(const Record& row) const {
  bool whole = true;
  const auto part = [&](Part which, int digits = 2) {
    if (!has(which)) return std::string(which <= day ? "01" : "00");
    const std::string cell(row.cell(column[which]));
    const double value = number_in(cell);
    whole = whole && !cell.empty() &&
            (std::isnan(value) || (value >= 0 && value <= last_year && is_whole(value)));
    return std::isnan(value) ? cell : fmt::format("{:0{}.0f}", value, digits);
  };
  const auto from_parts = [&] {
    if (has(ordinal)) return part(year) + '-' + part(ordinal, 3);
    return part(day_or_month ? day : year) + '-' + part(month) + '-' +
           part(day_or_month ? year : day);
  };
  std::string text = has(date) ? date_in(row, *this) : from_parts();
  if (text.empty()) return text;
  if (has(clock) || has(hour)) {
    // A spreadsheet may write midnight after the date, and the real time beside it.
    for (const char* midnight : {" 00:00", "T00:00", " 0:00", " 12:00:00 AM"})
      text = text.substr(0, text.find(midnight));
    text += ' ';
    if (has(hour)) {
      text += part(hour) + ':' + part(minute) + ':' + part(second);
    } else if (is_number(row.cell(column[clock]))) {
      text += hhmm ? part(clock, 4).insert(2, ":") : part(clock) + ":00";
    } else {
      text += part(clock);
    }
  }
  if (has(zone) && text.find(':') != text.npos) text += ' ' + std::string(row.cell(column[zone]));
  // Otherwise p.m. would be taken for a zone.
  for (const char* half : {".m.", ". m.", ".M."}) boost::replace_last(text, half, "m");
  return whole ? std::string(trimmed(text)) : "";
}

}  // namespace bann::delimited
