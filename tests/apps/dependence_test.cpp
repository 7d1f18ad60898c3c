// The weight of a row in a series, and leaving rows out in blocks.
#include <boost/test/unit_test.hpp>
#include <cmath>
#include <functional>
#include <numbers>

#include "autoregression.hpp"
#include "bann/error.hpp"
#include "bann/format.hpp"
#include "bann/support/statistics.hpp"
#include "bann/text.hpp"
#include "helpers.hpp"

namespace {

using namespace bann;
using Values = std::vector<double>;

struct Files : test::Folder {
  /// An experiment's first lines for a daily record of y = signal(a, b) + errors.
  std::string record(
      std::size_t days, double persistence,
      const std::function<double(double, double)>& signal = [](double a, double) { return a; }) {
    const Values a = test::autoregression(days, 0.95, rng);
    const Values b = test::autoregression(days, 0.95, rng);
    const Values errors = test::autoregression(days, persistence, rng);
    Table table{.columns = {"date", "a", "b", "y"}};
    for (std::size_t i = 0; i < days; ++i) {
      table.rows.push_back({date_text(86400.0 * i), a[i], b[i], signal(a[i], b[i]) + errors[i]});
    }
    return "data.target = 'y'\ndata.file = '" + write("f.csv", csv_text(table)) + "'\n";
  }

  Rng rng{1};
};

Values weights_of(const std::string& toml) {
  const Experiment experiment(Value::parse(toml), "test");
  Values weights;
  for (const PlannedRun& run : experiment.runs())
    weights.push_back(experiment.target(run).weight());
  return weights;
}

const std::string linear = "model = 'linear'\n";

}  // namespace

// For a slope on an input with autocorrelation a and errors with b, the design effect is
// (1 + ab) / (1 − ab), here 13, and it is 19 for the constant. Ten blocks of three terms measure it
// to about a quarter, and it is taken one such error high.
BOOST_FIXTURE_TEST_CASE(the_weight_is_one_over_the_design_effect, Files) {
  Values effects;
  for (int trial = 0; trial < 8; ++trial) {
    effects.push_back(1 + (1 / weights_of(record(1000, 0.9) + linear).front()));
  }
  BOOST_TEST(support::mean(effects) == 1.25 * 15, boost::test_tools::tolerance(0.3));
}

BOOST_FIXTURE_TEST_CASE(white_errors_keep_a_weight_of_one_under_any_signal, Files) {
  const auto curved = [](double a, double b) { return (4 * std::sin(2 * a)) + (3 * a * b); };
  for (int trial = 0; trial < 4; ++trial) {
    BOOST_TEST(weights_of(record(200, 0) + linear).front() == 1);
    BOOST_TEST(weights_of(record(1000, 0, curved)).front() == 1);
  }
}

BOOST_FIXTURE_TEST_CASE(a_file_can_set_the_weight_or_model_the_dependence, Files) {
  const std::string data = record(600, 0.9);
  const double weight = weights_of(data).front();
  BOOST_TEST(weight < 0.2);
  BOOST_TEST(weights_of(data + linear + "likelihood.weight = 'auto'").front() == weight);
  BOOST_TEST(weights_of(data + "likelihood.weight = 1").front() == 1);
  BOOST_TEST(weights_of(data + "likelihood = 'heteroscedastic-ar1'").front() == 1);
  BOOST_CHECK_THROW(weights_of(data + "likelihood.weight = 'half'"), InputError);
}

BOOST_FIXTURE_TEST_CASE(rivals_share_the_weight_of_the_inputs_that_predict_best, Files) {
  const std::string data = record(600, 0.9) + linear;
  const std::string rivals =
      data + "sweep = { 'data.inputs' = [['b'], ['a', 'a[t-1]', 'y[t-1]']] }\n";
  const Values apart = weights_of(rivals);
  BOOST_TEST((apart[0] < 0.2 && apart[1] == 1));
  BOOST_TEST(weights_of(rivals + "evidence = ['bic']") == (Values{1, 1}));
  BOOST_TEST(weights_of(data + "evidence = ['bic']\nsweep = { 'likelihood.method' = "
                               "['gaussian', 'heteroscedastic-ar1'] }") == (Values{1, 1}));
}

// With a line and known variances, the density of a row given all those outside its block is
// normal.
BOOST_FIXTURE_TEST_CASE(leaving_out_blocks_matches_the_exact_refits, Files) {
  constexpr double weight = 0.2;
  constexpr std::size_t reach = 4;
  const std::string toml = record(250, 0.7) + linear + R"(
    data.inputs = ["a"]
    likelihood = { variance = 0.5, weight = 0.2 }
    prior = "gaussian"
    sampler = "linear-gibbs"
    chains = { count = 2, warmup = 10, draws = 2000 }
    diagnostics = ["loo"])";
  BOOST_TEST_REQUIRE(test::bann({"run", write("e.toml", toml), "--out", *this / "out"}).status ==
                     0);
  const auto found = test::parse_csv(read_file(*this / "out/runs/base/loo_pointwise.csv"));
  const Target target = test::target_of(toml);
  const auto x = target.rows().input(0);
  const auto y = target.rows().target();
  double exact = 0;
  double estimate = 0;
  for (std::size_t i = 0; i < x.size(); ++i) {
    // The posterior's precision matrix and its product with the mean.
    double xx = 1;
    double x1 = 0;
    double ones = 1;
    double xy = 0;
    double y1 = 0;
    for (std::size_t j = 0; j < x.size(); ++j) {
      const double precision = j + reach >= i && j <= i + reach ? 0 : weight / 0.5;
      xx += precision * x[j] * x[j];
      x1 += precision * x[j];
      ones += precision;
      xy += precision * x[j] * y[j];
      y1 += precision * y[j];
    }
    const double determinant = (xx * ones) - (x1 * x1);
    const double mean = ((x[i] * ((ones * xy) - (x1 * y1))) + (xx * y1) - (x1 * xy)) / determinant;
    const double variance = 0.5 + (((ones * x[i] * x[i]) - (2 * x1 * x[i]) + xx) / determinant);
    exact -=
        (std::log(2 * std::numbers::pi * variance) + (std::pow(y[i] - mean, 2) / variance)) / 2;
    estimate += std::stod(found.at(i).at("elpd_loo"));
  }
  // Leaving out single rows would give several nats more.
  BOOST_TEST(std::abs(estimate - exact) < 0.5, estimate << " against " << exact);
}
