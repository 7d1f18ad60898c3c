// The likelihoods of classes, counts, censored rows and several targets, against Boost's
// distributions and numerical integrals.
#include <fmt/core.h>

#include <boost/math/distributions/negative_binomial.hpp>
#include <boost/math/distributions/poisson.hpp>
#include <boost/test/unit_test.hpp>
#include <cmath>
#include <numbers>
#include <numeric>

#include "bann/support/statistics.hpp"
#include "derivatives.hpp"
#include "helpers.hpp"

namespace {

using namespace bann;
using std::size_t;
using Vector = std::vector<double>;
namespace tools = boost::test_tools;

Dataset data_of(const Rows& rows, size_t classes = 0) {
  Dataset data = Dataset::of(rows);
  for (size_t c = 0; c < classes; ++c) data.classes.push_back(std::to_string(c));
  for (size_t k = 1; k < rows.targets(); ++k) {
    data.other_targets.push_back({"y" + std::to_string(k), {}, Vector(rows.size())});
  }
  return data;
}

std::unique_ptr<Likelihood> likelihood_of(const std::string& toml, const Dataset& data) {
  return test::registry().create<Likelihood>(Value::parse(toml), data);
}

/// Every pattern of gaps and limits comes up, and the rows do not fill their last vector.
Rows awkward_rows(size_t targets, bool censored, Rng& rng) {
  Rows rows(71, 2, targets, censored);
  for (size_t k = 0; k < 2 + targets; ++k) rng.normals(rows.edit_input(k));
  for (size_t i = 0; i < rows.size(); ++i) {
    rows.edit_follows()[i] = i % 9 != 0 ? 1 : 0;
    for (size_t k = 0; k < targets; ++k) {
      if (censored) rows.edit_censoring(k)[i] = static_cast<double>(rng.below(3)) - 1;
      if (targets > 1 && rng.below(5) == 0) rows.edit_target(k)[i] = NAN;
    }
  }
  return rows;
}

/// Through a network, so that the fused pass is checked in both precisions.
void check_gradient(const std::string& toml, const Dataset& data, Rng& rng) {
  const Value settings = Value::parse("model = 'mlp'\nprior = 'gaussian'\n[likelihood]\n" + toml);
  Target target(test::registry(), settings, std::make_shared<Dataset>(data));
  Point point = target.point_at(test::normals(target.dimension(), rng, 0.4));
  const auto density = [&](const Vector& position) {
    Point moved = point;
    moved.position = position;
    target.evaluate(moved);
    return moved.log_density;
  };
  const Vector expected = test::central_differences(density, point.position);
  for (const Precision precision : {Precision::single, Precision::full}) {
    target.evaluate_with_gradient(point, precision);
    BOOST_TEST(test::close(point.gradient, expected, precision == Precision::full ? 1e-6 : 1e-4),
               toml);
  }
  Vector outputs(target.layout().outputs * data.train.size());
  Vector shares(data.train.size());
  target.model().predict(target.model_parameters(point.position), data.train, outputs);
  target.likelihood().pointwise(target.likelihood_parameters(point.position, {}), data.train,
                                outputs, shares);
  BOOST_TEST(std::reduce(shares.begin(), shares.end()) == point.log_likelihood,
             tools::tolerance(1e-10));
}

double normal_density(double z) { return std::exp(-z * z / 2) / std::sqrt(2 * std::numbers::pi); }

}  // namespace

BOOST_AUTO_TEST_CASE(gradients_match_differences) {
  Rng rng;
  const std::string heteroscedastic = "method = 'heteroscedastic'\nfloor = 0.3\nmax_ratio = 5\n";
  for (const std::string& toml : std::vector<std::string>{
           "method = 'gaussian'", "method = 'gaussian'\nvariance = 0.5", "method = 'student-t'",
           heteroscedastic, heteroscedastic + "degrees = 4",
           heteroscedastic + "infer_shape = true"}) {
    check_gradient(toml, data_of(awkward_rows(1, true, rng)), rng);
    check_gradient(toml, data_of(awkward_rows(4, true, rng)), rng);
  }
  check_gradient("method = 'heteroscedastic-ar1'", data_of(awkward_rows(1, true, rng)), rng);
  for (const auto& [name, values, classes] : {std::tuple("bernoulli", 2, 2),
                                              {"categorical", 5, 5},
                                              {"poisson", 9, 0},
                                              {"negative-binomial", 3000, 0}}) {
    Rows rows = awkward_rows(1, false, rng);
    for (double& y : rows.edit_target()) y = static_cast<double>(rng.below(values));
    check_gradient(fmt::format("method = '{}'", name), data_of(rows, classes), rng);
  }
}

