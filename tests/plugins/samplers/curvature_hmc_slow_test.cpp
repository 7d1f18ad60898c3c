// curvature-hmc and mode-search against answers found without them.
#include <algorithm>
#include <boost/test/unit_test.hpp>
#include <cmath>
#include <functional>

#include "bann/diagnostic.hpp"
#include "bann/initialiser.hpp"
#include "bann/support/convergence.hpp"
#include "bann/support/statistics.hpp"
#include "helpers.hpp"
#include "trajectory.hpp"

namespace {

using namespace bann;

constexpr double most_errors = 4.5;  // standard errors, for the worst of some tens of means

/// Bounded functions that see the fit, each group's scale, and one node alone.
std::vector<double> features(const Target& target, const Point& point) {
  std::vector<double> values(target.rows().size());
  target.model().predict(target.model_parameters(point.position), target.rows(), values);
  values.resize(2);
  for (const NormalGroup& group : target.groups()) {
    double squares = 0;
    for (const std::size_t i : group.members) squares += std::pow(point.position[i], 2);
    values.push_back(std::log(squares) / 2);
    values.push_back(std::abs(point.position[group.members[0]]));
  }
  values.push_back(point.position[0] * point.position[1]);
  values.push_back(std::abs(point.position.back()));
  for (double& value : values) value = std::tanh(value);
  return values;
}

struct Estimate {
  double mean = 0;
  double error = 0;
};

/// Draws from the prior, weighted by the tempered likelihood.
std::vector<Estimate> by_importance_sampling(Target target) {
  constexpr int draws = 600'000;
  Rng rng(2);
  std::vector<std::vector<double>> values;
  std::vector<double> log_weights;
  for (int i = 0; i < draws; ++i) {
    const Point point = target.draw_from_prior(rng);
    values.push_back(features(target, point));
    log_weights.push_back(point.log_likelihood);
  }
  const double log_total = support::log_sum_exp(log_weights);
  std::vector<Estimate> estimates(values[0].size());
  for (double& weight : log_weights) weight = std::exp(weight - log_total);
  for (std::size_t k = 0; k < estimates.size(); ++k) {
    auto& [mean, error] = estimates[k];
    for (int i = 0; i < draws; ++i) mean += log_weights[i] * values[i][k];
    for (int i = 0; i < draws; ++i) error += std::pow(log_weights[i] * (values[i][k] - mean), 2);
    error = std::sqrt(error);
  }
  return estimates;
}

Target small_target(const std::string& problem) {
  return test::target_of(
      "data = { method = 'teacher', dimensions = 2, rows = 6, split = { train = 1.0 } }\n" +
      problem);
}

void compare_chain(const Target& target, Point& point, int draws,
                   const std::function<void()>& advance_point) {
  const std::vector<Estimate> exact = by_importance_sampling(target);
  std::vector<std::vector<double>> series(exact.size());
  for (int i = 0; i < draws; ++i) {
    advance_point();
    const auto values = features(target, point);
    for (std::size_t k = 0; k < values.size(); ++k) series[k].push_back(values[k]);
  }
  for (std::size_t k = 0; k < exact.size(); ++k) {
    const double error = std::hypot(support::standard_error(series[k], 1), exact[k].error);
    BOOST_TEST_CONTEXT("feature " << k) {
      BOOST_TEST(error < 0.02);
      BOOST_TEST(std::abs(support::mean(series[k]) - exact[k].mean) < most_errors * error);
    }
  }
}

void compare_with_importance_sampling(const std::string& problem, const std::string& options,
                                      double beta, int draws = 60'000, bool jumping = false) {
  constexpr std::size_t warmup = 500;
  BOOST_TEST_INFO_SCOPE(problem << options << " at beta " << beta);
  Target target = small_target(problem);
  target.set_beta(beta);
  Rng rng(1);
  const auto sampler = test::registry().create<Sampler>(
      Value::parse("method = 'curvature-hmc'\n" + options), target);
  Point point = target.point_at(std::vector(target.layout().size(), 0.3));
  if (jumping) sampler->know_modes(std::vector(1, std::vector(target.dimension(), 9.0)));
  begin(*sampler, target, point, warmup, rng);
  for (std::size_t i = 0; i < warmup; ++i) {
    sampler->adapt(point, advance(*sampler, target, point, rng), {i, warmup}, rng);
  }
  std::vector<double> statistics(sampler->statistic_names().size());
  double jumps = 0;
  compare_chain(target, point, draws, [&] {
    advance(*sampler, target, point, rng);
    sampler->statistics(statistics);
    jumps += statistics.back();
  });
  BOOST_TEST((jumps > 0.02 * draws) == jumping, jumps << " jumps");
}

Run sample_test_target(const std::string& model) {
  return test::sample("model = " + model +
                      "\nchains = { count = 8, warmup = 1000, draws = 4000 }\n"
                      "sampler = { method = 'curvature-hmc', curvature = 'gradients' }");
}

const std::string noise = "likelihood = { method = 'gaussian', degrees = 6, scale = 0.3 }\n";
const std::string hierarchical =
    "prior = { method = 'hierarchical', degrees = 3, scale = 1, output_deviation = 2 }\n";

}  // namespace

