// What a score knew: which rows follow which, and what the baselines are given.
#include <fmt/core.h>

#include <boost/test/unit_test.hpp>
#include <cmath>

#include "bann/text.hpp"
#include "helpers.hpp"
#include "skips.hpp"

using namespace bann;
using boost::test_tools::tolerance;
using test::contains;

namespace {

using Row = std::map<std::string, std::string>;

double number(const Row& row, const char* column) { return std::stod(row.at(column)); }
std::string date(int day) { return date_text(86'400.0 * day); }

const std::string short_chains = "chains = { count = 2, warmup = 200, draws = 250 }\n";
const std::string correlated =
    "model = 'linear'\nlikelihood = 'heteroscedastic-ar1'\n" + short_chains;

struct Work : test::Folder {
  std::string succeed(const std::vector<std::string>& words) const {
    const test::Outcome outcome = test::bann(words, path());
    BOOST_TEST_REQUIRE(outcome.status == 0, outcome.error);
    return outcome.out;
  }

  /// Returns the summary, on one line.
  std::string run(const std::string& name, const std::string& experiment) const {
    write(name + ".toml", experiment);
    std::string summary = succeed({"run", name + ".toml", "--out", name, "--threads", "1"});
    std::ranges::replace(summary, '\n', ' ');
    return summary;
  }

  Row scores(const std::string& name, const std::string& predictor = "posterior") const {
    for (const Row& row : test::parse_csv(read_file(*this / (name + "/metrics.csv")))) {
      if (row.at("predictor") == predictor && row.at("split") == "test") return row;
    }
    return {};
  }

  std::vector<Row> predictions(const std::string& name) const {
    return test::parse_csv(read_file(*this / (name + "/runs/base/predictions.csv")));
  }

  /// `bann predict` gives the run's own rows their means again.
  void repeats_itself(const std::string& name, std::vector<std::string> files) const {
    files.insert(files.begin(), {"predict", name});
    std::map<std::string, double> means;
    for (const Row& row : test::parse_csv(succeed(files)))
      means[row.at("row")] = number(row, "mean");
    for (const Row& row : predictions(name)) {
      BOOST_TEST(means.at(row.at("row")) == number(row, "mean"), tolerance(1e-9));
    }
  }
};

}  // namespace

BOOST_FIXTURE_TEST_CASE(a_table_sorted_by_its_target_gives_nothing_away, Work) {
  Rng rng;
  std::map<double, double> sorted;
  while (sorted.size() < 300) {
    const double x = rng.normal();
    sorted[x + rng.normal()] = x;
  }
  std::string text = "x,y\n";
  for (const auto& [y, x] : sorted) text += fmt::format("{},{}\n", x, y);
  write("f.csv", text);
  const std::string data = "[data]\nfile = 'f.csv'\ntarget = 'y'\nsplit.order = 'random'\n";
  BOOST_TEST(!contains(run("table", correlated + data), "ahead"));
  BOOST_TEST(number(scores("table"), "rmse") == number(scores("table", "linear"), "rmse"),
             tolerance(0.02));
  BOOST_TEST(number(scores("table"), "rmse") > 0.7);  // the noise is 1, on 60 rows
  BOOST_TEST(scores("table").at("ahead").empty());
  repeats_itself("table", {"f.csv"});

  BOOST_TEST(contains(run("series", correlated + data + "step = 'row'"), "one step ahead"));
  BOOST_TEST(scores("series").at("ahead") == "1");
}

BOOST_FIXTURE_TEST_CASE(a_sparse_target_keeps_its_own_step_when_it_is_joined, Work) {
  for (const bool weekly : {true, false}) {
    Rng rng;
    std::string rain = "date,rain\n";
    std::string heads = "date,head\n";
    std::string both = "date,head,rain\n";
    double error = 0;
    for (int day = 0, count = 0; count < 100; ++day) {
      const double depth = rng.uniform();
      rain += fmt::format("{},{}\n", date(day), depth);
      if (weekly ? day % 7 != 3 : !date(day).ends_with("-15")) continue;
      error = (0.9 * error) + (0.1 * rng.normal());
      ++count;
      heads += fmt::format("{},{}\n", date(day), 5 + depth + error);
      both += fmt::format("{},{},{}\n", date(day), 5 + depth + error, depth);
    }
    write("rain.csv", rain);
    write("head.csv", heads);
    write("both.csv", both);
    const std::string data = correlated + "[data]\ntarget = 'head'\ninputs = 'rain'\n";
    run("joined", data + "file = 'head.csv'\njoin = [{ file = 'rain.csv' }]");
    run("control", data + "file = 'both.csv'");
    for (const char* predictor : {"posterior", "deterministic", "linear", "persistence"}) {
      BOOST_TEST((scores("joined", predictor) == scores("control", predictor)), predictor);
      BOOST_TEST(scores("joined", predictor).at("ahead") == "1");
    }
    // Without the last error, the baseline's would be 0.23.
    BOOST_TEST(number(scores("joined", "linear"), "rmse") < 0.15);
    BOOST_TEST(number(scores("joined"), "rmse") < 0.15);
    repeats_itself("joined", {"head.csv", "rain.csv"});
  }
}

BOOST_FIXTURE_TEST_CASE(the_headline_says_what_was_known_and_a_loss_first, Work) {
  Rng rng;
  std::string text = "date,x,y\n";
  double y = 0;
  for (int day = 0; day < 400; ++day) {
    // The test rows wander where the training rows sprang back.
    y = (day < 320 ? 0.2 * y : y) + rng.normal();
    text += fmt::format("{},{},{}\n", date(day), rng.normal(), y);
  }
  write("f.csv", text);
  const std::string data =
      "model = 'linear'\n" + short_chains + "[data]\nfile = 'f.csv'\ntarget = 'y'\n";
  const std::string lagged = run("lagged", data + "inputs = 'y[t-1]'");
  BOOST_TEST(contains(lagged, "The model loses to "));
  BOOST_TEST(lagged.find(" to persistence") < lagged.find("one step ahead"), lagged);
  BOOST_TEST(contains(lagged, "one step ahead"));

  BOOST_TEST(contains(run("lead", data + "inputs = 'y'\nlead = 3"), "3 steps ahead"));
  for (const char* predictor : {"posterior", "linear", "persistence"}) {
    BOOST_TEST(scores("lead", predictor).at("ahead") == "3");
  }

  const std::string simulation = run("simulation", data + "inputs = 'x'");
  BOOST_TEST((!contains(simulation, "loses") && !contains(simulation, "(persistence")));
  BOOST_TEST(scores("simulation").at("ahead").empty());
  BOOST_TEST(scores("simulation", "persistence").at("ahead") == "1");
}

BOOST_FIXTURE_TEST_CASE(gr4j_runs_through_a_missing_flow_and_names_a_missing_day, Work) {
  const auto river = [&](const std::string& name, const std::string& forty_first,
                         bool dated = true) {
    Rng rng;
    std::string text = dated ? "date,P,E,Q\n" : "P,E,Q\n";
    for (int day = 0; day < 100; ++day) {
      const std::string row =
          fmt::format("{:.1f},{},{:.2f}", rng.uniform(0, 8), 1 + (day % 3), rng.uniform(1, 2));
      if (day == 40 && forty_first.empty()) continue;
      text += (dated ? date(day) + ',' : "") + (day == 40 ? forty_first : row) + '\n';
    }
    return fmt::format(
        "{}[data]\nfile = '{}'\ntarget = 'Q'\ninputs = ['P', 'E']\n[model]\nmethod = "
        "'gr4j'\nspin_up = 50",
        short_chains, write(name, text));
  };
  const auto flows = [](const Target& target) {
    std::vector<double> outputs(target.data().all.size());
    target.model().predict(std::vector{300.0, 1.0, 70.0, 2.0}, target.data().all, outputs);
    return outputs;
  };
  std::vector<double> expected = flows(test::target_of(river("whole.csv", "60,2,1")));
  expected.erase(expected.begin() + 40);
  for (const bool dated : {false, true}) {
    const Target target = test::target_of(river("gap.csv", "60,2,", dated));
    BOOST_TEST(flows(target) == expected, boost::test_tools::per_element());
    BOOST_TEST(target.layout().spin_up == 49);
  }
  run("gap", river("gap.csv", "60,2,"));
  repeats_itself("gap", {"gap.csv"});

  for (const auto& [row, message] : {std::pair{"", "lost.csv has no row for 1970-02-10"},
                                     {"60,,1", "lost.csv:42 has no usable 'E' for 1970-02-10"}}) {
    write("lost.toml", river("lost.csv", row));
    for (const auto& words :
         {std::vector<std::string>{"run", "lost.toml"}, {"predict", "gap", "lost.csv"}}) {
      const test::Outcome outcome = test::bann(words, path());
      BOOST_TEST(outcome.status == 2);
      BOOST_TEST(contains(outcome.error, message), outcome.error);
    }
  }
}

BOOST_FIXTURE_TEST_CASE(verde_floods_are_forecast_within_reason, Work,
                        *test::needs_shared("cases/real")) {
  succeed({"run", test::shared_path("cases/real/verde.toml"), "--out", "verde", "--threads", "1"});
  BOOST_TEST(number(scores("verde"), "rmse") < 1.25 * number(scores("verde", "linear"), "rmse"));
  constexpr double record = 63'400;
  for (const Row& row : predictions("verde")) {
    if (row.at("date") == "2023-03-17") BOOST_TEST(row.at("outside_range") == "true");
  }
  for (const Row& row :
       test::parse_csv(succeed({"predict", "verde", test::shared_path("data/verde.rdb"), "--from",
                                "2023-01-01", "--ahead", "7"}))) {
    BOOST_TEST(number(row, row.at("mean").empty() ? "median" : "mean") < record);
  }
}
