// Minibatch samplers, chains that tune together and the baselines, against a closed form; and the
// ranking that compares them.
#include <fmt/format.h>

#include <boost/test/unit_test.hpp>
#include <cmath>
#include <filesystem>

#include "bann/diagnostic.hpp"
#include "bann/support/statistics.hpp"
#include "bann/text.hpp"
#include "helpers.hpp"

namespace bann::test {
namespace {

namespace fs = std::filesystem;
using Row = std::map<std::string, std::string>;

constexpr double most_errors = 4;  // Monte Carlo standard errors

const std::string regression = R"(
  data = { method = "teacher", rows = 400, dimensions = 2, hidden = 1, seed = 1 }
  model = "linear"
  prior = "gaussian"
  likelihood = { method = "gaussian", variance = 0.5 }
  )";

/// The worst error of a mean in posterior deviations, and of a variance as a share.
std::pair<double, double> errors_of(const Run& run) {
  const Conjugate exact = conjugate_answer(run.target);
  std::pair<double, double> worst;
  for (std::size_t i = 0; i < exact.mean.size(); ++i) {
    const std::vector<double> draws = run.positions.column(i);
    worst.first = std::max(
        worst.first, std::abs(support::mean(draws) - exact.mean[i]) / std::sqrt(exact.variance[i]));
    worst.second =
        std::max(worst.second, std::abs((support::variance(draws) / exact.variance[i]) - 1));
  }
  return worst;
}

std::vector<Row> table_in(const Folder& folder, const std::string& name) {
  return parse_csv(read_file(folder / "out/" + name + ".csv"));
}

Outcome run_in(const Folder& folder, const std::string& toml) {
  folder.write("e.toml", toml);
  return bann({"run", "e.toml", "--out", "out", "--threads", "1"}, folder.path());
}

/// A finished run whose error is known.
StoredRun scored(const std::string& variant, std::size_t replicate, double squared_error) {
  return {
      .replicate = replicate,
      .variant = variant,
      .settings = Value::parse("model.method = 'banana'"),
      .status = "done",
      .summary = {
          {"evaluations", 1000}, {"cpu_seconds", 1}, {"moment_error", std::sqrt(squared_error)}}};
}

}  // namespace

BOOST_AUTO_TEST_CASE(minibatch_samplers_reach_the_posterior_for_a_share_of_the_passes) {
  for (const char* sampler : {"'sgld', step_size = 0.05", "'sghmc', step_size = 0.02"}) {
    const Run run = sample(regression + fmt::format("sampler = {{ method = {} }}\n", sampler) +
                           "chains = { count = 2, warmup = 200, draws = 500, thin = 4 }");
    const Conjugate exact = conjugate_answer(run.target);
    BOOST_TEST(worst_moment_error(run, exact.mean, exact.variance) < most_errors, sampler);
    // Each of 2,200 iterations has 51 batches of a tenth of the rows, and one whole pass.
    const double passes = run.chains[0].trace.column("evaluations")[100] -
                          run.chains[0].trace.column("evaluations")[0];
    const double iterations = run.chains[0].trace.column("iteration")[100] - 1;
    BOOST_TEST(passes / iterations == 6.1, boost::test_tools::tolerance(1e-9));
  }
}

BOOST_AUTO_TEST_CASE(chees_finds_one_long_trajectory_for_all_its_chains) {
  const Run run = sample("model = 'correlated-gaussian'\nsampler = 'chees'");
  const Layout& layout = run.target.layout();
  BOOST_TEST(worst_moment_error(run, layout.known_mean, layout.known_variance) < most_errors);
  const std::vector<double> sizes = run.statistics.column("step_size");
  BOOST_TEST(sizes.front() == sizes.back());
  // The widest direction is about twelve times the narrowest, which limits the step.
  BOOST_TEST(support::mean(run.statistics.column("n_steps")) > 8);
}

BOOST_AUTO_TEST_CASE(the_baselines_on_a_normal_posterior) {
  const Run laplace = sample(regression + "sampler = 'laplace'");
  const Conjugate exact = conjugate_answer(laplace.target);
  BOOST_TEST(worst_moment_error(laplace, exact.mean, exact.variance) < most_errors);

  // The inputs are nearly independent, so a mean field loses little but for Adam's last steps.
  const auto [mean, variance] = errors_of(sample(regression + "sampler = 'variational'"));
  BOOST_TEST(mean < 0.2);
  BOOST_TEST(variance < 0.25);

  const auto members = errors_of(sample(regression + "sampler = 'deep-ensemble'"));
  BOOST_TEST(members.first < 0.01);
  BOOST_TEST(members.second > 0.99);
}