BOOST_AUTO_TEST_CASE(trajectories_alone_are_exact_with_relabelled_charts) {
  const std::string options = "output_moves = false";
  const std::string three = "model.hidden = 3\n" + hierarchical + noise;
  compare_with_importance_sampling(three, options, 1);
  compare_with_importance_sampling(three, options, 0.3);
  compare_with_importance_sampling(three, options + "\ncollapse = false", 1);
  compare_with_importance_sampling(
      "model = { hidden = 2, activation = 'softplus' }\n" + hierarchical + noise, options, 1);
}

BOOST_AUTO_TEST_CASE(a_weight_on_the_likelihood_is_exact) {
  compare_with_importance_sampling(
      "model.hidden = 3\nlikelihood = { degrees = 6, scale = 0.3, weight = 0.4 }\n" + hierarchical,
      "", 1, 20'000);
}

// One gradient an iteration leaves nearly all of the mixing to these moves.
BOOST_AUTO_TEST_CASE(output_layer_moves_are_exact_at_any_temperature) {
  for (const double beta : {1.0, 0.3, 0.0}) {
    compare_with_importance_sampling("model.hidden = 3\n" + hierarchical + noise, "gradients = 1",
                                     beta);
  }
}

// The mode that it is told of is none, so both charts are poor fits, and they overlap.
BOOST_AUTO_TEST_CASE(jumps_are_exact_however_poor_their_charts) {
  for (const std::string collapse : {"true", "false"}) {
    compare_with_importance_sampling(
        "model.hidden = 2\n" + hierarchical + noise,
        "gradients = 3\njumps = 1\noutput_moves = false\ncollapse = " + collapse, 1, 60'000, true);
  }
}

// So small a posterior would never be given trajectories long enough to have windows. The steps are
// long, so that the states in a window differ much in weight.
BOOST_AUTO_TEST_CASE(a_wide_layers_metric_and_windows_are_exact) {
  Target target = small_target("model.hidden = 3\n" + hierarchical + noise);
  target.set_integrated(true);
  Point point = target.point_at(std::vector(target.dimension(), 0.3));
  curvature_hmc::NodeMetric metric(target);
  BOOST_TEST_REQUIRE(metric.fit(std::vector(target.dimension(), 4.0),
                                std::vector(target.dimension(), 1.0),
                                std::vector(target.dimension(), 0.09)));
  Rng rng(1);
  constexpr int draws = 400'000;
  double acceptance = 0;
  compare_chain(target, point, draws, [&] {
    const double step_size = rng.uniform(0.42, 0.6);
    acceptance += follow_windowed_trajectory(target, metric, step_size, 33, point, rng).acceptance;
  });
  BOOST_TEST(acceptance / draws < 0.5);
}

BOOST_AUTO_TEST_CASE(other_models_priors_and_likelihoods_are_exact) {
  compare_with_importance_sampling("model.hidden = [2, 2]\n" + hierarchical + noise, "", 1);
  compare_with_importance_sampling(
      "model.hidden = 2\n" + noise +
          "prior = { method = 'ard', levels = 2, degrees = 4, input_degrees = 4, scale = 1, "
          "output_deviation = 2 }",
      "dense_limit = 0", 1);
  // Most long trajectories would leave so tight a box, so these are short, and many.
  compare_with_importance_sampling(
      "model.hidden = 2\nprior = { method = 'uniform', bound = 1.5 }\n" + noise,
      "gradients = 4\nacceptance = 0.3", 1, 480'000);
  compare_with_importance_sampling(
      "model.hidden = 2\nlikelihood = { method = 'student-t', degrees = 6, scale = 0.3 }\n" +
          hierarchical,
      "", 0.5);
}

BOOST_AUTO_TEST_CASE(recovers_the_linear_model) {
  for (const std::string options : {"", ", output_moves = false", ", dense_limit = 0"}) {
    const Run run = test::sample(
        "data = { method = 'ar9', rows = 100 }\nmodel.method = 'linear'\n"
        "prior.method = 'gaussian'\nlikelihood = { method = 'gaussian', variance = 0.5 }\n"
        "chains.draws = 4000\nsampler = { method = 'curvature-hmc'" +
        options + " }");
    const test::Conjugate exact = test::conjugate_answer(run.target);
    BOOST_TEST(test::worst_moment_error(run, exact.mean, exact.variance) < most_errors);
    for (std::size_t p = 0; p < exact.mean.size(); ++p) {
      BOOST_TEST(support::ess_mean(run.positions.column(p), 4) > 2000);
    }
  }
}

// An error in units of the draws' own standard errors shrinks as mixing worsens, so the chains must
// also be worth many independent draws.
BOOST_AUTO_TEST_CASE(recovers_the_test_targets) {
  constexpr double least_ess = 500;
  for (const std::string model :
       {"'correlated-gaussian'", "'banana'", "{ method = 'funnel', dimension = 5, scale = 1 }"}) {
    BOOST_TEST_INFO_SCOPE(model);
    const Run run = sample_test_target(model);
    const Layout& layout = run.target.layout();
    for (std::size_t p = 0; p < layout.size(); ++p) {
      BOOST_TEST_INFO_SCOPE("parameter " << p);
      std::vector<double> values = run.positions.column(p);
      BOOST_TEST(support::convergence(values, 8).rhat < 1.01);
      BOOST_TEST(support::ess_mean(values, 8) > least_ess);
      for (double& value : values) value = std::pow(value - layout.known_mean[p], 2);
      BOOST_TEST(support::ess_mean(values, 8) > least_ess);
    }
    BOOST_TEST(test::worst_moment_error(run, layout.known_mean, layout.known_variance) <
               most_errors);
  }
}

// No trajectory crosses between the mixture's modes, or reaches the neck of the full funnel.
BOOST_AUTO_TEST_CASE(the_targets_that_it_cannot_recover_get_a_warning) {
  for (const auto& [model, warning] :
       {std::pair{"'mixture'", "they disagree"}, std::pair{"'funnel'", "divergent step"}}) {
    Rng rng;
    const Findings findings = test::registry()
                                  .create<Diagnostic>("convergence", NoContext{})
                                  ->diagnose(sample_test_target(model), rng);
    BOOST_TEST(std::ranges::any_of(findings.warnings,
                                   [&](const auto& text) { return test::contains(text, warning); }),
               model);
  }
}

// The teacher's own weights fit to the noise, and a poorer mode does not.
BOOST_AUTO_TEST_CASE(every_chain_finds_the_teacher) {
  Target target = test::target_of(
      "data = { method = 'teacher', hidden = 3, rows = 500, noise = 0.1, scaling = 'none' }\n"
      "model.hidden = 3");
  Rng rng(1);
  const Start start =
      test::registry().create<Initialiser>("mode-search", target)->initialise(4, rng);
  BOOST_TEST(start.positions.size() == 4U);
  BOOST_TEST(start.positions[0] != start.positions[1]);
  for (const auto& position : start.positions) {
    const double variance =
        target.point_at(position).misfit / static_cast<double>(target.rows().size());
    BOOST_TEST(variance < 0.01 * 1.25);
  }
}
