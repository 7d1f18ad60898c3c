// The optional parts of the interfaces, each through the smallest plugin that uses it.
#include <fmt/core.h>

#include <boost/math/distributions/poisson.hpp>
#include <boost/test/unit_test.hpp>
#include <cmath>
#include <numbers>
#include <numeric>

#include "bann/diagnostic.hpp"
#include "bann/error.hpp"
#include "bann/interrupt.hpp"
#include "bann/support/statistics.hpp"
#include "bann/text.hpp"
#include "helpers.hpp"

namespace bann::test {
namespace {

using boost::test_tools::tolerance;
using Span = std::span<const double>;
using Values = std::vector<double>;

/// Counts whose log mean is the output.
class Counted : public Likelihood {
 public:
  Support support() const override { return {.lower = 0, .discrete = true}; }
  bool independent_rows() const override { return true; }
  double log_density(Span own, const Rows& rows, Span outputs, std::span<double> gradient,
                     std::span<double> /*own_gradient*/) override {
    Values each(rows.size());
    pointwise(own, rows, outputs, each);
    for (std::size_t i = 0; i < gradient.size(); ++i) {
      gradient[i] = rows.target()[i] - std::exp(outputs[i]);
    }
    return std::reduce(each.begin(), each.end());
  }
  void pointwise(Span /*own*/, const Rows& rows, Span outputs, std::span<double> out) override {
    for (std::size_t i = 0; i < rows.size(); ++i) {
      const double y = rows.target()[i];
      out[i] = (y * outputs[i]) - std::exp(outputs[i]) - std::lgamma(y + 1);
    }
  }
  bool has_distribution() const override { return true; }
  void distribution(Span /*own*/, const Rows& rows, Span outputs, Span values,
                    std::span<double> out) override {
    constexpr int most = 100;  // far beyond every mean in these tests
    for (std::size_t i = 0; i < rows.size(); ++i) {
      const double mean = std::exp(outputs[i]);
      double term = std::exp(-mean);
      out[i] = 0;
      for (int k = 0; k <= values[i] && k < most; term *= mean / ++k) out[i] += term;
    }
  }
  bool has_curvature() const override { return true; }
  void curvature(Span /*own*/, const Rows& /*rows*/, Span outputs, std::span<double> out) override {
    std::ranges::transform(outputs, out.begin(), [](double x) { return std::exp(x); });
  }
};

/// τ² e^−τ, whose integral is 2, sampled as ln τ.
class GammaKernel : public Model {
 public:
  GammaKernel() {
    layout_.add({"log_tau"});
    layout_.constrained = {{"tau"}, {"powers", Role::other, {"power"}, {2}}};
    layout_.has_outputs = false;
    layout_.has_gradient = true;
    layout_.normalised = false;
  }
  const Layout& layout() const override { return layout_; }
  void predict(Span /*parameters*/, const Rows& /*rows*/, std::span<double> /*outputs*/) override {}
  double log_density(Span parameters, std::span<double> gradient) override {
    if (!gradient.empty()) gradient[0] = 3 - std::exp(parameters[0]);
    return (3 * parameters[0]) - std::exp(parameters[0]);
  }
  void constrain(Span parameters, std::span<double> out, Rng& /*rng*/) override {
    for (std::size_t k = 0; k < out.size(); ++k) out[k] = std::exp((k + 1) * parameters[0]);
  }

 private:
  Layout layout_;
};

/// Langevin steps on a quarter of the rows each (Welling and Teh 2011).
class MinibatchLangevin : public Sampler {
 public:
  static constexpr std::size_t steps = 5;
  MinibatchLangevin(const Options& /*options*/, Target& target) : target_(target) {}
  bool adjusted() const override { return false; }
  Transition step(Point& point, Rng& rng) override {
    constexpr double step_size = 2e-4;
    const Rows& rows = target_.rows();
    for (std::size_t s = 0; s < steps; ++s) {
      std::vector<std::size_t> batch = rng.permutation(rows.size());
      batch.resize(rows.size() / 4);
      target_.estimate_gradient(point, rows.select(batch));
      for (std::size_t p = 0; p < point.position.size(); ++p) {
        point.position[p] +=
            (step_size * point.gradient[p]) + (std::sqrt(2 * step_size) * rng.normal());
      }
    }
    return {1};
  }

