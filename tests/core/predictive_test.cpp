// Likelihoods, predictions and forecasts, on runs whose draws are set by hand so that the answers
// have closed forms.
#include "bann/predictive.hpp"

#include <fmt/core.h>

#include <boost/test/unit_test.hpp>
#include <cmath>
#include <numbers>

#include "bann/diagnostic.hpp"
#include "bann/error.hpp"
#include "bann/forecast.hpp"
#include "bann/support/statistics.hpp"
#include "bann/text.hpp"
#include "helpers.hpp"
#include "instruction_sets.hpp"

using namespace bann;
using boost::test_tools::tolerance;
using std::numbers::pi;
using support::normal_cdf;

namespace {

using Values = std::vector<double>;
constexpr double z975 = 1.959963984540054;

double log_normal(double x, double mean, double deviation) {
  return -std::log(deviation * std::sqrt(2 * pi)) - (std::pow((x - mean) / deviation, 2) / 2);
}

std::unique_ptr<Likelihood> likelihood(const std::string& name) {
  return test::registry().create<Likelihood>(name, Dataset());
}

/// A linear model with one input, in unscaled units.
struct Series1 : test::Folder {
  Value data(const std::string& keys) const {
    return Value::parse("file = 's.csv'\ntarget = 'y'\nscaling = 'none'\nsplit.train = 1\n" + keys,
                        *this / "e.toml");
  }

