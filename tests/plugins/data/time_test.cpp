// Dates and zones, written by the C library and read back.
#include <boost/test/unit_test.hpp>
#include <cmath>
#include <cstdlib>
#include <ctime>

#include "bann/frame.hpp"
#include "reading.hpp"

using namespace bann;
using namespace bann::test;

namespace {

using Values = std::vector<double>;

std::string written(double instant, const std::string& format, const char* zone = "UTC") {
  setenv("TZ", zone, 1);
  tzset();
  const auto time = static_cast<std::time_t>(instant);
  std::tm parts{};
  localtime_r(&time, &parts);
  std::string text(100, '\0');
  text.resize(std::strftime(text.data(), text.size(), format.c_str(), &parts));
  return text;
}

Values evenly(double start, double step, std::size_t count) {
  Values times;
  for (std::size_t i = 0; i < count; ++i) times.push_back(start + (step * i));
  return times;
}

/// Each row's value is its place in `times`.
std::string table_of(const std::string& header, const Values& times, const std::string& format,
                     const char* zone = "UTC") {
  std::string text = header + '\n';
  for (std::size_t i = 0; i < times.size(); ++i)
    text += fmt::format("{};{}.5\n", written(times[i], format, zone), i);
  return text;
}

void expect_times(const std::string& bytes, const Values& times, const std::string& keys = "") {
  try {
    BOOST_TEST((read(bytes, keys).times == times), outcome(bytes, keys).substr(0, 120)
                                                       << " from\n"
                                                       << bytes.substr(0, 120));
  } catch (const InputError& error) {
    BOOST_ERROR(error.what() << " from\n" << bytes.substr(0, 120));
  }
}

/// Joins two tables, and gives how many rows pair equal values, or -1 if any pair differs.
int pairs(const std::string& first, const std::string& second, const std::string& keys = "",
          const std::string& second_keys = "") {
  const Folder folder;
  folder.write("a.csv", first);
  folder.write("b.csv", second);
  const Frame frame = read_frame(
      registry(),
      Value::parse("file = 'a.csv'\n" + keys + "\n[[join]]\nfile = 'b.csv'\n" + second_keys,
                   folder / "e.toml"));
  int count = 0;
  for (std::size_t row = 0; row < frame.size(); ++row) {
    const double a = frame.columns[frame.find("a")].values[row];
    if (a != frame.columns[frame.find("b")].values[row]) return -1;
    ++count;
  }
  return count;
}

bool names_zone(const InputError& error) { return contains(error.what(), "zone = "); }

const std::array places{"America/New_York",   "America/Chicago", "America/Los_Angeles",
                        "America/Anchorage",  "Europe/Berlin",   "Europe/London",
                        "Australia/Adelaide", "Pacific/Auckland"};

}  // namespace

BOOST_AUTO_TEST_CASE(dates_read_back_in_any_spelling_and_direction) {
  const std::array dates{"%Y-%m-%d", "%d.%m.%Y",   "%-m/%-d/%Y",   "%Y/%m/%d",
                         "%d-%b-%Y", "%B %-d, %Y", "%a, %d %b %Y", "%Y%m%d",
                         "%Y-%j",    "%d%b%Y",     "%m/%d/%y",     "%d-%b-%y"};
  const std::array clocks{"@",          "@ %H:%M",       "@T%H:%M:%S", "@ %I:%M:%S %p",
                          "%H:%M:%S @", "@ %-H:%M",      "@ %H.%M.%S", "@ %H%M",
                          "@;%H:%M",    "@ %H:%M:%S.000"};
  Rng rng;
  for (const char* date : dates) {
    for (std::string format : clocks) {
      const double step = format == "@" ? 86'400 : 63'000;
      const std::string header = contains(format, ";") ? "Date;Time;Q" : "Date;Q";
      format.replace(format.find('@'), 1, date);
      Values times = evenly(86'400 * std::floor(rng.uniform(-5000, 18'000)), step, 70);
      if (rng.below(2) == 0) std::ranges::reverse(times);
      expect_times(table_of(header, times, format), times);
      if (!contains(format, "%-") && !contains(format, ".000")) {
        std::string stated = format;
        std::ranges::replace(stated, ';', ' ');
        expect_times(table_of(header, times, format), times, "date_format = '" + stated + "'");
      }
    }
  }
}

