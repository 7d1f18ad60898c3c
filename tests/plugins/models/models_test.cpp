// The network kernel against a scalar reference in long double, on every instruction set, and every
// model's derivatives against finite differences.
#include <algorithm>
#include <boost/test/unit_test.hpp>
#include <cmath>
#include <limits>
#include <numeric>

#include "bann/error.hpp"
#include "derivatives.hpp"
#include "helpers.hpp"
#include "instruction_sets.hpp"

namespace {

using namespace bann;
using std::size_t;
using test::close;
using test::for_each_instruction_set;
using test::normals;
using test::random_rows;
using Vector = std::vector<double>;
using Exact = long double;

const std::vector<std::string> activations{"tanh", "logistic", "softplus", "relu", "silu"};

std::unique_ptr<Model> model_of(const std::string& toml, const Rows& rows = {}) {
  return test::registry().create<Model>(Value::parse(toml), Dataset::of(rows));
}

struct Shape {
  size_t rows, inputs;
  std::vector<size_t> hidden;
  std::string activation;
  size_t outputs = 1;

  std::string toml() const {
    std::string text = "method = 'mlp'\nactivation = '" + activation + "'\nhidden = [";
    for (const size_t nodes : hidden) text += std::to_string(nodes) + ",";
    return text + "]";
  }
};

Exact activate(const std::string& name, Exact x) {
  if (name == "tanh") return std::tanh(x);
  if (name == "logistic") return 1 / (1 + std::exp(-x));
  if (name == "relu") return std::max(x, 0.0L);
  if (name == "silu") return x / (1 + std::exp(-x));
  return std::max(x, 0.0L) + std::log1p(std::exp(-std::abs(x)));
}

Vector reference_outputs(const Shape& shape, const Vector& parameters, const Rows& rows) {
  Vector outputs(shape.outputs * rows.size());
  for (size_t row = 0; row < rows.size(); ++row) {
    std::vector<Exact> values(shape.inputs);
    for (size_t k = 0; k < shape.inputs; ++k) values[k] = rows.input(k)[row];
    auto next = parameters.begin();
    for (const size_t nodes : shape.hidden) {
      std::vector<Exact> above(nodes);
      for (Exact& sum : above) {
        for (const Exact value : values) sum += *next++ * value;
      }
      for (Exact& sum : above) sum = activate(shape.activation, sum + *next++);
      values = above;
    }
    for (size_t k = 0; k < shape.outputs; ++k) {
      Exact sum = parameters[parameters.size() - shape.outputs + k];
      for (const Exact value : values) sum += *next++ * value;
      outputs[k * rows.size() + row] = static_cast<double>(sum);
    }
  }
  return outputs;
}

/// The Jacobian by central differences of the outputs, and all other derivatives from that.
void check_derivatives(Model& model, Vector parameters, const Rows& rows) {
  const size_t count = rows.size();
  const size_t size = parameters.size();
  Vector outputs(count);
  Vector differences;
  for (double& parameter : parameters) {
    Vector below(count);
    const double kept = std::exchange(parameter, parameter - 1e-5);
    model.predict(parameters, rows, below);
    parameter = kept + 1e-5;
    model.predict(parameters, rows, outputs);
    parameter = kept;
    for (size_t i = 0; i < count; ++i) differences.push_back((outputs[i] - below[i]) / 2e-5);
  }
  Vector jacobian(size * count);
  model.jacobian(parameters, rows, jacobian);
  BOOST_TEST(close(jacobian, differences, 1e-8));
  Vector basis(model.layout().linear * count);
  model.basis(parameters, rows, basis);
  BOOST_TEST(close(basis, std::span(jacobian).last(basis.size()), 1e-15));

  model.predict(parameters, rows, outputs);
  Vector weights(count);
  Vector expected(size);
  double squares = 0;
  for (size_t i = 0; i < count; ++i) {
    weights[i] = 2 * (outputs[i] - rows.target()[i]);
    squares += weights[i] * weights[i] / 4;
    for (size_t p = 0; p < size; ++p) expected[p] += weights[i] * jacobian[p * count + i];
  }
  Vector gradient(size, 7.0);
  model.backpropagate(parameters, rows, weights, gradient);
  BOOST_TEST(close(gradient, expected, 1e-12));
  for (const Precision precision : {Precision::full, Precision::single, Precision::full}) {
    const double tolerance = precision == Precision::full ? 1e-12 : 2e-5;
    gradient.assign(size, 7.0);
    const double fused = model.squared_error(parameters, rows, gradient, precision);
    BOOST_TEST(std::abs(fused - squares) <= tolerance * squares);
    BOOST_TEST(model.squared_error(parameters, rows, {}, precision) == fused);
    BOOST_TEST(close(gradient, expected, tolerance));
  }
}

}  // namespace

