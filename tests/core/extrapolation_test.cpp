// Predictions beyond the training rows, on runs whose draws are set by hand.
#include <fmt/core.h>

#include <boost/test/unit_test.hpp>
#include <cmath>

#include "bann/forecast.hpp"
#include "bann/support/statistics.hpp"
#include "data/series.hpp"
#include "helpers.hpp"

using namespace bann;
using boost::test_tools::tolerance;
using support::normal_cdf;

namespace {

using Values = std::vector<double>;
constexpr double z975 = 1.959963984540054;

struct Sample : test::Folder {
  /// The line y = 2x on [-1, 1], with errors of ±0.2 that leave its least-squares fit exact.
  /// z is x to within 0.05.
  Sample() {
    std::string text = "x,z,y\n";
    for (int i = 0; i <= 100; ++i) {
      const double x = (i / 50.0) - 1;
      for (const double error : {-0.2, 0.2}) {
        text += fmt::format("{},{},{}\n", x, x + (i % 2 == 0 ? 0.05 : -0.05), (2 * x) + error);
      }
    }
    write("s.csv", text);
  }

  Value table(const std::string& file, const std::string& keys) const {
    return Value::parse(
        "file = '" + file + "'\ntarget = 'y'\nscaling = 'none'\nsplit.train = 1\n" + keys,
        *this / "e.toml");
  }

  /// With one draw.
  Run run(const std::string& methods, const std::string& keys, const Values& position,
          double variance) {
    Value document = Value::parse("prior = 'uniform'\n" + methods);
    experiment = std::make_unique<Experiment>(document.set("data", table("s.csv", keys)), "e");
    const PlannedRun& planned = experiment->runs().front();
    data = std::make_shared<Dataset>(*experiment->data(planned));
    Run made{.target = Target(test::registry(), planned.settings, data),
             .settings = planned.settings};
    made.positions = {made.target.position_names(), 1, 1, position};
    made.variances = {{"noise"}, 1, 1, {variance}};
    return made;
  }

  /// y = c + v tanh(b + Σ w x), from w, b, v and c.
  Run network(const std::string& keys, const Values& position, double variance = 0.04) {
    return run("model = { method = 'mlp', hidden = 1 }", keys, position, variance);
  }

  std::vector<Forecast> predict(const Run& of, const std::string& rows) const {
    write("new.csv", rows);
    return forecast(of, read_frame(test::registry(), table("new.csv", "")), {}).rows;
  }

  std::unique_ptr<Experiment> experiment;
  std::shared_ptr<Dataset> data;
};

}  // namespace

BOOST_FIXTURE_TEST_CASE(a_network_goes_on_along_the_line_with_wider_limits, Sample) {
  const auto rows = predict(network("inputs = 'x'", {0.1, 0, 21, 0}), "x,y\n0.9,\n1,\n3,\n-2,\n");
  for (const std::size_t i : {0, 1}) {
    const Prediction& p = rows.at(i).prediction;
    BOOST_TEST(p.mean == 21 * std::tanh(i == 0 ? 0.09 : 0.1), tolerance(1e-12));
    BOOST_TEST(p.upper - p.lower == 2 * z975 * 0.2, tolerance(1e-3));
    BOOST_TEST(!p.outside_range());
  }
  const Prediction& far = rows.at(2).prediction;
  BOOST_TEST(far.outside_range());
  BOOST_TEST(far.mean == (21 * std::tanh(0.1)) + (2 * 2), tolerance(1e-5));
  BOOST_TEST(rows.at(3).prediction.mean == -(21 * std::tanh(0.1)) - 2, tolerance(1e-5));
  // Twice the residual for each deviation of x. The 2,000 deviates leave an error of 2%.
  const double scatter = 2 * 0.2 * 2 / 0.5845;
  BOOST_TEST(far.upper - far.lower == 2 * z975 * std::hypot(0.2, scatter), tolerance(0.08));

  const Run level = network("inputs = 'x'", {20, 0, 1, 0});
  BOOST_TEST(predict(level, "x,y\n3,\n").at(0).prediction.mean == 1, tolerance(1e-6));
}

BOOST_FIXTURE_TEST_CASE(a_model_that_beat_the_line_may_bend_and_a_linear_one_is_left_alone,
                        Sample) {
  const Run precise = network("inputs = 'x'", {0.5, 0, 4, 0}, 1e-6);
  BOOST_TEST(predict(precise, "x,y\n1.2,\n").at(0).prediction.mean == 4 * std::tanh(0.6),
             tolerance(1e-9));
  const Prediction p =
      predict(run("model = 'linear'", "inputs = 'x'", {5, 0}, 0.04), "x,y\n3,\n").at(0).prediction;
  BOOST_TEST(p.mean == 15, tolerance(1e-9));
  BOOST_TEST(p.mean_lower == p.mean_upper);
  BOOST_TEST(p.outside_range());
}

BOOST_FIXTURE_TEST_CASE(inputs_within_their_ranges_may_lie_outside_together, Sample) {
  // Far off the diagonal this network gives 19, where the line gives 1.8.
  const auto rows =
      predict(network("inputs = ['x', 'z']", {1.1, -1, 0, 20, 0}), "x,z,y\n0.5,0.5,\n0.9,-0.9,\n");
  BOOST_TEST(!rows.at(0).prediction.outside_range());
  const Prediction& p = rows.at(1).prediction;
  BOOST_TEST(p.outside_range());
  BOOST_TEST(rows.at(1).outside.empty());
  BOOST_TEST((p.lower < 1.8 && p.upper > 1.8));
  BOOST_TEST(p.mean < 4);
}

