// mams and mclmc against known moments, and against nuts where variances are inferred.
#include <algorithm>
#include <boost/test/unit_test.hpp>
#include <cmath>

#include "bann/error.hpp"
#include "bann/support/convergence.hpp"
#include "bann/support/statistics.hpp"
#include "helpers.hpp"

namespace {

using namespace bann;

// The largest of some twenty errors, each in standard errors that are themselves estimates.
constexpr double tolerance = 4.5;

const std::string conjugate = R"(
  data = { method = 'ar9', rows = 100 }
  model = { method = 'linear' }
  prior = { method = 'gaussian', variance = 0.1 }
)";

/// The mean over the parameters of the draws' variance over the exact one, less 1.
double variance_bias(const Run& run, const std::vector<double>& exact) {
  double sum = 0;
  for (std::size_t p = 0; p < exact.size(); ++p)
    sum += support::variance(run.positions.column(p)) / exact[p];
  return (sum / exact.size()) - 1;
}

/// Between two runs' means of a column's log, in standard errors.
double log_gap(const Run& a, const Run& b, std::vector<double> first, std::vector<double> second) {
  for (auto* values : {&first, &second}) {
    for (double& value : *values) value = std::log(value);
  }
  const auto squared_error = [](const Run& run, const std::vector<double>& values) {
    return support::variance(values) / support::convergence(values, run.positions.chains).ess_bulk;
  };
  return std::abs(support::mean(first) - support::mean(second)) /
         std::sqrt(squared_error(a, first) + squared_error(b, second));
}

}  // namespace

BOOST_AUTO_TEST_CASE(mams_recovers_the_conjugate_posterior_and_the_test_targets) {
  const Run run = test::sample(conjugate + "likelihood.variance = 0.5\nsampler = 'mams'");
  const test::Conjugate exact = test::conjugate_answer(run.target);
  BOOST_TEST(test::worst_moment_error(run, exact.mean, exact.variance) < tolerance);
  BOOST_TEST(run.adjusted);
  for (const std::string model : {"'correlated-gaussian'", "'banana'", "'funnel', scale = 1"}) {
    const Run known =
        test::sample("sampler = 'mams'\nchains.draws = 6000\nmodel = { method = " + model + " }");
    const Layout& layout = known.target.layout();
    BOOST_TEST(
        test::worst_moment_error(known, layout.known_mean, layout.known_variance) < tolerance,
        model);
  }
}

BOOST_AUTO_TEST_CASE(the_bias_of_mclmc_is_small_by_default_and_grows_with_the_energy_variance) {
  const std::string experiment =
      conjugate + "likelihood.variance = 0.5\nchains.draws = 5000\nsampler.method = 'mclmc'\n";
  const Run usual = test::sample(experiment);
  const Run coarse = test::sample(experiment + "sampler.energy_variance = 0.5");
  const test::Conjugate exact = test::conjugate_answer(usual.target);
  BOOST_TEST(!usual.adjusted);
  BOOST_TEST(std::abs(variance_bias(usual, exact.variance)) < 0.08);
  BOOST_TEST(variance_bias(coarse, exact.variance) > 0.1);
}

// Halving the likelihood's power is doubling a known variance.
BOOST_AUTO_TEST_CASE(a_weight_gives_the_closed_form_posterior) {
  const test::Conjugate exact =
      test::conjugate_answer(test::target_of(conjugate + "likelihood.variance = 2.0"));
  for (const std::string sampler : {"auto", "mams", "adaptive-metropolis", "linear-gibbs"}) {
    const Run run = test::sample(
        conjugate + "likelihood = { variance = 0.5, weight = 0.25 }\nsampler = '" + sampler + "'");
    BOOST_TEST(test::worst_moment_error(run, exact.mean, exact.variance) < tolerance, sampler);
  }
}

// The non-centred coordinates and the layers' rotations, against a sampler that has neither.
BOOST_AUTO_TEST_CASE(mams_infers_the_variances_of_a_network_as_nuts_does) {
  const std::string experiment = R"(
    data = { method = 'friedman', rows = 40 }
    model = { hidden = [2, 2] }
    likelihood = { weight = 0.5, degrees = 4, scale = 0.3 }
    prior = { method = 'ard', levels = 2, degrees = 8, input_degrees = 8, scale = 0.1, output_deviation = 1 }
    init = 'adam'
    chains = { count = 2, warmup = 500, draws = 2500 }
  )";
  const Run mams = test::sample(experiment + "sampler = 'mams'");
  const Run nuts = test::sample(experiment + "sampler = 'nuts'");
  for (std::size_t v = 0; v < nuts.variances.names.size(); ++v) {
    if (support::variance(nuts.variances.column(v)) == 0) continue;
    BOOST_TEST(log_gap(mams, nuts, mams.variances.column(v), nuts.variances.column(v)) < tolerance,
               nuts.variances.names[v]);
  }
}
