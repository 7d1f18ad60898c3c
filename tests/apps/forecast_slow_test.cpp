// From a file to a forecast, by the commands alone.
#include <fmt/core.h>

#include <boost/test/unit_test.hpp>
#include <cmath>
#include <filesystem>

#include "bann/text.hpp"
#include "helpers.hpp"

using namespace bann;
using test::contains;

namespace {

struct Catchment : test::Folder {
  /// Two files as agencies give them, of a river fed by today's rain and yesterday's flow.
  Catchment() {
    Rng rng;
    std::string flows = "# a gauge\nDatum;Abfluss [m3/s];Flag\n";
    std::string rains = "Year Mnth Day Hr rain(mm) noise\n";
    double log_flow = 0;
    for (int day = 0; day < 503; ++day) {
      const std::string date = date_text(86'400.0 * day);
      const double rain = rng.uniform() < 0.3 ? rng.uniform(0, 20) : 0;
      log_flow = (0.8 * log_flow) + (0.1 * rain) + (0.1 * rng.normal());
      rains += fmt::format("{} {} {} 12 {:.1f} {:.2f}\n", date.substr(0, 4), date.substr(5, 2),
                           date.substr(8), rain, rng.normal());
      std::string flow = day == 100 ? "" : fmt::format("{:.4f}", std::exp(log_flow));
      std::ranges::replace(flow, '.', ',');
      if (day < 500) {
        flows += fmt::format("{}.{}.{};{};A\r\n", date.substr(8), date.substr(5, 2),
                             date.substr(0, 4), flow);
      }
    }
    write("flow.csv", flows);
    write("rain.txt", rains);
  }

  test::Outcome succeed(const std::vector<std::string>& words) const {
    test::Outcome outcome = test::bann(words, path());
    BOOST_TEST_REQUIRE(outcome.status == 0, outcome.error);
    return outcome;
  }

  void train(const std::string& likelihood) const {
    succeed({"run", "e.toml", "--out", likelihood, "--threads", "1", "--set", "model.hidden=1",
             "--set", "chains={count=2,warmup=200,draws=150}", "--set",
             "likelihood.method=" + likelihood});
  }
};

}  // namespace

BOOST_FIXTURE_TEST_CASE(init_run_and_predict, Catchment) {
  const std::string experiment =
      succeed({"init", "flow.csv", "rain.txt", "--target", "abfluss [M3/S]"}).out;
  Value proposed = Value::parse(experiment);
  const std::string inputs = proposed["data"]["inputs"].toml();
  const Value causes = Value::list({"Abfluss [m3/s][t-1]", "rain(mm)"});
  for (const Value& cause : causes.items()) BOOST_TEST(contains(inputs, cause.toml()), inputs);
  BOOST_TEST(!contains(inputs, "noise"), inputs);
  // The rows that are counted below are those of the two causes alone.
  proposed.entry("data").set("inputs", causes);
  write("e.toml", proposed.document());
  const auto used = test::parse_csv(succeed({"data", "e.toml", "--csv"}).out);
  BOOST_TEST(used.size() == 497, experiment);
  BOOST_TEST(used.at(0).size() == 4);
  BOOST_TEST(used.at(1).at("Abfluss [m3/s][t-1]") == used.at(0).at("Abfluss [m3/s]"));
  BOOST_TEST(used.at(0).contains("rain(mm)"));
  BOOST_TEST(contains(succeed({"data", "e.toml"}).out, "1 missing in column"));

  train("gaussian");
  train("heteroscedastic-ar1");
  std::filesystem::remove(*this / "e.toml");
  for (const std::string likelihood : {"gaussian", "heteroscedastic-ar1"}) {
    const std::string run = likelihood + "/runs/base";
    const auto rows =
        test::parse_csv(succeed({"predict", run, "flow.csv", "rain.txt", "--steps", "3", "--from",
                                 "1970-01-01", "--quantiles", "0.1,0.9", "--threshold", "1"})
                            .out);
    std::map<std::string, double> means;
    for (const auto& row : rows) means[row.at("date")] = std::stod(row.at("mean"));
    for (const auto& row : test::parse_csv(read_file(*this / (run + "/predictions.csv")))) {
      // The run began afresh after the gap, where this carries the error across it.
      if (likelihood != "gaussian" && row.at("row") == "103") continue;
      BOOST_TEST(means.at(row.at("date")) == std::stod(row.at("mean")),
                 boost::test_tools::tolerance(1e-12));
    }
    const auto number = [&](std::size_t back, const char* column) {
      return std::stod(rows.at(rows.size() - back).at(column));
    };
    BOOST_TEST(rows.back().at("observed").empty());
    BOOST_TEST(rows.back().at("ahead") == "3");
    BOOST_TEST(number(1, "upper") / number(1, "lower") >
               1.1 * number(3, "upper") / number(3, "lower"));
    BOOST_TEST(number(1, "quantile_0.1") < number(1, "quantile_0.9"));
    BOOST_TEST((number(1, "exceeds_1") > 0.5) == (number(1, "median") > 1));
  }

  // The rain goes on for three days after the flow, and the forecast need not.
  const auto two =
      test::parse_csv(succeed({"predict", "gaussian", "flow.csv", "rain.txt", "--steps", "2"}).out);
  BOOST_TEST(two.back().at("ahead") == "2");
  BOOST_TEST(two.back().at("date") == date_text(86'400.0 * 501));

  write("new.csv", "date,Abfluss [m3/s],rain(mm)\n2020-01-01,2,0\n2020-01-02,,500\n");
  const auto flood = test::parse_csv(succeed({"predict", "gaussian", "new.csv"}).out);
  BOOST_TEST(flood.at(0).at("outside_range") == "true");
  BOOST_TEST(flood.at(0).at("outside_inputs") == "rain(mm)");
  write("hours.csv", "date,Abfluss [m3/s],rain(mm)\n2020-01-01 01:00,2,0\n2020-01-01 02:00,,5\n");
  for (const auto& [words, message] : std::vector<std::pair<std::vector<std::string>, std::string>>{
           {{"predict", "gaussian", "flow.csv"}, "no column 'rain(mm)'"},
           {{"predict", "gaussian", "new.csv", "--steps", "5"}, "a row for each future step"},
           {{"predict", "gaussian", "new.csv", "--quantiles", "95"}, "--quantiles"},
           {{"predict", "gaussian", "hours.csv"}, "every 1h"},
           {{"init", "flow.csv"}, "Abfluss [m3/s]"}}) {
    const test::Outcome outcome = test::bann(words, path());
    BOOST_TEST(outcome.status == 2);
    BOOST_TEST(contains(outcome.error, message), outcome.error);
  }
}
