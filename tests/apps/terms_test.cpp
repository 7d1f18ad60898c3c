// The terms of `inputs` and the ways to join, against values worked by hand or from definitions.
#include <fmt/format.h>

#include <boost/test/unit_test.hpp>
#include <cmath>
#include <functional>

#include "bann/error.hpp"
#include "bann/frame.hpp"
#include "bann/text.hpp"
#include "data/load.hpp"
#include "helpers.hpp"

using namespace bann;
using boost::test_tools::tolerance;
using test::contains;

namespace {

using Values = std::vector<double>;
constexpr double day = 86'400;

void check(std::span<const double> got, const Values& wanted) {
  const auto close = [](double a, double b) { return std::abs(a - b) < 1e-9; };
  BOOST_TEST(std::ranges::equal(got, wanted, close),
             fmt::format("{} is not {}", fmt::join(got, " "), fmt::join(wanted, " ")));
}

struct Files : test::Folder {
  Files() {
    // 5 January is absent, and so is a flow.
    write("flow.csv",
          "date,P,T,F,Q\n2000-01-01,4,-5,23,10\n2000-01-02,6,-2,28.4,20\n2000-01-03,2,0,32,40\n"
          "2000-01-04,0,2,35.6,30\n2000-01-06,1,1,33.8,60\n2000-01-07,3,20,68,\n"
          "2000-01-08,8,5,41,50\n");
  }

  Dataset load(const std::string& keys, const std::string& file = "flow.csv") const {
    const std::string text = "file = '" + file + "'\ntarget = 'Q'\nscaling = 'none'\n" + keys;
    Value data = Value::parse(text, *this / "e.toml");
    if (!data.has("split")) data.entry("split").set("train", 1);
    return load_dataset(test::registry(), resolve_data(test::registry(), data), {}, 1, 1);
  }

  Values input(const std::string& entry, const std::string& keys = "",
               const std::string& file = "flow.csv") const {
    const Dataset data = load("inputs = '" + entry + "'\n" + keys, file);
    BOOST_TEST(Recipe::from(data.recipe).stored()["terms"].toml() == data.recipe["terms"].toml());
    BOOST_TEST(data.input_names.at(0) == entry);
    return {data.all.input(0).begin(), data.all.input(0).end()};
  }

  std::string refusal(const std::string& keys, const std::string& file = "flow.csv") const {
    try {
      load(keys, file);
    } catch (const InputError& error) {
      return error.what();
    }
    return "";
  }

  /// A file of one column, X, with so many rows so many seconds apart. NaN leaves a row out.
  void logger(double start, double seconds, int rows,
              const std::function<double(int)>& value) const {
    std::string text = "time,X\n";
    for (int i = 0; i < rows; ++i) {
      std::string time = date_text(start + (i * seconds));
      if (!contains(time, "T")) time += "T00:00:00";
      if (!std::isnan(value(i))) text += fmt::format("{},{}\n", time, value(i));
    }
    write("logger.csv", text);
  }
};

}  // namespace

BOOST_FIXTURE_TEST_CASE(extremes_changes_and_previous_values, Files) {
  check(input("max(P[t-0..1])"), {6, 6, 2, 8});
  check(input("min(P[t-0..1])"), {4, 2, 0, 3});
  check(input("change(P)"), {2, -4, -2, 5});
  check(input("change(P[t-0..2])"), {-2, -6, 1, 7});
  check(input("change(F)", "transform.F = 'log'"),
        {std::log(28.4 / 23), std::log(32 / 28.4), std::log(35.6 / 32), std::log(41.0 / 68)});
}

BOOST_FIXTURE_TEST_CASE(previous_reads_across_gaps_and_respects_the_lead, Files) {
  check(input("previous(Q)"), {10, 20, 40, 30, 60});
  check(load("inputs = 'previous(Q)'").persistence, {10, 20, 40, 30, 60});
  check(input("previous(Q)", "lead = 2"), {10, 40, 30});
  write("grab.csv",
        "time,Q\n2000-01-01 10:07,1\n2000-01-29 10:07,2\n2000-01-29 15:00,4\n2000-02-26 15:00,3\n");
  check(input("previous(Q)", "", "grab.csv"), {1, 2, 4});
  BOOST_TEST(input("trend").front() == 2000, tolerance(1e-5));
}

