// The rival samplers against answers found without them: closed forms, enumeration, plain Monte
// Carlo from the prior, and exact evidence.

#include <fmt/format.h>

#include <bit>
#include <boost/test/unit_test.hpp>
#include <cmath>

#include "bann/diagnostic.hpp"
#include "bann/support/convergence.hpp"
#include "bann/support/linear_algebra.hpp"
#include "bann/support/statistics.hpp"
#include "helpers.hpp"
#include "skips.hpp"

using namespace bann;
using Vector = std::vector<double>;

namespace {

const std::string linear = R"(
data = { method = 'friedman', rows = 30, irrelevant = 1 }
model = { method = 'linear' }
likelihood = { method = 'gaussian', variance = 0.4 }
)";
const std::string conjugate = linear + "prior = { method = 'gaussian', variance = 0.5 }\n";

/// So few rows that draws from the prior can stand for the posterior, once weighted.
std::string tiny_network(std::size_t hidden) {
  return fmt::format(R"(
data = {{ method = 'teacher', rows = 10, hidden = 2, dimensions = 1, noise = 0.3 }}
model = {{ method = 'mlp', hidden = {} }}
likelihood = {{ method = 'gaussian', variance = 0.8 }}
prior = {{ method = 'gaussian' }}
)",
                     hidden);
}

std::string with(const std::string& sampler, std::size_t warmup, std::size_t draws,
                 std::size_t thin) {
  return fmt::format("sampler = {{ {} }}\nchains = {{ warmup = {}, draws = {}, thin = {} }}\n",
                     sampler, warmup, draws, thin);
}

Findings structure_of(const Run& run) {
  Rng rng;
  return test::registry().create<Diagnostic>("structure", NoContext{})->diagnose(run, rng);
}

Vector column(const Findings& findings, const std::string& name, const std::string& heading) {
  const auto table = std::ranges::find(findings.tables, name, &Table::name);
  BOOST_REQUIRE(table != findings.tables.end());
  const std::size_t index = std::ranges::find(table->columns, heading) - table->columns.begin();
  Vector values;
  for (const auto& row : table->rows) values.push_back(std::get<double>(row.at(index)));
  return values;
}

void check_mean(const Vector& draws, std::size_t chains, double expected, double its_error = 0) {
  const double error = std::hypot(support::standard_error(draws, chains), its_error);
  BOOST_TEST_MESSAGE(support::mean(draws) << " ± " << error << " against " << expected);
  BOOST_TEST(std::abs(support::mean(draws) - expected) < 4 * error);
  BOOST_TEST(error < 0.02 * expected);
}

struct Weighted {
  double log_evidence = 0;
  double misfit = 0;  ///< the posterior mean
  double misfit_error = 0;
  double error = 0;  ///< of the log evidence
};

/// Importance sampling from the prior; `thin` may set some of each draw's weights to zero.
Weighted from_prior(Target target, const std::function<void(Vector&, Rng&)>& thin = {}) {
  constexpr std::size_t count = 400'000;
  Rng rng(11);
  Vector weights;
  Vector misfits;
  for (std::size_t s = 0; s < count; ++s) {
    Point point = target.draw_from_prior(rng);
    if (thin) thin(point.position, rng);
    target.evaluate(point);
    weights.push_back(std::exp(point.log_likelihood));
    misfits.push_back(point.misfit);
  }
  const double total = support::mean(weights) * count;
  Weighted result{std::log(total / count), support::dot(weights, misfits) / total};
  for (std::size_t s = 0; s < count; ++s) {
    result.misfit_error += std::pow(weights[s] * (misfits[s] - result.misfit) / total, 2);
  }
  result.misfit_error = std::sqrt(result.misfit_error);
  result.error = std::sqrt(support::variance(weights) * count) / total;
  return result;
}

/// ln N(y | 0, noise · I + Z Zᵀ), Z being a column of ones and the inputs in `subset`, scaled.
double log_evidence_of_subset(const Rows& rows, unsigned subset, double variance) {
  support::Matrix covariance(rows.size(), rows.size());
  for (std::size_t i = 0; i < rows.size(); ++i) covariance(i, i) = 0.4;
  support::add_outer(1, Vector(rows.size(), 1), covariance);
  for (std::size_t k = 0; k < rows.inputs(); ++k) {
    if (((subset >> k) & 1U) != 0) support::add_outer(variance, rows.input(k), covariance);
  }
  support::Cholesky factor;
  BOOST_REQUIRE(factor.factor(covariance));
  Vector y(rows.target().begin(), rows.target().end());
  factor.solve_lower(y);
  return -0.5 * (factor.log_determinant() + support::dot(y, y));
}

}  // namespace

