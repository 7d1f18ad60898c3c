// Parameters drawn from the prior are an exact draw from the posterior of data simulated from them.
// Two tests follow, from one simulation of many such data sets:
//
// - Geweke (2004), "Getting it right": a chain that starts at an exact draw stays exact, however
//   slowly it mixes. Each data set restarts the chain, so that replicates are independent. The true
//   parameters stand among many other prior draws, weighted by their likelihood, which removes most
//   of their noise from the comparison and, as they are one of the draws, adds no bias.
// - Talts et al. (2018), simulation-based calibration: the truth's rank among the draws is uniform.
//
// A sampler that changes the model brings its own prior over models, so its draws at β = 0 stand
// for the prior, after a test that their non-zero parameters follow the stated one.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <optional>

#include "bann/support/linear_algebra.hpp"
#include "bann/support/statistics.hpp"
#include "bann/support/weights.hpp"
#include "chain.hpp"

namespace bann::check {
namespace {

constexpr std::size_t prior_draws = 4000;
constexpr std::size_t kept_draws = 200;

/// The quantities that are compared, each with its values at some points.
using Measures = std::map<std::string, std::vector<double>>;

Measures measure(Target target, std::vector<Point> points, bool changes_model) {
  target.set_integrated(true);
  Measures measures;
  const auto add = [&](const std::string& name, const auto& quantity) {
    std::vector<double>& values = measures[name];
    for (const Point& point : points) values.push_back(quantity(point));
  };
  for (Point& point : points) target.evaluate(point);
  add("log density", [](const Point& point) { return point.log_density; });
  add("log likelihood", [](const Point& point) { return point.log_likelihood; });
  if (changes_model) {
    add("parameters at zero",
        [](const Point& point) { return std::ranges::count(point.position, 0.0); });
  }
  for (const Group& group : target.layout().groups) {
    const auto part = [&](const Point& point) {
      return std::span(point.position).subspan(group.offset, group.size());
    };
    add("mean of " + group.name, [&](const Point& point) { return support::mean(part(point)); });
    add("size of " + group.name,
        [&](const Point& point) { return std::sqrt(support::dot(part(point), part(point))); });
  }
  const std::vector<std::string> names = target.variance_names();
  for (std::size_t v = 0; v < names.size(); ++v) {
    if ((v < target.groups().size() ? target.groups()[v].variance : *target.noise()).fixed())
      continue;
    add("log " + names[v], [&](const Point& point) { return std::log(point.variances[v]); });
  }
  return measures;
}

/// Evenly spaced draws in proportion to the likelihood, in random order.
std::vector<Point> resample(const std::vector<Point>& points, std::size_t count, Rng& rng) {
  std::vector<double> log_weights(points.size());
  std::ranges::transform(points, log_weights.begin(), [](const Point& point) {
    return std::isfinite(point.log_density) ? point.log_likelihood : -HUGE_VAL;
  });
  std::vector<Point> chosen;
  chosen.reserve(count);
  for (const std::size_t i : support::resample(log_weights, count, rng))
    chosen.push_back(points[i]);
  return chosen;
}

std::vector<Point> draws_from_prior(Target& target, std::size_t count, Rng& rng) {
  std::vector<Point> points(count);
  for (Point& point : points) point = finite_draw(target, rng);
  return points;
}

Target with_data_from(const Point& truth, const Target& target, Rng& rng) {
  Rows rows = target.rows().slice(0, target.rows().size());
  std::vector<double> outputs(target.layout().outputs * rows.size());
  target.model().predict(target.model_parameters(truth.position), rows, outputs);
  target.likelihood().simulate(target.likelihood_parameters(truth.position, truth.variances),
                               target.rows(), outputs, rows.edit_target(), rng);
  return target.with_data(dataset_of(rows));
}

/// The mean over points of Σ (θ² / σ² − 1) for the non-zero parameters of the normal groups.
double excess_spread(const Target& target, const std::vector<Point>& points) {
  double excess = 0;
  for (const Point& point : points) {
    for (std::size_t g = 0; g < target.groups().size(); ++g) {
      if (!target.groups()[g].variance.fixed()) continue;
      for (const std::size_t member : target.groups()[g].members) {
        const double value = point.position[member];
        if (value != 0) excess += (value * value / point.variances[g]) - 1;
      }
    }
  }
  return excess / points.size();
}

/// The share of `values` below `truth`, less a half. `tie` is the share given to equal values.
double centred_rank(std::span<const double> values, double truth, double tie) {
  const double below = std::ranges::count_if(values, [&](double value) { return value < truth; });
  return ((below + (tie * std::ranges::count(values, truth))) / values.size()) - 0.5;
}

struct Simulation {
  Scores joint{.unit = "sd"};
  Scores ranks{.unit = "sd"};
  double explored = 0;  ///< the variance of the log density within chains, over the posterior's
};

class Simulator {
 public:
  Simulator(const Subject& subject, const Value& problem, const Plan& plan)
      : subject_(subject),
        base_(subject.target(problem)),
        plan_(plan),
        normal_prior_(!problem.has("awkward")) {}

