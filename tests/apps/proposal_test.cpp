// What `bann init` finds in series whose causes are known.
#include "bann/proposal.hpp"

#include <fmt/format.h>

#include <boost/test/unit_test.hpp>
#include <cmath>
#include <numbers>
#include <regex>

#include "bann/support/routing.hpp"
#include "bann/support/soil.hpp"
#include "bann/text.hpp"
#include "data/blocked_ridge.hpp"
#include "helpers.hpp"

using namespace bann;
using test::contains;

namespace {

constexpr double day = 86'400;

struct Wells : test::Folder {
  /// Eight years of a head that remembers 150 days of recharge, with errors that persist. `junk`
  /// is as slow as the head, and has nothing to do with it.
  std::string well(bool snowy, bool fahrenheit = false) const {
    Rng rng;
    std::string text = "date,rain,temp,junk,head\n";
    double pack = 0;
    double head = 2;
    double error = 0;
    double junk = 0;
    for (int i = 0; i < 8 * 365; ++i) {
      const double rain = rng.uniform() < 0.4 ? -5 * std::log(rng.uniform()) : 0;
      const double celsius =
          3 - (12 * std::cos(2 * std::numbers::pi * i / 365.25)) + (3 * rng.normal());
      pack += rain;
      const double recharge =
          !snowy ? pack : (celsius < 0 ? 0 : std::min(pack, rain + (2.5 * celsius)));
      pack -= recharge;
      head += (recharge - head) / 150;
      error = (0.95 * error) + (0.01 * rng.normal());
      junk = (0.99 * junk) + rng.normal();
      text += fmt::format("{},{:.1f},{:.1f},{:.2f},{:.4f}\n", date_text(i * day), rain,
                          fahrenheit ? 32 + (1.8 * celsius) : celsius, junk, head + error);
    }
    return write("well.csv", text);
  }

  static Value data(const std::vector<std::string>& files, const ProposalOptions& options) {
    return Value::parse(
        propose_experiment(test::registry(), {files}, "head", options).toml)["data"];
  }
};

}  // namespace

BOOST_AUTO_TEST_CASE(blocks_are_scored_by_a_fit_to_the_others) {
  // A line, but for a last block that lies 1 above it. Each other block would fit exactly.
  support::Matrix series(2, 100);
  double squares = 0;
  for (std::size_t i = 0; i < 100; ++i) {
    series(0, i) = i % 2 == 0 ? -1 : 1;
    series(1, i) = (3 * series(0, i)) + (i >= 90 ? 1 : 0);
    squares += std::pow(series(1, i) - 0.1, 2);
  }
  const BlockErrors errors = BlockedRidge(series).errors(std::vector<std::size_t>{0});
  const double variance = squares / 99;
  BOOST_TEST(errors.back() * variance == 10, boost::test_tools::tolerance(1e-4));
  BOOST_TEST(errors.front() * variance == 10.0 / 81, boost::test_tools::tolerance(1e-4));
}

BOOST_FIXTURE_TEST_CASE(a_simulation_finds_slow_memory_and_no_more, Wells) {
  const Value proposed = data({well(false)}, {.simulate = true});
  const std::string inputs = proposed["inputs"].toml();
  BOOST_TEST(!proposed["transform"].has("head"));  // It is no river.
  BOOST_TEST(contains(inputs, "decay(rain, 100)"), inputs);
  BOOST_TEST(contains(inputs, "decay(rain, 300)"), inputs);
  for (const char* word : {"head", "junk", "snowmelt", "trend"})
    BOOST_TEST(!contains(inputs, word), inputs);
}

BOOST_FIXTURE_TEST_CASE(snow_is_found_in_either_unit, Wells) {
  for (const bool fahrenheit : {false, true}) {
    const std::string inputs = data({well(true, fahrenheit)}, {.simulate = true})["inputs"].toml();
    BOOST_TEST(contains(inputs, "decay(snowmelt(rain, temp"), inputs);
    BOOST_TEST(contains(inputs, "decay(runoff(snowmelt(rain, temp"), inputs);
    BOOST_TEST(contains(inputs, "deficit(snowmelt(rain, temp"), inputs);
    BOOST_TEST(contains(inputs, "temp, F") == fahrenheit, inputs);
  }
  BOOST_TEST(!contains(data({well(true)}, {true, 0, {"Temp"}})["inputs"].toml(), "temp"));
}

