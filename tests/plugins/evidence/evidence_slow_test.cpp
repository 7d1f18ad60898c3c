#include <fmt/format.h>

#include <boost/test/unit_test.hpp>
#include <cmath>
#include <numbers>

#include "bann/error.hpp"
#include "bann/evidence.hpp"
#include "bann/support/statistics.hpp"
#include "bann/text.hpp"
#include "helpers.hpp"

using namespace bann;

namespace {

const std::string short_chains = R"(
  init = { method = "prior" }
  sampler = { method = "mala" }
  chains = { count = 1, warmup = 20, draws = 10, thin = 1 }
)";

const std::string linear = R"(
  data = { method = "ar9", rows = 60 }
  model = { method = "linear" }
  prior = { method = "gaussian" }
  likelihood = { method = "gaussian", variance = 0.5 }
)";

Estimate estimate(const Run& run, const std::string& settings, Rng rng = Rng()) {
  Target target = run.target;
  const EvidenceContext context{target, run.settings["sampler"]};
  return test::registry()
      .create<EvidenceEstimator>(Value::parse(settings), context)
      ->estimate(run, rng);
}

void check(const Estimate& found, double exact, double exact_error, double largest_error) {
  BOOST_TEST_MESSAGE(fmt::format("{:.3f} ± {:.3f} against {:.3f} ± {:.3f}", found.log_evidence,
                                 found.std_error, exact, exact_error));
  BOOST_TEST(found.reliable, found.note);
  BOOST_TEST(found.std_error < largest_error);
  BOOST_TEST(std::abs(found.log_evidence - exact) <= 4 * std::hypot(found.std_error, exact_error));
}

/// The mean likelihood of draws from the prior, and its relative error: it shares nothing with
/// the estimators, and works only for a handful of rows.
std::pair<double, double> brute_force(Target target, std::size_t draws = 1'500'000) {
  target.set_integrated(true);
  Rng rng(2);
  std::vector<double> terms(draws);
  for (double& term : terms) term = target.draw_from_prior(rng).log_likelihood;
  const double log_evidence = support::log_mean_exp(terms);
  for (double& term : terms) term = std::exp(term - log_evidence);
  return {log_evidence, std::sqrt(support::variance(terms) / static_cast<double>(terms.size()))};
}

}  // namespace

BOOST_AUTO_TEST_CASE(auto_agrees_with_brute_force_on_tiny_networks) {
  const char* const data = "data = { method = 'teacher', rows = 12, hidden = 2, dimensions = 2 }\n";
  for (const char* problem : {
           "model = { hidden = 3 }\nprior = { method = 'gaussian' }",
           "model = { hidden = 2 }\nprior = { method = 'hierarchical' }",
           "model = { hidden = 3 }\nprior = { method = 'ard', degrees = 2, scale = 1, "
           "output_deviation = 2 }\n"
           "likelihood = { method = 'gaussian', variance = 0.4 }",
           "model = { hidden = 1, activation = 'logistic' }\nprior = { method = 'gaussian', "
           "variance = 4 }",
       }) {
    BOOST_TEST_CONTEXT(problem) {
      const Run run = test::sample(data + short_chains + problem);
      const auto [exact, error] = brute_force(run.target);
      BOOST_TEST(error < 0.05);
      const Estimate found = estimate(run, "method = 'auto'\nmax_evaluations = 1_000_000");
      check(found, exact, error, 0.1);
    }
  }
}

