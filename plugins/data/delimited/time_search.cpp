// Finds the columns that give a row's time.
#include <map>
#include <set>

#include "bann/format.hpp"
#include "times.hpp"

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
constexpr Range years{1700, 2300}, any_year{0, last_year}, full_years{1000, last_year},
    months{1, 12}, days{1, 31}, ordinals{1, 366}, hours{0, 24}, minutes{0, 59}, clocks{0, 2400};
constexpr Range serials{3654, 73'050};           // a spreadsheet's days from 1910 to 2099
constexpr Range likely_serials{18'264, 55'000};  // 1950 to 2050, if it is not named a date
constexpr Range unix_seconds{1e8, 4.1e9};        // from 1973 to 2099
constexpr std::size_t leading_columns = 4;       // where a date without names may begin
constexpr double many_repeats = 0.25;            // of the rows; fewer are faults in the file

/// How many more of the steps rise than fall, and how many do either.
std::pair<int, int> balance_of(const Values& values) {
  int rises = 0, falls = 0;
  for (std::size_t i = 1; i < values.size(); ++i) {
    if (values[i] != values[i - 1]) ++(values[i] > values[i - 1] ? rises : falls);
  }
  return {rises - falls, rises + falls};
}

/// 1 if nearly every value is above the last, −1 if below, else 0.
int direction(const Values& values) {
  const int balance = balance_of(values).first;
  if (values.size() < 3 || !nearly_all(std::abs(balance), values.size() - 1)) return 0;
  return balance > 0 ? 1 : -1;
}

/// As measurements are. Even a clock that is read three times a day rises twice as often as it
/// falls.
bool in_no_order(const Values& values) {
  constexpr double least_order = 0.3;
  const auto [balance, changes] = balance_of(values);
  return std::abs(balance) < least_order * changes;
}

/// As 2019-W05 and 1. März 2019 have.
bool has_year_at_an_end(std::string_view cell) {
  const auto year_at = [&](std::size_t start, std::size_t beside) {
    return years.holds(number_in(cell.substr(start, 4))) && !is_digit(cell[beside]);
  };
  return cell.size() > 5 && is_digit(cell[0]) &&
         (year_at(0, 4) || year_at(cell.size() - 4, cell.size() - 5));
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
    const auto present = [&](auto& name) { return std::ranges::count(names_, name) == 1; };
    if (settings_.date || (!trained.empty() && std::ranges::all_of(trained, present))) {
      use_stated(settings_.date.value_or(trained));
    } else if (!settings_.like.has("date") || !trained.empty() || layout_.profile.date != none) {
      find_date();
      if (!time_.dated()) find_named_parts();
      if (time_.has(date) || time_.has(day) || time_.has(ordinal)) find_time_of_day();
      if (!time_.dated()) find_unnamed_parts();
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
  bool in_most_rows(auto test) const {
    return nearly_all(std::ranges::count_if(layout_.sample, test), layout_.sample.size());
  }

  bool filled(std::size_t c) const {
    return in_most_rows([&](const Record& row) { return !row.cell(c).empty(); });
  }

  bool holds(std::size_t c, Range range) const {
    return in_most_rows([&](const Record& row) {
      const double value = number_in(row.cell(c));
      return (range.holds(value) && is_whole(value)) ||
             (range.highest == months.highest && is_month_name(row.cell(c)));
    });
  }

  /// What `read` makes of a column's first cells, if nearly all give a number.
  Values sampled(std::size_t c, auto read) const {
    Values values;
    for (const Record& row : layout_.sample) values.push_back(read(row.cell(c)));
    std::erase_if(values, [](double x) { return std::isnan(x); });
    return nearly_all(values.size(), layout_.sample.size()) ? values : Values();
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

  /// Whether a share of the first rows repeat a time. Many do while a part of it is left out.
  bool repeats(double share = many_repeats) const {
    std::set<std::string> seen;
    for (const Record& row : layout_.sample) seen.insert(time_.stamp(row));
    return layout_.sample.size() - seen.size() >= std::max(1.0, share * layout_.sample.size());
  }

  /// The format of a column of numbers that are dates; empty for 20010403, which spells itself.
  /// The less its name says, the more its values must.
  std::optional<std::string> calendar_of(std::size_t c, Naming naming) const {
    const Values values = numbers(c);
    if (values.empty()) return {};
    const bool sure = naming == Naming::wholly || direction(values) != 0;
    const auto [lowest, highest] = std::ranges::minmax(values);
    constexpr double least_month = 1e5, least_day = 1e7;  // 200104 and 20010403
    const bool has_day =
        lowest >= least_day && (naming != Naming::other || (!layout_.header && highest > lowest));
    if (lowest >= least_month && (sure || has_day) && !dates(c).empty()) return "";
    const double step = values.size() > 1 ? std::abs(values[1] - values[0]) : 0;
    for (const double unit : unix_units) {
      // A population rises too, but not in whole minutes that divide a week.
      const bool timely = naming != Naming::other || (std::fmod(step, 60 * unit) == 0 &&
                                                      std::fmod(7 * day_length * unit, step) == 0);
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
        {year, " year yr yyyy yy jahr jaar año ano annee année anno ", any_year},
        {month, " month mnth mon mo mm monat maand mes mês mois mese ", months},
        {day, " day dy dd da tag dag ", days},
        {ordinal, " doy jday yday dayofyear julianday julian jd day ", ordinals},
        {hour, " hour hr hh stunde hourending ", hours},
        {minute, " minute min mn mi mm ", minutes},
        {second, " second sec ss ", minutes},
        {clock, " time hhmm hrmn hour hr hourminute zeit ", clocks},
    }};
    TimeColumns::Columns found = TimeColumns::unset;
    for (std::size_t c = 0; c < names_.size(); ++c) {
      std::string name = lower_case(names_[c]);
      std::erase_if(name, [](char k) { return k == ' ' || k == '_'; });
      // A water year is no calendar year, so it dates only a yearly series.
      if (among(name, " date timestamp wateryear ") && holds(c, years) &&
          direction(numbers(c)) != 0)
        name = "year";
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
    time_.rounding = ((day_length / 2) + 1) / std::pow(10, decimals);  // over half the last digit
  }

  /// Takes as many of the columns as the format covers, and says how many; 0 if it does not fit.
  std::size_t fit_format(std::span<const std::size_t> columns, const std::string& format) {
    time_ = {};
    if (format.empty()) return 0;
    set_date(columns.front(), format);
    for (std::size_t count = 1; count <= columns.size(); ++count) {
      time_.rest_of_date.assign(columns.begin() + 1, columns.begin() + count);
      if (in_most_rows([&](const Record& row) { return !time_.stamp(row).empty(); })) return count;
    }
    time_ = {};
    return 0;
  }

  [[noreturn]] void refuse_format() const {
    settings_.fail(
        layout_.first_line,
        "the dates are not in the `date_format` {}; correct it, or name their columns with `date`",
        shown(settings_.date_format));
  }

  /// Takes the best-named column that holds whole dates, and of those one that tells rows apart.
  void find_date() {
    std::size_t best = none;
    std::size_t rival = none;
    const auto rank = [&](std::size_t c) {
      const Values times = dates(c);
      const std::size_t distinct = std::set(times.begin(), times.end()).size();
      return std::tuple(naming_of(names_[c]), contents_[c] == Content::date,
                        nearly_all(distinct, times.size()));
    };
    for (std::size_t c = 0; c < names_.size(); ++c) {
      const bool spelt = contents_[c] == Content::date && (c == 0 || filled(c));
      if (settings_.date_format.empty()
              ? !spelt && !calendar_of(c, naming_of(names_[c]))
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
          "the dates in {} and in {} run opposite ways; say which the rows follow with `date`",
          shown(names_[best]), shown(names_[rival]));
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
        settings_.fail(layout_.header_line(), "`date` names {}, which is not a column{}",
                       shown(name), suggest(name, names_));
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
      Part part = next;
      const bool no_day_follows =
          c != stated.back() && !holds(stated[place_of(stated, c) + 1], days);
      if (next == month &&
          (settings_.like.has("day_of_year") || !holds(c, months) || no_day_follows))
        part = ordinal;
      if (next == year && names.size() == 1 && !holds(c, any_year)) part = date;
      if (includes(named_, c)) part = static_cast<Part>(place_of(named_, c));
      if (contents_[c] == Content::date || calendar) part = date;
      if (contents_[c] == Content::clock || (part == hour && !holds(c, hours))) part = clock;
      if (time_.has(part))
        settings_.fail(layout_.header_line(),
                       "`date` takes a date and a time, or year, month, day, hour, minute, second");
      time_.column[part] = c;
      if (calendar) set_date(c, *calendar);
      constexpr std::array following{hour, month,  day,    hour, hour,
                                     zone, minute, second, zone, zone};
      next = following[part];
    }
    if (!time_.dated())
      settings_.fail(layout_.header_line(), "`date` must name a column of dates, or one of years");
  }

  void find_named_parts() {
    TimeColumns::Columns& column = time_.column;
    for (const Part part : {year, month, day, ordinal}) column[part] = named_[part];
    if (time_.has(day) && !time_.has(month)) std::swap(column[day], column[ordinal]);
    if (time_.has(day) && time_.has(month)) column[ordinal] = none;
    // Years or months that repeat are a property of the rows, and not their time.
    const bool daily = time_.has(day) || time_.has(ordinal);
    if (!time_.dated() || (!daily && (!holds(column[year], full_years) || repeats() ||
                                      (repeats(0) && in_no_order(numbers(column[year]))))))
      time_ = {};
  }

  /// Unless it is needed to tell the rows apart, one away from the date may be the time of a peak.
  void find_time_of_day() {
    TimeColumns::Columns& column = time_.column;
    const std::size_t next = std::ranges::max(time_.used()) + 1;
    column[zone] = named_[zone];
    if (read_stamp(time_.stamp(layout_.sample.front())).value_or(Stamp{}).seconds != 0) return;
    const bool needed = repeats();
    for (std::size_t c = 0; c < names_.size() && !time_.has(clock); ++c) {
      const bool beside = c == next && time_.rest_of_date.empty();
      if (contents_[c] == Content::clock && filled(c) && (needed || beside)) column[clock] = c;
    }
    if (time_.has(clock) || (time_.has(date) && !needed)) return;
    for (const Part part : {hour, minute, second}) column[part] = named_[part];
    if (time_.has(hour) || !needed) return;
    // Only its name shows that 18.00.00 is a time of day.
    const bool named = next < names_.size() && naming_of(names_[next]) == Naming::wholly &&
                       numbers(next).empty() && dates(next).empty();
    column[clock] = named ? next : named_[clock];
  }

  /// Whether these columns, from the year down, run one way with several rows to a year.
  bool runs_on(const std::vector<std::size_t>& columns) const {
    Values dates;
    for (const Record& row : layout_.sample) {
      double& count = dates.emplace_back();
      for (const std::size_t c : columns)
        count = (count * ordinals.highest) + number_in(row.cell(c));
    }
    const std::size_t changes = balance_of(numbers(columns.front())).second;
    return monotonic(dates) && dates.size() > (2 * changes) + shortest_table;
  }

  bool has_names() const { return layout_.header || !settings_.columns.empty(); }

  /// Whether the columns from `first` on are these parts of a date, and then any time of day.
  bool fit_parts(const std::vector<Part>& parts, std::size_t first) {
    static const std::map<Part, Range> ranges{
        {year, years}, {month, months}, {day, days}, {ordinal, ordinals}};
    time_ = {};
    TimeColumns::Columns& column = time_.column;
    std::size_t c = first;
    for (const Part part : parts) {
      if (!holds(c, ranges.at(part))) return false;
      column[part] = c++;
    }
    // Where no name speaks for them, only their order shows that they are no features.
    if ((has_names() || !time_.has(day)) && !runs_on(time_.used())) return false;
    // What follows a year alone must pass half its range, or it may count quarters or weeks.
    if (!time_.has(day) && (has_names() || holds(c - 1, {0, ranges.at(parts[1]).highest / 2})))
      return false;
    time_.day_or_month = parts.back() == year;
    if (time_.day_or_month) std::tie(column[day], column[month]) = std::pair(first, first + 1);
    if (parts.back() == month) return !repeats();
    if (c < names_.size() && contents_[c] == Content::clock) column[clock] = c;
    if (repeats() && holds(c, hours)) column[hour] = c;
    if (repeats() && time_.has(ordinal) && !time_.has(hour) && holds(c, clocks)) column[clock] = c;
    if (repeats() && time_.has(hour) && holds(c + 1, minutes)) column[minute] = c + 1;
    return !repeats();
  }

  /// The parts of a date side by side, under no names or those of any language.
  void find_unnamed_parts() {
    const std::vector<std::vector<Part>> orders{
        {year, month, day}, {day, month, year}, {month, day, year}, {year, month}, {year, ordinal}};
    for (const std::vector<Part>& parts : orders) {
      for (std::size_t first = 0; first < leading_columns; ++first) {
        if (fit_parts(parts, first)) return;
      }
    }
    time_ = {};
  }

  bool looks_like_time(std::size_t c) const {
    const Naming naming = naming_of(names_[c]);
    const Values values = numbers(c);
    if (!values.empty()) {
      // A `time` in no order is how long something took.
      const bool duration = includes(words_of(names_[c]), "time") && in_no_order(values);
      if (naming == Naming::wholly) return !duration && balance_of(values).second > 0;
      const bool serial = c == 0 && holds(c, likely_serials) && values.size() > 1 &&
                          std::abs(values[1] - values[0]) == 1;
      const bool named =
          naming == Naming::partly || among(lower_case(names_[c]), " doy year hour week ");
      const bool yearly = !has_names() && c < leading_columns &&
                          std::ranges::all_of(values, [](double x) { return years.holds(x); });
      return ((serial || named || yearly) && direction(values) != 0) ||
             (yearly && holds(c + 1, ordinals) && runs_on({c, c + 1}));
    }
    return contents_[c] == Content::clock || in_most_rows([&](const Record& row) {
             const std::string_view cell = row.cell(c);
             if (naming != Naming::other) return std::ranges::any_of(cell, is_digit);
             return c == 0 && has_year_at_an_end(cell);
           });
  }

  /// With no dates, a column that looks like time would leave the rows in the wrong order, or none.
  void refuse_unread() {
    std::vector<std::size_t>& found = time_.unused;
    for (std::size_t c = 0; c < names_.size(); ++c) {
      if (looks_like_time(c)) found.push_back(c);
    }
    constexpr double rounding = 0.25;  // of a step; a missing row makes a whole one
    time_.elapsed = std::ranges::any_of(found, [&](std::size_t c) {
      const Values values = numbers(c);
      return evenly_spaced(values, rounding) && values[1] > values[0];
    });
    if (found.empty() || time_.elapsed) return;
    const Record& row = layout_.sample.front();
    settings_.fail(row.line,
                   "column {} looks like time, but {} cannot be read as a date; name its columns "
                   "with `date`, give its spelling, "
                   "as in date_format = \"%d/%m/%Y %H:%M\", \"excel\" or \"unix\", or set date = "
                   "[] if the rows are no series",
                   shown(names_[found[0]]), shown(row.cell(found[0])));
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
      "ymd yyyymm yyyymmdd yyyymmddhh yyyymmddhhmm yearmonth posix unix unixtime datenum jd mjd ";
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
