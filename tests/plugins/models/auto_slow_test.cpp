// The model `auto`, run as users run it, on tables whose best possible error is known.
#include <fmt/core.h>

#include <boost/test/unit_test.hpp>
#include <cmath>
#include <functional>

#include "bann/support/statistics.hpp"
#include "bann/text.hpp"
#include "helpers.hpp"
#include "results.hpp"

namespace {

using namespace bann;
using Row = std::map<std::string, std::string>;

constexpr int test_rows = 400;

struct Trial {
  test::Folder folder;

  /// Of four inputs, only the first two matter. Each training row stands `copies` times.
  Trial(int rows, int copies, const std::function<double(double)>& observe, int seed = 1) {
    Rng rng(seed);
    std::string text = "a,b,c,d,set,y\n";
    for (int i = 0; i < rows + test_rows; ++i) {
      const double a = rng.uniform(-1, 1);
      const double b = rng.uniform(-1, 1);
      const double c = rng.normal();
      const double d = rng.normal();
      const std::string row =
          fmt::format("{},{},{},{},{},{}\n", a, b, c, d, i < rows ? "train" : "test",
                      observe((4 * a) - (2 * b) + rng.normal()));
      for (int copy = 0; copy < (i < rows ? copies : 1); ++copy) text += row;
    }
    folder.write("table.csv", text);
    folder.write("e.toml", "data = { file = 'table.csv', target = 'y', split.column = 'set' }\n");
  }

  std::string run(const std::string& out, std::vector<std::string> more = {}) const {
    more.insert(more.begin(), {"run", "e.toml", "--out", out});
    const test::Outcome outcome = test::bann(more, folder.path());
    BOOST_TEST_REQUIRE(outcome.status == 0, outcome.error);
    return outcome.out;
  }
  std::vector<Row> table(const std::string& name) const {
    return test::parse_csv(read_file(folder / name));
  }
  double score(const std::string& predictor, const std::string& name) const {
    for (const Row& row : table("out/metrics.csv")) {
      if (row.at("predictor") == predictor && row.at("split") == "test")
        return std::stod(row.at(name));
    }
    return NAN;
  }
};

}  // namespace

// Least squares is the true model here. One table of 30 rows can mislead any flexible model, so the
// scores are averaged over several.
BOOST_AUTO_TEST_CASE(thirty_rows_of_a_line_are_fitted_nearly_as_well_as_by_a_line) {
  std::vector<double> ratios;
  std::vector<double> coverages;
  for (int seed = 1; seed <= 6; ++seed) {
    const Trial trial(30, 1, std::identity(), seed);
    const std::string said = trial.run("out");
    BOOST_TEST(test::contains(said, "auto chose"));
    BOOST_TEST(test::contains(said, "unadjusted"));
    BOOST_TEST(trial.table("out/runs.csv").front().at("mixing") != "unsettled");
    ratios.push_back(trial.score("posterior", "rmse") / trial.score("linear", "rmse"));
    coverages.push_back(trial.score("posterior", "coverage95"));
  }
  BOOST_TEST(support::mean(ratios) < 1.1);
  // Each table gives the noise to 14%, which moves its coverage by 3 points and the mean by 1.3.
  BOOST_TEST(std::abs(support::mean(coverages) - 0.95) < 0.04);
}

BOOST_AUTO_TEST_CASE(copies_of_rows_with_a_whole_number_target_are_not_learnt_by_heart) {
  const Trial trial(80, 3, [](double y) { return std::round(y); });
  trial.run("out", {"--set", "chains.budget=60000"});
  BOOST_TEST(trial.score("posterior", "rmse") < 1.1 * trial.score("linear", "rmse"));
  BOOST_TEST(trial.score("posterior", "coverage95") > 0.9);
}

BOOST_AUTO_TEST_CASE(chains_are_added_within_the_budget_whatever_the_threads) {
  const Trial trial(100, 1, std::identity());
  const auto run = [&](const std::string& out, const std::string& threads) {
    trial.run(
        out, {"--threads", threads, "--set", "sampler.steps=5", "--set", "chains.target_error=1e-4",
              "--set", "chains.budget=7000", "--set", "chains.max_count=100"});
    return test::results_in(trial.folder / out);
  };
  BOOST_TEST((run("out", "1") == run("two", "2")));
  const Row row = trial.table("out/runs.csv").front();
  BOOST_TEST(std::stod(row.at("draws")) > 6 * 60);
  BOOST_TEST(std::stod(row.at("evaluations")) <= 7000);
}

BOOST_AUTO_TEST_CASE(the_stated_error_is_the_spread_over_seeds) {
  const Trial trial(100, 1, [](double y) { return y + (3 * std::sin(y)); });
  trial.run("out", {"--set", "sweep.seed=[1,2,3,4,5,6,7,8]", "--set", "chains.count=6", "--set",
                    "sampler.steps=10"});
  std::vector<double> stated;
  std::vector<std::vector<Row>> predictions;
  for (const Row& run : trial.table("out/runs.csv")) {
    stated.push_back(std::stod(run.at("mc_error")));
    predictions.push_back(trial.table("out/runs/" + run.at("run") + "/predictions.csv"));
    BOOST_TEST(run.at("mixing") != "converged");
  }
  std::vector<double> spreads;
  for (std::size_t i = 100; i < predictions.front().size(); ++i) {
    const auto over_seeds = [&](const char* column) {
      std::vector<double> values;
      values.reserve(predictions.size());
      for (const auto& rows : predictions) values.push_back(std::stod(rows[i].at(column)));
      return values;
    };
    const double width = support::mean(over_seeds("upper")) - support::mean(over_seeds("lower"));
    for (const char* column : {"mean", "lower", "upper"}) {
      spreads.push_back(std::sqrt(support::variance(over_seeds(column))) / width);
    }
  }
  const double ratio = support::quantile(spreads, 0.5) / support::mean(stated);
  BOOST_TEST((ratio > 1 / 1.5 && ratio < 1.5), ratio);
}