 private:
  Target& target_;
};

/// A random walk on one coordinate, whose step is learnt from the spread between the chains alone.
class JointWalk : public Sampler {
 public:
  JointWalk(Target& target, std::size_t stop_at) : target_(target), stop_at_(stop_at) {}
  Transition step(Point& point, Rng& rng) override {
    Point proposal = point;
    proposal.position[0] += 2.4 * std::sqrt(variance_) * rng.normal();
    target_.evaluate(proposal);
    const bool accepted = rng.accept(proposal.log_density - point.log_density);
    if (accepted) point = proposal;
    return {accepted ? 1.0 : 0.0};
  }
  bool steps_together() const override { return true; }
  Values share(const Point& point) const override { return {point.position[0]}; }
  void adapt_together(std::span<const Values> shared, Warmup warmup) override {
    Values places;
    for (const Values& one : shared) places.push_back(one[0]);
    variance_ = std::lerp(variance_, support::variance(places), memory);
    if (warmup.iteration == stop_at_) set_stop_requested(true);
  }
  std::vector<Result> results() const override { return {{"variance", {variance_}}}; }
  void state(Archive& archive) override { archive(variance_); }

 private:
  static constexpr double memory = 0.01;
  Target& target_;
  std::size_t stop_at_;
  double variance_ = 5;
};

/// The joint walk asks for a stop at iteration `stop_at` of its warm-up.
Registry with_plugins(std::size_t stop_at) {
  Registry own = registry();
  own.add<Counted>({.name = "counted"});
  own.add<GammaKernel>({.name = "gamma-kernel"});
  own.add<MinibatchLangevin>({.name = "minibatch", .needs = {Need::minibatches}});
  own.add<Sampler>({.name = "joint"}, [stop_at](const Options& /*options*/, Target& target) {
    return std::make_unique<JointWalk>(target, stop_at);
  });
  return own;
}

Experiment experiment_of(const std::string& toml, const Folder& folder,
                         const std::vector<std::string>& sets = {},
                         std::size_t stop_at = SIZE_MAX) {
  return {Value::parse(toml, folder / "e.toml"), "e", sets, with_plugins(stop_at)};
}

/// 80 counts of mean exp(x + 1), under a linear model.
Experiment counts_experiment(const Folder& folder, const std::vector<std::string>& sets = {}) {
  Rng rng;
  std::string text = "x,y\n";
  for (int i = 0; i < 80; ++i) {
    const double x = rng.uniform(-1, 1);
    int count = 0;
    double time = -std::log(rng.uniform());
    for (; time < std::exp(x + 1); ++count) time -= std::log(rng.uniform());
    text += fmt::format("{},{}\n", x, count);
  }
  folder.write("rows.csv", text);
  return experiment_of(R"(
model = "linear"
likelihood = "counted"
prior = "gaussian"
init = "prior"
sampler = "nuts"
chains = { count = 2, warmup = 200, draws = 200 }
data = { file = "rows.csv", target = "y", inputs = ["x"], scaling = "none", split.train = 1.0 }
)",
                       folder, sets);
}

const char* const gamma_kernel = R"(
model = "gamma-kernel"
chains = { count = 4, warmup = 1000, draws = 1000, thin = 1 }
)";

StoredRun only_run(const Experiment& experiment, const std::string& directory,
                   std::size_t threads = 1) {
  StoredRun run = run_study(experiment, {.directory = directory, .threads = threads}).runs.front();
  BOOST_TEST_REQUIRE(run.done(), run.message);
  return run;
}