BOOST_FIXTURE_TEST_CASE(snow_lies_until_it_melts, Files) {
  // Half of what falls at 0 °C is snow. The 11 mm melt at 3 mm a degree.
  check(input("snowmelt(P, T)"), {0, 0, 1, 6, 4, 8});
  check(input("snowmelt(P, F, F)"), {0, 0, 1, 6, 4, 8});
  check(input("snowmelt(P, T, threshold = -3, melt = 1)"), {0, 7, 5, 0, 1, 8});
  check(input("sum(snowmelt(P, T)[t-0..1])"), {0, 1, 7, 13});
  BOOST_TEST(contains(refusal("inputs = 'snowmelt(P, F)'"), "flow.csv:7: 'F' is 68"));
  BOOST_TEST(contains(refusal("inputs = 'snowmelt(P, T, K)'"), "no air temperature in K"));
}

// Under steady weather the soil settles, and what runs off is the rain less the demand.
BOOST_FIXTURE_TEST_CASE(runoff_settles_at_the_water_balance, Files) {
  std::string text = "date,P,E,T,Q\n";
  for (int i = 0; i < 400; ++i) text += fmt::format("{},5,2,15,{}\n", date_text(86400.0 * i), i);
  write("steady.csv", text);
  for (const char* entry :
       {"runoff(P, E, capacity = 100)", "runoff(P, T, C, capacity = 50, rate = 0.1)",
        "runoff(snowmelt(P, T, melt = 2), E, capacity = 100)[t-1]",
        "runoff(P, E, capacity = 100, routing = 20, delay = 3.5)"}) {
    const Values runoff = input(entry, "", "steady.csv");
    BOOST_TEST(runoff.front() < 1.5, entry);  // a half-full soil keeps most of the first rain
    BOOST_TEST(runoff.back() == 3, boost::test_tools::tolerance(1e-6));
  }
}

// The demand less the rain gathers, fades, and is never below zero.
BOOST_FIXTURE_TEST_CASE(a_deficit_ends_when_the_ground_is_full, Files) {
  write("dry.csv",
        "date,P,E,Q\n2000-01-01,0,2,1\n2000-01-02,1,4,2\n2000-01-03,20,1,4\n2000-01-04,0,3,3\n"
        "2000-01-05,2,1,5\n2000-01-06,0,0,7\n");
  const double kept = std::exp(-1 / 10.0);
  const Values expected{2, (2 * kept) + 3, 0, 3, (3 * kept) - 1, ((3 * kept) - 1) * kept};
  check(input("deficit(P, E, memory = 10)", "", "dry.csv"), expected);
  // It is no amount of rain, and would have no logarithm.
  check(input("deficit(P, E, memory = 10)", "transform.P = 'log'\n", "dry.csv"), expected);
}

BOOST_FIXTURE_TEST_CASE(a_decay_is_the_weighted_mean_of_what_is_present, Files) {
  const Values rain{4, 6, 2, 0, NAN, 1, 3, 8};
  const auto by_definition = [&](int today) {
    const double training_mean = 3;  // of the first four days
    double sum = 0;
    double weights = 0;
    for (int lag = 0; lag < 400; ++lag) {
      const double value = lag > today ? training_mean : rain[today - lag];
      if (std::isnan(value)) continue;
      sum += std::exp(-lag / 2.5) * value;
      weights += std::exp(-lag / 2.5);
    }
    return sum / weights;
  };
  const auto on = [&](Values days) {
    for (double& value : days) value = by_definition(static_cast<int>(value));
    return days;
  };
  const std::string split = "split.train = 2000-01-04\n";
  check(input("decay(P, 2.5)", split), on({0, 1, 2, 3, 5, 7}));
  check(input("decay(P, 2.5)", split + "lead = 1"), on({0, 1, 2, 6}));
  check(input("decay(P[t-1], 2.5)", split + "coverage = 0.5"), on({0, 1, 2, 3, 6}));
}

