// Several outputs or targets a row, through plugins that define as little as they may.
#include <fmt/core.h>

#include <boost/test/unit_test.hpp>
#include <cmath>
#include <numbers>

#include "bann/diagnostic.hpp"
#include "bann/error.hpp"
#include "bann/forecast.hpp"
#include "bann/support/statistics.hpp"
#include "bann/text.hpp"
#include "helpers.hpp"

namespace bann::test {
namespace {

using boost::test_tools::tolerance;
using Span = std::span<const double>;
using Values = std::vector<double>;
constexpr double z975 = 1.959963984540054;

double log_normal(double x, double mean, double log_scale) {
  const double z = (x - mean) / std::exp(log_scale);
  return -log_scale - ((std::log(2 * std::numbers::pi) + (z * z)) / 2);
}

/// Each output is a line in the first input or, with `lagged`, in its value one row before.
class Lines : public Model {
 public:
  explicit Lines(const Options& options) {
    layout_.has_gradient = true;
    layout_.sequential = options.flag("lagged");
    layout_.spin_up = layout_.sequential ? 1 : 0;
    layout_.interpolates = !layout_.sequential;
  }
  const Layout& layout() const override { return layout_; }
  bool provide_outputs(std::size_t count) override {
    layout_.outputs = count;
    layout_.add({"lines", Role::other, {"output", "term"}, {count, 2}});
    return true;
  }
  void predict(Span parameters, const Rows& rows, std::span<double> outputs) override {
    if (outputs.size() != layout_.outputs * rows.size()) throw std::logic_error("too few outputs");
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      const Span line = parameters.subspan(2 * (i / rows.size()));
      outputs[i] = (line[0] * input(rows, i % rows.size())) + line[1];
    }
  }
  void backpropagate(Span /*parameters*/, const Rows& rows, Span weights,
                     std::span<double> gradient) override {
    std::ranges::fill(gradient, 0);
    for (std::size_t i = 0; i < weights.size(); ++i) {
      gradient[2 * (i / rows.size())] += weights[i] * input(rows, i % rows.size());
      gradient[(2 * (i / rows.size())) + 1] += weights[i];
    }
  }

 private:
  double input(const Rows& rows, std::size_t i) const {
    return i < layout_.spin_up ? 0 : rows.input(0)[i - layout_.spin_up];
  }
  Layout layout_;
};

/// Normal errors, with a location and a log scale for each of `Targets` targets. It has no
/// quantiles.
template <std::size_t Targets>
class LocationScale : public Likelihood {
 public:
  std::size_t outputs() const override { return 2 * Targets; }
  std::size_t targets() const override { return Targets; }
  bool independent_rows() const override { return true; }

