#include "times.hpp"

#include <functional>
#include <map>
#include <set>

#include "bann/format.hpp"
#include "zones.hpp"

namespace bann::delimited {
namespace {

namespace time = std::chrono;

constexpr int century = 100;
constexpr double nearly_a_year = 360 * day_length;
constexpr double last_minute = day_length - 60;

time::year_month_day day_of(double seconds) {
  return time::sys_days(time::days(std::llround(std::floor(seconds / day_length))));
}

/// The rows as one order of day and month reads them, up to the first that refutes it.
struct Reading {
  std::size_t order = 0;
  std::string format;        ///< of the first row
  std::vector<double> days;  ///< the start of each row's day
  std::vector<double> clocks;
  std::vector<const std::string*> zones;  ///< as they are written
  std::vector<std::size_t> short_years;
  bool timed = false;
};

class TimeReader {
 public:
  TimeReader(const std::vector<std::string>& stamps, const Settings& settings, DataTable& table)
      : stamps_(stamps), settings_(settings), table_(table) {}

  void read(const TimeColumns& columns, const FileLayout& layout) {
    Reading reading = settled_reading(columns.year_first());
    settle_century(reading);
    table_.reading.set("spelling", reading.format);
    // A daily value stamped 24:00 belongs to the day that it ends.
    const std::size_t ends = std::ranges::count(reading.clocks, day_length);
    const bool trained_otherwise =
        settings_.like.has("spelling") && !settings_.like.has("day_ends");
    const bool day_ends = 2 * ends > stamps_.size() && (ends > 1 || !trained_otherwise);
    if (day_ends) {
      std::ranges::replace(reading.clocks, day_length, 0.0);
      table_.reading.set("day_ends", true);
      note("values stamped 24:00 belong to the day that they end");
    }
    table_.times = reading.days;
    for (std::size_t i = 0; i < stamps_.size(); ++i) table_.times[i] += reading.clocks[i];
    if (reading.timed && !day_ends) apply_zones(reading, zone_in_header(columns, layout));
  }

 private:
  [[noreturn]] void fail(std::size_t row, const std::string& message) const {
    settings_.fail(table_.lines[row], "{} {}", shown(stamps_[row]), message);
  }
  void note(const std::string& text) { table_.notes.push_back(settings_.at(0, "{}", text)); }

  Reading read_as(std::size_t order) {
    Reading reading{order};
    for (std::string text : stamps_) {
      std::string shape = text;
      std::ranges::replace_if(shape, is_digit, '0');
      auto known = spellings_.find(shape);
      if (known == spellings_.end()) known = spellings_.emplace(shape, spelling_of(text)).first;
      const std::optional<Spelling>& spelling = known->second;
      if (!spelling || !spelling->dated) break;
      if (spelling->formats[1] != spelling->formats[2]) order_matters_ = true;
      const std::string zone(trimmed(text.substr(spelling->zone_start, spelling->zone_length)));
      const std::string& format = spelling->formats[order];
      const auto stamp =
          read_stamp(std::move(text.erase(spelling->zone_start, spelling->zone_length)), format);
      if (!stamp) break;
      if (reading.days.empty()) reading.format = format;
      if (stamp->short_year) reading.short_years.push_back(reading.days.size());
      reading.days.push_back(stamp->midnight());
      reading.clocks.push_back(stamp->seconds);
      reading.zones.push_back(&*zone_names_.insert(zone).first);
      reading.timed = reading.timed || stamp->timed;
    }
    return reading;
  }

