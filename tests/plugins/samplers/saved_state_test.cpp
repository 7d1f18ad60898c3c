// A sampler that is rebuilt from its saved state, again and again, makes the same chain.
#include <boost/test/unit_test.hpp>

#include "bann/driver.hpp"
#include "helpers.hpp"

using namespace bann;

namespace {

/// A chain's point, random stream and results, some time after its warm-up.
std::string final_state(const std::string& settings, std::size_t warmup, bool interrupted) {
  Target target = test::target_of(R"(
    data = { method = "teacher", rows = 40, hidden = 1, dimensions = 2 }
    model = { method = "mlp", hidden = 3 }
    prior = { method = "ard", levels = 2 })");
  std::vector<double> first(target.layout().size());
  Rng rng(3);
  rng.normals(first);
  Point point;
  const auto started = [&] {
    Driver driver(Value::parse("sampler = { method = " + settings + " }")["sampler"], target);
    point = target.point_at(first);
    Rng starting(4);
    driver.start(point, warmup, starting);
    return driver;
  };
  Driver driver = started();
  for (std::size_t i = 0; i < warmup + (warmup / 2); ++i) {
    driver.iterate(point, rng);
    if (!interrupted || i % (warmup / 10) != 1) continue;
    Archive saved;
    saved(driver, point);
    driver = started();
    Archive{saved.bytes()}(driver, point);
  }
  BOOST_TEST(driver.warm(), settings);
  Archive end;
  end(point.position, point.variances, rng);
  for (Result& result : driver.sampler().results()) end(result);
  return end.bytes();
}

}  // namespace

BOOST_AUTO_TEST_CASE(each_sampler_goes_on_as_if_never_stopped) {
  // Each warm-up is long enough to pass through every phase of the sampler's adaptation.
  const std::map<std::string, std::size_t> warmups{
      {"'mala'", 200},
      {"'hmc', steps = 10", 200},
      {"'nuts', max_depth = 4", 200},
      {"'metropolis'", 800},
      {"'metropolis', proposal = 'asymmetric'", 800},
      {"'adaptive-metropolis', held_period = 250", 800},
      {"'scam'", 40},
      {"'linear-gibbs'", 40},
      {"'reversible-jump'", 40},
      {"'evolutionary'", 40},
      {"'dream-zs', keep_growing = true", 40},
      {"'hybrid-sir', particles = 8", 40},
      {"'bic-search', steps = 4, sampler = 'adaptive-metropolis'", 40},
      {"'parallel-tempering', rungs = 4, sampler = 'mala'", 80},
      {"'smc', particles = 20, moves = 2, sampler = 'adaptive-metropolis'", 80}};
  for (const auto& [settings, warmup] : warmups) {
    BOOST_TEST((final_state(settings, warmup, true) == final_state(settings, warmup, false)),
               settings);
  }
}