BOOST_AUTO_TEST_CASE(numbers_and_split_columns_are_dates_too) {
  const Values hours = evenly(1'546'300'800, 3600, 60);
  for (const auto& [header, format] : std::vector<std::pair<std::string, std::string>>{
           {"timestamp;Q", "%s"},
           {"t;Q", "%s000"},
           {"date;Q", "%Y%m%d%H"},
           {"date;Q", "%Y%m%d%H:%M"},
           {"time;Q", "%Y%m%d:%H%M"},
           {"when;Q", "%a %b %e %T UTC %Y"},
           {"time;Q", "%Y%m%dT%H%M%SZ"},
           {"Year;DOY;Time;Q", "%Y;%-j;%-H%M"},
           {"year;month;day;hour;Q", "%Y;%b;%d;%H"},
           {"date;hour;Q", "%F;%H"},
           {"date;Hour Ending;Q", "%F;%H"},
           {"date;Heure;Q", "%F;%Hh%M"},
           {"time;Q", "%s000000000"},
           {"rok;miesiac;dzien;godzina;Q", "%Y;%m;%d;%H"},
           {"Date;Time;Q", "%F;%H.%M.%S"},
           {"date;dateTime;Q", "%F;%FT%T"},
           {"Date;Time;Q", "%F 00:00:00;%T"}}) {
    expect_times(table_of(header, hours, format), hours);
  }
  std::string serials = "date;Q\n";
  for (const double time : hours) serials += fmt::format("{:.3f};1\n", 25'569 + (time / 86'400));
  expect_times(serials, hours);
  for (const char* months : {"2019-01;1\n2019-02;2", "201901;1\n201902;2", "Jan 2019;1\nFeb 2019;2",
                             "Jan-19;1\nFeb-19;2", "01/2019;1\n02/2019;2"}) {
    expect_times(std::string("date;Q\n") + months, {1'546'300'800, 1'548'979'200});
  }
  expect_times("x;Q\n43466;1\n43468;2\n", {1'546'300'800, 1'546'473'600}, "date_format = 'excel'");
}

BOOST_AUTO_TEST_CASE(what_looks_like_time_is_read_as_time_or_refused) {
  for (const char* bytes :
       {"time;Q\n9;1\n7;2\n3;4\n", "x;Q\n12:00;1\n13:00;2\n",
        "Datum;Q\n1. März 2019;1\n2. März 2019;2\n", "w;Q\n2019-W05;1\n2019-W06;2\n",
        "x;Q\n43468;1\n43467;2\n43466;3\n", "date;Q\nJan 19;1\nJan 20;2\n",
        "date;Q\n2019-365;1\n2019-366;2\n", "date;Q\n2019-01-01 10:75;1\n"}) {
    BOOST_TEST(contains(outcome(bytes), "date_format"), outcome(bytes) << " from " << bytes);
    BOOST_TEST(read(bytes, "date = []").times.empty());
  }
  const DataTable elapsed = read("time (s);Q\n0;1\n0.5;2\n1;4\n");
  BOOST_TEST((elapsed.ordered && elapsed.columns[0].date_part));
  BOOST_TEST(outcome("curing time;year;Q\n7;2001;1\n28;2001;2\n3;2002;4\n7;2002;4\n") ==
             "curing time,year,Q, 7,2001,1, 28,2001,2, 3,2002,4, 7,2002,4,");
}

BOOST_AUTO_TEST_CASE(features_are_not_taken_for_time) {
  for (const char* bytes : {"time;Q\n77;1\n12;2\n140;4\n30;3\n95;7\n",
                            "year;Q\n1990;1\n1951;2\n2004;4\n1951;3\n1987;7\n1960;5\n",
                            "founded;wins;cups;Q\n2001;3;1;1\n2002;4;2;2\n2003;5;7;4\n",
                            "people;Q\n200000000;1\n201200000;2\n202400000;4\n"}) {
    const DataTable table = read(bytes);
    BOOST_TEST((table.times.empty() && std::ranges::none_of(table.columns, &DataColumn::date_part)),
               bytes);
  }
}

BOOST_AUTO_TEST_CASE(years_days_of_the_year_and_afternoons_are_read) {
  for (const std::string name : {"water_year", "TIMESTAMP", "Año"})
    BOOST_TEST(outcome(name + ";Q\n1990;1\n1991;2\n1992;4\n") ==
               "Q, 1990-01-01,1, 1991-01-01,2, 1992-01-01,4,");
  BOOST_TEST(outcome("2019,45,930,1.5\n2019,45,1000,2\n", "date = ['c1', 'c2', 'c3']") ==
             "c4, 2019-02-14T09:30:00,1.5, 2019-02-14T10:00:00,2,");
  BOOST_TEST(read("2019,2,930,1.5\n", "date = ['c1', 'c2', 'c3']").date(0) ==
             "2019-01-02T09:30:00");
  for (const std::string half : {" p.m.", " p. m.", "\u202FPM"}) {
    BOOST_TEST(outcome("time;Q\n2019-01-01 3:00" + half + ";1\n", "zone = '-05:00'") ==
               "Q, 2019-01-01T15:00:00-05:00,1,");
  }
}