BOOST_AUTO_TEST_CASE(networks_of_every_shape_match_the_reference) {
  const std::vector<Shape> shapes{
      {1, 1, {1}, "tanh"},          {31, 2, {2}, "logistic"},       {288, 5, {6}, "tanh"},
      {613, 3, {4}, "softplus"},    {33, 8, {50}, "tanh"},          {70, 19, {7}, "tanh"},
      {601, 4, {5, 3}, "logistic"}, {97, 2, {3, 9, 2}, "softplus"}, {65, 7, {10, 10}, "tanh"},
      {45, 3, {5}, "relu"},         {50, 2, {7, 4}, "relu"},        {130, 2, {3}, "silu"},
      {601, 3, {4, 5}, "silu"}};
  for_each_instruction_set([&] {
    Rng rng(1);
    for (const Shape& shape : shapes) {
      BOOST_TEST_CONTEXT(shape.toml()) {
        const Rows rows = random_rows(shape.rows, shape.inputs, rng);
        const auto model = model_of(shape.toml(), rows);
        const Vector parameters = normals(model->layout().size(), rng, 0.6);
        Vector outputs(rows.size());
        model->predict(parameters, rows, outputs);
        BOOST_TEST(close(outputs, reference_outputs(shape, parameters, rows), 1e-14));
        check_derivatives(*model, parameters, rows);
      }
    }
  });
}

BOOST_AUTO_TEST_CASE(networks_of_several_outputs_match_the_reference) {
  const std::vector<Shape> shapes{{1, 1, {1}, "tanh", 2},
                                  {70, 3, {5}, "relu", 2},
                                  {613, 2, {4, 3}, "silu", 3},
                                  {4200, 1, {2}, "tanh", 2},
                                  {40, 2, {3, 7, 2}, "softplus", 10}};
  for_each_instruction_set([&] {
    Rng rng(7);
    for (const Shape& shape : shapes) {
      BOOST_TEST_CONTEXT(shape.toml()) {
        const Rows rows = random_rows(shape.rows, shape.inputs, rng);
        const auto model = model_of(shape.toml(), rows);
        BOOST_REQUIRE(model->provide_outputs(shape.outputs));
        const Vector parameters = normals(model->layout().size(), rng, 0.6);
        Vector outputs(shape.outputs * rows.size());
        model->predict(parameters, rows, outputs);
        BOOST_TEST(close(outputs, reference_outputs(shape, parameters, rows), 1e-14));

        const Vector weights = normals(outputs.size(), rng);
        const auto weighted = [&](const Vector& at) {
          model->predict(at, rows, outputs);
          return std::inner_product(weights.begin(), weights.end(), outputs.begin(), 0.0);
        };
        Vector gradient(parameters.size(), 7.0);
        model->backpropagate(parameters, rows, weights, gradient);
        BOOST_TEST(close(gradient, test::central_differences(weighted, parameters), 1e-7));
        const auto squares = [&](const Vector& at) {
          return model->squared_error(at, rows, {}, Precision::full);
        };
        model->squared_error(parameters, rows, gradient, Precision::single);
        BOOST_TEST(close(gradient, test::central_differences(squares, parameters), 2e-5));
      }
    }
  });
}

BOOST_AUTO_TEST_CASE(activations_keep_their_relative_accuracy_from_tiny_to_huge) {
  Vector points{0};
  for (int i = -300; i <= 300; ++i) points.push_back(std::pow(10.0, i));
  for (int i = 1; i < 2000; ++i) points.push_back(i * 0.0123);
  Rows rows(points.size(), 1);
  std::ranges::copy(points, rows.edit_input(0).begin());
  for_each_instruction_set([&] {
    for (const std::string& name : activations) {
      const auto model = model_of(Shape{0, 1, {1}, name}.toml(), rows);
      for (const double sign : {1.0, -1.0}) {
        Vector outputs(rows.size());
        model->predict(Vector{sign, 0, 1, 0}, rows, outputs);
        size_t wrong = 0;
        for (size_t i = 0; i < points.size(); ++i) {
          const Exact expected = activate(name, sign * points[i]);
          // In an exponential tail, rounding the argument alone costs |x| units in the last place.
          const bool tail = name != "tanh" && sign < 0;
          const Exact allowed = 1e-15 * std::abs(expected) * (tail ? 1 + points[i] / 4 : 1);
          wrong += std::abs(outputs[i] - expected) <= allowed + (tail ? 1e-200 : 0) ? 0 : 1;
        }
        BOOST_TEST(wrong == 0U, name << " is wrong at " << wrong << " points of sign " << sign);
      }
    }
  });
}

BOOST_AUTO_TEST_CASE(single_precision_serves_tiny_and_huge_input_weights) {
  for_each_instruction_set([] {
    Rng rng(2);
    const Rows rows = random_rows(100, 1, rng);
    const auto model = model_of("method = 'mlp'\nhidden = 1", rows);
    for (const Vector& parameters : {Vector{1e-12, 1e-13, 1e12, 0}, Vector{1e20, 0, 1, 0}}) {
      const double full = model->squared_error(parameters, rows, {}, Precision::full);
      const double single = model->squared_error(parameters, rows, {}, Precision::single);
      BOOST_TEST(std::abs(single - full) < 1e-5 * full);
    }
  });
}