BOOST_AUTO_TEST_CASE(a_conjugate_posterior_is_recovered) {
  const test::Conjugate exact = test::conjugate_answer(test::target_of(conjugate));
  for (const std::string& settings :
       {with("method = 'scam'", 500, 4000, 2), with("method = 'linear-gibbs'", 10, 4000, 1),
        with("method = 'dream-zs', pairs = 2", 1500, 4000, 20),
        with("method = 'dream-zs', snooker = 0.95, keep_growing = true, members = 3", 4000, 2000,
             20),
        with("method = 'evolutionary', indicators = false, population = 4", 2000, 2000, 20)}) {
    const Run run = test::sample(conjugate + settings);
    BOOST_TEST(test::worst_moment_error(run, exact.mean, exact.variance) < 4, settings);
    BOOST_TEST(structure_of(run).tables.empty());
  }
}

BOOST_AUTO_TEST_CASE(hybrid_sir_without_drift_finds_a_linear_models_mean) {
  const std::string problem = R"(
data = { method = 'friedman', rows = 500 }
model = { method = 'linear' }
prior = { method = 'gaussian' }
likelihood = { method = 'gaussian', variance = 0.3 }
)";
  const test::Conjugate exact = test::conjugate_answer(test::target_of(problem));
  const Run run =
      test::sample(problem + "sampler = { method = 'hybrid-sir', drift = 0, kalman_drift = 0 }");
  for (std::size_t i = 0; i < exact.mean.size(); ++i) {
    // A Kalman filter is exact here but for its start, whose share falls as the variance does.
    BOOST_TEST(std::abs(support::mean(run.positions.column(i)) - exact.mean[i]) <
               4 * exact.variance[i]);
  }
}

BOOST_AUTO_TEST_CASE(dream_zs_weighs_the_modes_of_a_mixture) {
  for (const std::size_t dimension : {2, 10}) {
    const Run run =
        test::sample(fmt::format("model = {{ method = 'mixture', dimension = {} }}\n", dimension) +
                     with("method = 'dream-zs'", 5000, 4000, 50 * dimension));
    Vector lower = run.positions.column(0);
    for (double& x : lower) x = x < 0 ? 1 : 0;
    check_mean(lower, 4, 1.0 / 3);
  }
}

BOOST_AUTO_TEST_CASE(linear_gibbs_agrees_with_weighted_prior_draws) {
  const Weighted exact = from_prior(test::target_of(tiny_network(2)));
  for (const std::string blocks : {"nodes", "all"}) {
    const Run run =
        test::sample(tiny_network(2) +
                     with("method = 'linear-gibbs', blocks = '" + blocks + "'", 1000, 4000, 3));
    check_mean(run.statistics.column("misfit"), 4, exact.misfit, exact.misfit_error);
  }
}

BOOST_AUTO_TEST_CASE(reversible_jump_agrees_with_weighted_prior_draws) {
  const Findings found = structure_of(
      test::sample(tiny_network(3) + with("method = 'reversible-jump'", 500, 5000, 2)));
  const Vector factors = column(found, "sizes", "log_bayes_factor");
  const Vector errors = column(found, "sizes", "log_bayes_factor_error");
  std::vector<Weighted> exact;
  for (const std::size_t size : {1, 2, 3}) {
    exact.push_back(from_prior(test::target_of(tiny_network(size))));
  }
  const Weighted& best = exact.at(std::ranges::find(factors, 0) - factors.begin());
  for (std::size_t j = 0; j < 3; ++j) {
    BOOST_TEST(std::abs(factors[j] - (exact[j].log_evidence - best.log_evidence)) <
               4 * std::hypot(errors[j], exact[j].error, best.error));
    BOOST_TEST(errors[j] < 0.06);
  }
}

BOOST_AUTO_TEST_CASE(reversible_jump_matches_the_exact_evidence_of_the_bump) {
  const std::string file = test::source_path("tests/fixtures/bump.csv");
  const auto check = [&](const std::string& prior, const Vector& exact, std::size_t thin) {
    const Findings found = structure_of(
        test::sample("data = { file = " + Value(file).toml() +
                     ", target = 'y', scaling = 'none', split = { train = 1.0 } }\n"
                     "likelihood = { degrees = 0.1, scale = 0.01 }\n"  // that of the exact values
                     "model = { method = 'mlp', hidden = 5 }\nprior = { method = '" +
                     prior + "' }\n" + with("method = 'reversible-jump'", 2000, 4000, thin)));
    const Vector factors = column(found, "sizes", "log_bayes_factor");
    for (std::size_t j = 1; j < exact.size(); ++j) {
      const double factor = factors[j + 1] - factors[1];
      BOOST_TEST_MESSAGE(prior << ", " << j + 2 << " nodes against 2: " << factor);
      BOOST_TEST(std::abs(factor - (exact[j] - exact[0])) < 0.2);
    }
  };
  // From two nodes up, by brute-force integration.
  check("gaussian", {-18.46, -17.48, -16.92}, 4);
  check("hierarchical", {-24.03, -23.70}, 10);
}