BOOST_AUTO_TEST_CASE(parts_of_a_date_without_names_are_read_or_refused) {
  const Values july = evenly(1'562'976'000, 3600, 60);
  expect_times(table_of("", july, "101;%Y;%j;%-H%M"), july);
  const auto yearly = [](int parts) {
    std::string text;
    for (int i = 0; i < 40; ++i)
      text += fmt::format("{} {} {}.5\n", 2000 + (i / parts), 1 + (i % parts), i);
    return text;
  };
  BOOST_TEST(read(yearly(12)).date(13) == "2001-02-01");
  BOOST_TEST(contains(outcome(yearly(4)), "looks like time"));
  BOOST_TEST(read("2000.04 3\n2000.13 5\n2000.21 4\n").ordered);

  // December of the water year 2019 is in 2018.
  const Values winter = evenly(1'543'622'400, 86'400, 60);
  expect_times(table_of("water_year;year;month;day;Q", winter, "2019;%Y;%m;%d"), winter);
  BOOST_TEST(contains(outcome(table_of("water_year;month;day;Q", winter, "2019;%m;%d")),
                      "looks like time"));
}

BOOST_AUTO_TEST_CASE(hours_pair_across_zones_and_clock_changes) {
  Rng rng;
  for (const char* place : places) {
    // Three-hourly for eight months, so that the clocks change; then every half hour of a change.
    Values times = evenly(3600 * std::floor(rng.uniform(300'000, 450'000)), 3 * 3600, 2000);
    const auto change = std::ranges::adjacent_find(times, [&](double a, double b) {
      return written(a, "%z", place) != written(b, "%z", place);
    });
    BOOST_REQUIRE(change != times.end());
    times = evenly(*change - 36'000, 1800, 50);
    if (rng.below(2) == 0) std::ranges::reverse(times);
    const std::string utc = table_of("time;a", times, "%FT%TZ");
    for (const char* format : {"%F %R%z", "%F %R %Z", "%F %R;%Z"}) {
      BOOST_TEST(pairs(utc, table_of(contains(format, ";") ? "time;tz_cd;b" : "time;b", times,
                                     format, place)) == 50,
                 place << format);
    }
    const std::string plain = table_of("time;b", times, "%F %R", place);
    BOOST_TEST(pairs(utc, plain, "", fmt::format("zone = '{}'", place)) == 50, place);
    BOOST_CHECK_EXCEPTION(pairs(utc, plain), InputError, names_zone);
    BOOST_TEST(pairs(utc, table_of("Date Time, GMT-05:00;b", times, "%F %R", "Etc/GMT+5")) == 50);
  }
  BOOST_TEST(
      contains(outcome("time;Q\n2020-01-01 10:00 IST;1\n2020-01-01 11:00 IST;2\n"), "zone = "));
  BOOST_TEST(contains(
      outcome("time;Q\n2020-01-01 10:00 CST;1\n2020-01-01 11:00 CST;2\n", "zone = 'Asia/Shanghai'"),
      "T10:00:00+08:00"));
  BOOST_TEST(contains(outcome("time;Q\n2021-03-14 02:30;1\n", "zone = 'America/New_York'"),
                      "summer time skips"));
  BOOST_TEST(
      contains(outcome("time;Q\n2021-03-14 02:30;1\n", "zone = 'Mars/Olympus'"), "not known"));
}

BOOST_AUTO_TEST_CASE(daily_values_join_by_their_local_day) {
  Rng rng;
  const Values days = evenly(1'612'137'600, 86'400, 90);  // February to April 2021
  const std::string rain = table_of("date;b", days, "%F");
  for (const char* place : places) {
    Values midnights;
    Values mornings;
    for (const double day : days) {
      double time = day - (14 * 3600);
      while (written(time, "%F", place) != written(day, "%F")) time += 1800;
      midnights.push_back(time);
      mornings.push_back(time + (8 * 3600) + (60.0 * rng.below(30)));
    }
    BOOST_TEST(pairs(table_of("time;a", midnights, "%FT%TZ"), rain) == 90, place);
    BOOST_TEST(pairs(table_of("time;a", mornings, "%F %R%z", place), rain) == 90, place);
    BOOST_TEST(pairs(table_of("time;a", mornings, "%F %R", place), rain) == 90, place);
    BOOST_TEST(
        pairs(table_of("time;a", mornings, "%s"), rain, fmt::format("zone = '{}'", place)) == 90,
        place);
  }
  BOOST_TEST(pairs(table_of("date;a", days, "%F 24:00"), rain) == 90);
  const std::string eve = table_of("time;a", evenly(days[0] - 3600, 86'400, 90), "%FT%TZ");
  BOOST_CHECK_EXCEPTION(pairs(eve, rain), InputError, names_zone);
  BOOST_TEST(pairs(eve, rain, "zone = '+01:00'") == 90);
}