  Simulation run(const std::string& purpose) {
    for (std::size_t replicate = 0; replicate < plan_.replicates; ++replicate) {
      Rng rng = subject_.rng(purpose, replicate);
      add_replicate(rng);
    }
    result_.explored /= posterior_variance_["log density"];
    for (const auto& [name, sum] : posterior_variance_) {
      if (sum > 1e-12) result_.joint[name].unit = std::sqrt(sum / plan_.replicates);
    }
    return result_;
  }

 private:
  std::vector<Point> own_prior(Rng& rng) {
    Target flat = base_;
    flat.set_beta(1e-12);
    const Point start = finite_draw(flat, rng);
    TestChain chain(subject_, flat, start, plan_.warmup, rng.split());
    chain.warm_up();
    std::vector<Point> points = chain.draw(plan_.steps, prior_draws);
    if (normal_prior_) {
      result_.joint["spread under the prior"].errors.push_back(excess_spread(base_, points));
    }
    return points;
  }

  void add_replicate(Rng& rng) {
    std::vector<Point> prior =
        plan_.changes_model ? own_prior(rng) : draws_from_prior(base_, prior_draws, rng);
    const Point truth = prior[rng.below(prior.size())];
    Target target = with_data_from(truth, base_, rng);
    for (Point& point : prior) target.evaluate(point);
    const std::vector<Point> exact = resample(prior, kept_draws, rng);

    // Tuning must not depend on the exact draw, so warm-up has a start of its own.
    const Point start = resample(draws_from_prior(target, 100, rng), 2, rng).front();
    TestChain chain(subject_, target, start, plan_.warmup, rng.split());
    chain.warm_up();
    if (!plan_.changes_model) chain.replace(exact.front());
    const auto measures = [&](std::vector<Point> points) {
      return measure(target, std::move(points), plan_.changes_model);
    };
    score(measures(chain.draw(plan_.steps, kept_draws)), measures(exact), measures({truth}), rng);
  }

  void score(const Measures& drawn, const Measures& exact, const Measures& truth, Rng& rng) {
    result_.explored += support::variance(drawn.at("log density"));
    for (const auto& [name, values] : drawn) {
      result_.joint[name].errors.push_back(support::mean(values) - support::mean(exact.at(name)));
      posterior_variance_[name] += support::variance(exact.at(name));

      // The product of two ranks from far apart has the mean of a uniform's square, 1/12, whatever
      // the autocorrelation within each part.
      const std::span<const double> all(values);
      const double value = truth.at(name).front();
      const double tie = rng.uniform();
      const double early = centred_rank(all.first(all.size() / 3), value, tie);
      const double late = centred_rank(all.last(all.size() / 3), value, tie);
      result_.ranks["rank of " + name].errors.push_back(centred_rank(all, value, tie) *
                                                        std::sqrt(12));
      result_.ranks["rank spread of " + name].errors.push_back(((early * late) - (1.0 / 12)) *
                                                               std::sqrt(180));
    }
  }