BOOST_AUTO_TEST_CASE(evolutionary_includes_inputs_as_enumeration_does) {
  const Run run =
      test::sample(linear + "prior = { method = 'hierarchical' }\n" +
                   with("method = 'evolutionary', population = 4, rate = 2", 2000, 3000, 30));
  const Rows& rows = run.target.rows();
  const Variance hyperprior = run.target.groups().front().variance;
  Vector exact(rows.inputs());
  double total = 0;
  for (unsigned subset = 0; subset < 1U << rows.inputs(); ++subset) {
    // The variance is integrated on a grid in its log. With no inputs it integrates to 1.
    double weight = subset == 0 ? std::exp(log_evidence_of_subset(rows, 0, 0)) : 0;
    for (int node = -50; subset > 0 && node < 70; ++node) {
      const double variance = std::exp(node / 4.0);
      weight += variance / 4 *
                std::exp(hyperprior.log_density(variance) +
                         log_evidence_of_subset(rows, subset, variance));
    }
    weight *= std::pow(2, std::popcount(subset)) / std::tgamma(std::popcount(subset) + 1);
    total += weight;
    for (std::size_t k = 0; k < exact.size(); ++k) exact[k] += ((subset >> k) & 1U) * weight;
  }
  const Findings found = structure_of(run);
  const Vector shares = column(found, "inclusion", "probability");
  const Vector errors = column(found, "inclusion", "std_error");
  for (std::size_t k = 0; k < exact.size(); ++k) {
    BOOST_TEST_MESSAGE(shares[k] << " ± " << errors[k] << " against " << exact[k] / total);
    BOOST_TEST(std::abs(shares[k] - (exact[k] / total)) < 4 * std::fmax(errors[k], 0.001));
  }
}

BOOST_AUTO_TEST_CASE(evolutionary_agrees_with_weighted_prior_draws_of_thinned_networks) {
  // Six connections; at a rate of 2, there are m with probability ∝ C(6, m) 2ᵐ / m!.
  const Vector ways{1, 12, 30, 80.0 / 3, 10, 1.6, 4.0 / 45};
  const Weighted exact = from_prior(test::target_of(tiny_network(2)), [&](Vector& w, Rng& rng) {
    std::size_t count = 0;
    for (double rest = rng.uniform() * 7 * support::mean(ways); (rest -= ways[count]) > 0;) ++count;
    const std::vector<std::size_t> order = rng.permutation(6);
    for (std::size_t k = count; k < 6; ++k) w[order[k]] = 0;
  });
  const Run run = test::sample(
      tiny_network(2) + with("method = 'evolutionary', population = 4, rate = 2", 2000, 3000, 20));
  check_mean(run.statistics.column("misfit"), 4, exact.misfit, exact.misfit_error);
}

BOOST_AUTO_TEST_CASE(bic_search_keeps_friedmans_five_inputs_and_drops_five_more) {
  const Run run = test::sample(R"(
data = { method = 'friedman', irrelevant = 5 }
model = { method = 'mlp', hidden = 7 }
init = { method = 'levenberg-marquardt', starts = 2 }
sampler = { method = 'bic-search', steps = 100, fits = 2, sampler = 'linear-gibbs' }
chains = { count = 1, warmup = 100, draws = 20 }
)");
  const Vector shares = column(structure_of(run), "inclusion", "probability");
  BOOST_REQUIRE(shares.size() == 10);
  for (std::size_t k = 0; k < 10; ++k) {
    BOOST_TEST(std::abs(shares[k] - (k < 5 ? 1 : 0)) < 0.01);
    BOOST_TEST((run.positions[19][k] != 0) == (k < 5));
  }
  // The draws are of the smaller network, put in its right place: they fit as well as the noise.
  const double spread = run.target.data().target_scale.spread;
  BOOST_TEST(run.statistics.column("misfit").back() * spread * spread / 1216 < 1.25);
}

BOOST_AUTO_TEST_CASE(dream_zs_agrees_with_adaptive_metropolis_on_gr4j,
                     *test::needs_shared("data/cotter.csv")) {
  const std::string file = test::shared_path("data/cotter.csv");
  const std::string problem = "model = { method = 'gr4j', units = 'ML/day', area = 129 }\n";
  const std::string data = "[data]\nfile = " + Value(file).toml() + R"(
target = '410730_Q'
inputs = ['410730_P', '410730_PET']
from = 2012-01-01
transform = { 410730_Q = 'log' }
)";
  const Run dream = test::sample(problem + with("method = 'dream-zs'", 1000, 500, 10) + data);
  const Run adaptive =
      test::sample(problem + with("method = 'adaptive-metropolis'", 2000, 500, 6) + data);
  for (std::size_t i = 0; i < 4; ++i) {
    const Vector reference = adaptive.positions.column(i);
    const Vector draws = dream.positions.column(i);
    const double error =
        std::hypot(support::standard_error(draws, 4), support::standard_error(reference, 4));
    BOOST_TEST(std::abs(support::mean(draws) - support::mean(reference)) < 4 * error);
    BOOST_TEST(std::abs(std::log(support::variance(draws) / support::variance(reference))) < 0.4);
  }
}