std::string draws_of(const StoredRun& run) {
  const std::string path = run.directory + "/exported.csv";
  std::FILE* file = std::fopen(path.c_str(), "w");
  BOOST_TEST_REQUIRE(file != nullptr);
  export_draws(run.directory, file);
  BOOST_TEST_REQUIRE(std::fclose(file) == 0);
  return read_file(path);
}

auto says(const std::string& words) {
  return [words](const InputError& error) { return contains(error.what(), words); };
}

}  // namespace

BOOST_AUTO_TEST_CASE(quantiles_of_counts_come_from_the_distribution_function) {
  using namespace boost::math::policies;
  using Poisson =
      boost::math::poisson_distribution<double, policy<discrete_quantile<integer_round_up>>>;
  const Values means{0.05, 1, 4, 30};
  Values outputs;
  for (const double mean : means) outputs.push_back(std::log(mean));
  for (const double probability : {0.001, 0.3, 0.5, 0.975}) {
    Values found(means.size());
    Counted().quantiles({}, Rows(means.size(), 0), outputs, probability, found);
    for (std::size_t i = 0; i < means.size(); ++i) {
      BOOST_TEST(found[i] == quantile(Poisson(means[i]), probability));
    }
  }
}

BOOST_AUTO_TEST_CASE(a_target_outside_the_support_is_refused) {
  const Folder folder;
  BOOST_CHECK_EXCEPTION(counts_experiment(folder, {"data.scaling='standard'"}), InputError,
                        says("takes whole numbers from 0"));
}

BOOST_AUTO_TEST_CASE(counts_have_sound_residuals) {
  const Folder folder;
  const Experiment experiment = counts_experiment(folder);
  const Run run = experiment.sample(experiment.runs().front());
  Rng rng;
  const Findings findings = registry().create<Diagnostic>("residuals", {})->diagnose(run, rng);
  BOOST_TEST(findings.figures.size() == 1U);
  BOOST_TEST(findings.warnings.empty());
}

BOOST_AUTO_TEST_CASE(minibatches_average_to_the_whole_gradient_and_count_as_their_share) {
  const Folder folder;
  for (const char* likelihood :
       {"likelihood='counted'", "likelihood='gaussian'", "likelihood='student-t'"}) {
    const Experiment experiment = counts_experiment(folder, {likelihood});
    Target target = experiment.target(experiment.runs().front());
    Point whole = target.point_at(Values{0.7, 0.4});
    target.evaluate_with_gradient(whole);
    target.counts() = {};
    Values mean(whole.gradient.size());
    for (std::size_t first = 0; first < 80; first += 20) {
      BOOST_TEST(target.counts().fraction == first / 80.0);
      Point point = whole;
      target.estimate_gradient(point, target.rows().slice(first, 20));
      for (std::size_t p = 0; p < mean.size(); ++p) mean[p] += point.gradient[p] / 4;
    }
    for (std::size_t p = 0; p < mean.size(); ++p)
      BOOST_TEST(std::abs(mean[p] - whole.gradient[p]) < 1e-9);
    BOOST_TEST(target.counts().gradients == 1U);
  }
}

BOOST_AUTO_TEST_CASE(a_minibatch_sampler_stores_exact_densities) {
  const Folder folder;
  const Experiment experiment =
      counts_experiment(folder, {"sampler='minibatch'", "chains.draws=201", "chains.count=1",
                                 "diagnostics=[{method='predictions', enabled=false}]"});
  Run run = experiment.sample(experiment.runs().front());
  BOOST_TEST(!run.adjusted);
  BOOST_TEST(run.statistics.column("log_likelihood").back() ==
             run.target.point_at(run.positions[200]).log_likelihood);
  const StoredRun stored = only_run(experiment, folder / "out");
  BOOST_TEST(stored.number("gradients") == std::ceil(401 * MinibatchLangevin::steps / 4.0));
}

