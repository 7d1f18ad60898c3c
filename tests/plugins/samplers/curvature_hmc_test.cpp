// curvature-hmc and mode-search: refusals, saved state and cost.
#include <boost/test/unit_test.hpp>

#include "bann/error.hpp"
#include "bann/initialiser.hpp"
#include "helpers.hpp"

using namespace bann;

BOOST_AUTO_TEST_CASE(auto_falls_back_for_a_model_without_curvature) {
  Target network = test::target_of("data = { method = 'ar9', rows = 40 }\nmodel = 'mlp'");
  Target banana = test::target_of("model.method = 'banana'");
  const auto chosen = [](Target& target) {
    return test::registry().resolve<Sampler>("auto", target).settings["method"].text();
  };
  BOOST_TEST(chosen(network) == "curvature-hmc");
  BOOST_TEST(chosen(banana) == "nuts");
  BOOST_CHECK_THROW(test::registry().create<Sampler>("curvature-hmc", banana), Refusal);

  Rng rng(1);
  const auto search = test::registry().create<Initialiser>("mode-search", banana);
  BOOST_TEST(search->initialise(2, rng).modes.empty());
  BOOST_TEST(search->start_of(0, rng).size() == banana.dimension());
}

// A sampler rebuilt from its state at every iteration: through a tour of modes, the fitting of
// charts, and jumps, and then with a wide layer's metric.
BOOST_AUTO_TEST_CASE(its_state_is_complete) {
  constexpr std::size_t warmup = 480;
  Target target = test::target_of("data = { method = 'friedman', rows = 60 }\nmodel.hidden = 2");
  Value settings = Value::parse("method = 'curvature-hmc'\ngradients = 40");
  const auto chain = [&](bool interrupted) {
    Rng rng(1);
    const Point first = target.point_at(std::vector(target.dimension(), 0.3));
    std::unique_ptr<Sampler> sampler;
    const auto start = [&] {
      Point point = first;
      Rng unused(2);
      sampler = test::registry().create<Sampler>(settings, target);
      sampler->know_modes(std::vector(1, std::vector(target.dimension(), 9.0)));
      begin(*sampler, target, point, warmup, unused);
      return point;
    };
    Point point = start();
    for (std::size_t i = 0; i < warmup + 20; ++i) {
      const Transition transition = advance(*sampler, target, point, rng);
      if (i < warmup) sampler->adapt(point, transition, {i, warmup}, rng);
      if (!interrupted) continue;
      Archive saved;
      sampler->state(saved);
      start();
      Archive restored(saved.bytes());
      sampler->state(restored);
    }
    return point.position;
  };
  BOOST_TEST(chain(true) == chain(false));
  settings.set("dense_limit", 0);
  BOOST_TEST(chain(true) == chain(false));
}

BOOST_AUTO_TEST_CASE(thousands_of_parameters_need_no_matrix) {
  Target target =
      test::target_of("data = { method = 'friedman', rows = 40 }\nmodel.hidden = [50, 50]");
  Rng rng(1);
  std::vector<double> position(target.dimension());
  for (double& value : position) value = 0.1 * rng.normal();
  Point point = target.point_at(position);
  const auto sampler = test::registry().create<Sampler>("auto", target);
  begin(*sampler, target, point, 8, rng);
  for (std::size_t i = 0; i < 8; ++i) {
    sampler->adapt(point, advance(*sampler, target, point, rng), {i, 8}, rng);
  }
  Archive saved;
  sampler->state(saved);
  BOOST_TEST(target.dimension() > 2000U);
  BOOST_TEST(saved.bytes().size() < 10 * sizeof(double) * target.dimension());
  BOOST_TEST(point.position != position);
}
