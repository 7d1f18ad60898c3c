// The likelihoods that score blocks of rows: against closed forms, and fused with a network.
#include <boost/math/distributions/normal.hpp>
#include <boost/math/distributions/students_t.hpp>
#include <boost/test/unit_test.hpp>
#include <cmath>
#include <numeric>

#include "derivatives.hpp"
#include "helpers.hpp"
#include "instruction_sets.hpp"

namespace {

using namespace bann;
using std::size_t;
using test::close;
using test::normals;
using Vector = std::vector<double>;

const std::string heteroscedastic = "method = 'heteroscedastic'\n";
const std::vector<std::string> fused_likelihoods{
    heteroscedastic,
    heteroscedastic + "floor = 0.7",
    heteroscedastic + "floor = 0.2\ndegrees = 4",
    heteroscedastic + "floor = 0.2\ninfer_shape = true",
    "method = 'student-t'",
    "method = 'student-t'\nfreedom = 3"};

std::unique_ptr<Likelihood> likelihood_of(const std::string& toml, const Dataset& data) {
  return test::registry().create<Likelihood>(Value::parse(toml), data);
}

/// A network and a likelihood. A position holds the network's parameters, then the likelihood's.
struct Pair {
  Pair(const std::string& toml, const std::string& activation, size_t count, Rng& rng)
      : rows(test::random_rows(count, 3, rng)),
        data(Dataset::of(rows)),
        likelihood(likelihood_of(toml, data)),
        model(test::registry().create<Model>(
            Value::parse("method = 'mlp'\nhidden = [5, 3]\nactivation = '" + activation + "'"),
            data)) {
    model->provide_outputs(likelihood->outputs());
    size = model->layout().size();
    position = normals(size + likelihood->parameters().size(), rng, 0.4);
  }

  double row_by_row(std::span<const double> at) const {
    Vector outputs(likelihood->outputs() * rows.size());
    model->predict(at.first(size), rows, outputs);
    Vector shares(rows.size());
    likelihood->pointwise(at.subspan(size), rows, outputs, shares);
    return std::accumulate(shares.begin(), shares.end(), 0.0);
  }

  double fused(Vector& gradient, Precision precision) const {
    gradient.assign(position.size(), 0.0);
    const std::span at(position);
    return model->log_likelihood(at.first(size), rows, *likelihood, at.subspan(size),
                                 std::span(gradient).first(size), std::span(gradient).subspan(size),
                                 precision);
  }

  Rows rows;
  Dataset data;
  std::unique_ptr<Likelihood> likelihood;
  std::unique_ptr<Model> model;
  size_t size;
  Vector position;
};

/// Each function of the likelihood against those of `standard`, shifted and scaled.
template <class Distribution>
void check_closed_form(const std::string& options, const Distribution& standard) {
  Rng rng(1);
  const Rows rows = test::random_rows(21, 1, rng);
  Dataset data = Dataset::of(rows);
  data.target_scale = {.centre = 50, .spread = 4};
  const auto likelihood = likelihood_of(heteroscedastic + "floor = 2\n" + options, data);
  const Vector outputs = normals(42, rng);
  const Vector own{-0.3};
  Vector densities, probabilities, limits;
  for (size_t i = 0; i < 21; ++i) {
    const double scale = std::sqrt(0.25 + std::exp(2 * (outputs[21 + i] - 0.3)));
    const double z = (rows.target()[i] - outputs[i]) / scale;
    densities.push_back(std::log(pdf(standard, z) / scale));
    probabilities.push_back(cdf(standard, z));
    limits.push_back(outputs[i] + (scale * quantile(standard, 0.9)));
  }
  Vector found(21);
  likelihood->pointwise(own, rows, outputs, found);
  BOOST_TEST(close(found, densities, 1e-13));
  likelihood->distribution(own, rows, outputs, rows.target(), found);
  BOOST_TEST(close(found, probabilities, 1e-13));
  likelihood->quantiles(own, rows, outputs, 0.9, found);
  BOOST_TEST(close(found, limits, 1e-13));
  BOOST_TEST(close(Vector{likelihood->log_density(own, rows, outputs, {}, {})},
                   Vector{std::accumulate(densities.begin(), densities.end(), 0.0)}, 1e-13));
}

}  // namespace

BOOST_AUTO_TEST_CASE(heteroscedastic_errors_are_shifted_and_scaled_normals_or_ts) {
  check_closed_form("", boost::math::normal());
  check_closed_form("degrees = 3", boost::math::students_t(3));
}

BOOST_AUTO_TEST_CASE(shaped_errors_have_a_density_that_is_the_slope_of_their_distribution) {
  const auto likelihood = likelihood_of(heteroscedastic + "infer_shape = true", {});
  const Vector own{0, 0, std::atanh(0.3)};  // a power of 1.5 and a skew of 0.3
  const Vector outputs{2, 0};
  Rows row(1, 1);
  const auto below = [&](const Vector& value) {
    Vector probability(1);
    likelihood->distribution(own, row, outputs, value, probability);
    return probability[0];
  };
  for (const double z : {-3.0, -0.4, 0.0, 1.0, 3.5}) {
    const double probability = cdf(boost::math::normal(), z);
    // Jones and Pewsey's (2009) quantile, with δ = 2/3 and ε = 0.2, less its median.
    const double bent = std::sinh((std::asinh(z) + 0.2) * 1.5) - std::sinh(0.3);
    const Vector value{2 + (bent / (1.5 * std::cosh(0.3)))};
    Vector found(1);
    likelihood->quantiles(own, row, outputs, probability, found);
    BOOST_TEST(close(found, value, 1e-11));
    BOOST_TEST(close(Vector{below(value)}, Vector{probability}, 1e-12));
    row.edit_target()[0] = value[0];
    likelihood->pointwise(own, row, outputs, found);
    BOOST_TEST(close(Vector{std::exp(found[0])}, test::central_differences(below, value), 1e-6));
  }
}