BOOST_AUTO_TEST_CASE(nan_comes_out_where_it_went_in_and_leaves_no_trace) {
  constexpr double nan = std::numeric_limits<double>::quiet_NaN();
  for_each_instruction_set([] {
    for (const std::string& name : activations) {
      Rng rng(3);
      Rows rows = random_rows(40, 2, rng);
      const auto model = model_of(Shape{0, 2, {2, 2}, name}.toml(), rows);
      const Vector parameters = normals(model->layout().size(), rng);
      Vector gradient(parameters.size());
      for (size_t p = 0; p < parameters.size(); ++p) {
        Vector spoilt = parameters;
        spoilt[p] = nan;
        BOOST_TEST(std::isnan(model->squared_error(spoilt, rows, gradient, Precision::full)));
        BOOST_TEST(std::isnan(model->squared_error(spoilt, rows, gradient, Precision::single)));
      }
      check_derivatives(*model, parameters, rows);
      rows.edit_input(1)[17] = nan;
      Vector outputs(40);
      model->predict(parameters, rows, outputs);
      for (size_t i = 0; i < 40; ++i) BOOST_TEST(std::isnan(outputs[i]) == (i == 17));
    }
  });
}

BOOST_AUTO_TEST_CASE(declared_symmetries_leave_the_outputs_alone) {
  Rng rng(4);
  const Rows rows = random_rows(20, 3, rng);
  const auto model = model_of("method = 'mlp'\nhidden = [4, 2]", rows);
  const auto& nodes = model->layout().nodes;
  BOOST_REQUIRE(nodes.size() == 6U);
  Vector parameters = normals(model->layout().size(), rng);
  const double before = model->squared_error(parameters, rows, {}, Precision::full);
  for (const auto part : {&Node::incoming, &Node::outgoing}) {
    for (const size_t p : nodes[1].*part) parameters[p] *= -1;
    for (const size_t p : nodes[5].*part) parameters[p] *= -1;
    for (size_t i = 0; i < (nodes[0].*part).size(); ++i) {
      std::swap(parameters[(nodes[0].*part)[i]], parameters[(nodes[3].*part)[i]]);
    }
  }
  BOOST_TEST(std::abs(model->squared_error(parameters, rows, {}, Precision::full) - before) <
             1e-11);
  BOOST_CHECK_THROW(model_of("method = 'mlp'\nhidden = []", rows), InputError);
}

BOOST_AUTO_TEST_CASE(the_linear_model_is_a_weighted_sum) {
  Rng rng(5);
  const Rows rows = random_rows(37, 2, rng);
  const auto model = model_of("method = 'linear'", rows);
  const Vector parameters{2, -3, 0.5};
  Vector outputs(37);
  model->predict(parameters, rows, outputs);
  BOOST_TEST(std::abs(2 * rows.input(0)[36] - 3 * rows.input(1)[36] + 0.5 - outputs[36]) < 1e-14);
  check_derivatives(*model, parameters, rows);
}

BOOST_AUTO_TEST_CASE(test_targets_have_the_gradients_of_their_densities) {
  Rng rng(6);
  for (const std::string name : {"correlated-gaussian", "banana", "funnel", "mixture"}) {
    const auto model = model_of("dimension = 4\nmethod = '" + name + "'");
    const Vector x = normals(4, rng, 0.2);
    Vector gradient(4);
    Vector differences(4);
    model->log_density(x, gradient);
    for (size_t i = 0; i < 4; ++i) {
      for (const double step : {1e-6, -1e-6}) {
        Vector moved = x;
        moved[i] += step;
        differences[i] += model->log_density(moved, {}) / (2 * step);
      }
    }
    BOOST_TEST(close(gradient, differences, 1e-7), name);
  }
}

BOOST_AUTO_TEST_CASE(test_targets_integrate_to_one_and_to_their_known_moments) {
  for (const std::string name :
       {"'correlated-gaussian'", "'banana'", "'funnel'\nscale = 0.7", "'mixture'"}) {
    const auto model = model_of("dimension = 2\nmethod = " + name);
    const Layout& layout = model->layout();
    constexpr double step = 0.125;
    Vector sums(5);
    for (int i = -90; i <= 90; ++i) {
      for (int j = -320; j <= 200; ++j) {
        const std::array x{i * step, j * step};
        const double mass = std::exp(model->log_density(x, {})) * step * step;
        sums[4] += mass;
        for (size_t k = 0; k < 2; ++k) {
          const double square = std::pow(x[k] - layout.known_mean[k], 2);
          sums[k] += mass * (1 + x[k] - layout.known_mean[k]);
          sums[k + 2] += mass * square / layout.known_variance[k];
        }
      }
    }
    BOOST_TEST(close(sums, Vector(5, 1.0), 1e-5), name);
  }
}
