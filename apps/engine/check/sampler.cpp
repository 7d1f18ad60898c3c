// Is a sampler correct? First the faults that one chain shows, then those that need statistics.
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "bann/error.hpp"
#include "bann/support/statistics.hpp"
#include "chain.hpp"

namespace bann::check {
namespace {

/// Short chains from one start and one seed.
class Twins {
 public:
  Twins(const Subject& subject, const Value& problem)
      : subject_(subject), problem_(problem), plan_(plan_for(subject, problem)) {}

  std::unique_ptr<TestChain> chain() const {
    Target target = subject_.target(problem_);
    Rng rng = subject_.rng("twins");
    const Point start = finite_draw(target, rng);
    return std::make_unique<TestChain>(subject_, target, start, plan_.warmup, rng);
  }

  /// Calls `visit` after each iteration of warm-up and of as many draws, until it returns false.
  /// Returns the number of iterations.
  std::size_t walk(const std::function<bool(TestChain&, std::size_t)>& visit) const {
    const std::unique_ptr<TestChain> walker = chain();
    std::size_t iteration = 0;
    for (std::size_t draws = 0; draws < plan_.warmup;) {
      if (walker->warm()) ++draws;
      walker->iterate();
      if (!visit(*walker, iteration++)) break;
    }
    return iteration;
  }

