#include <boost/math/distributions/normal.hpp>
#include <boost/test/unit_test.hpp>
#include <cmath>

#include "derivatives.hpp"
#include "helpers.hpp"

namespace {

using namespace bann;

/// Five inputs, layers of three and two nodes, and two outputs.
Target target_with(const std::string& options) {
  return test::target_of(
      "data = { method = 'friedman', rows = 40 }\nmodel.hidden = [3, 2]\n"
      "likelihood = 'heteroscedastic'\nsampler = 'nuts'\ninit = 'prior'\n"
      "[prior]\nmethod = 'fan-in'\n" +
      options);
}

std::vector<double> degrees_of(const Target& target) {
  std::vector<double> degrees;
  for (const NormalGroup& group : target.groups()) degrees.push_back(group.variance.degrees);
  return degrees;
}

}  // namespace

BOOST_AUTO_TEST_CASE(weights_are_normal_with_the_gain_over_the_root_of_the_fan_in) {
  Target target = target_with("gain = 2\nbias = 0.5");
  std::vector<double> deviations;
  for (const auto& [inputs, nodes] : {std::pair{5UL, 3UL}, {3UL, 2UL}, {2UL, 2UL}}) {
    deviations.insert(deviations.end(), inputs * nodes, 2 / std::sqrt(inputs));
    deviations.insert(deviations.end(), nodes, 0.5);
  }
  deviations.push_back(5);  // the likelihood's offset
  Rng rng(1);
  const std::vector<double> position = test::normals(deviations.size(), rng);
  double expected = 0;
  for (std::size_t i = 0; i < position.size(); ++i) {
    expected += std::log(pdf(boost::math::normal(0, deviations[i]), position[i]));
  }
  BOOST_TEST(std::abs(target.point_at(position).log_prior - expected) < 1e-10);
}

BOOST_AUTO_TEST_CASE(variances_are_inferred_for_each_layer_or_each_input) {
  BOOST_TEST(degrees_of(target_with("infer = true")) == (std::vector<double>{4, 4, 4, 4, 1, 1, 4}));
  const Target by_input = target_with("ard = true");
  BOOST_TEST(degrees_of(by_input) == (std::vector<double>{0.5, 0.5, 0.5, 0.5, 0.5, 0, 0, 0, 0, 0}));
  const NormalGroup& second = by_input.groups()[1];
  BOOST_TEST(second.members == (std::vector<std::size_t>{1, 6, 11}));
  BOOST_TEST(second.variance.scale == 0.2 / 400, boost::test_tools::tolerance(1e-12));
  BOOST_TEST(second.variance.name == "input_weights_variance[x2]");
}
