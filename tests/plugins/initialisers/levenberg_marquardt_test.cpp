#include <algorithm>
#include <boost/test/unit_test.hpp>
#include <cmath>
#include <functional>

#include "bann/error.hpp"
#include "bann/initialiser.hpp"
#include "bann/support/curvature.hpp"
#include "helpers.hpp"

namespace {

using namespace bann;
using std::size_t;

/// Rows of one input on [-2, 2].
Rows curve(size_t count, const std::function<double(double)>& function, double noise) {
  Rng rng(1);
  Rows rows(count, 1);
  for (size_t i = 0; i < count; ++i) {
    const double x = rows.edit_input(0)[i] = rng.uniform(-2, 2);
    rows.edit_target()[i] = function(x) + noise * rng.normal();
  }
  return rows;
}

Target target_for(Dataset data, const std::string& model,
                  const std::string& prior = "'hierarchical'") {
  return {test::registry(),
          Value::parse("likelihood = { method = 'gaussian' }\nmodel = { method = " + model +
                       " }\nprior = { method = " + prior + " }"),
          std::make_shared<Dataset>(std::move(data))};
}

Start fit(Target& target, const std::string& options = "") {
  Rng rng(2);
  const Value settings = Value::parse("method = 'levenberg-marquardt'\n" + options);
  return test::registry().create<Initialiser>(settings, target)->initialise(3, rng);
}

double mean_squared_error(const Target& target, const std::vector<double>& parameters,
                          const Rows& rows) {
  return target.model().squared_error(parameters, rows, {}, Precision::full) /
         static_cast<double>(rows.size());
}

double two_steps(double x) { return std::tanh(2 * x - 1) - 0.5 * std::tanh(3 * x + 2); }
double wave(double x) { return std::sin(4 * x); }

}  // namespace

BOOST_AUTO_TEST_CASE(a_line_is_fitted_as_the_normal_equations_fit_it) {
  const Rows rows = curve(500, [](double x) { return 300 - 40 * x; }, 5);
  double sx = 0, sy = 0, sxx = 0, sxy = 0;
  for (size_t i = 0; i < 500; ++i) {
    const double x = rows.input(0)[i];
    sx += x;
    sy += rows.target()[i];
    sxx += x * x;
    sxy += x * rows.target()[i];
  }
  const double slope = (500 * sxy - sx * sy) / (500 * sxx - sx * sx);
  Target target = target_for(Dataset::of(rows), "'linear'");
  for (const std::string solver : {"dense", "l-bfgs"}) {
    const Start start = fit(target, "solver = '" + solver + "'");
    BOOST_TEST(std::abs(start.fit[0] - slope) < 1e-6);
    BOOST_TEST(std::abs(start.fit[1] - (sy - slope * sx) / 500) < 1e-6);
  }
}

BOOST_AUTO_TEST_CASE(the_gauss_newton_matrix_of_a_line_sums_every_block_of_rows) {
  const Rows rows = curve(1000, wave, 0);
  Target target = target_for(Dataset::of(rows), "'linear'");
  const std::vector<double> line{1, 2};
  double squares = 0;
  double weighted = 0;
  for (size_t i = 0; i < rows.size(); ++i) {
    squares += std::pow(rows.input(0)[i], 2);
    weighted += rows.input(0)[i] * std::pow(rows.target()[i], 2);
  }
  BOOST_CHECK_CLOSE(support::gauss_newton(target, line, rows, rows.target())(0, 1), weighted, 1e-9);
  BOOST_CHECK_CLOSE(support::gauss_newton_diagonal(target, line, rows)[0], squares, 1e-9);
}

BOOST_AUTO_TEST_CASE(both_solvers_find_a_network_that_made_the_data) {
  const Rows rows = curve(60, two_steps, 0);
  Target target = target_for(Dataset::of(rows), "'mlp', hidden = 2");
  for (const std::string solver : {"dense", "l-bfgs"}) {
    const Start start = fit(target, "starts = 10\nsolver = '" + solver + "'");
    BOOST_TEST(mean_squared_error(target, start.fit, rows) < 1e-12, solver);
  }
}

BOOST_AUTO_TEST_CASE(lower_ranks_and_further_chains_get_worse_fits) {
  const Rows rows = curve(80, wave, 0.1);
  Target target = target_for(Dataset::of(rows), "'mlp', hidden = 2");
  const std::string common = "iterations = 40\n";
  const Start spread = fit(target, common + "chain_starts = 'distinct'");
  BOOST_REQUIRE(spread.positions.size() == 3U);
  BOOST_TEST(spread.positions[0] == spread.fit);
  for (size_t i = 1; i < 3; ++i) {
    BOOST_TEST(mean_squared_error(target, spread.positions[i - 1], rows) <
               mean_squared_error(target, spread.positions[i], rows));
  }
  BOOST_TEST(fit(target, common + "rank = 2").fit == spread.positions[1]);
  BOOST_TEST(fit(target, common + "rank = 99").findings.warnings.size() == 1U);
  const Start own = fit(target, common + "chain_starts = 'own'");
  BOOST_TEST(own.positions.size() == 3U);
  BOOST_TEST(std::ranges::count(own.positions, spread.fit) == 1);
}

BOOST_AUTO_TEST_CASE(early_stopping_prevents_overfitting_and_never_sees_test_rows) {
  Dataset data = Dataset::of(curve(90, two_steps, 0.4));
  data.train = data.all.slice(0, 30);
  std::fill_n(data.split.begin() + 30, 30, Split::validation);
  std::fill_n(data.split.begin() + 60, 30, Split::test);
  Target target = target_for(data, "'mlp', hidden = 8");
  const std::string stopping = "starts = 2\nearly_stopping = true";
  const Start stopped = fit(target, stopping);
  const Start converged = fit(target, "starts = 2\nweight_decay = 0");
  const Rows truth = curve(200, two_steps, 0);
  BOOST_TEST(mean_squared_error(target, converged.fit, data.train) <
             mean_squared_error(target, stopped.fit, data.train));
  BOOST_TEST(mean_squared_error(target, stopped.fit, truth) <
             mean_squared_error(target, converged.fit, truth));
  const auto& validation = stopped.findings.figures.at(0).panels.at(0).series.at(1).y;
  BOOST_TEST(std::ranges::min(validation) ==
             mean_squared_error(target, stopped.fit, data.all.slice(30, 30)));

  // With validation rows and then with a holdout, spoilt test rows change nothing.
  for (const Split middle : {Split::validation, Split::test}) {
    std::fill_n(data.split.begin() + 30, 30, middle);
    Dataset spoilt = data;
    spoilt.all = data.all.slice(0, 90);
    for (const size_t row : data.indices(Split::test)) spoilt.all.edit_target()[row] = 1e6;
    Target one = target_for(data, "'mlp', hidden = 8");
    Target other = target_for(spoilt, "'mlp', hidden = 8");
    BOOST_TEST(fit(one, stopping).fit == fit(other, stopping).fit);
  }
}

BOOST_AUTO_TEST_CASE(fits_stay_within_the_prior) {
  const Rows rows = curve(50, [](double x) { return 500 * x; }, 1);
  Target target = target_for(Dataset::of(rows), "'linear'", "'uniform'");
  const Start start = fit(target);
  BOOST_TEST(start.fit[0] > 90);
  BOOST_TEST(std::isfinite(target.point_at(start.fit).log_density));
}

BOOST_AUTO_TEST_CASE(a_model_with_no_outputs_is_refused) {
  Target target = target_for({}, "'banana'", "'gaussian'");
  BOOST_CHECK_THROW(fit(target), Refusal);
}