 private:
  const Subject& subject_;
  const Value& problem_;
  Plan plan_;
};

/// All that a run stores of the chain's present state.
std::vector<double> stored(const TestChain& chain) {
  std::vector<double> values(chain.sampler().statistic_names().size());
  chain.sampler().statistics(values);
  values.insert(values.end(), chain.point().position.begin(), chain.point().position.end());
  values.insert(values.end(), chain.point().variances.begin(), chain.point().variances.end());
  return values;
}

std::vector<std::vector<double>> history(const Twins& twins) {
  std::vector<std::vector<double>> states;
  twins.walk([&](TestChain& chain, std::size_t) {
    states.push_back(stored(chain));
    return true;
  });
  return states;
}

Finding same_seed(const Twins& twins) {
  const auto first = history(twins);
  const auto second = history(twins);
  const std::size_t equal = std::ranges::mismatch(first, second, identical).in1 - first.begin();
  return judged(equal == first.size(),
                fmt::format("{} of {} iterations identical", equal, first.size()),
                "randomness that does not come from the Rng passed in, a static variable, or a "
                "member that is never initialised");
}

Finding save_and_restore(const Twins& twins) {
  const auto expected = history(twins);
  const std::size_t spacing = (expected.size() / 12) | 1U;
  // A second chain is rebuilt from its saved state again and again, and must keep up.
  std::unique_ptr<TestChain> chain = twins.chain();
  std::size_t restores = 0;
  for (std::size_t iteration = 0; iteration < expected.size(); ++iteration) {
    const bool was_warm = chain->warm();
    chain->iterate();
    if (!identical(stored(*chain), expected[iteration])) {
      return judged(false, fmt::format("draws differ at iteration {}", iteration + 1),
                    "state() leaves out a member that step() or adapt() changes");
    }
    if (iteration % spacing != 0 && was_warm == chain->warm()) continue;
    Archive saved;
    chain->state(saved);
    chain = twins.chain();
    Archive restored(saved.bytes());
    chain->state(restored);
    ++restores;
  }
  return judged(true, fmt::format("identical draws through {} restores", restores), "");
}

Finding evaluated_points(const Twins& twins) {
  double worst = 0;
  twins.walk([&](TestChain& chain, std::size_t) {
    const Point& left = chain.point();
    Target target = chain.target();
    Point fresh = left;
    target.evaluate(fresh);
    worst = std::max(worst, relative_error(std::array{left.log_density, left.misfit},
                                           std::array{fresh.log_density, fresh.misfit}));
    return true;
  });
  return within(worst, 1e-4,
                "step() leaves a point whose density belongs to another position or to other "
                "variances: assign the whole Point on acceptance, and evaluate after any change");
}

Finding finite_points(const Twins& twins) {
  bool finite = true;
  std::uint64_t met = 0;
  const std::size_t iterations = twins.walk([&](TestChain& chain, std::size_t) {
    Target target = chain.target();
    met = target.counts().non_finite;
    Point fresh = chain.point();
    target.evaluate(fresh);
    finite = std::isfinite(fresh.log_density) || !chain.warm();
    return finite;
  });
  return judged(finite,
                finite ? fmt::format("{} met in {} iterations, and none kept", met, iterations)
                       : fmt::format("iteration {} kept a point with no density", iterations),
                "a comparison that NaN slips through: decide with Rng::accept");
}

/// Draws each coordinate alone. Very short steps would not bring in their correlations in time, so
/// for a sampler that is tried with such steps a random walk does that first.
Point start_near(const Subject& subject, const Layout& known, Target& target, Rng& rng) {
  constexpr int walk = 200;
  constexpr double stride = 0.6;  // in deviations, which suits a few dimensions
  const auto moved = [&](std::vector<double> position, double size) {
    for (std::size_t i = 0; i < known.size(); ++i) {
      position[i] += size * std::sqrt(known.known_variance[i]) * rng.normal();
    }
    return target.point_at(position);
  };
  Point point = moved(known.known_mean, 1);
  for (int step = 0; step < walk && !subject.method.step_option.empty(); ++step) {
    Point proposal = moved(point.position, stride);
    if (rng.accept(proposal.log_density - point.log_density)) point = std::move(proposal);
  }
  return point;
}

Finding known_moments(const Subject& subject, const Value& problem) {
  const Plan first = plan_for(subject, problem);
  Target target = subject.target(problem);
  Layout layout = target.layout();
  if (layout.known_mean.empty()) {
    const NormalPosterior exact(target);
    layout.known_mean = exact.mean;
    layout.known_variance = exact.variance;
  }
  const std::vector<std::string> names = layout.names();
  const auto simulate = [&](const Subject& tested, Stage stage) {
    const Plan plan = first.at(stage);
    Scores scores{.unit = "sd"};
    for (std::size_t replicate = 0; replicate < plan.replicates; ++replicate) {
      Rng rng = subject.rng(stage == Stage::first ? "moments" : "moments again", replicate);
      const Point start = start_near(subject, layout, target, rng);
      TestChain chain(tested, target, start, plan.warmup, rng);
      chain.warm_up();
      const std::vector<Point> points = chain.draw(plan.steps, 1000);
      for (std::size_t i = 0; i < layout.size(); ++i) {
        double sum = 0;
        double squares = 0;
        for (const Point& point : points) {
          const double z =
              (point.position[i] - layout.known_mean[i]) / std::sqrt(layout.known_variance[i]);
          sum += z;
          squares += z * z;
        }
        scores["mean of " + names[i]].errors.push_back(sum / points.size());
        scores["spread of " + names[i]].errors.push_back(((squares / points.size()) - 1) / 2);
      }
    }
    return scores;
  };
  return trial(subject, simulate, subject.problems["cause"].text());
}

/// Some problems are there for the bias of long steps and of minibatches.
bool is_for(const Subject& subject, const Value& problem) {
  return !problem.has("unadjusted") || !subject.method.step_option.empty();
}

Finding names_its_step(const Twins& twins) {
  const bool adjusted = twins.chain()->sampler().adjusted();
  return judged(adjusted,
                adjusted ? "no step sets its bias" : "it is unadjusted, and names no step",
                "set Method::step_option, so that its bias can be seen to shrink");
}

/// Runs a test on each problem that the sampler serves, up to the first failure.
Finding on_each(const Subject& subject, Finding (*test)(const Twins&)) {
  Finding finding = skipped("it refuses every problem");
  for (const char* list : {"known", "joint"}) {
    for (const Value& problem : subject.problems[list].items()) {
      if (problem.has("awkward") || !is_for(subject, problem)) continue;
      try {
        finding = test(Twins(subject, problem));
      } catch (const Refusal&) {
        continue;  // the problem's own line gives the reason
      }
      if (finding.outcome == Finding::Outcome::fail) return finding;
    }
  }
  return finding;
}

}  // namespace

void check_sampler(Subject& subject) {
  const bool repeats = subject.line("same seed, same draws", [&] {
    return on_each(subject, same_seed);
  }) != Finding::Outcome::fail;
  subject.line("save and restore", [&] {
    return repeats ? on_each(subject, save_and_restore) : skipped("its draws do not repeat");
  });
  subject.line("points are left evaluated", [&] { return on_each(subject, evaluated_points); });
  for (const Value& problem : subject.problems["joint"].items()) {
    if (!problem["model"].has("undefined_above")) continue;
    subject.line("a target that returns NaN",
                 [&] { return finite_points(Twins(subject, problem)); });
  }
  for (const Value& problem : subject.problems["known"].items()) {
    if (!is_for(subject, problem)) continue;
    subject.line("known moments: " + problem["name"].text(),
                 [&] { return known_moments(subject, problem); });
  }
  if (!subject.method.approximate.empty()) {
    subject.line("learns from the data", [&] { return learns(subject); });
    if (subject.method.step_option.empty()) {
      subject.line("declares its bias", [&] { return on_each(subject, names_its_step); });
    }
  }
  const std::vector<Value>& problems = subject.problems["joint"].items();
  const bool plainest_passed = check_joint_distribution(subject, problems.front(), false);
  for (const Value& problem : std::span(problems).subspan(1)) {
    check_joint_distribution(subject, problem, plainest_passed);
  }
}

}  // namespace bann::check
