// Cold and warm posteriors, the prior's own draws, and a prior that reparameterises.
#include <fmt/format.h>

#include <boost/test/unit_test.hpp>
#include <cmath>
#include <filesystem>

#include "bann/error.hpp"
#include "bann/support/convergence.hpp"
#include "helpers.hpp"

namespace bann::test {
namespace {

constexpr double most_errors = 4;  // Monte Carlo standard errors, for the worst of some twenty

/// So few rows that the prior matters, and tempering it too would show.
std::string regression(double noise_variance) {
  return fmt::format(R"(
    data = {{ method = "teacher", rows = 15, dimensions = 2, hidden = 1 }}
    model = "linear"
    prior = {{ method = "gaussian", variance = 0.2 }}
    likelihood = {{ method = "gaussian", variance = {} }}
    )",
                     noise_variance);
}

std::string error_of(const std::string& toml) {
  try {
    target_of(toml);
  } catch (const InputError& error) {
    return error.what();
  }
  return "";
}

}  // namespace

BOOST_AUTO_TEST_CASE(a_temperature_multiplies_a_known_noise_variance) {
  for (const double temperature : {0.25, 4.0}) {
    const Conjugate exact = conjugate_answer(target_of(regression(0.5 * temperature)));
    for (const char* sampler : {"auto", "nuts", "chees", "mams", "linear-gibbs"}) {
      const Run run = sample(regression(0.5) +
                             fmt::format("sampler = '{}'\n"
                                         "chains = {{ temperature = {}, warmup = 300, thin = 1 }}",
                                         sampler, temperature));
      const double error = worst_moment_error(run, exact.mean, exact.variance);
      BOOST_TEST_MESSAGE(sampler << " at " << temperature << ": " << error);
      BOOST_TEST(error < most_errors, sampler << " at " << temperature << ": " << error);
    }
  }
}

BOOST_AUTO_TEST_CASE(the_prior_is_drawn_from_whatever_the_sampler) {
  const std::string toml = regression(0.5) + "sampler = 'mclmc'\nchains.temperature = 'prior'";
  BOOST_TEST(worst_moment_error(sample(toml), {0, 0, 0}, {0.2, 0.2, 0.2}) < most_errors);

  const Folder folder;
  folder.write("e.toml", toml);
  const Outcome outcome = bann({"run", "e.toml", "--out", "out"}, folder.path());
  BOOST_TEST(outcome.status == 0, outcome.error);
  BOOST_TEST(contains(outcome.out, "The prior expects"));
  BOOST_TEST(!contains(outcome.out, "warning"), outcome.out);
  BOOST_TEST(std::filesystem::exists(folder / "out/figures/base/prior_predictive.svg"));
}

BOOST_AUTO_TEST_CASE(what_needs_the_posterior_itself_is_refused) {
  const std::string base = regression(0.5);
  for (const char* temperature : {"2", "'prior'"}) {
    BOOST_TEST(contains(error_of(base + "evidence = 'bic'\nchains.temperature = " + temperature),
                        "evidence needs chains.temperature = 1"));
  }
  BOOST_TEST(contains(error_of(base + "sampler = 'hybrid-sir'\nchains.temperature = 2"),
                      "chains.temperature = 1"));
  BOOST_TEST(contains(error_of(base + "sampler = 'laplace'\nevidence = 'bridge'"), "posterior"));
  for (const char* bad : {"0", "-1", "'cold'", "true"}) {
    BOOST_TEST(contains(error_of(base + "chains.temperature = " + bad), "above 0"), bad);
  }
  BOOST_TEST(contains(error_of("model = 'banana'\nchains.temperature = 2"), "no likelihood"));
}

BOOST_AUTO_TEST_CASE(no_annealing_keeps_the_mode_search_cold) {
  const std::string base = R"(
    data = { method = "teacher", rows = 100, dimensions = 2, hidden = 2 }
    model = { method = "mlp", hidden = 2 }
    chains = { count = 1, warmup = 1, draws = 1 }
    )";
  BOOST_TEST(target_of(base).may_anneal());
  BOOST_TEST(!target_of(base + "annealing = false").may_anneal());
  BOOST_TEST(sample(base + "annealing = false").positions.values != sample(base).positions.values);
}

// The answer weights the prior's own draws by the likelihood, and never meets the scales.
BOOST_AUTO_TEST_CASE(a_reparameterised_horseshoe_has_the_posterior_of_its_density) {
  const std::string toml = R"(
    data = { method = "teacher", rows = 15, dimensions = 2, hidden = 1 }
    model = "linear"
    prior = "horseshoe"
    likelihood = { method = "gaussian", variance = 1 }
    )";
  Target target = target_of(toml);
  Rng rng;
  std::vector<double> mean(target.dimension());
  std::vector<double> variance(target.dimension());
  double total = 0;
  for (int draw = 0; draw < 1'000'000; ++draw) {
    const Point point = target.draw_from_prior(rng);
    const double weight = std::exp(point.log_likelihood);
    total += weight;
    for (std::size_t i = 0; i < mean.size(); ++i) {
      mean[i] += weight * point.position[i];
      variance[i] += weight * point.position[i] * point.position[i];
    }
  }
  for (std::size_t i = 0; i < mean.size(); ++i) {
    mean[i] /= total;
    variance[i] = (variance[i] / total) - (mean[i] * mean[i]);
  }
  const Run run = sample(toml);
  BOOST_TEST(worst_moment_error(run, mean, variance) < most_errors);
  for (std::size_t i = 0; i < mean.size(); ++i) {
    BOOST_TEST(support::ess_mean(run.positions.column(i), run.positions.chains) > 400);
  }
  Point stored = run.point(7, run.target);
  const double density = run.statistics.column("lp")[7];
  target.evaluate(stored);
  BOOST_TEST(stored.log_density == density, boost::test_tools::tolerance(1e-9));

  BOOST_CHECK_THROW(target.reparameterised().model(), Refusal);
  BOOST_TEST(contains(error_of(toml + "sampler = 'curvature-hmc'"), "reparameterises"));
}

}  // namespace bann::test
