// Files that are easy to misread, through the commands. They are in tests/fixtures/files.
#include <fmt/core.h>

#include <boost/test/unit_test.hpp>
#include <cmath>
#include <filesystem>

#include "bann/text.hpp"
#include "helpers.hpp"

using namespace bann;
using namespace bann::test;
using boost::test_tools::tolerance;

namespace {

using Words = std::vector<std::string>;
using CsvRows = std::vector<std::map<std::string, std::string>>;

struct Files : Folder {
  Files() {
    std::filesystem::copy(source_path("tests/fixtures/files"), path(),
                          std::filesystem::copy_options::recursive);
  }

  std::string output(const Words& words) const {
    const Outcome outcome = test::bann(words, path());
    BOOST_REQUIRE_MESSAGE(outcome.status == 0, outcome.error);
    return outcome.out;
  }

  std::string refusal(const Words& words) const {
    const Outcome outcome = test::bann(words, path());
    BOOST_TEST(outcome.status == 2);
    return outcome.error;
  }

  CsvRows rows(const std::string& experiment, const std::string& setting = "seed=1") const {
    return parse_csv(output({"data", experiment, "--csv", "--set", setting}));
  }

  /// The [data] table that `init` proposes, which is also saved as init.toml.
  Value init(const std::string& file, const std::string& target,
             const std::string& setting = "") const {
    Words words{"init", file, "--target", target};
    if (!setting.empty()) words.insert(words.end(), {"--set", setting});
    return Value::parse(read_file(write("init.toml", output(words))))["data"];
  }

  /// The rows of a file, with these inputs.
  CsvRows rows_of(const std::string& file, const std::string& target,
                  const std::string& keys) const {
    return rows(
        write("e.toml", fmt::format("[data]\nfile = '{}'\ntarget = '{}'\n{}", file, target, keys)));
  }

  void run(const std::string& experiment, const std::string& folder) const {
    output({"run", experiment, "--out", folder, "--threads", "1", "--set",
            "chains={count=2,warmup=100,draws=200}", "--set", "diagnostics=[]"});
  }

  CsvRows predict(const std::string& folder, const std::string& file) const {
    return parse_csv(output({"predict", folder, file}));
  }
};

double number(const CsvRows::value_type& row, const char* column) {
  return std::stod(row.at(column));
}

}  // namespace

BOOST_FIXTURE_TEST_CASE(zones_pair_the_same_moment, Files) {
  const CsvRows joined = rows("zones/e.toml");
  BOOST_TEST(joined.size() == 40);
  for (const auto& row : joined) BOOST_TEST(row.at("stage") == row.at("flow"));
  BOOST_TEST(rows("zones/e.toml", "data.from=2021-01-10").front().at("date") ==
             "2021-01-10T00:00:00-05:00");

  run("zones/daily_cycle.toml", "out");
  write("utc.csv", "time,T\n2020-01-23T23:00Z,\n");
  write("plain.csv", "time,T\n2020-01-23 15:00,\n");
  for (const char* file : {"zones/new_one.csv", "zones/new_two.csv", "utc.csv", "plain.csv"}) {
    const auto row = predict("out", file).front();
    BOOST_TEST(number(row, "mean") == 23.0, tolerance(0.01));
    BOOST_TEST(row.at("date") == "2020-01-23T15:00:00-08:00");
  }
}

BOOST_FIXTURE_TEST_CASE(daily_values_keep_their_day, Files) {
  const auto first = rows("midnight/e.toml").front();
  BOOST_TEST(first.at("date") + " " + first.at("P") + " " + first.at("Q") ==
             "2001-01-01 0.26 10.41");
  BOOST_TEST(rows("clock/dipped.toml").size() == 40);
  BOOST_TEST(rows_of("clock/dipped.csv", "Q", "inputs = 'Q[t-1]'").size() == 39);
  BOOST_TEST(contains(refusal({"init", "clock/autumn.csv", "--target", "Q"}), "zone = "));
  BOOST_TEST(
      rows_of("clock/autumn.csv", "Q", "inputs = 'Q[t-1]'\nzone = 'America/New_York'").size() ==
      29);
}

