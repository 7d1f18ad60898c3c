// `bann bench`: how fast this build is on this machine, as ratios that carry between machines.
// The problem and its methods come from [bench] in the installed defaults.
#include <fmt/core.h>

#include <Eigen/Core>
#include <array>
#include <cmath>
#include <future>
#include <stdexcept>

#include "bann/experiment.hpp"
#include "bench_timing.hpp"
#include "command.hpp"

namespace bann::app {
namespace {

using std::size_t;

/// The squared error of a one-layer tanh network, as one would first write it with Eigen.
class PlainExpression {
 public:
  PlainExpression(const Target& target, const std::vector<double>& parameters) {
    const Rows& rows = target.rows();
    const auto count = static_cast<Eigen::Index>(rows.size());
    const auto inputs = static_cast<Eigen::Index>(rows.inputs());
    const auto nodes = static_cast<Eigen::Index>(target.layout().nodes.size());
    const Eigen::OuterStride<> stride(static_cast<Eigen::Index>(rows.stride()));
    x_ = Eigen::MatrixXd::Map(rows.data(), count, inputs, stride);
    y_ = Eigen::VectorXd::Map(rows.target().data(), count);
    w_ = Eigen::MatrixXd::Map(parameters.data(), inputs, nodes);
    b_ = Eigen::RowVectorXd::Map(parameters.data() + w_.size(), nodes);
    v_ = Eigen::VectorXd::Map(parameters.data() + w_.size() + nodes, nodes);
    c_ = parameters.back();
  }

  double operator()() const {
    const Eigen::MatrixXd hidden = ((x_ * w_).rowwise() + b_).array().tanh();
    return ((y_ - hidden * v_).array() - c_).square().sum();
  }

 private:
  Eigen::MatrixXd x_, w_;
  Eigen::RowVectorXd b_;
  Eigen::VectorXd y_, v_;
  double c_ = 0;
};

/// The benchmark's experiment, and a point at which to evaluate its model.
struct Problem {
  explicit Problem(const Value& document, const std::vector<std::string>& overrides = {})
      : experiment(document, "bench", overrides),
        target(experiment.target(experiment.runs().front())),
        parameters(target.layout().size()),
        gradient(parameters.size()) {
    Rng().normals(parameters);
    for (double& parameter : parameters) parameter /= 2;
  }

  double likelihood() {
    return target.model().squared_error(parameters, target.rows(), {}, Precision::full);
  }
  double with_gradient(Precision precision = Precision::full) {
    return target.model().squared_error(parameters, target.rows(), gradient, precision);
  }
  double sample() const {
    return experiment.sample(experiment.runs().front()).positions.values.back();
  }
  double iterations() const {
    const Value& chains = experiment.runs().front().settings["chains"];
    return chains["count"].real() *
           (chains["warmup"].real() + chains["draws"].real() * chains["thin"].real());
  }