BOOST_AUTO_TEST_CASE(heteroscedastic_curvature_is_the_mean_square_of_the_slopes) {
  constexpr size_t count = 4000;  // of evenly spaced quantiles
  for (const std::string options : {"floor = 0.5", "floor = 0.5\ndegrees = 4"}) {
    Rows rows(count, 1);
    const auto likelihood = likelihood_of(heteroscedastic + options, Dataset::of(rows));
    const Vector own{-0.2};
    const Vector outputs(2 * count, 0.1);
    for (size_t i = 0; i < count; ++i) {
      likelihood->quantiles(own, Rows(1, 1), Vector(2, 0.1), (i + 0.5) / count,
                            rows.edit_target().subspan(i, 1));
    }
    Vector slopes(2 * count), own_slope(1), curvature(4 * count), expected(4);
    likelihood->log_density(own, rows, outputs, slopes, own_slope);
    for (size_t i = 0; i < count; ++i) {
      for (size_t k = 0; k < 4; ++k) {
        expected[k] += slopes[(k / 2 * count) + i] * slopes[(k % 2 * count) + i] / count;
      }
    }
    likelihood->curvature(own, rows, outputs, curvature);
    const Vector found{curvature[0], curvature[count], curvature[2 * count], curvature[3 * count]};
    BOOST_TEST(close(found, expected, 1e-2), options);
  }
}

BOOST_AUTO_TEST_CASE(the_fused_pass_is_the_sum_of_the_rows_and_has_its_gradient) {
  test::for_each_instruction_set([] {
    Rng rng(2);
    for (const std::string& toml : fused_likelihoods) {
      for (const auto& [activation, count] : {std::pair{"tanh", 3}, std::pair{"silu", 611}}) {
        const Pair pair(toml, activation, count, rng);
        const Vector expected{pair.row_by_row(pair.position)};
        const Vector slopes = test::central_differences(
            [&](const Vector& at) { return pair.row_by_row(at); }, pair.position);
        Vector gradient;
        BOOST_TEST(close(Vector{pair.fused(gradient, Precision::full)}, expected, 1e-13), toml);
        BOOST_TEST(close(gradient, slopes, 1e-7), toml);
        BOOST_TEST(close(Vector{pair.fused(gradient, Precision::single)}, expected, 1e-5), toml);
        BOOST_TEST(close(gradient, slopes, 1e-4), toml);
      }
    }
  });
}

BOOST_AUTO_TEST_CASE(single_precision_stays_finite_for_extreme_outputs_and_keeps_nan) {
  test::for_each_instruction_set([] {
    for (const std::string options : {"", "degrees = 3", "floor = 1", "infer_shape = true"}) {
      const auto likelihood = likelihood_of(heteroscedastic + options, {});
      const auto is_finite = [&](float location, float log_scale) {
        alignas(64) const std::array<float, 32> targets{};
        alignas(64) std::array<float, 64> outputs{};
        outputs[1] = outputs[16] = location;
        outputs[32 + 1] = outputs[32 + 16] = log_scale;
        const Vector own(likelihood->parameters().size(), 0.5);
        Vector own_slope(own.size());
        const RowBlock<float> block{17, targets.data(), 32, outputs.data(), 32};
        const bool finite = std::isfinite(likelihood->score(own, block, own_slope));
        BOOST_TEST((!finite ||
                    std::isfinite(std::accumulate(outputs.begin(), outputs.end(), own_slope[0]))));
        return finite;
      };
      for (const float location : {0.0F, 1.0F, -1e30F}) {
        for (const float log_scale : {-1e30F, -100.0F, 0.0F, 100.0F, 1e30F}) {
          BOOST_TEST(is_finite(location, log_scale), location << ", " << log_scale);
        }
      }
      BOOST_TEST(!is_finite(NAN, 0));
      BOOST_TEST(!is_finite(0, NAN));
    }
  });
}

BOOST_AUTO_TEST_CASE(a_fit_too_fine_for_single_precision_is_scored_in_double) {
  Rng rng(3);
  Pair pair(heteroscedastic, "tanh", 50, rng);
  Vector outputs(100);
  pair.model->predict(std::span(pair.position).first(pair.size), pair.rows, outputs);
  for (size_t i = 0; i < 50; ++i) pair.rows.edit_target()[i] = outputs[i] + (1e-6 * rng.normal());
  Vector gradient;
  pair.position.back() = std::log(1e-6);
  BOOST_TEST(pair.fused(gradient, Precision::single) == pair.fused(gradient, Precision::full));
}
