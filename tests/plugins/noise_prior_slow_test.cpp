// The default prior of the noise leaves the limits of a precise fit to the data.
#include <boost/test/unit_test.hpp>
#include <functional>

#include "bann/evidence.hpp"
#include "bann/predictive.hpp"
#include "bann/support/statistics.hpp"
#include "simulated_runs.hpp"

namespace bann::test {
namespace {

const std::vector<std::string> likelihoods{"gaussian", "student-t", "heteroscedastic-ar1"};

struct Curve : Folder {
  /// Writes rows of x from 0 to 1000, and returns the errors' root mean square.
  double write_rows(std::size_t count, const std::function<double(double)>& truth, double noise) {
    Rng rng;
    std::string text = "x,y\n";
    double squares = 0;
    for (std::size_t i = 0; i < count; ++i) {
      const double x = rng.uniform(0, 1000);
      const double error = noise * rng.normal();
      squares += error * error;
      text += fmt::format("{},{}\n", x, truth(x) + error);
    }
    write("rows.csv", text);
    return std::sqrt(squares / count);
  }

  std::string experiment(const std::string& model, const std::string& likelihood,
                         const std::string& scaling = "standard") const {
    return fmt::format(
        "model = {}\nlikelihood.method = '{}'\nchains = {{ count = 2, warmup = 200, draws = 300 "
        "}}\n"
        "data = {{ file = {}, target = 'y', scaling = '{}', split.train = 1.0 }}\n",
        model, likelihood, Value(*this / "rows.csv").toml(), scaling);
  }
};

double mean_width(const Run& run) {
  std::vector<double> widths;
  for (const Prediction& p : Predictive(run).predict(run.target.rows())) {
    widths.push_back(p.upper - p.lower);
  }
  return support::mean(widths);
}

/// Classical limits on 40 rows are 4.2 times the errors' size apart, and a likelihood with more
/// parameters gives somewhat more.
void expect_limits(const std::string& experiment, double errors) {
  BOOST_TEST_INFO_SCOPE(experiment);
  const double width = mean_width(sample(experiment)) / errors;
  BOOST_TEST(width > 3.7);
  BOOST_TEST(width < 4.8);
}

}  // namespace

BOOST_FIXTURE_TEST_CASE(a_precise_line_gets_the_limits_of_its_noise, Curve) {
  for (const std::string& likelihood : likelihoods) {
    for (const double noise : {0.3, 1e-5}) {
      const double errors = write_rows(40, [](double x) { return x + 0.5; }, noise);
      expect_limits(experiment("'linear'", likelihood), errors);
      expect_limits(experiment("'linear'", likelihood, "none"), errors);
    }
    const double errors = write_rows(40, [](double x) { return 1e-12 * x; }, 1e-15);
    expect_limits(experiment("'linear'", likelihood, "none"), errors);
  }
}

BOOST_FIXTURE_TEST_CASE(so_does_a_precise_curve, Curve) {
  const double errors = write_rows(60, [](double x) { return std::tanh((x - 400) / 300); }, 1e-5);
  for (const std::string& likelihood : likelihoods) {
    expect_limits(experiment("{ hidden = 1 }", likelihood), errors);
  }
}

BOOST_AUTO_TEST_CASE(and_a_precise_surface_that_no_polynomial_follows) {
  expect_limits(
      "data = { method = 'teacher', hidden = 2, dimensions = 4, rows = 500, noise = 1e-4 }\n"
      "model.hidden = 2\nchains = { count = 1, warmup = 150, draws = 200 }",
      1e-4);
}

BOOST_FIXTURE_TEST_CASE(rows_without_noise_give_finite_narrow_limits, Curve) {
  write_rows(40, [](double x) { return (2 * x) + 1; }, 0);
  for (const std::string& likelihood : likelihoods) {
    const Run run = sample(experiment("'linear'", likelihood));
    BOOST_TEST(mean_width(run) < 1e-6, likelihood);
    BOOST_TEST(findings_of("residuals", run).warnings.empty());
  }
  write_rows(40, [](double x) { return std::tanh((x - 400) / 300); }, 0);
  for (const char* model : {"{ hidden = 1 }", "{ hidden = 1, activation = 'logistic' }"}) {
    BOOST_TEST(mean_width(sample(experiment(model, "gaussian"))) < 1e-5, model);
  }
}

// With a far lower scale, a network of more weights than rows sticks where it fits them exactly.
BOOST_AUTO_TEST_CASE(few_noisy_rows_keep_the_chapters_scale) {
  const Target target = target_of("data = { method = 'friedman', rows = 60 }\nmodel = 'mlp'");
  BOOST_TEST(target.noise()->scale == 0.01, boost::test_tools::tolerance(1e-12));
}

BOOST_FIXTURE_TEST_CASE(a_scale_that_is_given_is_on_the_models_scale, Curve) {
  write_rows(40, [](double x) { return x; }, 0.3);
  const std::string pinned = experiment("'linear'", "gaussian", "none") + "likelihood.scale = 0.01";
  BOOST_TEST(target_of(pinned).noise()->scale == 0.01);
}

// The reference integrates the closed form for a known variance over that variance's prior.
BOOST_FIXTURE_TEST_CASE(the_evidence_of_a_precise_fit_is_right, Curve) {
  write_rows(40, [](double x) { return x; }, 0.3);
  const std::string problem = experiment("'linear'", "gaussian") + "prior = 'gaussian'\n";
  const Run run = sample(problem);
  constexpr double step = 0.1;
  std::vector<double> terms;
  for (int i = -20; i <= 20; ++i) {
    const double variance = 1e-6 * std::exp(step * i);
    const Target known = target_of(problem + fmt::format("likelihood.variance = {}", variance));
    terms.push_back(conjugate_answer(known).log_evidence +
                    run.target.noise()->log_density(variance) + std::log(step * variance));
  }
  Target target = run.target;
  Rng rng;
  const EvidenceContext context{target, run.settings["sampler"]};
  const Estimate found =
      registry().create<EvidenceEstimator>("bridge", context)->estimate(run, rng);
  BOOST_TEST(found.std_error < 0.05);
  BOOST_TEST(std::abs(found.log_evidence - support::log_sum_exp(terms)) < 4 * found.std_error);
}

BOOST_AUTO_TEST_CASE(correlated_errors_read_no_neighbour_in_a_sorted_table) {
  Rng rng;
  std::vector<std::pair<double, double>> rows(300);
  for (auto& [y, x] : rows) {
    x = rng.normal();
    y = x + (1.2 * rng.normal());  // so x explains 41% of y
  }
  std::ranges::sort(rows);
  std::string text = "x,y\n";
  for (const auto& [y, x] : rows) text += fmt::format("{},{}\n", x, y);
  const Folder folder;
  const auto width = [&](const std::string& likelihood) {
    return mean_width(
        sample(fmt::format("model = 'linear'\nlikelihood = '{}'\n"
                           "data = {{ file = {}, target = 'y', split.order = 'random' }}",
                           likelihood, Value(folder.write("rows.csv", text)).toml())));
  };
  BOOST_TEST(width("heteroscedastic-ar1") == width("gaussian"), boost::test_tools::tolerance(0.03));
}

}  // namespace bann::test