  void write_series(const Values& x, const Values& y) const {
    std::string text = "date,x,y\n";
    for (std::size_t i = 0; i < x.size(); ++i) {
      text += fmt::format("{},{},{}\n", date_text(86'400.0 * i), x[i], number_text(y[i]));
    }
    write("s.csv", text);
  }

  /// `position` is the slope, the intercept and the likelihood's own.
  Run run(const std::string& keys, const std::string& noise, const Values& position,
          double variance = 1) const {
    Value document =
        Value::parse("model = 'linear'\nprior = 'uniform'\nlikelihood = '" + noise + "'");
    experiment = std::make_unique<Experiment>(document.set("data", data(keys)), "e");
    Run made{experiment->target(experiment->runs().front())};
    made.positions = {made.target.position_names(), 1, 1, position};
    made.variances = {{"noise"}, 1, 1, {variance}};
    return made;
  }

  Forecasts forecasts(const Run& of, const ForecastRequest& request = {}) const {
    return forecast(of, read_frame(test::registry(), data("")), request);
  }

  mutable std::unique_ptr<Experiment> experiment;
};

Findings diagnose(const std::string& name, const Run& run) {
  Rng rng;
  return test::registry().create<Diagnostic>(name, NoContext{})->diagnose(run, rng);
}

}  // namespace

BOOST_AUTO_TEST_CASE(likelihoods_match_closed_forms) {
  Rows rows(2, 0);
  rows.edit_target()[0] = 0.7;
  rows.edit_target()[1] = -0.4;
  rows.edit_follows()[1] = 1;
  const Values outputs{1.5, -0.5};
  // With ν = 3 the density is 6√3 / (π (3 + t²)²).
  const auto t3 = [](double error) {
    return std::log(6 * std::sqrt(3) / (pi * std::pow(3 + (error * error / 4), 2)) / 2);
  };
  BOOST_TEST(likelihood("student-t")
                     ->log_density(Values{std::log(4), std::log(2)}, rows, outputs, {}, {}) ==
                 t3(-0.8) + t3(0.1),
             tolerance(1e-12));
  // A bivariate normal.
  const double first = 2 * std::exp(std::asinh(0.9 * 1.5));
  const double second = 2 * std::exp(std::asinh(0.9 * -0.5));
  const double a = -0.8 / first;
  const double b = 0.1 / second;
  BOOST_TEST(
      likelihood("heteroscedastic-ar1")
              ->log_density(Values{std::log(4), 0.9, std::atanh(0.6)}, rows, outputs, {}, {}) ==
          -std::log(2 * pi * first * second * 0.8) - (a * a - 1.2 * a * b + b * b) / 1.28,
      tolerance(1e-12));
}

BOOST_AUTO_TEST_CASE(likelihoods_agree_with_their_gradients_rows_and_quantiles) {
  Rng rng;
  Rows rows(37, 0);
  Values outputs(rows.size());
  rng.normals(outputs);
  rng.normals(rows.edit_target());
  for (std::size_t i = 1; i < rows.size(); ++i) rows.edit_follows()[i] = i % 9 != 0 ? 1 : 0;
  test::for_each_instruction_set([&] {
    for (const char* name : {"student-t", "heteroscedastic-ar1"}) {
      const auto noise = likelihood(name);
      Values own{-0.3, 0.6, 0.8};
      own.resize(noise->parameters().size());
      Values by_output(rows.size());
      Values by_own(own.size());
      Values by_prior(own.size());
      const double total = noise->log_density(own, rows, outputs, by_output, by_own);
      noise->log_prior(own, by_prior);
      const auto slope = [&](double& x) {
        const auto at = [&](double shift) {
          x += shift;
          const double value =
              noise->log_density(own, rows, outputs, {}, {}) + noise->log_prior(own, {});
          x -= shift;
          return value;
        };
        return (at(1e-5) - at(-1e-5)) / 2e-5;
      };
      for (std::size_t i = 0; i < rows.size(); ++i)
        BOOST_TEST(by_output[i] == slope(outputs[i]), tolerance(1e-5));
      for (std::size_t k = 0; k < own.size(); ++k)
        BOOST_TEST(by_own[k] + by_prior[k] == slope(own[k]), tolerance(1e-6));

      Values each(rows.size());
      noise->pointwise(own, rows, outputs, each);
      BOOST_TEST(support::mean(each) * each.size() == total, tolerance(1e-12));
      // The density at a quantile is the inverse of that quantile's slope.
      Values low(rows.size());
      Values high(rows.size());
      noise->quantiles(own, rows, outputs, 0.9 - 1e-6, low);
      noise->quantiles(own, rows, outputs, 0.9 + 1e-6, high);
      Rows moved = rows.slice(0, rows.size());
      moved.edit_target()[5] = (low[5] + high[5]) / 2;
      noise->pointwise(own, moved, outputs, each);
      BOOST_TEST(std::exp(each[5]) == 2e-6 / (high[5] - low[5]), tolerance(1e-6));
    }
  });
}

BOOST_AUTO_TEST_CASE(likelihood_priors_are_normalised_and_match_their_draws) {
  for (const char* name : {"student-t", "heteroscedastic-ar1"}) {
    const auto noise = test::registry().create<Likelihood>(
        Value::table().set("method", name).set("degrees", 4), Dataset());
    const std::size_t size = noise->parameters().size();
    Rng rng;
    std::vector<Values> draws(size);
    for (Values own(size); draws[0].size() < 4000;) {
      noise->draw_parameters(own, rng);
      for (std::size_t k = 0; k < size; ++k) draws[k].push_back(own[k]);
    }
    // The parameters are independent, so integrals along each axis give the whole.
    double log_mass = noise->log_prior(Values(size), {});
    for (std::size_t k = 0; k < size; ++k) {
      double mass = 0;
      double mean = 0;
      for (int step = -600; step <= 600; ++step) {
        Values own(size);
        own[k] = 0.05 * step;
        const double weight =
            0.05 * std::exp(noise->log_prior(own, {}) - noise->log_prior(Values(size), {}));
        mass += weight;
        mean += weight * own[k];
      }
      log_mass += std::log(mass);
      BOOST_TEST(std::abs(support::mean(draws[k]) - (mean / mass)) <
                 4 * std::sqrt(support::variance(draws[k]) / 4000));
    }
    BOOST_TEST(std::abs(log_mass) < 1e-8);
  }
}

BOOST_FIXTURE_TEST_CASE(a_lognormal_prediction_has_its_known_summaries, Series1) {
  write_series({1, 2, 3}, {5, 20, 30});
  const Run fixed = run("transform.y = 'log'", "gaussian", {0.8, 1}, 0.25);
  const Prediction p = Predictive(fixed).predict(fixed.target.data().all, {{0.1}, {25, -1}})[1];
  const double mu = 2.6;
  const double z = (std::log(20) - mu) / 0.5;
  const double mean = std::exp(mu + 0.125);
  BOOST_TEST(p.mean == mean, tolerance(2e-4));
  BOOST_TEST(p.median == std::exp(mu), tolerance(1e-9));
  BOOST_TEST(p.upper == std::exp(mu + 0.5 * z975), tolerance(1e-4));
  BOOST_TEST(p.mean_upper == std::exp(mu), tolerance(1e-9));
  BOOST_TEST(p.quantiles[0] == std::exp(mu - 0.5 * 1.2815515655), tolerance(1e-4));
  BOOST_TEST(std::abs(p.exceedances[0] - normal_cdf((mu - std::log(25)) / 0.5)) < 3e-4);
  BOOST_TEST(p.exceedances[1] == 1);
  BOOST_TEST(std::abs(p.probability - normal_cdf(z)) < 5e-4);
  BOOST_TEST(p.log_density == log_normal(std::log(20), mu, 0.5) - std::log(20), tolerance(1e-12));
  // Baran and Lerch (2015).
  BOOST_TEST(p.crps == 20 * (2 * normal_cdf(z) - 1) -
                           2 * mean * (normal_cdf(z - 0.5) + normal_cdf(0.5 / std::sqrt(2)) - 1),
             tolerance(1e-4));

  const Run heavy = run("transform.y = 'log'", "student-t", {0.8, 1, 0, 1});
  const Prediction t = Predictive(heavy).predict(heavy.target.data().all)[1];
  BOOST_TEST(std::isnan(t.mean));
  BOOST_TEST(t.median == std::exp(mu), tolerance(1e-9));
  BOOST_TEST(test::contains(diagnose("predictions", heavy).notes.at(0), "median"));
}

BOOST_FIXTURE_TEST_CASE(uncertain_weights_widen_the_limits_and_blocks_leave_no_seam, Series1) {
  Values x(520);
  Values y(x.size());
  Rng rng;
  rng.normals(x);
  rng.normals(y);
  write_series(x, y);
  Run mixed = run("", "heteroscedastic-ar1", {});
  for (const std::size_t s : rng.permutation(1000)) {
    const Values draw{0, support::normal_quantile((s + 0.5) / 1000), 0, 0, std::atanh(0.6)};
    mixed.positions.values.insert(mixed.positions.values.end(), draw.begin(), draw.end());
  }
  mixed.positions.count = mixed.variances.count = 1000;
  mixed.variances.values.resize(1000);
  const std::vector<Prediction> all = Predictive(mixed, 1000).predict(mixed.target.data().all);
  // y = 0.4 c + 0.6 y[t-1] + 0.8 z, with c standard normal too.
  const double deviation = std::hypot(0.4, 0.8);
  for (std::size_t i = 1; i < all.size(); ++i) {
    BOOST_TEST(std::abs(all[i].mean - (0.6 * y[i - 1])) < 1e-9);
    BOOST_TEST(std::abs(all[i].upper - all[i].mean - (z975 * deviation)) < 0.2);
    BOOST_TEST(std::abs(all[i].log_density - log_normal(y[i], 0.6 * y[i - 1], deviation)) < 0.1);
    BOOST_TEST(all[i].mean_upper == z975, tolerance(1e-3));
  }
}

BOOST_FIXTURE_TEST_CASE(forecasts_carry_their_uncertainty_through_the_lagged_target, Series1) {
  write_series({1, 2, 3, 4, 5, 6, 7, 8, 90}, {1, 3, 2, 5, 4, NAN, NAN, NAN, NAN});
  // Both are y = 0.8 y[t-1] + 0.6 z: through a lag, a mean of one lag, and persistent errors.
  for (const auto& [keys, noise, position] :
       {std::tuple{"inputs = 'y[t-1]'", "gaussian", Values{0.8, 0}},
        {"inputs = 'mean(y[t-1..1])'", "gaussian", Values{0.8, 0}},
        {"inputs = 'x'", "heteroscedastic-ar1", Values{0, 0, 0, 0, std::atanh(0.8)}}}) {
    const Run fixed = run(keys, noise, position, 0.36);
    const auto check = [&](const Forecast& f, double last, std::size_t steps) {
      BOOST_TEST(f.ahead == steps);
      BOOST_TEST(std::abs(f.prediction.mean - (last * std::pow(0.8, steps))) < 1e-9);
      BOOST_TEST(f.prediction.upper - f.prediction.lower ==
                     2 * z975 * std::sqrt(1 - std::pow(0.64, steps)),
                 tolerance(0.05));
    };
    const Forecasts future = forecasts(fixed, {.first_row = 5});
    BOOST_TEST_REQUIRE(future.rows.size() == 4);
    for (std::size_t h = 1; h <= 4; ++h) check(future.rows[h - 1], 4, h);
    // x is 90; or else the last lag is N(2.05, 0.86²), and 11% of it lies below the lowest, 1.
    BOOST_TEST(future.rows[3].outside.size() == 1);
    BOOST_TEST(future.rows[3].prediction.outside_share >= 0.1);
    const Forecasts past = forecasts(fixed, {.ahead = 3, .first_row = 4});
    BOOST_TEST(past.rows.at(0).row == 4);
    check(past.rows.at(0), 3, 3);
  }
  // y = 0.25 (y[t-1] + y[t-2]) + 0.6 z
  const Forecasts summed =
      forecasts(run("inputs = 'sum(y[t-1..2])'", "gaussian", {0.25, 0}, 0.36), {.first_row = 5});
  BOOST_TEST(summed.rows.at(2).prediction.mean == 0.25 * (2.25 + 0.25 * (4 + 2.25)),
             tolerance(1e-9));
  BOOST_CHECK_THROW(run("inputs = 'y'\nlead = 2", "heteroscedastic-ar1", {}), InputError);
}

BOOST_FIXTURE_TEST_CASE(metrics_match_values_worked_by_hand, Series1) {
  write_series({1, 2, 3, 4}, {2, 2, 4, 8});
  const Table table = diagnose("predictions", run("", "gaussian", {2, 0})).tables.at(0);
  const auto rows = test::parse_csv(csv_text(table));
  const auto at = [&](std::size_t row, const char* column) {
    return std::stod(rows.at(row).at(column));
  };
  BOOST_TEST(at(0, "rmse") == std::sqrt(2), tolerance(1e-9));
  BOOST_TEST(at(0, "mae") == 1, tolerance(1e-9));
  BOOST_TEST(at(0, "bias") == 1, tolerance(1e-9));
  BOOST_TEST(at(0, "ce") == 1 - 8 / 24.0, tolerance(1e-9));
  BOOST_TEST(
      at(0, "kge") == 1 - std::hypot(20 / std::sqrt(480) - 1, std::sqrt(20 / 24.0) - 1, 0.25),
      tolerance(1e-9));
  BOOST_TEST(at(0, "coverage95") == 0.5);
  BOOST_TEST(at(0, "width95") == 2 * z975, tolerance(1e-4));
  BOOST_TEST(at(0, "log_predictive") == log_normal(0, 0, 1) - 1, tolerance(1e-9));
  BOOST_TEST(rows.at(1).at("predictor") == "linear");
  BOOST_TEST(at(1, "rmse") == 1, tolerance(1e-6));
  BOOST_TEST(rows.at(2).at("predictor") == "persistence");
  BOOST_TEST(at(2, "mae") == 2, tolerance(1e-9));
}

BOOST_FIXTURE_TEST_CASE(residual_checks_name_the_fault_and_pass_a_sound_model, Series1) {
  Rng rng;
  Values x(1500);
  Values y(x.size());
  rng.normals(x);
  const auto warnings = [&](const char* truth, Values own, bool fitted_so) {
    Rows rows(x.size(), 0);
    std::ranges::fill(rows.edit_follows(), 1);
    likelihood(truth)->simulate(own, rows, x, y, rng);
    write_series(x, y);
    own.insert(own.begin(), {1, 0});
    const Run fixed =
        fitted_so ? run("", truth, own) : run("", "gaussian", {1, 0}, support::variance(y) - 1);
    std::string text;
    for (const std::string& warning : diagnose("residuals", fixed).warnings) text += warning;
    return text;
  };
  BOOST_TEST(test::contains(warnings("heteroscedastic-ar1", {0, 0, 0.5}, false), "persist"));
  BOOST_TEST(test::contains(warnings("heteroscedastic-ar1", {0, 0.5, 0}, false), "wide at high"));
  BOOST_TEST(test::contains(warnings("student-t", {0, std::log(2)}, false), "student-t"));
  BOOST_TEST(warnings("heteroscedastic-ar1", {0, 0.5, 0.5}, true) == "");
  BOOST_TEST(warnings("student-t", {0, std::log(2)}, true) == "");
}