BOOST_FIXTURE_TEST_CASE(no_term_reads_the_target_too_soon, Files) {
  for (const std::string entry : {"decay(Q, 3)", "change(Q)", "max(Q[t-0..2])", "previous(Q[t+1])"})
    BOOST_TEST(contains(refusal("inputs = '" + entry + "'"), "not yet known"), entry);
  for (const auto& [entry, mend] : std::vector<std::pair<std::string, std::string>>{
           {"snowmelt(P, Q)[t-1]", "cannot read the target"},
           {"runoff(P, Q)[t-1]", "cannot read the target"},
           {"runoff(P)", "as in runoff(P, E)"},
           {"runoff(P, T, rate = 2)", "temperature and its unit"},
           {"runoff(P, T, delay = 0)", "above 0"},
           {"runoff(P, T, memory = 9)", "runoff takes"},
           {"deficit(P, T, capacity = 9)", "deficit takes"},
           {"deficit(P)", "as in deficit(P, E)"},
           {"snowmelt(P)", "as in snowmelt(P, T)"},
           {"snowmelt(P, T, melt = 0)", "above 0"},
           {"decay(P)", "time constant"},
           {"decay(P, -1)", "time constant"},
           {"decay(P[t-1..3], 5)", "one lag"}})
    BOOST_TEST(contains(refusal("inputs = '" + entry + "'"), mend), entry);
}

BOOST_FIXTURE_TEST_CASE(windows_bear_the_gaps_that_coverage_allows, Files) {
  check(input("mean(P[t-0..3])", "coverage = 0.75"), {4, 3, 1, 4});
  check(input("sum(P[t-0..3])", "coverage = 0.75"), {16, 12, 4, 16});
  check(input("sum(P[t-0..2])", "coverage = 0.7"), {12, 8, 12});
}

BOOST_FIXTURE_TEST_CASE(samples_take_the_nearest_or_previous_reading, Files) {
  logger(0, 900, 200, [](int i) { return i > 100 && i < 150 ? NAN : i; });
  write("grab.csv",
        "time,Q\n1970-01-01 02:10,1\n1970-01-01 10:05,2\n1970-01-02 06:00,4\n1970-01-02 20:00,3\n");
  const std::string join = "[[join]]\nfile = 'logger.csv'\nwithin = '2h'\n";
  check(input("X", join + "match = 'nearest'", "grab.csv"), {9, 40, 176});
  check(input("X", join + "match = 'previous'", "grab.csv"), {8, 40, 176});
  check(input("mean(X[t-0..4])", join + "match = 'previous'", "grab.csv"), {6, 38, 174});
  check(input("X", "lead = 4\n" + join + "match = 'previous'", "grab.csv"), {4, 36, 172});
  BOOST_TEST(contains(refusal(join, "grab.csv"), "go together"));

  // Hourly readings at seven minutes past leave the step an hour.
  logger(420, 3600, 4, [](int i) { return 10 * i; });
  write("hours.csv", "time,Q\n1970-01-01 01:00,1\n1970-01-01 02:00,2\n1970-01-01 03:00,4\n");
  check(input("X[t-1]", join + "match = 'nearest'", "hours.csv"), {0, 10, 20});
}