// The flow is GR4J's, in a unit of its own and with errors of 5%.
BOOST_FIXTURE_TEST_CASE(a_river_has_its_stores_calibrated_in_any_unit, Wells) {
  for (const double millimetre : {1.0, 1 / 25.4}) {
    Rng rng;
    support::SoilStore soil{.capacity = 150};
    support::Router router({.exchange = -1, .capacity = 40, .delay = 2.5}, 1);
    std::string text = "date,rain,PET,head\n";
    for (int i = 0; i < 6 * 365; ++i) {
      const double rain = rng.uniform() < 0.35 ? -9 * std::log(rng.uniform()) : 0;
      const double demand = 2 - (1.5 * std::cos(2 * std::numbers::pi * i / 365.25));
      const double flow = 37 * router.pass(soil.pass(rain, demand)) * std::exp(0.05 * rng.normal());
      text += fmt::format("{},{:.4g},{:.4g},{:.4g}\n", date_text(i * day), rain * millimetre,
                          demand * millimetre, flow);
    }
    const Value proposed = data({write("river.csv", text)}, {.simulate = true});
    const std::string inputs = proposed["inputs"].toml();
    const auto fitted = [&](const std::string& key) {
      std::smatch match;
      BOOST_TEST_REQUIRE(std::regex_search(inputs, match, std::regex(key + " = ([^,)]+)")), inputs);
      return std::stod(match[1]);
    };
    const auto close = boost::test_tools::tolerance(0.1);
    BOOST_TEST(fitted("capacity") == 150 * millimetre, close);
    BOOST_TEST(fitted("routing") == 40 * millimetre, close);
    BOOST_TEST(fitted("exchange") == -millimetre, close);
    BOOST_TEST(fitted("delay") == 2.5, close);
    BOOST_TEST(proposed["transform"]["head"]["power"].real() == 0.3);
    BOOST_TEST(proposed["transform"]["rain"].toml() == proposed["transform"]["head"].toml());
  }
}

BOOST_FIXTURE_TEST_CASE(the_flags_reach_the_experiment, Wells) {
  const test::Outcome outcome = test::bann({"init", well(false), "--target", "head", "--lead", "14",
                                            "--exclude", "rain", "--exclude", "temp"});
  const Value proposed = Value::parse(outcome.out)["data"];
  BOOST_TEST(proposed["lead"].integer() == 14);
  BOOST_TEST(proposed["inputs"].items().at(0).text() == "head");
  BOOST_TEST(!contains(proposed["inputs"].toml(), "rain"));
  BOOST_TEST(contains(
      test::bann({"init", *this / "well.csv", "--target", "head", "--exclude", "rian"}).error,
      "did you mean 'rain'"));
}

BOOST_FIXTURE_TEST_CASE(a_logger_is_aggregated_to_days_and_matched_to_samples, Wells) {
  Rng rng;
  std::string hours = "time,rain,stage\n";
  std::string days = "date,head\n";
  std::string samples = "time,head\n";
  for (int i = 0; i < 100; ++i) {
    double sum = 0;
    for (int hour = 0; hour < 24; ++hour) {
      const double rain = rng.uniform() < 0.2 ? rng.uniform() : 0;
      const double stage = rng.normal();
      sum += rain;
      hours += fmt::format("{} {:02}:00,{:.2f},{:.2f}\n", date_text(i * day), hour, rain, stage);
      if (rng.uniform() < 0.04)
        samples += fmt::format("{} {:02}:07,{:.2f}\n", date_text(i * day), hour,
                               stage + (0.2 * rng.normal()));
    }
    days += fmt::format("{},{:.2f}\n", date_text(i * day), sum + (0.2 * rng.normal()));
  }
  const Value daily = data({write("days.csv", days), write("hours.csv", hours)}, {});
  BOOST_TEST(daily["join"].items().at(0)["aggregate"]["rain"].text() == "sum");
  BOOST_TEST(daily["inputs"].items().at(0).text() == "rain");
  const Value sampled = data({write("samples.csv", samples), *this / "hours.csv"}, {});
  BOOST_TEST(sampled["join"].items().at(0)["match"].text() == "nearest");
  BOOST_TEST(sampled["inputs"].items().at(0).text() == "stage");
}