BOOST_FIXTURE_TEST_CASE(dates_make_a_series_however_they_are_spelt, Files) {
  for (const char* file : {"dates/serial.csv", "dates/two_dates.csv"}) {
    const auto first = rows("dates/e.toml", std::string("data.file=") + file).front();
    BOOST_TEST(first.at("date") + " " + first.at("Q[t-1]") + " " + first.at("Q") ==
               "2001-01-02 8.785 7.5");
  }
  BOOST_TEST(init("dates/serial.csv", "Q")["date_format"].text() == "excel");
  for (const char* file : {"dates/hour_colon.csv", "dates/time_first.csv"}) {
    BOOST_TEST(init(file, "Q")["split"]["order"].text() == "time");
    BOOST_TEST(rows("init.toml").back().at("date") == "2019-01-02T15:00:00");
  }
  BOOST_TEST(init("dates/short_year.csv", "T")["date_order"].text() == "month-first");
  BOOST_TEST(rows("init.toml").back().at("date") == "2016-06-22T18:00:00");
}

BOOST_FIXTURE_TEST_CASE(the_header_is_the_line_above_the_rows, Files) {
  BOOST_TEST(!contains(init("headers/two_tables.csv", "Head")["inputs"].toml(), "Depth"));
  BOOST_TEST(rows("init.toml").back().at("Head") == "643");
  BOOST_TEST(rows_of("headers/key_value.csv", "c2", "inputs = 'season'").size() == 29);
  BOOST_TEST(rows_of("headers/legend.txt", "T", "inputs = 'RH'").size() == 30);
  for (const char* key : {"", "first_line = 9"}) {
    BOOST_TEST(rows_of("headers/datum_history.csv", "c2", std::string("inputs = 'season'\n") + key)
                   .size() == 30);
  }
  BOOST_TEST(init("headers/spectra.csv", "y")["inputs"].toml() ==
             R"(["400", "410", "420", "430"])");
}

BOOST_FIXTURE_TEST_CASE(gap_codes_are_never_trained_on, Files) {
  for (const char* file : {"codes/minus999.csv", "codes/minus7999.csv"}) {
    BOOST_TEST(init(file, "Q").has("missing"));
    const CsvRows kept = rows_of(file, "Q", "inputs = 'P'");
    BOOST_TEST(kept.size() == 495);
    BOOST_TEST(std::ranges::all_of(kept, [](const auto& row) { return number(row, "Q") > 0; }));
  }
  BOOST_TEST(!init("codes/clean.csv", "Q").has("missing"));
  BOOST_TEST(rows_of("codes/dashes.csv", "level", "inputs = 'season'").size() == 29);
  BOOST_TEST(contains(refusal({"init", "codes/gross.csv", "--target", "Q"}), "gross.csv:21"));
  BOOST_TEST(rows_of("codes/gross.csv", "Q", "missing = 1e9").size() == 59);
  BOOST_TEST(rows_of("codes/gross.csv", "Q", "genuine = 1e9").size() == 60);
}

BOOST_FIXTURE_TEST_CASE(rows_and_columns_are_used_or_accounted_for, Files) {
  BOOST_TEST(rows_of("rows/labels.csv", "y", "").size() == 30);
  for (const auto& row : rows_of("rows/empty.csv", "y", "inputs = 'y[t-1]'"))
    BOOST_TEST(number(row, "y") - number(row, "y[t-1]") == 1);
  const auto first = rows_of("rows/mixed.csv", "y", "").front();
  BOOST_TEST(first.at("humidity") + " " + first.at("irrigated") == "40 1");
  BOOST_TEST(!first.contains("c1"));
  BOOST_TEST(contains(output({"data", "e.toml"}), "'soil' holds text"));
  BOOST_TEST(init("rows/mixed.csv", "y")["inputs"].toml() ==
             R"(["humidity", "irrigated", "a", "soil"])");
}