BOOST_FIXTURE_TEST_CASE(finer_rows_are_aggregated_to_the_targets_step, Files) {
  // Each hour holds the number of its day. One hour of the third is absent.
  logger(0, 3600, 24 * 40, [](int i) { return i == 60 ? NAN : 1 + std::floor(i / 24.0); });
  const std::string join = "[[join]]\nfile = 'logger.csv'\naggregate = ";
  write("days.csv", "date,Q\n1970-01-02,1\n1970-01-03,2\n1970-01-04,4\n");
  check(input("X", join + "{ X = 'sum' }", "days.csv"), {48, 96});
  check(input("X", "coverage = 0.9\n" + join + "{ X = 'sum' }", "days.csv"), {48, 72, 96});
  check(input("X[t-1]", "coverage = 0.9\n" + join + "{}", "days.csv"), {1, 2, 3});
  write("weeks.csv", "date,Q\n1970-01-14,1\n1970-01-21,2\n1970-01-28,4\n");
  check(input("X", join + "'mean'", "weeks.csv"), {11, 18, 25});
  check(input("X[t-1]", join + "'max'", "weeks.csv"), {14, 21});
  write("hours.csv", "time,Q\n1970-01-01 18:00,1\n1970-01-02 00:00,2\n1970-01-02 06:00,4\n");
  check(input("X", join + "'sum'", "hours.csv"), {6, 7, 12});
  BOOST_TEST(contains(refusal(join + "{ Y = 'sum' }", "days.csv"), "no column 'Y'"));
  BOOST_TEST(contains(refusal(join + "'median'", "days.csv"), "mean, sum, max or min"));

  logger(0, day, 100, [](int i) { return i == 99 ? 2 : 1; });
  write("months.csv", "date,Q\n1970-02-01,1\n1970-03-01,2\n1970-04-01,4\n");
  check(input("X[t-1]", join + "'sum'", "months.csv"), {31, 28, 31});
  check(input("X", join + "'sum'", "months.csv"), {28, 31});

  // New York's clocks went forward at 07:00 UTC on 14 March 2021.
  std::string text = "time,X\n";
  for (int hour = 0; hour < 72; ++hour) {
    if (hour != 26) text += fmt::format("2021-03-{} {:02}:00,1\n", 13 + (hour / 24), hour % 24);
  }
  write("logger.csv", text);
  write("days.csv", "date,Q\n2021-03-13,1\n2021-03-14,2\n2021-03-15,4\n");
  check(input("X", join + "'sum'\nzone = 'America/New_York'", "days.csv"), {24, 23, 24});
}

// With next to no noise, a forecast that feeds on itself must follow the recursion.
BOOST_FIXTURE_TEST_CASE(forecasts_feed_every_term, Files) {
  constexpr int days = 400;
  constexpr int unseen = 6;
  Rng rng;
  Values flow(3, 5);
  double decay = 5;
  std::vector<std::string> lines;
  for (int i = 0; i < days; ++i) {
    const double rain = rng.uniform(0, 4);
    const auto last = flow.rbegin();
    decay += -std::expm1(-1 / 4.0) * (last[0] - decay);
    flow.push_back(rain + (0.3 * decay) + (0.25 * (last[0] - last[1])) + (0.2 * last[0]) +
                   (0.15 * std::max({last[0], last[1], last[2]})) + (1e-3 * rng.normal()));
    lines.push_back(fmt::format("{},{},{}\n", date_text(i * day), rain,
                                i < days - unseen ? fmt::to_string(flow.back()) : ""));
  }
  write("all.csv", fmt::format("date,P,Q\n{}", fmt::join(lines, "")));
  write("few.csv", fmt::format("date,P,Q\n{}", fmt::join(std::span(lines).last(unseen + 4), "")));
  write("e.toml",
        "model = 'linear'\ndiagnostics = []\nchains = { count = 1, warmup = 300, draws = 200 }\n"
        "[data]\nfile = 'all.csv'\ntarget = 'Q'\ninputs = ['P', 'decay(Q[t-1], 4)', "
        "'change(Q[t-1])', "
        "'previous(Q)', 'max(Q[t-1..3])']");
  const auto succeed = [&](const std::vector<std::string>& words) {
    test::Outcome outcome = test::bann(words, path());
    BOOST_TEST_REQUIRE(outcome.status == 0, outcome.error);
    return outcome;
  };
  succeed({"run", "e.toml", "--out", "out", "--threads", "1"});
  for (const auto& [flag, count] : {std::pair{"--steps", "6"}, {"--ahead", "5"}}) {
    const test::Outcome outcome =
        succeed({"predict", "out", "all.csv", flag, count, "--from", date_text(380 * day)});
    BOOST_TEST(!contains(outcome.error, "history"));
    const auto rows = test::parse_csv(outcome.out);
    BOOST_TEST(rows.size() >= 19);
    for (const auto& row : rows) {
      BOOST_TEST(std::abs(std::stod(row.at("median")) - flow[std::stoul(row.at("row")) + 2]) <
                 0.03);
    }
    BOOST_TEST(rows.back().at("ahead") == count);
  }
  BOOST_TEST(contains(succeed({"predict", "out", "few.csv", "--steps", "2"}).error,
                      "warning: Every row has too short a history for 'decay(Q[t-1], 4)'"));
}
