// A model with no outputs, which gives its whole posterior itself.
#include <boost/test/unit_test.hpp>
#include <cmath>
#include <numbers>

#include "bann/support/statistics.hpp"
#include "helpers.hpp"

namespace bann::test {
namespace {

/// The precision τ of targets that are N(0, 1/τ), under an exponential prior with mean 1. With n
/// rows whose squares sum to Q, its posterior is gamma, with shape 1 + n/2 and rate 1 + Q/2.
class PrecisionOfTargets : public Model {
 public:
  PrecisionOfTargets(const Options& /*options*/, const Dataset& data) {
    for (const double y : data.train.target()) {
      shape_ += 0.5;
      rate_ += y * y / 2;
    }
    layout_.add({"precision"});
    layout_.lower = {0};
    layout_.upper = {INFINITY};
    layout_.has_outputs = false;
  }
  const Layout& layout() const override { return layout_; }
  void predict(std::span<const double> /*parameters*/, const Rows& /*rows*/,
               std::span<double> /*outputs*/) override {}
  double log_density(std::span<const double> parameters, std::span<double> /*gradient*/) override {
    return ((shape_ - 1) * std::log(parameters[0])) - (rate_ * parameters[0]);
  }

 private:
  Layout layout_;
  double shape_ = 1;
  double rate_ = 1;
};

Experiment experiment_with(const Folder& folder, const std::vector<std::string>& sets) {
  std::string csv = "x,y\n";
  for (int i = 0; i < 40; ++i) csv += std::to_string(i * i % 17) + (i % 2 == 0 ? ",2\n" : ",-2\n");
  const std::string toml = R"(
model = "precision"
data = { file = "y.csv", target = "y", inputs = ["x"], scaling = "none", split = { train = 1.0 } }
chains = { count = 2, warmup = 500, draws = 1000, thin = 5 }
)";
  folder.write("y.csv", csv);
  Registry own = registry();
  own.add<PrecisionOfTargets>({.name = "precision"});
  return {Value::parse(toml, folder / "e.toml"), "e", sets, own};
}

}  // namespace

BOOST_AUTO_TEST_CASE(it_gets_its_data) {
  const Folder folder;
  const Experiment experiment = experiment_with(folder, {});
  const double shape = 21;
  const double rate = 81;
  BOOST_TEST(worst_moment_error(experiment.sample(experiment.runs()[0]), {shape / rate},
                                {shape / (rate * rate)}) < 4);

  const Study study = run_study(experiment, {.directory = folder / "out", .threads = 1});
  BOOST_TEST_REQUIRE(study.runs[0].done(), study.runs[0].message);
  BOOST_TEST(study.runs[0].number("train_rows") == 40);
  const Experiment fewer = experiment_with(folder, {"data.split.train=0.5"});
  BOOST_TEST(fewer.runs()[0].fingerprint != experiment.runs()[0].fingerprint);
}

BOOST_AUTO_TEST_CASE(the_reference_prior_is_normalised_within_the_bounds) {
  const Folder folder;
  const Experiment experiment = experiment_with(folder, {});
  Target target = experiment.target(experiment.runs()[0]);
  constexpr double width = 0.01;
  double mass = 0;
  for (int i = 0; i < 3000; ++i) {
    mass += width * std::exp(target.point_at(std::vector{(i + 0.5) * width}).log_prior);
  }
  BOOST_TEST(std::abs(mass - 1) < 1e-6);

  Rng rng;
  std::vector<double> draws(4000);
  for (double& draw : draws) draw = target.draw_from_prior(rng).position[0];
  const double error = std::sqrt(support::variance(draws) / static_cast<double>(draws.size()));
  BOOST_TEST(std::abs(support::mean(draws) - (3 * std::sqrt(2 / std::numbers::pi))) < 4 * error);
}

}  // namespace bann::test
