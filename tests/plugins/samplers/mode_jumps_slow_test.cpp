// curvature-hmc on a posterior with two modes of unlike mass, shape and noise, which no trajectory
// joins: one node must choose between the two sides of a plateau.
#include <fmt/core.h>

#include <array>
#include <boost/test/unit_test.hpp>
#include <cmath>

#include "bann/support/convergence.hpp"
#include "bann/support/linear_algebra.hpp"
#include "bann/support/statistics.hpp"
#include "helpers.hpp"

namespace {

using namespace bann;

std::string plateau(const test::Folder& folder) {
  constexpr int rows = 150;
  std::string text = "x,y\n";
  for (int i = 0; i < rows; ++i) {
    const double x = -2 + (4.0 * i / (rows - 1));
    text += fmt::format("{},{}\n", x, std::tanh(6 * (x + 1)) - (1.11 * std::tanh(2 * (x - 1))));
  }
  return "data = { file = '" + folder.write("plateau.csv", text) +
         "', target = 'y', split = { train = 1.0 } }\nmodel.hidden = 1\n"
         "prior = { method = 'hierarchical', degrees = 30, scale = 16, output_deviation = 2 }\n";
}

bool rises(double weight, double output_weight) { return weight * output_weight > 0; }

/// By the midpoint rule in the hidden weight, which is taken to be positive, and the bias. Each
/// cell's output layer is integrated on a grid about its least-squares fit.
double mass_of_rising_side(Target target) {
  target.set_integrated(true);
  const auto x = target.rows().input(0);
  const auto y = target.rows().target();
  const auto count = static_cast<double>(y.size());
  std::array<std::vector<double>, 2> log_masses;
  std::vector<double> node(y.size());
  for (int cell = 0; cell < 60 * 120; ++cell) {
    const double weight = 0.4 * ((cell % 60) + 0.5);
    const double bias = 0.4 * (std::floor(cell / 60.0) - 59.5);
    for (size_t i = 0; i < y.size(); ++i) node[i] = std::tanh((weight * x[i]) + bias);
    const double centre = support::mean(node);
    for (double& value : node) value -= centre;
    const double squares = support::dot(node, node);
    if (squares < 1) continue;  // the node is constant, and fits nothing
    const double fitted = support::dot(node, y) / squares;
    for (int i = -5; i <= 5; ++i) {
      for (int j = -5; j <= 5; ++j) {
        const double output = fitted + (0.8 * i / std::sqrt(squares));
        const double level = (0.8 * j / std::sqrt(count)) - (output * centre);
        const Point point = target.point_at(std::vector{weight, bias, output, level});
        log_masses.at(rises(weight, output) ? 1 : 0)
            .push_back(point.log_density - (std::log(squares) / 2));
      }
    }
  }
  return 1 /
         (1 + std::exp(support::log_sum_exp(log_masses[0]) - support::log_sum_exp(log_masses[1])));
}

std::vector<double> sides(const Run& run) {
  const auto weights = run.positions.column(0);
  const auto outputs = run.positions.column(2);
  std::vector<double> result;
  result.reserve(weights.size());
  for (size_t i = 0; i < weights.size(); ++i) {
    result.push_back(rises(weights[i], outputs[i]) ? 1 : 0);
  }
  return result;
}

}  // namespace

BOOST_AUTO_TEST_CASE(jumps_give_each_mode_its_mass) {
  const test::Folder folder;
  const std::string problem = plateau(folder) + "chains = { count = 4, draws = 15000 }\n";
  const double exact = mass_of_rising_side(test::target_of(problem));
  BOOST_TEST(std::abs(exact - 0.5) > 0.1);
  BOOST_TEST(std::abs(exact - 0.5) < 0.45);
  for (const std::string collapse : {"true", "false"}) {
    const auto side = sides(test::sample(
        problem + "sampler = { method = 'curvature-hmc', output_moves = false, collapse = " +
        collapse + " }"));
    const double error = support::standard_error(side, 4);
    BOOST_TEST_MESSAGE(support::mean(side) << " ± " << error << " against " << exact);
    BOOST_TEST(error < 0.006);
    BOOST_TEST(std::abs(support::mean(side) - exact) < 4 * error);
  }

  // Without jumps, a chain hardly ever changes side.
  const auto side = sides(test::sample(
      problem + "sampler = { method = 'curvature-hmc', output_moves = false, jumps = 0 }"));
  double changes = 0;
  for (size_t i = 1; i < side.size(); ++i) changes += std::abs(side[i] - side[i - 1]);
  BOOST_TEST(changes < 20);
}