  Reading settled_reading(bool year_first) {
    const auto stated = year_first ? DateOrder::year_first : settings_.date_order;
    std::vector<Reading> readings;
    readings.push_back(read_as(static_cast<std::size_t>(stated.value_or(DateOrder::year_first))));
    for (std::size_t order = 1; order < date_orders.size() && order_matters_ && !stated; ++order)
      readings.push_back(read_as(order));
    const std::size_t reached =
        std::ranges::max_element(readings, {}, [](auto& r) { return r.days.size(); })->days.size();
    if (reached < stamps_.size()) {
      const char* order = settings_.date_order ? " in the order that `date_order` gives"
                                               : " in the order of the rows above it";
      fail(reached,
           fmt::format("is not a date{}; correct it, or give its spelling with `date_format`",
                       order_matters_ && reached > 0 ? order : ""));
    }
    const auto keep_any = [&](auto test) {
      if (std::ranges::any_of(readings, test)) std::erase_if(readings, std::not_fn(test));
    };
    keep_any([&](const Reading& r) { return r.days.size() == reached; });
    // With two digits, any of the three numbers may be the year. In the wrong place it jumps about.
    keep_any([](const Reading& r) {
      if (r.short_years.empty()) return true;
      const auto [first, last] = std::ranges::minmax(r.days);
      const auto changes = std::set(r.days.begin(), r.days.end()).size() - 1;
      const bool yearly = last - first >= nearly_a_year * changes;
      return monotonic(r.days) && (r.order > 0 || !yearly);
    });
    // Rows hours apart run on across midnight, where the wrong order leaps by a month.
    keep_any([&](const Reading& r) {
      const auto leaps = [](double a, double b) { return std::abs(b - a) > day_length; };
      return std::ranges::adjacent_find(r.days) != r.days.end() &&
             std::ranges::adjacent_find(r.days, leaps) == r.days.end();
    });
    keep_any([&](const Reading& r) {
      const std::string trained = settings_.like_text("spelling");
      return trained.empty() ? settings_.like_text("date_order") == date_orders[r.order]
                             : r.format.starts_with(trained.substr(0, 3));
    });
    for (const Reading& other : readings) {
      const auto [a, b] = std::ranges::mismatch(readings.front().days, other.days);
      if (b == other.days.end()) continue;
      fail(b - other.days.begin(), fmt::format("can be read two ways ({} or {}); say which with "
                                               "date_order = \"day-first\", \"month-first\" or "
                                               "\"year-first\", or with `date_format`",
                                               date_text(*a), date_text(*b)));
    }
    if (order_matters_ && !year_first)
      table_.judged.set("date_order", date_orders[readings.front().order]);
    return std::move(readings.front());
  }

  /// Unless they are stated, the hundred years end next year, or earlier if that would cut the
  /// record in two.
  void settle_century(Reading& reading) {
    if (reading.short_years.empty()) return;
    const auto digits = [&](std::size_t row) {
      return static_cast<int>(day_of(reading.days[row]).year()) % century;
    };
    int earliest = settings_.earliest_year;
    if (earliest == 0 && settings_.like.has("earliest_year"))
      earliest = static_cast<int>(settings_.like["earliest_year"].integer());
    if (earliest == 0) {
      std::set<int> years;
      for (const std::size_t row : reading.short_years) years.insert(digits(row));
      const time::year_month_day today = time::floor<time::days>(time::system_clock::now());
      earliest = int{today.year()} + 1 - (century - 1);
      const auto cuts = [&] {
        return years.contains(earliest % century) && years.contains((earliest - 1) % century);
      };
      while (years.size() < century && cuts()) --earliest;
      table_.judged.set("earliest_year", earliest);
      note(fmt::format("two-digit years were read as {} and later; `earliest_year` says otherwise",
                       earliest));
    }
    for (const std::size_t row : reading.short_years) {
      const auto day = day_of(reading.days[row]);
      const time::year year(earliest + ((digits(row) + century - (earliest % century)) % century));
      reading.days[row] = seconds_of(year / day.month() / day.day());
    }
  }

  /// As in "Date Time, GMT-05:00". A run that was trained without it goes on without it.
  std::string zone_in_header(const TimeColumns& columns, const FileLayout& layout) const {
    if (!settings_.like.empty() && !settings_.like.has("zoned")) return "";
    for (const std::size_t c : columns.used()) {
      const std::string name = lower_case(layout.names[c]);
      const std::size_t start = std::min(name.find("utc"), name.find("gmt"));
      if (start == name.npos) continue;
      return std::string(trimmed(layout.names[c].substr(
          start, name.find_first_not_of(" +-:0123456789", start + 3) - start)));
    }
    return "";
  }

