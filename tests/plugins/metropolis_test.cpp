// The random-walk samplers, annealing and sce-ua: what can be checked in a moment.
#include <boost/test/unit_test.hpp>
#include <cmath>

#include "bann/annealing.hpp"
#include "bann/driver.hpp"
#include "bann/error.hpp"
#include "bann/initialiser.hpp"
#include "bann/plugin.hpp"
#include "bann/support/convergence.hpp"
#include "bann/support/linear_algebra.hpp"
#include "bann/support/statistics.hpp"
#include "helpers.hpp"

namespace {

using namespace bann;

template <class Interface>
auto make(const std::string& toml, typename Interface::Context& context) {
  return test::registry().create<Interface>(Value::parse(toml), context);
}

Target network() {
  return test::target_of("data = { method = 'ar9', rows = 40 }\nmodel.hidden = 1");
}

/// y = a / 1000 · (1 − exp(−1000 b t)) at step t: bounded, badly scaled and sequential.
class Filling : public Model {
 public:
  Filling() {
    layout_.add({.name = "a"});
    layout_.add({.name = "b"});
    layout_.lower = {10, 0};
    layout_.upper = {5000, 1e-3};
    layout_.sequential = true;
    layout_.spin_up = 3;
  }
  const Layout& layout() const override { return layout_; }
  void predict(std::span<const double> p, const Rows& /*rows*/, std::span<double> out) override {
    if (p[0] < 10 || p[0] > 5000 || p[1] < 0 || p[1] > 1e-3)
      throw std::logic_error("out of bounds");
    double level = 0;
    const double share = 1 - std::exp(-1000 * p[1]);
    for (double& output : out) output = level += share * (p[0] / 1000 - level);
  }

 private:
  Layout layout_;
};

/// Noise-free data from a = 2000 and b = 0.0001.
Target filling() {
  static const Registry registry = [] {
    Registry made = Registry::installed();
    made.add<Filling>({.name = "filling"});
    return made;
  }();
  Rows rows(30, 0);
  for (std::size_t t = 0; t < 30; ++t) rows.edit_target()[t] = 2 * (1 - std::exp(-0.1 * (t + 1)));
  rows.edit_target()[0] = 50;  // within the spin-up, so it must not count
  return {registry,
          Value::parse("model.method = 'filling'\nprior.method = 'uniform'\n"
                       "likelihood = { method = 'gaussian', variance = 0.01 }"),
          std::make_shared<Dataset>(Dataset::of(rows))};
}

}  // namespace

BOOST_AUTO_TEST_CASE(schedules_follow_their_formulas_and_end_within_warmup) {
  const auto printed = make<Annealing>("method = 'geometric'\nrate = 5e-5", {60000});
  BOOST_CHECK_CLOSE(printed->temperature(1000), 15 * std::pow(1 - 5e-5, 1000), 1e-8);
  BOOST_TEST(printed->temperature(54159) > 1);
  BOOST_TEST(printed->temperature(54160) == 1);
  BOOST_CHECK_THROW(make<Annealing>("method = 'geometric'\nrate = 5e-5", {54000}), InputError);
  BOOST_CHECK_THROW(make<Annealing>("method = 'linear'", {0}), InputError);

  BOOST_CHECK_CLOSE(make<Annealing>("method = 'geometric'", {400})->temperature(100),
                    std::sqrt(15.0), 1e-8);
  BOOST_CHECK_CLOSE(make<Annealing>("method = 'linear'", {400})->temperature(100), 8.0, 1e-8);
  for (const std::string name : {"geometric", "linear"}) {
    BOOST_TEST(make<Annealing>("fraction = 1\nmethod = '" + name + "'", {9})->temperature(8) == 1);
  }
}

BOOST_AUTO_TEST_CASE(variances_are_held_for_the_period_and_no_longer) {
  Target target = network();
  const auto sampler = make<Sampler>(
      "method = 'adaptive-metropolis'\nheld_period = 20\nheld_noise_variance = 3", target);
  Rng rng;
  Point point = target.point_at(std::vector<double>(target.dimension(), 0.1));
  begin(*sampler, target, point, 100, rng);
  for (int i = 1; i <= 20; ++i) {  // the variances that step i uses
    BOOST_TEST(point.variances.back() == 3);
    BOOST_TEST(point.variances.front() == 1);
    advance(*sampler, target, point, rng);
  }
  BOOST_TEST(point.variances.back() != 3);
}