  double log_density(Span /*own*/, const Rows& rows, Span outputs, std::span<double> gradient,
                     std::span<double> /*own_gradient*/) override {
    const std::size_t count = Targets * rows.size();
    double sum = 0;
    for (std::size_t i = 0; i < count; ++i) {
      const double y = rows.target(i / rows.size())[i % rows.size()];
      sum += log_normal(y, outputs[i], outputs[count + i]);
      if (gradient.empty()) continue;
      gradient[i] = (y - outputs[i]) * std::exp(-2 * outputs[count + i]);
      gradient[count + i] = (gradient[i] * (y - outputs[i])) - 1;
    }
    return sum;
  }
  void pointwise(Span /*own*/, const Rows& rows, Span outputs, std::span<double> out) override {
    std::ranges::fill(out, 0);
    const std::size_t count = Targets * rows.size();
    for (std::size_t i = 0; i < count; ++i) {
      const double y = rows.target(i / rows.size())[i % rows.size()];
      out[i % rows.size()] += log_normal(y, outputs[i], outputs[count + i]);
    }
  }
  bool has_distribution() const override { return true; }
  void distribution(Span /*own*/, const Rows& /*rows*/, Span outputs, Span values,
                    std::span<double> out) override {
    for (std::size_t i = 0; i < out.size(); ++i) {
      out[i] = support::normal_cdf((values[i] - outputs[i]) / std::exp(outputs[out.size() + i]));
    }
  }
};

/// The same for one target, with the quantiles that make it quick.
class QuickLocationScale : public LocationScale<1> {
 public:
  void quantiles(Span /*own*/, const Rows& /*rows*/, Span outputs, double probability,
                 std::span<double> out) override {
    const double z = support::normal_quantile(probability);
    for (std::size_t i = 0; i < out.size(); ++i) {
      out[i] = outputs[i] + (z * std::exp(outputs[out.size() + i]));
    }
  }
};

const Registry& with_plugins() {
  static const Registry own = [] {
    Registry all = registry();
    all.add<Lines>({.name = "lines", .options = {Option::flag("lagged", false, "")}});
    all.add<QuickLocationScale>({.name = "location-scale"});
    all.add<LocationScale<2>>({.name = "two-targets"});
    return all;
  }();
  return own;
}

/// Daily rows of y = x + 1 + exp(0.8 x − 1) ε, for x between −1 and 1.
struct Problem : Folder {
  Problem() {
    Rng rng;
    std::string text = "date,x,y\n";
    for (int i = 0; i < 200; ++i) {
      x.push_back(i < 2 ? (2 * i) - 1 : rng.uniform(-1, 1));
      y.push_back(x[i] + 1 + (std::exp((0.8 * x[i]) - 1) * rng.normal()));
      text += fmt::format("{},{},{}\n", date_text(86'400.0 * i), x[i], y[i]);
    }
    write("rows.csv", text);
  }

  const Experiment& experiment(const std::vector<std::string>& sets = {}) {
    const std::string toml = R"(
model = "lines"
likelihood = "location-scale"
prior = "gaussian"
sampler = "nuts"
chains = { count = 2, warmup = 200, draws = 200 }
data = { file = "rows.csv", target = "y", inputs = ["x"], scaling = "none", split.train = 1.0 }
)";
    return made.emplace(Value::parse(toml, *this / "e.toml"), "e", sets, with_plugins());
  }

  /// A run whose one draw is the truth.
  Run truth(const std::vector<std::string>& sets = {}) {
    const Experiment& whole = experiment(sets);
    Run run{.target = whole.target(whole.runs().front()),
            .settings = whole.runs().front().settings};
    run.positions = {run.target.position_names(), 1, 1, {1, 1, 0.8, -1}};
    run.variances = {{"weights"}, 1, 1, {1}};
    return run;
  }

  Values x, y;
  std::optional<Experiment> made;
};

double width_of(const Prediction& prediction) { return prediction.upper - prediction.lower; }
double true_width(double x) { return 2 * z975 * std::exp((0.8 * x) - 1); }

}  // namespace

BOOST_AUTO_TEST_CASE(each_row_is_predicted_with_its_own_scale) {
  for (const std::size_t lag : {0, 1}) {
    Problem problem;
    const Run run = problem.truth({lag == 0 ? "model.lagged=false" : "model.lagged=true"});
    const auto predictions = Predictive(run).predict(run.target.data().all);
    for (std::size_t i = lag; i < predictions.size(); ++i) {
      const double x = problem.x[i - lag];
      BOOST_TEST(std::abs(predictions[i].median - (x + 1)) < 1e-9);
      BOOST_TEST(width_of(predictions[i]) == true_width(x), tolerance(1e-3));
      BOOST_TEST(std::abs(predictions[i].log_density -
                          log_normal(problem.y[i], x + 1, (0.8 * x) - 1)) < 1e-9);
    }
  }
}

BOOST_AUTO_TEST_CASE(beyond_the_training_rows_only_the_first_output_goes_on) {
  Problem problem;
  const Run run = problem.truth();
  Rows far(2, 1);
  far.edit_input(0)[0] = 5;
  far.edit_input(0)[1] = -5;
  Extrapolation extrapolation(run);
  extrapolation.set_rows(far);
  extrapolation.evaluate(run.positions[0]);
  Values outputs(4);
  extrapolation.draw(0, outputs);
  // The least-squares slope is within three of its standard errors, 0.06, of 1.
  BOOST_TEST(std::abs(outputs[0] - 6) < 4 * 0.18);
  BOOST_TEST(std::abs(outputs[1] + 4) < 4 * 0.18);
  BOOST_TEST(outputs[2] == -0.2, tolerance(1e-12));
  BOOST_TEST(outputs[3] == -1.8, tolerance(1e-12));
}

BOOST_AUTO_TEST_CASE(a_forecast_feeds_on_values_of_the_scale_that_it_predicts) {
  Problem problem;
  Run run = problem.truth({"data.inputs=['y[t-1]']"});
  run.positions.values = {0.5, 0.5, 0, -2};
  Value data = run.settings["data"];
  const Forecasts found =
      forecast(run, read_frame(with_plugins(), data), {.ahead = 2, .first_row = 197});
  BOOST_TEST_REQUIRE(found.rows.size() == 3U);
  for (const Forecast& row : found.rows) {
    // With 4,000 samples, the error of a limit is about 1% of the width.
    const double width = 2 * z975 * std::exp(-2) * std::sqrt(1.25);
    BOOST_TEST(width_of(row.prediction) == width, tolerance(0.05));
    BOOST_TEST(std::abs(row.prediction.mean - ((0.25 * problem.y[row.row - 2]) + 0.75)) <
               0.01 * width);
  }
}

BOOST_AUTO_TEST_CASE(rows_that_are_run_but_not_scored_add_nothing) {
  Problem problem;
  Run run = problem.truth({"model.lagged=true"});
  Point point = run.target.point_at(run.positions[0]);
  double sum = 0;
  for (std::size_t i = 1; i < problem.x.size(); ++i) {
    sum += log_normal(problem.y[i], problem.x[i - 1] + 1, (0.8 * problem.x[i - 1]) - 1);
  }
  BOOST_TEST(point.log_likelihood == sum, tolerance(1e-12));
  run.target.evaluate_with_gradient(point);
  for (std::size_t p = 0; p < point.position.size(); ++p) {
    constexpr double step = 1e-7;
    Point moved = point;
    moved.position[p] += step;
    run.target.evaluate(moved);
    BOOST_TEST(point.gradient[p] == (moved.log_density - point.log_density) / step,
               tolerance(1e-4));
  }
}

BOOST_AUTO_TEST_CASE(a_study_recovers_both_lines_and_finds_no_fault) {
  Problem problem;
  const Experiment& experiment = problem.experiment({"diagnostics=['loo']"});
  const Study study = run_study(experiment, {.directory = problem / "out", .threads = 1});
  const StoredRun& run = study.runs.front();
  BOOST_TEST_REQUIRE(run.done(), run.message);
  for (const Findings& findings : run.findings) {
    if (findings.source == "residuals") BOOST_TEST(findings.figures.size() == 1U);
    if (findings.source != "convergence") BOOST_TEST(findings.warnings.empty(), findings.source);
  }
  const auto weights = parse_csv(read_file(run.directory + "/weights.csv"));
  const Values truth{1, 1, 0.8, -1};
  for (std::size_t p = 0; p < truth.size(); ++p) {
    const auto number = [&](const char* column) { return std::stod(weights[p].at(column)); };
    BOOST_TEST(std::abs(number("mean") - truth[p]) < number("upper") - number("lower"));
  }
  // Four fitted parameters cost about two nats against the truth, with a deviation of 1.4.
  double at_truth = 0;
  for (std::size_t i = 0; i < problem.x.size(); ++i) {
    at_truth += log_normal(problem.y[i], problem.x[i] + 1, (0.8 * problem.x[i]) - 1);
  }
  BOOST_TEST(std::abs(run.number("elpd_loo") - (at_truth - 2)) < 6);
  BOOST_TEST(run.table("importance") != nullptr);
}

BOOST_AUTO_TEST_CASE(what_takes_one_output_refuses_two) {
  Problem problem;
  for (const char* set : {"init='levenberg-marquardt'", "init='sce-ua'"}) {
    BOOST_CHECK_THROW(problem.experiment({set}), InputError);
  }
  BOOST_CHECK_EXCEPTION(
      problem.experiment({"likelihood='two-targets'"}), InputError,
      [](const auto& error) { return contains(error.what(), "the data have 1"); });
}

BOOST_AUTO_TEST_CASE(two_targets_are_scored_and_have_quantiles_from_their_distribution) {
  Rows rows(2, 1, 2);
  rows.edit_input(0)[1] = 1;
  rows.edit_target(0)[1] = 0.5;
  rows.edit_target(1)[1] = -3;
  const Rows last = rows.slice(1, 1);
  Target target(with_plugins(),
                Value::parse("model = 'lines'\nlikelihood = 'two-targets'\nprior = 'gaussian'"),
                std::make_shared<Dataset>(Dataset::of(last)));
  const Point point = target.point_at(Values{1, 0, -2, 0, 0, -1, 0, 2});
  BOOST_TEST(point.log_likelihood == log_normal(0.5, 1, -1) + log_normal(-3, -2, 2),
             tolerance(1e-12));
  Values limits(2);
  target.likelihood().quantiles({}, last, Values{1, -2, -1, 20}, 0.975, limits);
  BOOST_TEST(limits[0] == 1 + (z975 * std::exp(-1)), tolerance(1e-10));
  BOOST_TEST(limits[1] == -2 + (z975 * std::exp(20)), tolerance(1e-10));
}

}  // namespace bann::test
