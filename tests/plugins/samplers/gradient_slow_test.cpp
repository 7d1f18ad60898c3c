// mala, hmc and nuts against known moments. Where they are known to fail, they must say so.
#include <algorithm>
#include <boost/test/unit_test.hpp>
#include <cmath>
#include <numeric>

#include "bann/support/convergence.hpp"
#include "bann/support/statistics.hpp"
#include "helpers.hpp"

namespace {

using namespace bann;

// The largest of some twenty errors, each in standard errors that are themselves estimates.
constexpr double tolerance = 4.5;

// In the funnel, fewer draws visit the tails too seldom for a standard error to be trusted.
const std::vector<std::string> samplers{
    "sampler = { method = 'mala' }\nchains = { warmup = 5000, draws = 6000, thin = 10 }\n",
    "sampler = { method = 'hmc', steps = 20 }\nchains = { draws = 6000 }\n",
    "sampler = { method = 'nuts' }\nchains = { draws = 6000 }\n"};

double known_moment_error(const Run& run) {
  const Layout& layout = run.target.layout();
  return test::worst_moment_error(run, layout.known_mean, layout.known_variance);
}

support::Convergence convergence(const Run& run, std::size_t coordinate = 0) {
  return support::convergence(run.positions.column(coordinate), run.positions.chains);
}

double divergent_draws(const Run& run) {
  const auto diverging = run.statistics.column("diverging");
  return std::accumulate(diverging.begin(), diverging.end(), 0.0);
}

}  // namespace

BOOST_AUTO_TEST_CASE(each_recovers_the_conjugate_posterior) {
  for (const std::string& sampler : samplers) {
    const Run run = test::sample(sampler + R"(
      data = { method = 'ar9', rows = 100 }
      model = { method = 'linear' }
      likelihood = { variance = 0.5 }
      prior = { method = 'gaussian', variance = 0.1 })");
    const test::Conjugate exact = test::conjugate_answer(run.target);
    BOOST_TEST(test::worst_moment_error(run, exact.mean, exact.variance) < tolerance, sampler);
    BOOST_TEST(convergence(run).ess_bulk > 1000);
    BOOST_TEST(divergent_draws(run) == 0);
  }
}

BOOST_AUTO_TEST_CASE(each_recovers_the_test_targets) {
  for (const std::string model :
       {"'correlated-gaussian'", "'banana'", "'funnel', scale = 1", "'mixture', offset = 1.2"}) {
    for (const std::string& sampler : samplers) {
      BOOST_TEST_CONTEXT(sampler << model) {
        const Run run = test::sample(sampler + "model = { method = " + model + " }");
        BOOST_TEST(known_moment_error(run) < tolerance);
        BOOST_TEST(convergence(run).ess_bulk > 400);
      }
    }
  }
}

BOOST_AUTO_TEST_CASE(the_full_funnel_shows_in_divergences_or_rhat) {
  for (const std::string name : {"'mala'", "'hmc'", "{ method = 'nuts', halvings = 0 }"}) {
    const Run run = test::sample("model.method = 'funnel'\nsampler = " + name);
    BOOST_TEST((divergent_draws(run) > 0 || convergence(run).rhat > 1.01), name);
  }
}

// The first coordinate is N(0, 3²), and a fixed step cannot enter the neck below about −4.
BOOST_AUTO_TEST_CASE(nuts_enters_the_neck_of_the_full_funnel) {
  const Run run = test::sample(
      "model = { method = 'funnel', dimension = 3 }\nsampler = 'nuts'\nchains.draws = 25_000");
  std::vector<double> in_neck = run.positions.column(0);
  for (double& value : in_neck) value = value < -4.5 ? 1 : 0;
  const double error = support::standard_error(in_neck, run.positions.chains);
  BOOST_TEST(error < 0.01);
  BOOST_TEST(std::abs(support::mean(in_neck) - (std::erfc(1.5 / std::sqrt(2)) / 2)) < 4 * error);
}

BOOST_AUTO_TEST_CASE(distant_modes_show_in_rhat) {
  for (const std::string name : {"mala", "hmc", "nuts"}) {
    const Run run = test::sample("sampler = { method = '" + name + R"(' }
      chains = { count = 12, warmup = 200, draws = 100, thin = 1 }
      model = { method = 'mixture' })");
    BOOST_TEST(convergence(run).rhat > 1.1, name);
  }
}

BOOST_AUTO_TEST_CASE(every_metric_is_exact_and_the_richer_ones_take_fewer_steps) {
  std::map<std::string, double> steps;
  for (const std::string metric : {"identity", "diagonal", "low-rank", "dense"}) {
    const Run run =
        test::sample("sampler = { method = 'nuts', rank = 4, metric = '" + metric + R"(' }
      chains = { count = 2 }
      model = { method = 'correlated-gaussian', correlation = 0.95, scale_ratio = 20 })");
    BOOST_TEST(known_moment_error(run) < tolerance, metric);
    steps[metric] = support::mean(run.statistics.column("n_steps"));
  }
  BOOST_TEST(steps["diagonal"] < steps["identity"]);
  BOOST_TEST(steps["low-rank"] < steps["diagonal"]);
  BOOST_TEST(steps["dense"] < 8);
}

// Neal's step sizes change with every Gibbs draw; nuts integrates the variances out instead.
BOOST_AUTO_TEST_CASE(hmc_with_gibbs_agrees_with_nuts_on_a_hierarchical_network) {
  const std::string problem = R"(
    data = { method = 'teacher', rows = 150, dimensions = 2, hidden = 1 }
    model = { hidden = 1 }
    chains = { count = 2, draws = 3000 }
  )";
  const Run hmc = test::sample(problem + "sampler = { method = 'hmc', steps = 50 }");
  const Run nuts = test::sample(problem + "sampler = { method = 'nuts' }");
  const auto a = hmc.statistics.column("misfit");
  const auto b = nuts.statistics.column("misfit");
  const double error = std::hypot(support::standard_error(a, 2), support::standard_error(b, 2));
  BOOST_TEST(std::abs(support::mean(a) - support::mean(b)) < 4 * error);
  BOOST_TEST(error < 0.1 * std::sqrt(support::variance(b)));
}

BOOST_AUTO_TEST_CASE(nuts_says_when_its_trajectories_are_cut_short) {
  Target target = test::target_of("model = { method = 'correlated-gaussian' }");
  for (const int depth : {2, 10}) {
    const Value settings = Value::table().set("method", "nuts").set("max_depth", depth);
    const auto sampler = test::registry().create<Sampler>(settings, target);
    Rng rng(1);
    Point point = target.point_at(target.layout().known_mean);
    begin(*sampler, target, point, 0, rng);
    for (int i = 0; i < 100; ++i) advance(*sampler, target, point, rng);
    BOOST_TEST(sampler->warnings().empty() == (depth == 10));
  }
}