BOOST_AUTO_TEST_CASE(the_chapters_scale_is_fixed_but_for_the_temperature) {
  Target target = network();
  const auto sampler = make<Sampler>(
      "method = 'adaptive-metropolis'\ntune_scale = false\ninitial_period = 50", target);
  Rng rng;
  Point point = target.point_at(std::vector<double>(target.dimension(), 0.1));
  begin(*sampler, target, point, 300, rng);
  std::size_t iteration = 0;
  for (const auto& [temperature, factor] : {std::pair{16.0, 1.0}, {4.0, 0.5}, {1.0, 1.0}}) {
    target.set_beta(1 / temperature);
    target.refresh(point);
    for (int i = 0; i < 100; ++i) {
      sampler->adapt(point, advance(*sampler, target, point, rng), {iteration++, 300}, rng);
    }
    double scale = 0;
    sampler->statistics({&scale, 1});
    BOOST_CHECK_CLOSE(scale, factor * 2.4 / std::sqrt(6.0), 1e-9);
  }
}

BOOST_AUTO_TEST_CASE(bounded_parameters_of_very_different_scales_match_quadrature) {
  Target target = filling();
  double total = 0;
  std::vector<double> exact(2);
  for (int i = 160; i < 260; ++i) {
    for (int j = 20; j < 100; ++j) {
      const double a = 10.0 * i;
      const double b = 2e-6 * j;
      const double density = std::exp(target.point_at(std::vector{a, b}).log_density);
      total += density;
      support::add_scaled(density, std::vector{a, b}, exact);
    }
  }
  // The plain walk cannot follow the parameters' correlation, and needs more steps.
  for (const auto& [toml, steps] :
       {std::pair{"method = 'adaptive-metropolis'", 14000U}, {"method = 'metropolis'", 50000U}}) {
    Driver driver(Value::parse(toml), target);
    Rng rng;
    Point point = target.point_at(std::vector{5000.0, 1e-3});  // in a corner
    driver.start(point, 4000, rng);
    std::vector<std::vector<double>> draws(2);
    for (std::size_t i = 0; i < steps; ++i) {
      driver.iterate(point, rng);
      for (std::size_t k = 0; k < 2 && i >= 4000; ++k) draws[k].push_back(point.position[k]);
    }
    for (std::size_t k = 0; k < 2; ++k) {
      BOOST_TEST(support::ess_mean(draws[k], 1) > 100);
      BOOST_TEST(std::abs(support::mean(draws[k]) - exact[k] / total) <
                 4 * support::standard_error(draws[k], 1));
    }
  }
}

BOOST_AUTO_TEST_CASE(sce_ua_finds_the_known_optimum_of_a_bounded_sequential_model) {
  Target target = filling();
  for (const std::string early : {"false", "true"}) {
    Rng rng;
    const Start start =
        make<Initialiser>(
            "method = 'sce-ua'\nstarts = 1\nevaluations = 1500\nearly_stopping = " + early, target)
            ->initialise(2, rng);
    BOOST_CHECK_CLOSE(start.fit[0], 2000.0, 0.1);
    BOOST_CHECK_CLOSE(start.fit[1], 1e-4, 0.1);
    BOOST_TEST(start.findings.figures[0].panels[0].series.size() == (early == "true" ? 3U : 1U));
  }
}

BOOST_AUTO_TEST_CASE(options_that_cannot_work_are_refused) {
  Target target = network();
  for (const char* toml :
       {"method = 'metropolis'\nstep_size = [1, 2]", "method = 'metropolis'\ncentre = 0",
        "method = 'metropolis'\nproposal = 'independence'\ncentre = 0",
        "method = 'adaptive-metropolis'\nheld_noise_variance = 1",
        "method = 'adaptive-metropolis'\nheld_period = 5\nvariances = 'integrated'"}) {
    BOOST_CHECK_THROW(make<Sampler>(toml, target), InputError);
  }
}
