#include <boost/test/unit_test.hpp>
#include <cmath>
#include <numbers>

#include "bann/driver.hpp"
#include "bann/error.hpp"
#include "bann/support/bridge.hpp"
#include "bann/support/particles.hpp"
#include "bann/support/statistics.hpp"
#include "helpers.hpp"

using namespace bann;

namespace {

/// x ~ N(centre, 2²) and y ~ N((x − centre)² / 4, 0.1²): a thin, bent ridge of mass 1.
struct Ridge {
  double centre = 0;
  std::vector<double> draw(Rng& rng) const {
    const double x = rng.normal();
    return {centre + (2 * x), (x * x) + (0.1 * rng.normal())};
  }
  double log_density(std::span<const double> at) const {
    const double x = (at[0] - centre) / 2;
    return -(((x * x) + std::pow((at[1] - (x * x)) / 0.1, 2)) / 2) -
           std::log(0.4 * std::numbers::pi);
  }
};

/// Bridges a density that is 3 times the ridge at 0 plus the ridge at 40, from chains at `centres`.
support::Bridged bridge_ridges(const std::vector<double>& centres) {
  Rng rng;
  const auto log_posterior = [](std::span<const double> at) {
    return support::log_sum_exp(
        std::vector{std::log(3) + Ridge{0}.log_density(at), Ridge{40}.log_density(at)});
  };
  std::vector<support::CurvedNormal> references(centres.size());
  for (std::size_t c = 0; c < centres.size(); ++c) {
    support::Matrix draws(1000, 2);
    for (std::size_t i = 0; i < draws.rows; ++i)
      std::ranges::copy(Ridge{centres[c]}.draw(rng), draws.row(i).begin());
    BOOST_REQUIRE(references[c].fit(draws));
  }
  std::vector<support::Basin> basins(centres.size());
  for (std::size_t c = 0; c < centres.size(); ++c) {
    basins[c].log_references = support::Matrix(1000, centres.size());
    for (std::size_t i = 0; i < 1000; ++i) {
      const auto at = Ridge{centres[c]}.draw(rng);
      basins[c].log_posterior.push_back(log_posterior(at));
      for (std::size_t r = 0; r < centres.size(); ++r)
        basins[c].log_references(i, r) = references[r].log_density(at);
      const auto proposed = references[c].draw(rng);
      basins[c].at_reference.push_back(log_posterior(proposed) -
                                       references[c].log_density(proposed));
    }
  }
  return support::bridge_basins(basins);
}

const char* const network = R"(
  data = { method = "teacher", rows = 20, hidden = 1, dimensions = 2 }
  model = { hidden = 1 }
)";

}  // namespace

BOOST_AUTO_TEST_CASE(bridge_averages_chains_of_one_mode_and_adds_distinct_modes) {
  const auto both = bridge_ridges({0, 0, 40, 40});
  BOOST_TEST(std::abs(both.mass.value - std::log(4)) < 4 * both.mass.error);
  BOOST_TEST(both.mass.error < 0.05);
  BOOST_TEST(both.overlap > 0.5);  // a plain normal's would be about 0.2
  BOOST_TEST(both.unconfirmed == 0);
  BOOST_TEST(std::abs(bridge_ridges({0, 0, 40}).unconfirmed - 0.25) < 0.05);
}

BOOST_AUTO_TEST_CASE(jackknife_of_a_mean_is_its_standard_error) {
  const std::vector<double> values{1, 2, 4, 9};
  const auto without = [&](std::size_t first, std::size_t end) {
    return first == end ? 4 : (16 - values[first]) / 3;
  };
  const support::LogMass mean = support::jackknife(4, 4, without);
  BOOST_TEST(mean.value == 4);
  BOOST_TEST(std::abs(mean.error - std::sqrt(support::variance(values) / 4)) < 1e-12);
  BOOST_TEST(std::isinf(support::jackknife(4, 8, without).error));
}

BOOST_AUTO_TEST_CASE(a_missing_value_or_a_large_error_is_never_reliable) {
  BOOST_TEST(support::judged({-3, 0.1}, {}, "").reliable);
  BOOST_TEST(!support::judged({-3, 0.6}, {}, "").reliable);
  BOOST_TEST(!support::judged({-3, NAN}, {}, "").reliable);
  BOOST_TEST(!support::judged({-INFINITY, 0.1}, {}, "").reliable);
}

BOOST_AUTO_TEST_CASE(resampling_gives_each_particle_its_share) {
  Rng rng;
  const std::vector<double> log_weights{std::log(3), -INFINITY, 0, -INFINITY};
  auto chosen = support::resample(log_weights, 4, rng);
  std::ranges::sort(chosen);
  BOOST_TEST(chosen == (std::vector<std::size_t>{0, 0, 0, 2}));
  BOOST_TEST(std::abs(support::effective_share(log_weights) - 0.4) < 1e-12);
}

BOOST_AUTO_TEST_CASE(a_particle_method_cannot_be_tempered) {
  Target target = test::target_of(network);
  for (const std::string inner : {"'smc'", "'hybrid-sir'"}) {
    const Value settings = Value::parse("method = 'parallel-tempering'\nsampler = " + inner);
    BOOST_CHECK_THROW(Driver(settings, target), Refusal);
  }
}

BOOST_AUTO_TEST_CASE(particles_cannot_share_a_sampler_that_keeps_a_population) {
  Target target = test::target_of(network);
  const auto create = [&](const std::string& inner) {
    return test::registry().create<Sampler>(Value::parse("method = 'smc'\nsampler = " + inner),
                                            target);
  };
  BOOST_CHECK_THROW(create("'parallel-tempering'"), Refusal);
  BOOST_CHECK_THROW(create("{ method = 'evolutionary', indicators = false }"), Refusal);
  BOOST_CHECK_NO_THROW(create("'dream-zs'"));
}
