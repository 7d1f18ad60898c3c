// The rival samplers' mechanics: refusals, Lee's prior and the marginal likelihood.

#include <boost/test/unit_test.hpp>
#include <cmath>
#include <numbers>

#include "bann/error.hpp"
#include "bann/support/output_layer.hpp"
#include "helpers.hpp"

using namespace bann;

namespace {

const std::string rows = "data = { method = 'teacher', rows = 40, hidden = 1, dimensions = 2 }\n";
const std::string network = rows + "model = { method = 'mlp', hidden = 3 }\n";

std::string refusal(const std::string& problem, const std::string& sampler) {
  Target target = test::target_of(problem);
  try {
    test::registry().create<Sampler>(Value(sampler), target);
  } catch (const Refusal& error) {
    return error.what();
  }
  return "";
}

}  // namespace

BOOST_AUTO_TEST_CASE(what_cannot_be_served_is_refused_with_the_reason) {
  const std::string deep = rows + "model = { method = 'mlp', hidden = [2, 2] }\n";
  const std::string uniform = network + "prior = { method = 'uniform' }";
  const std::string student = network + "likelihood = { method = 'student-t' }";
  const std::string bare = "model = { method = 'banana' }";
  const auto says = [](const std::string& problem, const char* sampler, const char* words) {
    BOOST_TEST(test::contains(refusal(problem, sampler), words), sampler << ": " << words);
  };
  says(bare, "linear-gibbs", "linear output layer");
  says(student, "linear-gibbs", "gaussian likelihood");
  says(deep, "reversible-jump", "one hidden layer");
  says(uniform, "reversible-jump", "normal prior");
  says(uniform, "evolutionary", "indicators = false");
  says(bare, "hybrid-sir", "curvature");
  says(uniform, "hybrid-sir", "normal prior");
  says(student, "hybrid-sir", "gaussian likelihood");
  says(deep, "bic-search", "one hidden layer");
  says(rows + "model = { method = 'mlp', hidden = 20 }", "bic-search", "as many weights as rows");
}

BOOST_AUTO_TEST_CASE(the_marginal_likelihood_of_a_linear_model_is_its_evidence) {
  Target target = test::target_of(rows +
                                  "model = { method = 'linear' }\n"
                                  "prior = { method = 'gaussian', variance = 0.7 }\n"
                                  "likelihood = { method = 'gaussian', variance = 0.3 }");
  const std::span<const double> y = target.rows().target();
  const double left_out =
      -0.5 * ((y.size() * std::log(2 * std::numbers::pi * 0.3)) + (support::dot(y, y) / 0.3));
  const Point point = target.point_at(std::vector{1.0, 2.0, 3.0});
  BOOST_TEST(support::OutputLayer().log_marginal(target, point) + left_out ==
                 test::conjugate_answer(target).log_evidence,
             boost::test_tools::tolerance(1e-10));
}

BOOST_AUTO_TEST_CASE(lees_prior_is_flat_on_bounded_independent_nodes) {
  const std::string problem = rows +
                              "model = { method = 'mlp', hidden = 2 }\n"
                              "prior = { method = 'restricted-flat', bound = 10 }\n";
  Target target = test::target_of(problem);
  // Two nodes' weights, their biases, their output weights, and the output bias.
  const auto log_prior = [&](const std::vector<double>& w) { return target.point_at(w).log_prior; };
  BOOST_TEST(log_prior({1, 0, 0, 1, 0, 0, 1, 1, 0}) == 0);
  BOOST_TEST(log_prior({9, 0, 0, 1, 0, 0, 1e4, 1, 0}) == 0);
  BOOST_TEST(std::isinf(log_prior({11, 0, 0, 1, 0, 0, 1, 1, 0})));
  BOOST_TEST(std::isinf(log_prior({1, 1, -1, -1, 0, 0, 1, 1, 0})));  // one node twice
  BOOST_TEST(std::isinf(log_prior({1, 0, 0, 0, 0, 1, 1, 1, 0})));    // a constant node

  BOOST_CHECK_EXCEPTION(
      Experiment(Value::parse(problem + "[[evidence]]\nmethod = 'bic'"), "lee"), InputError,
      [](const InputError& error) { return test::contains(error.what(), "improper"); });
}
