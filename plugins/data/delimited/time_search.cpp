#include "time_search.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "bann/text.hpp"
#include "numbers.hpp"
#include "spelling.hpp"

namespace bann::delimited {
namespace {

using enum TimeColumns::Part;
using Part = TimeColumns::Part;
using Values = std::vector<double>;

struct Range {
  double lowest, highest;
  bool holds(double x) const { return x >= lowest && x <= highest; }
};
// Where a number may be taken for a time.
constexpr Range years{1700, 2300}, any_year{0, 9999}, months{1, 12}, days{1, 31}, hours{0, 24},
    minutes{0, 59};
constexpr Range serials{3654, 73'050};  // a spreadsheet's days from 1910 to 2099
constexpr Range likely_serials{18'264,
                               55'000};  // from 1950 to 2050, for a column that is not named a date
constexpr Range unix_seconds{1e8, 4.1e9};  // from 1973 to 2099

/// 1 if nearly every value is above the last, −1 if below, else 0.
int direction(const Values& values) {
  int balance = 0;
  for (std::size_t i = 1; i < values.size(); ++i)
    balance += (values[i] > values[i - 1]) - (values[i] < values[i - 1]);
  return values.size() > 2 && std::abs(balance) >= 0.8 * (values.size() - 1)
             ? (balance > 0) - (balance < 0)
             : 0;
}

bool rises_evenly(const Values& values) {
  constexpr double rounding = 0.25;  // of a step; a missing row makes a whole one
  const auto uneven = [&](double a, double b) {
    return !(std::abs(b - a - (values[1] - values[0])) < rounding * (values[1] - values[0]));
  };
  return values.size() > 1 && std::ranges::adjacent_find(values, uneven) == values.end();
}

class Search {
 public:
  Search(const FileLayout& layout, const Settings& settings)
      : layout_(layout),
        names_(layout.names),
        contents_(layout.profile.contents),
        settings_(settings),
        named_(parts_by_name()) {}

  TimeColumns find() && {
    const std::vector<std::string> trained = settings_.like_texts("date");
    const auto present = [&](const std::string& name) {
      return std::ranges::count(names_, name) == 1;
    };
    if (settings_.date || (!trained.empty() && std::ranges::all_of(trained, present))) {
      use_stated(settings_.date.value_or(trained));
    } else if (!settings_.like.has("date") || !trained.empty() || layout_.profile.date != none) {
      find_date();
      find_parts();
      if (!time_.dated() && !layout_.header && settings_.columns.empty()) find_unnamed_parts();
      if (!time_.dated()) refuse_unread();
    }
    if (!time_.dated()) return time_;
    time_.hhmm = !numbers(time_.column[clock]).empty() &&
                 (settings_.like.has("hhmm") || !holds(time_.column[clock], hours));
    if (named_[year] != none) time_.unused.assign(named_.begin(), named_.end());
    for (std::size_t c = 0; c < names_.size(); ++c) {
      const Naming naming = naming_of(names_[c]);
      if (naming == Naming::wholly || (naming == Naming::partly && calendar_of(c, naming)))
        time_.unused.push_back(c);
    }
    return time_;
  }

 private:
  /// A footer or a faulty cell should not hide what a column is.
  bool nearly_all(auto test) const {
    const auto count = std::ranges::count_if(layout_.sample, test);
    return count > 0 && count >= 0.8 * layout_.sample.size();
  }

  bool filled(std::size_t c) const {
    return nearly_all([&](const Record& row) { return !row.cell(c).empty(); });
  }

  bool holds(std::size_t c, Range range) const {
    return nearly_all([&](const Record& row) {
      const double value = number_in(row.cell(c));
      return (range.holds(value) && value == std::floor(value)) ||
             (range.highest == 12 && is_month_name(row.cell(c)));
    });
  }

  /// What `read` makes of a column's first cells, if nearly all give a number.
  Values sampled(std::size_t c, auto read) const {
    Values values;
    for (const Record& row : layout_.sample) values.push_back(read(row.cell(c)));
    std::erase_if(values, [](double x) { return std::isnan(x); });
    return values.size() >= 0.8 * layout_.sample.size() ? values : Values();
  }
  Values numbers(std::size_t c) const { return sampled(c, number_in); }
  Values dates(std::size_t c) const {
    return sampled(c, [](std::string_view cell) {
      const auto stamp =
          read_stamp(is_number(cell) ? number_text(number_in(cell)) : std::string(cell));
      return stamp && years.holds(static_cast<int>(stamp->day.year()))
                 ? stamp->midnight() + stamp->seconds
                 : NAN;
    });
  }

  /// Whether many of the first rows share a time, as they do while a part of it is left out.
  bool repeats() const {
    std::set<std::string> seen;
    for (const Record& row : layout_.sample) seen.insert(time_.stamp(row));
    return seen.size() <= 0.75 * layout_.sample.size();
  }

  /// The format of a column of numbers that are dates; empty for 20010403, which spells itself.
  /// The less its name says, the more its values must.
  std::optional<std::string> calendar_of(std::size_t c, Naming naming) const {
    const Values values = numbers(c);
    if (values.empty()) return {};
    const bool sure = naming == Naming::wholly || direction(values) != 0;
    const auto [lowest, highest] = std::ranges::minmax(values);
    const bool has_day =
        lowest >= 1e7 && (naming != Naming::other || (!layout_.header && highest > lowest));
    if (lowest >= 1e5 && (sure || has_day) && !dates(c).empty()) return "";
    const double step = values.size() > 1 ? std::abs(values[1] - values[0]) : 0;
    for (const double unit : {1, 1000}) {
      const bool timely = naming != Naming::other || std::fmod(step, 60 * unit) == 0;
      if (sure && timely && unix_seconds.holds(lowest / unit) && unix_seconds.holds(highest / unit))
        return "unix";
    }
    const bool says_date =
        naming == Naming::wholly && lower_case(names_[c]).find("dat") != std::string::npos;
    const bool daily = naming != Naming::other && step <= days.highest &&
                       names_[c].find_first_of("([") == std::string::npos;
    const Range range = says_date ? serials : likely_serials;
    if (sure && (says_date || daily) && range.holds(lowest) && range.holds(highest)) return "excel";
    return {};
  }

  TimeColumns::Columns parts_by_name() const {
    constexpr std::array<std::tuple<Part, std::string_view, Range>, 8> known{{
        {year, " year yr yyyy yy jahr jaar ", any_year},
        {month, " month mnth mon mo mm monat maand ", months},
        {day, " day dy dd da tag dag ", days},
        {ordinal, " doy jday yday dayofyear julianday julian day ", {1, 366}},
        {hour, " hour hr hh stunde ", hours},
        {minute, " minute min mn mi mm ", minutes},
        {second, " second sec ss ", minutes},
        {clock, " time hhmm hrmn hour hr hourminute zeit ", {0, 2400}},
    }};
    TimeColumns::Columns found = TimeColumns::unset;
    for (std::size_t c = 0; c < names_.size(); ++c) {
      std::string name = lower_case(names_[c]);
      std::erase_if(name, [](char k) { return k == ' ' || k == '_'; });
      if (among(name, " tzcd tz timezone ") && contents_[c] == Content::text) found[zone] = c;
      for (const auto& [part, names, range] : known) {
        // "min" and "mm" are also temperatures and rainfall.
        const bool orphan = (part == minute || part == second) && found[part - 1] == none;
        if (found[part] != none || orphan || !among(name, names) || !holds(c, range)) continue;
        found[part] = c;
        break;
      }
    }
    return found;
  }

  void set_date(std::size_t c, const std::string& format) {
    time_.column[date] = c;
    time_.format = format;
    std::size_t decimals = 0;
    for (const Record& row : layout_.sample) {
      const std::size_t mark = row.cell(c).find_first_of(".,");
      if (mark != std::string::npos) decimals = std::max(decimals, row.cell(c).size() - mark - 1);
    }
    time_.rounding = 43'201 / std::pow(10, decimals);  // just over half a day, for whole numbers
  }

  /// Takes as many of the columns as the format covers, and says how many; 0 if it does not fit.
  std::size_t fit_format(std::span<const std::size_t> columns, const std::string& format) {
    time_ = {};
    if (format.empty()) return 0;
    set_date(columns.front(), format);
    for (std::size_t count = 1; count <= columns.size(); ++count) {
      time_.rest_of_date.assign(columns.begin() + 1, columns.begin() + count);
      if (nearly_all([&](const Record& row) { return !time_.stamp(row).empty(); })) return count;
    }
    time_ = {};
    return 0;
  }

  [[noreturn]] void refuse_format() const {
    settings_.fail(layout_.first_line, "the dates are not in the `date_format` " +
                                           shown(settings_.date_format) +
                                           "; correct it, or name their columns with `date`");
  }

  /// Takes the best-named column that holds whole dates.
  void find_date() {
    std::size_t best = none;
    std::size_t rival = none;
    const auto rank = [&](std::size_t c) {
      return std::pair(naming_of(names_[c]), contents_[c] == Content::date);
    };
    for (std::size_t c = 0; c < names_.size(); ++c) {
      const bool spelt = contents_[c] == Content::date && (c == 0 || filled(c));
      if (settings_.date_format.empty()
              ? !spelt && !calendar_of(c, rank(c).first)
              : fit_format(std::array{c, c + 1}, settings_.date_format) == 0)
        continue;
      if (best == none || rank(c) > rank(best)) {
        best = c;
        rival = none;
      } else if (rank(c) == rank(best) && direction(dates(c)) * direction(dates(best)) < 0) {
        rival = c;
      }
    }
    if (rival != none) {
      settings_.fail(
          layout_.header_line(),
          fmt::format(
              "the dates in {} and in {} run opposite ways; say which the rows follow with `date`",
              shown(names_[best]), shown(names_[rival])));
    }
    if (best == none && !settings_.date_format.empty()) refuse_format();
    if (best != none && fit_format(std::array{best, best + 1}, settings_.date_format) == 0)
      set_date(best, calendar_of(best, Naming::wholly).value_or(""));
  }

  void use_stated(const std::vector<std::string>& names) {
    std::vector<std::size_t> stated;
    for (const std::string& name : names) {
      auto found = std::ranges::find(names_, name);
      if (found == names_.end())
        found = std::ranges::find(names_, lower_case(trimmed(name)), lower_case);
      if (found == names_.end()) {
        settings_.fail(
            layout_.header_line(),
            "`date` names " + shown(name) + ", which is not a column" + suggest(name, names_));
      }
      stated.push_back(found - names_.begin());
    }
    if (stated.empty()) return;
    const bool formatted = !settings_.date_format.empty();
    const std::size_t covered =
        fit_format(stated, formatted ? settings_.date_format : settings_.like_text("date_format"));
    if (formatted && covered == 0) refuse_format();

    Part next = covered > 0 ? hour : year;
    for (const std::size_t c : std::span(stated).subspan(covered)) {
      // A column's content or name tells its part; failing both, they run from the year down.
      const auto calendar = time_.dated() ? std::nullopt : calendar_of(c, Naming::wholly);
      auto part = static_cast<Part>(std::ranges::find(named_, c) - named_.begin());
      if (contents_[c] == Content::date || calendar) part = date;
      if (contents_[c] == Content::clock) part = clock;
      if (part == parts && next == month && names.size() == 2 && !holds(c, months)) part = ordinal;
      if (part == parts)
        part = next == year && names.size() == 1 && !holds(c, any_year) ? date : next;
      if (part == hour && !holds(c, hours)) part = clock;
      if (time_.has(part))
        settings_.fail(layout_.header_line(),
                       "`date` takes a date and a time, or year, month, day, hour, minute, second");
      time_.column[part] = c;
      if (calendar) set_date(c, *calendar);
      next = part == date || part == day || part == ordinal
                 ? hour
                 : (part == clock ? zone : std::min(zone, static_cast<Part>(part + 1)));
    }
    if (!time_.dated())
      settings_.fail(layout_.header_line(), "`date` must name a column of dates, or one of years");
  }

  /// Finds the parts of a date that has no column of its own, and any time of day.
  void find_parts() {
    TimeColumns::Columns& column = time_.column;
    column[zone] = named_[zone];
    if (!time_.has(date)) {
      for (const Part part : {year, month, day, ordinal}) column[part] = named_[part];
      if (time_.has(day) && !time_.has(month)) std::swap(column[day], column[ordinal]);
      if (time_.has(day) && time_.has(month)) column[ordinal] = none;
    }
    // Years or months that repeat are a property of the rows, and not their time.
    const bool daily = time_.has(date) || time_.has(day) || time_.has(ordinal);
    if (!time_.dated() || (!daily && (!holds(column[year], {1000, 9999}) || repeats()))) time_ = {};
    if (!daily || !time_.dated() ||
        read_stamp(time_.stamp(layout_.sample.front())).value_or(Stamp{}).seconds != 0)
      return;
    // Unless it is needed to tell the rows apart, a time of day may be the time of a peak.
    const bool needed = repeats();
    for (std::size_t c = 0; c < names_.size() && !time_.has(clock); ++c) {
      const bool beside = time_.has(date) && c == column[date] + 1 && time_.rest_of_date.empty();
      if (contents_[c] == Content::clock && filled(c) && (needed || beside)) column[clock] = c;
    }
    if (time_.has(clock) || (time_.has(date) && !needed)) return;
    for (const Part part : {hour, minute, second}) column[part] = named_[part];
    if (!time_.has(hour) && needed) column[clock] = named_[clock];
  }

  void find_unnamed_parts() {
    TimeColumns::Columns& column = time_.column;
    for (std::size_t c = 0; c + 2 < names_.size() && c < 4 && !time_.dated(); ++c) {
      const bool year_first = holds(c, years) && holds(c + 1, months) && holds(c + 2, days);
      time_.day_or_month = holds(c + 2, years) && holds(c, days) && holds(c + 1, days) &&
                           (holds(c, months) || holds(c + 1, months));
      if (!year_first && !time_.day_or_month) continue;
      column[year] = year_first ? c : c + 2;
      column[month] = c + 1;
      column[day] = year_first ? c + 2 : c;
      if (c + 3 < names_.size() && contents_[c + 3] == Content::clock) column[clock] = c + 3;
      if (repeats() && holds(c + 3, hours)) column[hour] = c + 3;
      if (repeats() && holds(c + 4, minutes)) column[minute] = c + 4;
      if (repeats()) time_ = {};
    }
  }

  bool looks_like_time(std::size_t c) const {
    const Naming naming = naming_of(names_[c]);
    const Values values = numbers(c);
    if (!values.empty()) {
      const bool counts = naming == Naming::partly ||
                          among(lower_case(names_[c]), " doy year hour week ") ||
                          (c == 0 && holds(c, likely_serials) && values.size() > 1 &&
                           std::abs(values[1] - values[0]) == 1);
      return naming == Naming::wholly ? std::ranges::min(values) < std::ranges::max(values)
                                      : counts && direction(values) != 0;
    }
    return contents_[c] == Content::clock || nearly_all([&](const Record& row) {
             const std::string_view cell = row.cell(c);
             if (naming != Naming::other) return std::ranges::any_of(cell, is_digit);
             // As 2019-W05 or 1. März 2019.
             return c == 0 && cell.size() > 5 && is_digit(cell.front()) &&
                    ((years.holds(number_in(cell.substr(0, 4))) && !is_digit(cell[4])) ||
                     (years.holds(number_in(cell.substr(cell.size() - 4))) &&
                      !is_digit(cell[cell.size() - 5])));
           });
  }

  /// With no dates, a column that looks like time would leave the rows in the wrong order, or none.
  void refuse_unread() {
    std::vector<std::size_t>& found = time_.unused;
    for (std::size_t c = 0; c < names_.size(); ++c) {
      if (looks_like_time(c)) found.push_back(c);
    }
    time_.elapsed =
        std::ranges::any_of(found, [&](std::size_t c) { return rises_evenly(numbers(c)); });
    if (found.empty() || time_.elapsed) return;
    const Record& row = layout_.sample.front();
    settings_.fail(
        row.line,
        fmt::format(
            R"(column {} looks like time, but {} cannot be read as a date; give its spelling, as in date_format = )"
            R"("%d/%m/%Y %H:%M", "excel" or "unix", or set date = [] if the rows are no series)",
            shown(names_[found[0]]), shown(row.cell(found[0]))));
  }

  const FileLayout& layout_;
  const std::vector<std::string>& names_;
  const std::vector<Content>& contents_;
  const Settings& settings_;
  TimeColumns::Columns named_;
  TimeColumns time_;
};

}  // namespace

Naming naming_of(std::string_view name) {
  constexpr std::string_view times =
      " date time datetime timestamp datum zeit zeitstempel fecha hora heure tijd dato epoch "
      "ymd yyyymm yyyymmdd yyyymmddhh yyyymmddhhmm yearmonth posix unix unixtime ";
  bool timely = among(name, " Дата дата ");
  bool other = false;
  for (const std::string& word : words_of(name.substr(0, name.find_first_of("([")))) {
    timely = timely || among(word, times);
    other = other || !(among(word, times) || among(word, " utc gmt local stamp s ms sec seconds "));
  }
  if (timely && !other) return Naming::wholly;
  const std::string whole = lower_case(name);
  return timely || among(whole, " day month data tag jour dia ") || whole.ends_with("date") ||
                 whole.ends_with("datum")
             ? Naming::partly
             : Naming::other;
}

TimeColumns find_time_columns(const FileLayout& layout, const Settings& settings) {
  return Search(layout, settings).find();
}

}  // namespace bann::delimited