// From the draws of the default sampler, as a user would have them.
BOOST_AUTO_TEST_CASE(every_family_agrees_with_brute_force) {
  const test::Folder folder;
  const std::string table =
      folder.write("whole.csv",
                   "x,z,y\n-1.5,0.3,0\n-1,-1,0\n-0.6,1.2,1\n-0.2,-0.4,0\n0,0.8,1\n"
                   "0.3,-1.3,2\n0.7,0.1,1\n1.1,-0.7,2\n1.4,1,2\n");
  const std::string whole =
      "data = { file = '" + table + "', target = 'y', split.train = 1.0 }\nmodel.hidden = 2\n";
  // A vague prior with no floor would let the noise vanish, where draws from the prior never land.
  const std::string rows = "data = { method = 'teacher', rows = 10, hidden = 2, dimensions = 2 }\n";
  const std::string real = rows + "likelihood.degrees = 6\nlikelihood.scale = 0.3\n";
  for (const std::string& problem : {
           real + "model.hidden = 2\nlikelihood.method = 'student-t'",
           rows + "model.hidden = 2\nlikelihood = { method = 'heteroscedastic', floor = 1 }",
           real + "model = { hidden = 2, activation = 'softplus' }",
           real + "model = { hidden = 3, activation = 'logistic' }\nprior = { method = 'gaussian', "
                  "variance = 4 }",
           real + "model = { hidden = 2, activation = 'relu' }",
           real + "model.hidden = [2, 2]",
           real + "model.hidden = 2\nprior = 'horseshoe'",
           real + "model.hidden = 2\nprior = { method = 'ard', levels = 2, degrees = 4, "
                  "input_degrees = 4, scale = 1, output_deviation = 2 }",
           whole + "likelihood = 'poisson'",
           whole + "likelihood = 'categorical'",
       }) {
    BOOST_TEST_CONTEXT(problem) {
      folder.write("e.toml",
                   "evidence = { method = 'auto', max_evaluations = 600_000 }\n" + problem);
      test::bann({"run", "e.toml", "--out", "out", "--fresh", "--threads", "1"}, folder.path());
      const auto row = test::parse_csv(read_file(folder / "out/evidence.csv")).at(0);
      const Estimate found{std::stod(row.at("log_evidence")), std::stod(row.at("std_error")),
                           row.at("reliable") == "true", row.at("note")};
      const auto [exact, error] = brute_force(test::target_of(problem), 200'000);
      check(found, exact, error, 0.1);
      BOOST_TEST(std::abs(found.log_evidence - exact) < 0.3);
    }
  }
}

BOOST_AUTO_TEST_CASE(chains_that_may_lack_modes_give_a_lower_bound) {
  Run run = test::sample(
      "data = { method = 'teacher', rows = 12, hidden = 2, dimensions = 2 }\nmodel.hidden = 2");
  const auto [exact, error] = brute_force(run.target, 200'000);
  run.settings.entry("chains").set("target_ess", 400);
  run.unseen_mass = 0.3;
  const Estimate found = estimate(run, "method = 'auto'");
  BOOST_TEST(!found.reliable);
  BOOST_TEST(found.lower_bound);
  BOOST_TEST(test::contains(found.note, "30%"), found.note);
  BOOST_TEST(found.log_evidence < exact + (3 * std::hypot(error, found.std_error)));
  BOOST_TEST(found.log_evidence > exact - 1);
}

// Through its own chains and then its paths, stopped at every point that it reaches.
BOOST_AUTO_TEST_CASE(an_estimate_resumes_exactly_with_its_tasks_in_any_order) {
  const Run run = test::sample(
      short_chains + "data = { method = 'teacher', rows = 30, dimensions = 2 }\nmodel.hidden = 2");
  const std::string settings = "method = 'auto'\ntolerance = 0.1";
  const auto backwards = [](std::size_t count, const auto& task) {
    while (count-- > 0) task(count);
  };
  std::string saved;
  double shown = 0;
  for (int stops = 0;; ++stops) {
    Target target = run.target;
    Rng rng;
    std::unique_ptr<EvidenceEstimator> estimator;
    int calls = 0;
    const auto stop = [&](double share) {
      if (++calls < 2) return;
      shown = share;
      Archive archive;
      archive(*estimator, rng);
      saved = archive.bytes();
      throw Interrupted();
    };
    estimator = test::registry().create<EvidenceEstimator>(
        Value::parse(settings), {target, run.settings["sampler"], backwards, stop});
    if (Archive archive(saved); !saved.empty()) archive(*estimator, rng);
    try {
      const double resumed = estimator->estimate(run, rng).log_evidence;
      BOOST_TEST(resumed == estimate(run, settings).log_evidence);
      BOOST_TEST(stops >= 1);
      BOOST_TEST(shown > 0);
      break;
    } catch (const Interrupted&) {  // NOLINT(bugprone-empty-catch): and so goes on
    }
  }
}

BOOST_AUTO_TEST_CASE(auto_agrees_with_the_bump_reference) {
  const std::string path = test::source_path("tests/fixtures/bump.csv");
  struct Case {
    const char* prior;
    int nodes;
    double exact;
    double error;
  };
  for (const auto& [prior, nodes, exact, error] :
       {Case{"gaussian", 1, -50.44, 0.01}, Case{"gaussian", 2, -18.46, 0.01},
        Case{"gaussian", 3, -17.48, 0.01}, Case{"gaussian", 4, -16.92, 0.01},
        Case{"hierarchical", 1, -52.99, 0.01}, Case{"hierarchical", 2, -24.03, 0.05},
        Case{"hierarchical", 3, -23.70, 0.03}}) {
    const Run run = test::sample(
        short_chains +
        fmt::format(
            "data = {{ file = '{}', target = 'y', scaling = 'none', split = {{ train = 1.0 }} }}\n"
            "likelihood = {{ degrees = 0.1, scale = 0.01 }}\n"  // that of the exact values
            "model = {{ hidden = {} }}\nprior = {{ method = '{}' }}",
            path, nodes, prior));
    Estimate found = estimate(run, "method = 'auto'");
    // Under the vague prior one node can be a step between any two rows. One search in 25 takes
    // such a step for a sign of unseen modes, and must then give a bound that holds.
    const bool steps = nodes == 1 && std::string_view(prior) == "hierarchical";
    if (steps && found.lower_bound) {
      BOOST_TEST(found.log_evidence < exact + (4 * found.std_error));
      found = estimate(run, "method = 'auto'", Rng(2));
    }
    check(found, exact, error, steps ? 0.15 : 0.06);
    BOOST_TEST(std::abs(found.log_evidence - exact) < (steps ? 0.3 : 0.2));
  }
}

BOOST_AUTO_TEST_CASE(a_starved_estimate_is_flagged) {
  const Run run = test::sample(
      short_chains + "data = { method = 'friedman', rows = 400 }\nmodel = { hidden = 8 }");
  for (const std::string method : {"auto", "stepping-stone", "smc"}) {
    const Estimate found = estimate(run, "max_evaluations = 10_000\nmethod = '" + method + "'");
    BOOST_TEST(!found.reliable);
    BOOST_TEST(test::contains(found.note, "max_evaluations"), found.note);
  }
  BOOST_TEST(test::contains(estimate(run, "method = 'bridge'").note, "distinct draws"));
}

BOOST_AUTO_TEST_CASE(bridge_owns_up_to_what_the_draws_cannot_show) {
  const Run rough = test::sample(linear + "sampler = { method = 'hybrid-sir' }");
  BOOST_TEST(test::contains(estimate(rough, "method = 'bridge'").note, "sampler is approximate"));
  const Run mirrored = test::sample(
      "data = { method = 'ar9', rows = 60 }\nmodel = { hidden = 1, activation = 'logistic' }");
  const Estimate found = estimate(mirrored, "method = 'bridge'");
  BOOST_TEST(!found.reliable);
  BOOST_TEST(test::contains(found.note, "mirror image"), found.note);
}

// Student's t with very many degrees of freedom is normal noise by another name.
BOOST_AUTO_TEST_CASE(bic_charges_every_likelihood_alike_for_its_scale) {
  const auto bic = [](const std::string& likelihood) {
    return estimate(
        test::sample("data = { method = 'ar9', rows = 500 }\nmodel.method = 'linear'\n" +
                     likelihood),
        "method = 'bic'");
  };
  const Estimate normal = bic("");
  const Estimate student = bic("likelihood = { method = 'student-t', freedom = 1000 }");
  BOOST_TEST(std::abs(normal.log_evidence - student.log_evidence) <
             0.05 + (4 * std::hypot(normal.std_error, student.std_error)));
}

BOOST_AUTO_TEST_CASE(every_estimator_gives_the_conjugate_evidence) {
  const Run run = test::sample(linear + "sampler = { method = 'hmc' }\nchains.draws = 4000");
  const double exact = test::conjugate_answer(run.target).log_evidence;
  BOOST_TEST(std::abs(estimate(run, "method = 'laplace'").log_evidence - exact) < 1e-4);
  check(estimate(run, "method = 'bridge'"), exact, 0, 0.0125);
  check(estimate(run, "method = 'auto'"), exact, 0, 0.0125);
  check(estimate(run, "method = 'smc'\ntolerance = 0.1"), exact, 0, 0.12);
}

// N(y; f, v) to the power w is N(y; f, v / w) times (2πv / w)^½ (2πv)^(−w/2).
BOOST_AUTO_TEST_CASE(a_weight_gives_the_integral_of_the_weighted_likelihood) {
  const std::string model =
      "data = { method = 'ar9', rows = 60 }\nmodel = 'linear'\nprior = 'gaussian'\n";
  const Target wider = test::target_of(model + "likelihood.variance = 2.0");
  const double exact = test::conjugate_answer(wider).log_evidence +
                       (static_cast<double>(wider.rows().size()) / 2 *
                        (std::log(4 * std::numbers::pi) - (std::log(std::numbers::pi) / 4)));
  const Run run = test::sample(model + "likelihood = { variance = 0.5, weight = 0.25 }");
  BOOST_TEST(std::abs(estimate(run, "method = 'laplace'").log_evidence - exact) < 1e-4);
  check(estimate(run, "method = 'bridge'"), exact, 0, 0.05);
  check(estimate(run, "method = 'auto'\nmax_evaluations = 100_000"), exact, 0, 0.05);

  const Run network = test::sample(
      "data = { method = 'teacher', rows = 30, hidden = 2, dimensions = 2 }\nmodel.hidden = 2\n"
      "likelihood.weight = 0.3\nprior = 'gaussian'");
  const auto [integral, error] = brute_force(network.target);
  check(estimate(network, "method = 'auto'"), integral, error, 0.1);
}

BOOST_AUTO_TEST_CASE(tempering_samplers_weigh_the_modes_of_a_mixture) {
  for (const auto& [sampler, estimator] :
       {std::pair{"parallel-tempering", "stepping-stone"}, std::pair{"smc", "smc"}}) {
    BOOST_TEST_CONTEXT(sampler) {
      const Run run =
          test::sample(fmt::format("model = {{ method = 'mixture' }}\nchains = {{ count = 8 "
                                   "}}\nsampler = {{ method = '{}', sampler = 'mala' }}",
                                   sampler));
      // Chains are independent, so their spread gives the error of the heavier mode's weight.
      std::vector<double> shares(8);
      for (std::size_t row = 0; row < run.positions.total(); ++row) {
        if (run.positions[row][0] > 0)
          shares[row / run.positions.count] += 1.0 / run.positions.count;
      }
      const double error = std::sqrt(support::variance(shares) / 8);
      BOOST_TEST(error < 0.02);
      BOOST_TEST(std::abs(support::mean(shares) - (2.0 / 3)) < 4 * error);
      check(estimate(run, fmt::format("method = '{}'", estimator)), 0, 0, 0.05);
    }
  }
}