BOOST_FIXTURE_TEST_CASE(init_proposes_no_giveaway_and_sees_no_test_row, Files) {
  BOOST_TEST(!contains(init("proposals/well.csv", "head")["inputs"].toml(), "depth"));
  BOOST_TEST(!contains(init("proposals/logger.csv", "temp")["inputs"].toml(), "RECORD"));
  BOOST_TEST(
      init("proposals/late_input.csv", "y", "data.split={train=2001-10-27}")["inputs"].toml() ==
      R"(["A"])");
  BOOST_TEST(init("proposals/late_input.csv", "y", "data.split.train=0.35")["inputs"].toml() ==
             R"(["A"])");

  Rng rng;
  std::string text = "date,scan,sun,T_mean,T_max,fahrenheit,smoothed\n";
  std::vector<double> means(3, 10);
  for (int day = 0; day < 300; ++day) {
    const double sun = rng.uniform();
    means.push_back(std::round(10 * ((0.6 * means.back()) + (8 * sun) + rng.normal())) / 10);
    const double mean = means.back();
    text += fmt::format("{},{},{:.2f},{},{:.1f},{:.1f},{:.2f}\n", date_text(86'400.0 * day),
                        5000 + day, sun, mean, mean + 2 + rng.uniform(), 32 + (1.8 * mean),
                        (mean + means[day + 2] + means[day + 1]) / 3);
  }
  const std::string inputs = init(write("weather.csv", text), "T_mean")["inputs"].toml();
  BOOST_TEST(contains(inputs, "\"sun\""));
  for (const char* name : {"scan", "T_max", "fahrenheit", "smoothed"})
    BOOST_TEST(!contains(inputs, name), inputs);
}

BOOST_FIXTURE_TEST_CASE(predict_reads_as_training_did, Files) {
  run("predict/columns.toml", "columns");
  BOOST_TEST(
      (predict("columns", "predict/swapped.csv") == predict("columns", "predict/plain.csv")));
  run("predict/german.toml", "german");
  BOOST_TEST(predict("german", "predict/german_new.csv").front().at("observed") == "5234");
  run("predict/e.toml", "days");
  BOOST_TEST(predict("days", "predict/new.csv").front().at("date") == "2011-06-02");
  write("rain.csv", "date,P,E\n06/06/2011,1,2\n07/06/2011,1,2\n");
  const test::Outcome later =
      test::bann({"predict", "days", "predict/new.csv", "rain.csv", "--steps", "2"}, path());
  BOOST_TEST(contains(later.out, "2011-06-07"), later.error);

  const std::string plain = read_file(*this / "predict/plain.csv");
  write("titled.csv", "Gauge 7\n\nexported today\n" + plain);
  run(write("titled.toml",
            "model = 'linear'\n[data]\nfile = 'titled.csv'\nfirst_line = 5\ntarget = 'Q'\ninputs = "
            "'P'"),
      "titled");
  BOOST_TEST(predict("titled", "predict/plain.csv").size() == 60);
  const std::string command = "printf 'P;date\\n7,7;2001-01-01\\n' | " +
                              shell_word(build_path("bin/bann")) + " predict titled -";
  const CsvRows piped = parse_csv(execute({"/bin/sh", "-c", command}, path()).out);
  BOOST_REQUIRE(piped.size() == 1);
  BOOST_TEST(piped.front().at("median") ==
             predict("titled", "predict/plain.csv").front().at("median"));

  write("gap.csv", "date,P,Q\n2011-06-20,1,1.1\n2011-06-21,1,\n2011-06-23,1,\n");
  BOOST_TEST(contains(refusal({"predict", "days", "gap.csv", "--steps", "2"}),
                      "gap.csv has no row for 2011-06-22"));
}

BOOST_FIXTURE_TEST_CASE(an_early_day_of_the_year_is_no_month, Files) {
  std::string text;
  for (int day = 1; day <= 60; ++day) text += fmt::format("2001,{},{},{}\n", day, day % 7, day % 5);
  write("logger.csv", text);
  run(write("logger.toml",
            "model = 'linear'\n[data]\nfile = 'logger.csv'\ndate = ['c1', 'c2']\ntarget = 'c4'"),
      "logger");
  BOOST_TEST(predict("logger", write("new.csv", "2002,5,1,2\n")).front().at("date") ==
             "2002-01-05");
}