BOOST_FIXTURE_TEST_CASE(feedback_does_not_run_away_and_its_paths_are_counted, Sample) {
  Rng rng;
  std::string text = "y\n";
  double y = 0;
  for (int i = 0; i < 500; ++i) {
    y = (0.8 * y) + (0.6 * rng.normal());
    text += fmt::format("{}\n", y);
  }
  write("s.csv", text);
  std::string future = "x,y\n0,0\n";
  for (int i = 0; i < 60; ++i) future += "0,\n";
  // Left alone, each path would triple until it reached ±100, and their mean would stay at 0.
  Run wild = network("inputs = 'y[t-1]'", {0.03, 0, 100, 0}, 0.36);
  for (const bool stored : {true, false}) {
    if (!stored) {
      data->recipe.erase("training");
      data->train = data->all = Rows(0, 1);
    }
    const auto rows = predict(wild, future);
    BOOST_TEST(!rows.front().prediction.outside_range());
    const Prediction& last = rows.back().prediction;
    BOOST_TEST(last.outside_range());
    BOOST_TEST(rows.back().outside.size() == 1);
    BOOST_TEST(std::max(last.upper, -last.lower) < 7);  // deviations of the series
  }
}

BOOST_FIXTURE_TEST_CASE(a_mean_that_a_few_samples_dominate_is_withheld, Sample) {
  write("s.csv", "x,y\n1,1\n2,3\n3,2\n");
  const auto with_deviation = [&](double deviation) {
    const Run fixed = run("model = 'linear'", "transform.y = 'log'", {0, 0}, deviation * deviation);
    return Predictive(fixed).predict(data->all).at(0);
  };
  BOOST_TEST(with_deviation(1.5).mean == std::exp(1.5 * 1.5 / 2), tolerance(0.01));
  const Prediction wide = with_deviation(4);
  BOOST_TEST(std::isnan(wide.mean));
  BOOST_TEST(wide.median == 1, tolerance(1e-9));
  BOOST_TEST(std::isfinite(wide.crps));
}

BOOST_FIXTURE_TEST_CASE(a_flow_that_runs_dry_is_a_lognormal_cut_off_at_zero, Sample) {
  const std::string offset = "transform.y = { method = 'log', offset = 1 }";
  write("s.csv", "x,y\n-0.5,0\n-0.5,2\n5,0\n");
  const Run fixed = run("model = 'linear'", offset, {1, 0}, 1);
  const auto all = Predictive(fixed).predict(data->all, {{}, {-0.5, 0}});
  const Prediction& dry = all.at(0);
  BOOST_TEST((dry.lower == 0 && dry.median == 0 && dry.mean_lower == 0));
  // Black and Scholes's integral.
  BOOST_TEST(dry.mean == normal_cdf(0.5) - normal_cdf(-0.5), tolerance(2e-3));
  BOOST_TEST(dry.exceedances[0] == 1);
  BOOST_TEST(dry.exceedances[1] == normal_cdf(-0.5), tolerance(1e-3));
  BOOST_TEST(dry.log_density == std::log(normal_cdf(0.5)), tolerance(1e-3));
  BOOST_TEST(all.at(2).log_density == std::log(normal_cdf(-5)), tolerance(5e-3));
  BOOST_TEST(
      all.at(1).log_density == -0.9189385332 - (std::pow(std::log(3) + 0.5, 2) / 2) - std::log(3),
      tolerance(1e-9));
  double crps = 0;
  for (int i = 0; i < 20'000; ++i) {
    crps += 0.005 * std::pow(normal_cdf(-0.5 - std::log1p(0.005 * (i + 0.5))), 2);
  }
  BOOST_TEST(dry.crps == crps, tolerance(2e-3));

  write("s.csv", "x,y\n-0.5,-0.1\n-0.5,2\n5,0\n");
  const Run signed_target = run("model = 'linear'", offset, {1, 0}, 1);
  BOOST_TEST(Predictive(signed_target).predict(data->all).at(0).median < 0);
}

BOOST_FIXTURE_TEST_CASE(correlated_errors_never_read_a_target_that_is_not_yet_known, Sample) {
  const Run fixed = run("model = 'linear'\nlikelihood = 'heteroscedastic-ar1'",
                        "inputs = 'x'\nstep = 'row'", {0, 0, 0, 0, std::atanh(0.5)}, 1);
  const std::string rows = "x,y\n0,4\n0,\n";
  BOOST_TEST(predict(fixed, rows).at(1).prediction.mean == 2, tolerance(1e-9));
  // This likelihood refuses a lead, but anyone's may not.
  data->recipe.set("lead", 2);
  BOOST_TEST(std::abs(predict(fixed, rows).at(1).prediction.mean) < 1e-9);
  BOOST_TEST(std::abs(Predictive(fixed).predict(data->all).at(1).mean) < 1e-9);
}

BOOST_FIXTURE_TEST_CASE(a_table_is_a_series_only_to_a_model_that_carries_a_state, Sample) {
  write("s.csv", "x,y\n1,1\n2,3\n3,\n4,2\n5,4\n");
  run("model = 'linear'", "", {1, 0}, 1);
  const auto series = as_series(data);
  BOOST_TEST(data->train.follows() == (Values{0, 0, 0, 0}), boost::test_tools::per_element());
  BOOST_TEST(series->train.follows() == (Values{0, 1, 0, 1}), boost::test_tools::per_element());
  BOOST_TEST(series->train.unbroken()->rows.size() == 5);
  BOOST_TEST(as_series(series) == series);
}