  Experiment experiment;
  Target target;
  std::vector<double> parameters;
  std::vector<double> gradient;
};

void print_time(const std::string& name, const Times& times) {
  fmt::print("  {:<46}{:>9.2f} µs\n", name, 1e6 * median(times));
}

void print_at_least(const std::string& name, double ratio, double goal) {
  fmt::print("  {:<46}{:>9.2f}    at least {:<4} {}\n", name, ratio, goal,
             ratio >= goal ? "met" : "MISSED");
}

void print_at_most(const std::string& name, double ratio, double goal) {
  fmt::print("  {:<46}{:>9.2f}    at most {:<5} {}\n", name, ratio, goal,
             ratio <= goal ? "met" : "MISSED");
}

void one_core(const Value& document, size_t rounds) {
  Problem problem(document);
  const PlainExpression plain(problem.target, problem.parameters);
  if (!(std::abs(plain() - problem.likelihood()) < 1e-10 * plain())) {
    throw std::runtime_error("the benchmark's model disagrees with the plain expression");
  }
  const std::vector<Times> times =
      interleave(Clock::thread, rounds,
                 {{[&] { return plain(); }},
                  {[&] { return problem.with_gradient(Precision::single); }},
                  {[&] { return problem.with_gradient(); }},
                  {[&] { return problem.likelihood(); }},
                  {[&] { return problem.sample(); }, problem.iterations()}});
  const Times& expression = times[0];
  const Times& single = times[1];
  const Times& gradient = times[2];
  const Times& likelihood = times[3];
  const Times& iteration = times[4];

  const Rows& rows = problem.target.rows();
  fmt::print("{} rows, {} inputs, {} nodes; CPU time on one core, the median of {} rounds\n",
             rows.size(), rows.inputs(), problem.target.layout().nodes.size(), rounds);
  print_time("plain Eigen expression", expression);
  print_time("likelihood", likelihood);
  print_time("likelihood and gradient", gradient);
  print_time("likelihood and gradient, single precision", single);
  print_time("an iteration of " + document["sampler"]["method"].text(), iteration);
  fmt::print("\nRatios\n");
  print_at_least("plain expression / likelihood", median_ratio(expression, likelihood), 10);
  print_at_most("with gradient / likelihood", median_ratio(gradient, likelihood), 1.6);
  print_at_most("iteration / likelihood", median_ratio(iteration, likelihood), 1.5);
}

/// How much faster two problems are worked on at once than in turn.
double two_thread_gain(std::array<Problem, 2>& problems, double (*work)(Problem&), size_t rounds) {
  const auto in_turn = [&] { return work(problems[0]) + work(problems[1]); };
  const auto together = [&] {
    auto other = std::async(std::launch::async, work, std::ref(problems[1]));
    const double own = work(problems[0]);
    return own + other.get();
  };
  const std::vector<Times> times = interleave(Clock::wall, rounds, {{in_turn}, {together}});
  return median_ratio(times[0], times[1]);
}

void two_threads(const Value& document, size_t rounds) {
  std::array problems{Problem(document), Problem(document)};
  const auto sample = [](Problem& problem) { return problem.sample(); };
  // These threads share nothing, so they show what the machine's two cores can give.
  const auto calculate = [](Problem& problem) {
    double sum = 0;
    for (auto calls = std::lround(problem.iterations()); calls > 0; --calls)
      sum += problem.likelihood();
    return sum;
  };
  print_at_least("two threads' speed / one's (needs idle cores)",
                 two_thread_gain(problems, sample, rounds), 1.8);
  fmt::print("  {:<46}{:>9.2f}\n", "the same for the bare kernel",
             two_thread_gain(problems, calculate, rounds));
}

void growth(const Value& document, const Value& sizes, size_t rounds) {
  std::vector<std::unique_ptr<Problem>> problems;
  std::vector<Task> tasks;
  for (const Value& size : sizes.items()) {
    problems.push_back(
        std::make_unique<Problem>(document, std::vector{"data.rows=" + size.toml()}));
    tasks.push_back({[problem = problems.back().get()] { return problem->with_gradient(); }});
  }
  const std::vector<Times> times = interleave(Clock::thread, rounds, tasks);
  const auto rows = [&](size_t i) {
    return static_cast<double>(problems[i]->target.rows().size());
  };
  fmt::print("\nLikelihood and gradient, by the number of rows\n");
  for (size_t i = 0; i < times.size(); ++i) {
    print_time(fmt::format("{} rows ({:.2f} ns a row)", rows(i), 1e9 * median(times[i]) / rows(i)),
               times[i]);
  }
  const double power = std::log(median_ratio(times.back(), times.front())) /
                       std::log(rows(times.size() - 1) / rows(0));
  print_at_most("time grows as rows to the power", power, 1.1);
}

int bench(const Arguments& arguments) {
  const size_t rounds = arguments.count("rounds", 15);
  const Value settings = Registry::installed().defaults()["bench"];
  one_core(settings["experiment"], rounds);
  two_threads(settings["experiment"], rounds);
  growth(settings["experiment"], settings["rows"], rounds);
  return done;
}

}  // namespace

Command bench_command() {
  return {.name = "bench",
          .summary = "Time the network kernel and a sampler on this machine",
          .flags = {{"rounds", "N", "how often each is timed (default 15)"}},
          .run = bench};
}

}  // namespace bann::app
