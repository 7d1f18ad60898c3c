// Warnings are rare on rows that follow the model, and usual where a fault is real.
// studies/warnings_test.cpp holds each kind of run to the rate by itself.
#include <boost/test/unit_test.hpp>

#include "simulated_runs.hpp"

namespace bann::test {
namespace {

/// The warning must be in at least four runs of five. Returns all that the residuals gave.
std::string expect_warning(const Simulation& simulation, const std::string& warning) {
  std::string all;
  int count = 0;
  for (std::uint64_t seed = 1; seed <= 5; ++seed) {
    const auto warnings = findings_of("residuals", simulation.run(seed)).warnings;
    count += std::ranges::any_of(warnings, [&](const auto& w) { return contains(w, warning); });
    all += fmt::format("{}\n", fmt::join(warnings, "\n"));
  }
  BOOST_TEST(count >= 4, warning << " in " << count << " of 5 runs:\n" << all);
  return all;
}

}  // namespace

BOOST_AUTO_TEST_CASE(at_most_one_sound_run_in_twenty_has_any_warning) {
  std::size_t runs = 0;
  std::size_t warned = 0;
  std::string all;
  for (const Simulation& simulation : sound_simulations({40, 300})) {
    for (std::uint64_t seed = 1; seed <= 6; ++seed, ++runs) {
      const std::string warnings = warnings_of(simulation.run(seed));
      warned += warnings.empty() ? 0 : 1;
      all += warnings;
    }
  }
  BOOST_TEST(20 * warned <= runs, warned << " of " << runs << " runs:\n" << all);
}

BOOST_AUTO_TEST_CASE(a_network_with_many_weights_is_not_said_to_have_heavy_tails) {
  const Run run = sample(
      "data = { method = 'friedman', rows = 200, irrelevant = 5, split = { train = 0.5 } }\n"
      "model.hidden = 4\nprior = 'ard'\nchains = { count = 1, warmup = 200, draws = 200 }");
  const Findings findings = findings_of("residuals", run);
  BOOST_TEST(findings.figures.size() == 1);
  BOOST_TEST(findings.warnings.empty());
}

BOOST_AUTO_TEST_CASE(faults_of_shape_and_spread_are_named) {
  expect_warning({.freedom = 3}, "heavier tails");
  expect_warning({.rows = 400, .freedom = 3, .likelihood = "'heteroscedastic-ar1'"}, "student-t");
  expect_warning({.split = 1}, "lighter tails");
  expect_warning({.growth = 0.5}, "wide at high");
  expect_warning({.growth = -0.5, .likelihood = "'student-t'"}, "wide at low");
  expect_warning({.likelihood = "{ variance = 0.02 }"}, "too narrow");
  expect_warning({.likelihood = "{ variance = 0.5 }"}, "too wide");
}

BOOST_AUTO_TEST_CASE(persistence_is_reported_at_any_lead_with_advice_that_suits) {
  const std::string correlated = "heteroscedastic-ar1";
  Simulation series{.dated = true, .correlation = 0.5, .likelihood = "{ weight = 1 }"};
  BOOST_TEST(!contains(expect_warning(series, "errors persist"), correlated));  // a simulation
  series.likelihood = "{ method = 'student-t', weight = 1 }";
  series.data_keys = "inputs = ['x1', 'x2', 'y[t-1]']";
  BOOST_TEST(contains(expect_warning(series, "errors persist"), correlated));

  const Simulation ahead{.dated = true,
                         .memory = 0.8,
                         .likelihood = "{ weight = 1 }",
                         .data_keys = "inputs = 'y'\nlead = 14"};
  const std::string warnings = expect_warning(ahead, "errors persist");
  BOOST_TEST(contains(warnings, "14 steps ahead"));
  BOOST_TEST(!contains(warnings, "\"" + correlated + "\"."));

  expect_warning({.dated = true, .correlation = -0.5}, "alternate");
}

BOOST_AUTO_TEST_CASE(pruning_keeps_the_true_nodes_and_finds_the_surplus) {
  const std::string short_run =
      "init.starts = 2\nchains = { count = 2, warmup = 200, draws = 300 }";
  for (std::uint64_t seed = 1; seed <= 4; ++seed) {
    BOOST_TEST(prunable_nodes(network_run(2, seed, short_run)) == 0);
    BOOST_TEST(prunable_nodes(network_run(4, seed, short_run)) > 0);
  }
}

}  // namespace bann::test