BOOST_AUTO_TEST_CASE(counts_agree_with_boost_from_rare_to_huge) {
  Rows row(1, 1);
  for (const double dispersion : {0.0, 1e-4, 0.3, 8.0}) {
    const auto counts = likelihood_of(
        dispersion == 0 ? "method = 'poisson'" : "method = 'negative-binomial'", data_of(row));
    const Vector own(dispersion == 0 ? 0 : 1, std::log(dispersion));
    const double size = 1 / (dispersion + 1e-8);
    for (const double mean : {0.01, 2.5, 60.0, 70.0, 900.0, 3e5}) {
      const auto check = [&](const auto& exact) {
        for (const double probability : {1e-4, 0.025, 0.5, 0.975, 0.9999}) {
          double log_mass = 0;
          counts->quantiles(own, row, Vector{std::log(mean)}, probability, row.edit_target());
          counts->pointwise(own, row, Vector{std::log(mean)}, {&log_mass, 1});
          const double count = row.target()[0];
          BOOST_TEST(cdf(exact, count) >= probability);
          BOOST_TEST((count == 0 || cdf(exact, count - 1) < probability));
          BOOST_TEST(std::exp(log_mass) == pdf(exact, count), tools::tolerance(1e-7));
        }
      };
      if (dispersion == 0) check(boost::math::poisson(mean));
      if (dispersion > 0) check(boost::math::negative_binomial(size, size / (size + mean)));
    }
  }
}

BOOST_AUTO_TEST_CASE(a_pair_of_targets_scores_as_the_bivariate_normal_does) {
  constexpr double rho = 0.7;
  constexpr double first = -0.4;
  constexpr double second = 0.3;
  Rows rows(5, 1, 2, true);
  std::ranges::fill(rows.edit_target(0), first);
  std::ranges::copy(Vector{second, NAN, second, second, NAN}, rows.edit_target(1).begin());
  std::ranges::copy(Vector{0, 0, -1, -1, 1}, rows.edit_censoring(0).begin());
  rows.edit_censoring(1)[3] = -1;
  Vector found(rows.size());
  likelihood_of("method = 'gaussian'\nvariance = 1", data_of(rows))
      ->pointwise(Vector{std::atanh(rho)}, rows, Vector(2 * rows.size()), found);

  const double rest = std::sqrt(1 - (rho * rho));
  const auto first_below_given = [&](double z) {
    return normal_density(z) * support::normal_cdf((first - (rho * z)) / rest);
  };
  double both_below = 0;
  constexpr double step = 1e-3;
  for (int i = 0; i < 8000; ++i)
    both_below += step * first_below_given(second - ((i + 0.5) * step));
  const auto exactly = tools::tolerance(1e-12);
  BOOST_TEST(std::exp(found[0]) ==
                 normal_density(first) * normal_density((second - (rho * first)) / rest) / rest,
             exactly);
  BOOST_TEST(std::exp(found[1]) == normal_density(first), exactly);
  BOOST_TEST(std::exp(found[2]) == first_below_given(second), exactly);
  BOOST_TEST(std::exp(found[3]) == both_below, tools::tolerance(0.01));  // the one approximation
  BOOST_TEST(std::exp(found[4]) == support::normal_cdf(-first), exactly);
}

BOOST_AUTO_TEST_CASE(a_limit_far_out_in_a_tail_keeps_its_digits) {
  Rows rows(3, 1, 1, true);
  std::ranges::copy(Vector{-29.9, -30.1, -1e4}, rows.edit_target().begin());
  std::ranges::fill(rows.edit_censoring(), -1);
  Vector found(rows.size());
  likelihood_of("method = 'gaussian'\nvariance = 1", data_of(rows))
      ->pointwise({}, rows, Vector(3), found);
  for (size_t i = 0; i < rows.size(); ++i) {
    const long double tail = std::erfc(-rows.target()[i] / std::numbers::sqrt2_v<long double>) / 2;
    const double mills = -5e7 - std::log(1e4 * std::sqrt(2 * std::numbers::pi));
    BOOST_TEST(found[i] == (i < 2 ? static_cast<double>(std::log(tail)) : mills),
               tools::tolerance(1e-11));
  }
}