  const Subject& subject_;
  Target base_;
  Plan plan_;
  bool normal_prior_;  ///< not cut off by bounds or NaN
  Simulation result_;
  std::map<std::string, double> posterior_variance_;
};

/// A chain that stands still leaves every distribution invariant. An approximate one may be too
/// narrow, and a method that only fits need not move at all once it has.
Finding movement(const Subject& subject, const Plan& plan, double share) {
  constexpr double usual = 0.5;
  constexpr double least = 0.05;
  Finding finding = judged(
      share > usual, fmt::format("a chain has {:.0f}% of the log density's variance", 100 * share),
      subject.problems["slow"].text());
  const bool excused = !subject.method.approximate.empty() && (share > least || !plan.markov_chain);
  if (!(share > usual) && excused) finding.outcome = Finding::Outcome::inexact;
  return finding;
}

}  // namespace

Finding learns(const Subject& subject) {
  constexpr std::size_t replicates = 16;
  constexpr double enough = 0.8;  // the prior's mean alone goes half of the way
  const Value& problem = subject.problems["informative"];
  if (problem.empty()) return skipped("the problems have no [sampler.informative]");
  const Plan plan = plan_for(subject, problem);
  Target base = subject.target(problem);
  double gap = 0;
  double closed = 0;
  for (std::size_t replicate = 0; replicate < subject.effort * replicates; ++replicate) {
    Rng rng = subject.rng("learning", replicate);
    Point truth = finite_draw(base, rng);
    Target target = with_data_from(truth, base, rng);
    target.evaluate(truth);
    const Point start = finite_draw(target, rng);
    TestChain chain(subject, target, start, plan.warmup, rng);
    chain.warm_up();
    std::vector<double> misfits;
    for (Point& point : chain.draw(plan.steps, kept_draws)) {
      target.evaluate(point);
      misfits.push_back(point.misfit);
    }
    gap += start.misfit - truth.misfit;
    closed += start.misfit - support::mean(misfits);
  }
  return judged(closed / gap > enough,
                fmt::format("it goes {:.0f}% of the way from its start's fit to the truth's",
                            100 * closed / gap),
                "steps that stay where they are, or that take no notice of the target");
}

bool check_joint_distribution(Subject& subject, const Value& problem, bool plainest_passed) {
  const std::string& name = problem["name"].text();
  std::optional<Plan> plan;
  std::map<std::pair<std::string, Stage>, Simulation> simulations;
  const auto simulation = [&](const Subject& tested, Stage stage) -> const Simulation& {
    if (!plan) plan = plan_for(subject, problem);
    const std::pair key(tested.settings.toml(), stage);
    if (!simulations.contains(key)) {
      simulations[key] = Simulator(tested, problem, plan->at(stage))
                             .run(name + (stage == Stage::first ? "" : " again"));
    }
    return simulations[key];
  };
  const auto scores = [&](Scores Simulation::* part) {
    return
        [&, part](const Subject& tested, Stage stage) { return simulation(tested, stage).*part; };
  };
  // A problem's own cause is the likely one only if the sampler is right without its difficulty.
  const std::string cause =
      (plainest_passed && problem.has("cause") ? problem : subject.problems)["cause"].text();

  const Finding::Outcome outcome = subject.line("joint distribution: " + name, [&] {
    return trial(subject, scores(&Simulation::joint), cause);
  });
  if (problem.has("calibrate") && !simulations.empty()) {
    subject.line("calibration: " + name,
                 [&] { return trial(subject, scores(&Simulation::ranks), cause); });
    subject.line("movement: " + name, [&] {
      return movement(subject, *plan, simulation(subject, Stage::first).explored);
    });
  }
  return outcome != Finding::Outcome::fail;
}

}  // namespace bann::check