  /// The first word of a zone that says enough, as in +01:00[Europe/Paris] or (CET).
  Zone zone_in(const std::string& text, std::size_t row, const std::optional<Zone>& place) const {
    const std::size_t start = std::min(text.find_first_not_of("(["), text.size());
    const std::string word = text.substr(start, text.find_first_of(" ([])", start) - start);
    std::optional<Zone> zone = Zone::named(text);
    if (!zone) zone = Zone::named(word);
    if (!zone) zone = Zone::abbreviated(word, table_.times[row], place);
    if (!zone && !place)
      fail(row,
           "is in a zone that is unknown or has several meanings; name it, as in zone = "
           "\"Asia/Kolkata\" or \"+05:30\"");
    return zone ? *zone : *place;
  }

  void apply_zones(const Reading& reading, const std::string& header_zone) {
    std::string name = settings_.zone.empty() ? settings_.like_text("zone") : settings_.zone;
    std::optional<Zone> place = name.empty() ? std::nullopt : Zone::named(name);
    if (!place && !name.empty())
      settings_.fail(
          0, R"(the zone {} is not known; write zone = "America/New_York", "-05:00" or "UTC")",
          shown(name));
    std::map<const std::string*, std::optional<Zone>> zones;
    std::vector<double>& times = table_.times;
    const bool newest_first = times.front() > times.back();
    double latest = -HUGE_VAL;
    for (std::size_t k = 0; k < times.size(); ++k) {
      const std::size_t row = newest_first ? times.size() - 1 - k : k;
      const std::string& text = *reading.zones[row];
      std::optional<Zone>& zone = zones[&text];
      if (!zone) zone = text.empty() ? Zone::named(header_zone) : zone_in(text, row, place);
      if (!zone) zone = place;
      if (!zone && zone_names_.size() == 1 && !settings_.like.has("zoned")) return;
      if (!zone)
        fail(row,
             "states no zone, where other rows or the training file do; give it, as in zone = "
             "\"Europe/Paris\" or \"+01:00\"");
      const std::vector<int> offsets = zone->offsets_of(times[row]);
      if (offsets.empty())
        fail(row,
             "is in the hour that summer time skips; if the clock never changed, give its offset, "
             "as in zone = \"-05:00\"");
      // The hour that autumn repeats is the second of the two once the clock has gone back.
      table_.offsets.resize(times.size());
      table_.offsets[row] =
          times[row] - offsets.front() > latest ? offsets.front() : offsets.back();
      latest = times[row] -= table_.offsets[row];
    }
    table_.reading.set("zoned", true);
    const auto [least, most] = std::ranges::minmax(table_.offsets);
    if (least == 0 && most == 0) {
      if (!place) name = place_of_utc_days();
      place = Zone::named(name);
      for (std::size_t row = 0; place && row < times.size(); ++row)
        table_.offsets[row] = place->offset_at(times[row]);
    }
    if (name.empty() && least == most)
      name = date_text(0, least).substr(std::string_view("1970-01-01T00:00:00").size());
    if (!name.empty()) table_.reading.set("zone", name);
  }

  /// Daily values are often local midnights written in UTC. A change of the clocks shows where.
  std::string place_of_utc_days() {
    std::set<double> clocks;
    for (const double t : table_.times) clocks.insert(t - seconds_of(day_of(t)));
    std::string place = clocks.size() == 2 ? Zone::place_with_midnights(table_.times) : "";
    if (!place.empty())
      note(
          "the times in UTC are the midnights of a place with summer time, and were read as its "
          "days");
    // After noon in UTC it is tomorrow somewhere, but 23:59 only marks the end of a day.
    if (place.empty() && *clocks.rbegin() > day_length / 2 && *clocks.rbegin() < last_minute) {
      table_.unknown_day =
          settings_.at(table_.lines.front(),
                       "the times are in UTC, and may fall on the next local day; say where they "
                       "were taken with zone = \"Europe/Paris\", or set zone = \"UTC\"");
    }
    return place;
  }

  const std::vector<std::string>& stamps_;
  const Settings& settings_;
  DataTable& table_;
  std::map<std::string, std::optional<Spelling>> spellings_;
  std::set<std::string> zone_names_;
  bool order_matters_ = false;
};

}  // namespace

void read_times(const std::vector<std::string>& stamps, const TimeColumns& columns,
                const FileLayout& layout, const Settings& settings, DataTable& table) {
  TimeReader(stamps, settings, table).read(columns, layout);
}

}  // namespace bann::delimited
