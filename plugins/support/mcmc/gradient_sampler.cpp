#include "bann/support/gradient_sampler.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "bann/error.hpp"

namespace bann::support {
namespace {

using std::size_t;

constexpr size_t most_for_dense = 200;  // parameters; beyond, the metric costs more than a gradient
// Iterations of warm-up. The first windows are shorter than Stan's, as gradients teach a metric
// fast.
constexpr size_t opening_window = 20;
constexpr size_t first_window = 20;
constexpr size_t closing_window = 50;
constexpr size_t least_for_metric = 30;
constexpr size_t least_for_step_size = 10;  // a shorter one would end on a bold trial

Metric::Form form_of(const std::string& name, size_t dimension) {
  if (name == "dense" || (name == "auto" && dimension <= most_for_dense))
    return Metric::Form::dense;
  return name == "low-rank" ? Metric::Form::low_rank : Metric::Form::diagonal;
}

struct Window {
  size_t first = 0;
  size_t end = 0;
};

/// The window that an iteration is in; empty in the first few, when the chain is still on its way,
/// and in the last, which fit the step size to the final metric.
Window window_of(Warmup warmup) {
  const size_t opening = std::min(opening_window, warmup.length * 15 / 100);
  const size_t closing = std::max(std::min(closing_window, warmup.length / 3), warmup.length / 8);
  const size_t end = warmup.length - closing;
  if (warmup.length < least_for_metric || warmup.iteration < opening || warmup.iteration >= end)
    return {};
  for (size_t first = opening, length = first_window;; first += length, length *= 2) {
    if (first + 3 * length > end) return {first, end};
    if (warmup.iteration < first + length) return {first, first + length};
  }
}

void append(Matrix& matrix, const std::vector<double>& row) {
  matrix.values.insert(matrix.values.end(), row.begin(), row.end());
  matrix.columns = row.size();
  ++matrix.rows;
}

}  // namespace

double PhasePoint::energy() const {
  const double value = dot(momentum, momentum) / 2 - point.log_density;
  return std::isfinite(value) ? value : std::numeric_limits<double>::infinity();
}

std::vector<Option> GradientSampler::options(double target_acceptance,
                                             const std::string& variances) {
  return {
      Option::real("target_acceptance", target_acceptance,
                   "what the step size is tuned to; raise it to cure divergences")
          .above(0)
          .below(1),
      Option::real("step_size", {}, "fixes the step size, which the metric still scales").above(0),
      Option::text("metric", "auto", "auto is dense up to 200 parameters, and diagonal above")
          .one_of({"auto", "identity", "diagonal", "low-rank", "dense"}),
      Option::integer("rank", 32, "directions that the low-rank metric corrects").at_least(1),
      Option::text("variances", variances, "how the prior's and the noise's variances are treated")
          .one_of({"gibbs", "integrated"})};
}

GradientSampler::GradientSampler(const std::string& name, const Options& options, Target& target)
    : target_(target),
      target_acceptance_(options.real("target_acceptance")),
      variances_(options.text("variances") == "gibbs" ? Variances::gibbs : Variances::integrated),
      tunes_step_size_(!options.has("step_size")),
      learns_metric_(options.text("metric") != "identity"),
      form_(form_of(options.text("metric"), target.dimension())),
      rank_(options.count("rank")),
      step_size_(tunes_step_size_ ? 0.1 : options.real("step_size")),
      metric_(target.dimension()) {
  if (!target.has_gradient()) {
    throw Refusal(name + " needs a gradient; " + target.model_name() +
                  " has none. Try adaptive-metropolis");
  }
}

void GradientSampler::draw_momentum(Point& point, PhasePoint& phase, Rng& rng) {
  if (point.gradient.empty()) target_.evaluate_with_gradient(point);
  set_metric(point, metric_);
  phase.point = point;
  phase.momentum.resize(point.position.size());
  rng.normals(phase.momentum);
  phase.force.assign(point.position.size(), 0.0);
  if (std::isfinite(point.log_density)) metric_.transform_gradient(point.gradient, phase.force);
}

void GradientSampler::leapfrog(PhasePoint& phase, double step_size) {
  const auto kick = [&](double time) { add_scaled(time, phase.force, phase.momentum); };
  support::leapfrog(1, step_size, kick, [&](double time) {
    metric_.move(time, phase.momentum, phase.point.position);
    target_.evaluate_with_gradient(phase.point);
    if (!std::isfinite(phase.point.log_density)) return false;
    metric_.transform_gradient(phase.point.gradient, phase.force);
    return true;
  });
}

// Doubles or halves the step until one leapfrog step's acceptance crosses one half.
void GradientSampler::restart_step_size(Point& point, Rng& rng) {
  if (!tunes_step_size_) return;
  PhasePoint origin;
  draw_momentum(point, origin, rng);
  const auto acceptable = [&](double step_size) {
    PhasePoint phase = origin;
    leapfrog(phase, step_size);
    return origin.energy() - phase.energy() > std::log(0.5);
  };
  constexpr int most_doublings = 20;  // a flat density accepts any step
  constexpr int most_tries = 200;     // and one that is not finite accepts none
  int tries = 0;
  while (++tries < most_doublings && acceptable(2 * step_size_)) step_size_ *= 2;
  while (++tries < most_tries && !acceptable(step_size_)) step_size_ /= 2;
  averaging_ = DualAveraging(step_size_, target_acceptance_);
}

void GradientSampler::start(Point& point, size_t /*warmup*/, Rng& rng) {
  restart_step_size(point, rng);
}

// Windows are thinned to this, which bounds the memory and the low-rank form's cost.
size_t GradientSampler::most_draws() const {
  if (form_ == Metric::Form::dense) return std::max<size_t>(1000, 4 * target_.dimension());
  return form_ == Metric::Form::low_rank ? std::max<size_t>(100, 2 * rank_) : 250;
}

void GradientSampler::collect(Point& point) {
  if (point.gradient.empty()) target_.evaluate_with_gradient(point);
  if (!std::isfinite(point.log_density)) return;
  append(draws_, point.position);
  append(gradients_, point.gradient);
}

void GradientSampler::learn_metric() {
  metric_.learn(form_, rank_, std::exchange(draws_, {}), std::exchange(gradients_, {}));
}

void GradientSampler::adapt(Point& point, Transition last, Warmup warmup, Rng& rng) {
  if (tunes_step_size_ && warmup.length >= least_for_step_size) {
    averaging_.update(last.acceptance);
    step_size_ = warmup.last() ? averaging_.average() : averaging_.current();
  }
  const Window window = window_of(warmup);
  if (!learns_metric_ || window.end == 0) return;
  const size_t spacing = (window.end - window.first - 1) / most_draws() + 1;
  if ((warmup.iteration - window.first) % spacing == 0) collect(point);
  if (warmup.iteration + 1 < window.end) return;
  learn_metric();
  restart_step_size(point, rng);
}

void GradientSampler::tune_to(std::span<const Point> population, Rng& rng) {
  if (population.empty()) return;
  Point member;
  if (learns_metric_) {
    for (size_t i = 0; i < population.size(); i += (population.size() - 1) / most_draws() + 1) {
      member = population[i];
      collect(member);
    }
    learn_metric();
  }
  if (!tunes_step_size_) return;
  // Trial steps are taken on copies and thrown away.
  averaging_ = DualAveraging(step_size_, target_acceptance_);
  constexpr int trials = 30;  // about what dual averaging needs to settle
  for (int trial = 0; trial < trials; ++trial) {
    member = population[rng.below(population.size())];
    averaging_.update(step(member, rng).acceptance);
    step_size_ = averaging_.current();
  }
  step_size_ = averaging_.average();
}

void GradientSampler::state(Archive& archive) {
  archive(step_size_, averaging_, metric_, draws_, gradients_);
}

}  // namespace bann::support