BOOST_AUTO_TEST_CASE(a_method_is_refused_or_skipped_for_what_it_declares) {
  const Folder folder;
  BOOST_CHECK_EXCEPTION(
      counts_experiment(folder, {"sampler='minibatch'", "likelihood='heteroscedastic-ar1'"}),
      InputError, says("minibatch needs a gradient on any subset of the rows"));
  const Experiment experiment = experiment_of(gamma_kernel, folder, {"chains.draws=10"});
  const Run run = experiment.sample(experiment.runs().front());
  Rng rng;
  BOOST_TEST(registry().create<Diagnostic>("loo", {})->diagnose(run, rng).tables.empty());
}

BOOST_AUTO_TEST_CASE(an_unnormalised_density_has_its_integral_and_its_constrained_values) {
  const Folder folder;
  const Experiment experiment = experiment_of(gamma_kernel, folder, {"evidence=['bridge']"});
  const StoredRun run = only_run(experiment, folder / "out");
  const StoredEvidence& integral = run.evidence.front();
  BOOST_TEST(std::abs(integral.log_evidence - std::numbers::ln2) < 4 * integral.std_error);
  BOOST_TEST(contains(integral.note, "integral"));

  const auto draws = parse_csv(draws_of(run));
  const double tau = std::exp(std::stod(draws.back().at("log_tau")));
  BOOST_TEST(std::stod(draws.back().at("tau")) == tau, tolerance(1e-12));
  BOOST_TEST(std::stod(draws.back().at("powers[2]")) == std::pow(tau, 3), tolerance(1e-12));
  BOOST_TEST(contains(read_file(run.directory + "/draws.zarr/zarr.json"), "posterior/powers"));
  BOOST_TEST(contains(read_file(run.directory + "/summary.csv"), "\ntau,"));
}

BOOST_AUTO_TEST_CASE(chains_that_step_together_learn_from_one_another) {
  const Folder folder;
  const Experiment experiment = experiment_of(gamma_kernel, folder, {"sampler='joint'"});
  const Run run = experiment.sample(experiment.runs().front());
  // ln τ has the mean ψ(3) and the variance ψ′(3).
  const double variance = (std::numbers::pi * std::numbers::pi / 6) - 1.25;
  BOOST_TEST(worst_moment_error(run, {1.5 - std::numbers::egamma}, {variance}) < 4);
  // The last 200 iterations give about 150 independent values, so an error of 12%.
  BOOST_TEST(run.chains.front().result("variance")[0] == variance, tolerance(0.5));
  BOOST_TEST(run.chains.front().result("variance")[0] == run.chains.back().result("variance")[0]);
}

BOOST_AUTO_TEST_CASE(they_give_the_same_draws_on_any_threads_and_after_a_stop) {
  const Folder folder;
  const std::vector<std::string> sets{"sampler='joint'"};
  const Experiment experiment = experiment_of(gamma_kernel, folder, sets);
  const StoredRun alone = only_run(experiment, folder / "one");
  const Values acceptance =
      experiment.sample(experiment.runs().front()).statistics.column("acceptance_rate");
  BOOST_TEST(alone.number("acceptance") == support::mean(acceptance), tolerance(1e-12));
  BOOST_TEST((draws_of(only_run(experiment, folder / "three", 3)) == draws_of(alone)));

  const Study stopped = run_study(experiment_of(gamma_kernel, folder, sets, 400),
                                  {.directory = folder / "resumed", .threads = 2});
  BOOST_TEST(stopped.runs.front().status == "unfinished");
  // Had the warm-up begun again, it would stop again.
  const StoredRun resumed =
      only_run(experiment_of(gamma_kernel, folder, sets, 400), folder / "resumed");
  BOOST_TEST((draws_of(resumed) == draws_of(alone)));
}

}  // namespace bann::test