BOOST_AUTO_TEST_CASE(a_baseline_is_scored_on_predictions_with_no_word_of_convergence) {
  const Folder folder;
  const Outcome outcome =
      run_in(folder, regression + "sweep.sampler = ['deep-ensemble', 'laplace', 'variational']");
  BOOST_TEST_REQUIRE(outcome.status == 0, outcome.error);
  BOOST_TEST(!contains(read_file(folder / "out/report.html"), "converged"));
  for (const Row& row : table_in(folder, "runs")) BOOST_TEST(row.at("rhat_max").empty());
  BOOST_TEST(contains(read_file(folder / "out/tables/results.md"), "| deep-ensemble | "));
}

BOOST_AUTO_TEST_CASE(a_bias_ranks_last_against_a_reference_that_is_made_once) {
  const Folder folder;
  const std::string toml = regression + R"(
    replicates = 3
    chains = { warmup = 100, draws = 500, evaluations = 30_000 }
    diagnostics = [{ method = "ranking", references = "kept", draws = 5000 }]
    variant = [{ name = "exact", sampler = "nuts" },
               { name = "biased", sampler = { method = "mclmc", energy_variance = 5 } },
               { name = "cold", sampler = "nuts", sweep = { "chains.temperature" = [0.25] } }])";
  const Outcome outcome = run_in(folder, toml);
  BOOST_TEST_REQUIRE(outcome.status == 0, outcome.error);
  for (const Row& row : table_in(folder, "runs")) {
    BOOST_TEST(std::stod(row.at("evaluations")) >= 30'000);
    BOOST_TEST(std::stod(row.at("evaluations")) < 60'000);
  }
  const std::vector<Row> ranking = table_in(folder, "ranking");
  BOOST_TEST_REQUIRE(ranking.size() == 3U);
  BOOST_TEST(ranking[0].at("variant") + ranking[0].at("rank_upper") == "exact1");
  BOOST_TEST(ranking[1].at("variant") + ranking[1].at("rank_lower") == "biased2");
  BOOST_TEST(ranking[2].at("problems") != ranking[0].at("problems"));

  // Two posteriors have two references. The first is the closed form's, and a damaged one is
  // remade.
  std::vector<fs::path> kept(fs::directory_iterator(folder / "kept"), {});
  BOOST_TEST_REQUIRE(kept.size() == 2U);
  if (contains(read_file(kept[0]), "temperature")) std::swap(kept[0], kept[1]);
  const std::string text = read_file(kept[0]);
  const Target target = target_of(regression);
  const Conjugate exact = conjugate_answer(target);
  std::vector<double> outputs(target.data().all.size());
  target.model().predict(exact.mean, target.data().all, outputs);
  const Value reference = Value::parse(text);
  const double error = reference["mean"].items()[0].real() - outputs[target.rows().size()];
  BOOST_TEST(std::abs(error) <
             most_errors * reference["deviation"].items()[0].real() / std::sqrt(5000));

  const auto untouched = fs::last_write_time(kept[1]);
  write_file(kept[0], text.substr(0, text.size() / 2));
  fs::remove_all(folder / "out");
  BOOST_TEST(run_in(folder, "seed = 2\n" + toml).status == 0);
  BOOST_TEST((read_file(kept[0]) == text));
  BOOST_TEST((fs::last_write_time(kept[1]) == untouched));
}

// Squared errors are simulated at their noisiest: as the square of one normal.
BOOST_AUTO_TEST_CASE(equal_samplers_tie_and_very_different_ones_do_not) {
  constexpr int trials = 400;
  const auto ranking = registry().create<Diagnostic>("ranking", {});
  Rng rng;
  for (const double ratio : {1.0, 100.0}) {
    double apart = 0;
    for (int trial = 0; trial < trials; ++trial) {
      Study study;
      for (std::size_t replicate = 1; replicate <= 4; ++replicate) {
        study.runs.push_back(scored("a", replicate, 1e-4 * std::pow(rng.normal(), 2)));
        study.runs.push_back(scored("b", replicate, 1e-4 * ratio * std::pow(rng.normal(), 2)));
      }
      apart += contains(ranking->compare(study).headlines.at(0), "tie") ? 0 : 1.0 / trials;
    }
    BOOST_TEST_MESSAGE("told apart at a ratio of " << ratio << ": " << apart);
    BOOST_TEST((ratio == 1 ? apart < 0.05 + (3 * std::sqrt(0.05 * 0.95 / trials)) : apart > 0.9),
               apart);
  }
}

}  // namespace bann::test
