// Hamiltonian Monte Carlo (Neal 2011) with the variances integrated out and the posterior's own
// Gauss–Newton curvature for its metric. An iteration follows one or a few trajectories of random
// length (trajectory.cpp), where it can with the output layer integrated out
// (collapsed_target.hpp), then makes the moves that a linear output layer allows
// (output_layer_moves.hpp). In warm-up the metric follows the chain, which explores fast but is not
// exact; the regions that it visits then each get a fixed metric (mixture.hpp). If the initialiser
// found several modes, warm-up visits and weighs each, and the chain then jumps between them
// (regions.hpp). A wide layer has one metric, which follows its output weights (node_metric.hpp).
// Under annealing, warm-up begins once the chain is cold (annealed_start.hpp).
#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <optional>

#include "annealed_start.hpp"
#include "bann/plugin.hpp"
#include "bann/sampler.hpp"
#include "bann/support/log_uniform.hpp"
#include "bann/support/output_layer_moves.hpp"
#include "bann/support/step_size.hpp"
#include "regions.hpp"

namespace bann::curvature_hmc {
namespace {

using std::size_t;
using support::OutputLayerMoves;

/// In the metric's units, in which a normal posterior would allow about 1.
constexpr double first_step_size = 0.22;

/// The mean of the values so far, until it has `span` of them; then it forgets the oldest.
struct RecentMean {
  double value = 0;
  double count = 0;
  void add(double next, double span) {
    count = std::min(count + 1, span);
    value += (next - value) / count;
  }
};

/// What depends on whether the output layer is integrated out of trajectories.
struct Regime {
  double step_worth;  ///< of a step, in what it costs and in how far it goes
  /// A posterior that needs long trajectories needs more of them too: one for this much worth.
  double worth_a_trajectory;
  double sharpness;  ///< of the choice of chart, which matters less where curvature varies less
};
constexpr Regime plain{.step_worth = 1, .worth_a_trajectory = 16, .sharpness = 0.3};
constexpr Regime collapsed{.step_worth = 3, .worth_a_trajectory = 9, .sharpness = 0.1};

/// What warm-up learns beside the metrics.
struct Tuning {
  support::StepSizeTuner step;
  RecentMean log_spread{.value = 1};  ///< the posterior's deviation in the metric's units
  RecentMean redrawn;
  size_t since_restarted = 0;  ///< iterations
  size_t since_observed = 0;   ///< trajectories
  size_t since_updated = 0;
  double beta = 1;  ///< at which the points were visited
};

/// While the chain explores, the metric keeps changing, so the gain has a floor. After that it
/// falls as 1/n, which averages the noise away. Each part starts where it is bold yet stable.
double step_size_gain(size_t done, size_t exploring) {
  constexpr double floor = 0.08;
  if (done <= exploring) return floor + (1.5 / static_cast<double>(done + 2));
  return 2 / static_cast<double>(done - exploring + 15);
}

/// What the last iteration did.
struct Report {
  size_t trajectories = 0;
  size_t steps = 0;
  double energy_acceptance = 0;
  double redrawn = 0;
  bool jumped = false;
};

class CurvatureHmc : public Sampler {
 public:
  CurvatureHmc(const Options& options, Target& target)
      : target_(target),
        gradients_(static_cast<double>(options.count("gradients"))),
        charts_(options.count("charts")),
        dense_(target.dimension() <= options.count("dense_limit")),
        from_gradients_(options.text("curvature") == "gradients"),
        jumps_(options.real("jumps")),
        collapsed_(target, dense_ && !from_gradients_ && options.flag("collapse")),
        regime_(collapsed_.collapsed() > 0 ? collapsed : plain),
        mixture_(target, regime_.sharpness),
        regions_(target),
        tuning_{.step = {first_step_size, options.real("acceptance")}} {
    if (target.prior().reparameterises()) {
      throw Refusal(
          "curvature-hmc works on the weights, which this prior reparameterises; use nuts");
    }
    const std::string lack = target.lacks(std::array{Need::one_output, Need::curvature});
    if (!from_gradients_ && !lack.empty()) {
      throw Refusal("curvature-hmc needs " + lack +
                    ". Set sampler.curvature = \"gradients\", or use nuts");
    }
    if (options.flag("output_moves") && OutputLayerMoves::suits(target)) moves_.emplace(target);
  }

  Variances variances() const override { return Variances::integrated; }

  void know_modes(std::span<const std::vector<double>> positions) override {
    modes_.assign(positions.begin(), positions.end());
    // Only a chain of its own is told of modes. Within another method, β is that method's affair.
    annealed_.emplace(target_);
  }

  void start(Point& point, size_t warmup, Rng& /*rng*/) override {
    delay_ = 0;
    if (annealed_) annealed_->start(point);
    begin_warmup(point, warmup);
  }

  bool warmed_up(size_t done, size_t planned) const override {
    return !(annealed_ && annealed_->choosing()) && done >= delay_ + planned;
  }

  Transition step(Point& point, Rng& rng) override {
    const double trajectories = trajectory_count();
    last_ = {.trajectories = static_cast<size_t>(trajectories)};
    Transition transition;
    collapsed_.collapse(point, rng);
    for (size_t i = 0; i < last_.trajectories; ++i) {
      const Outcome outcome = trajectory(point, rng);
      transition.acceptance += outcome.acceptance / trajectories;
      transition.divergent = transition.divergent || outcome.divergent;
      last_.energy_acceptance += outcome.energy_acceptance / trajectories;
    }
    collapsed_.restore(point, rng);
    if (moves_) last_.redrawn = moves_->move(point, rng);
    if (rng.uniform() < jumps_)
      last_.jumped = regions_.try_jump(collapsed_, jump_allowance(), point, rng);
    return transition;
  }

  void adapt(Point& point, Transition /*last*/, Warmup warmup, Rng& rng) override {
    warmup.iteration -= delay_;
    if (!annealed_ || !annealed_->choosing()) return tune(point, warmup, rng);
    // While the start is being chosen, warm-up has no end in sight, and it then begins again.
    tune(point, {warmup.iteration, std::numeric_limits<size_t>::max()}, rng);
    if (!annealed_->advance(point)) return;
    delay_ += warmup.iteration + 1;
    tuning_ = {.step = {first_step_size, tuning_.step.target_acceptance}};
    begin_warmup(point, warmup.length);
  }

  void tune_to(std::span<const Point> population, Rng& rng) override {
    if (population.empty()) return;
    constexpr size_t trials = 16;  // members for the metric, and then for the step size
    constexpr double gain = 0.4;   // lets that change tenfold
    const auto member = [&] { return population[rng.below(population.size())]; };
    mixture_.clear();
    metric_.update(0);
    for (size_t i = 0; i < trials; ++i) metric_.observe(target_, member());
    metric_.update(0);
    for (size_t i = 0; i < trials; ++i) {
      Point trial = member();
      collapsed_.collapse(trial, rng);
      tuning_.step.update(trajectory(trial, rng).acceptance, gain);
    }
  }

  void state(Archive& archive) override {
    archive(metric_, mixture_, regions_, tuning_, landmark_, last_, delay_);
    if (annealed_) archive(*annealed_);
  }

  std::vector<std::string> statistic_names() const override {
    return {"step_size", "n_steps", "nodes_redrawn", "jumped"};
  }
  void statistics(std::span<double> out) const override {
    out[0] = tuning_.step.step_size;
    out[1] = static_cast<double>(last_.steps);
    out[2] = last_.redrawn;
    out[3] = last_.jumped ? 1 : 0;
  }
  std::vector<Result> results() const override {
    return {{"stranded_mass", {regions_.stranded_mass()}}};
  }

 private:
  CurvatureMetric blank_metric() const {
    return {target_, dense_, from_gradients_, collapsed_.collapsed()};
  }

  void begin_warmup(const Point& point, size_t warmup) {
    Positions modes;
    if (annealed_ && !annealed_->choosing() && dense_ && charts_ > 0 && jumps_ > 0) {
      modes = modes_;
      std::ranges::copy(annealed_->found(), std::back_inserter(modes));
    }
    mixture_.clear();
    regions_.start(modes, warmup);
    restart_metric(point);
  }

  /// The chain explores for most of warm-up. The rest fits the step size to the final metrics.
  void tune(Point& point, Warmup warmup, Rng& rng) {
    constexpr size_t parts = 8;           // of warm-up, the last of which is that rest
    constexpr double redrawn_span = 100;  // iterations, in which a node's role may come and go
    const size_t done = warmup.iteration + 1;
    const size_t exploring = warmup.length - (warmup.length / parts);
    tuning_.step.update(last_.energy_acceptance, step_size_gain(done, exploring));
    if (done > exploring) return;
    tuning_.redrawn.add(last_.redrawn, redrawn_span);
    if (last_.jumped) restart_metric(point);
    follow_with_metric(point);
    if (!dense_ || charts_ == 0) return;

    // Heat changes the posterior, and what was seen before no longer stands for it.
    if (target_.beta() != tuning_.beta) regions_.start({}, warmup.length);
    tuning_.beta = target_.beta();
    visit_regions(point, done, exploring, rng);
    if (done == exploring) fit_charts(rng);
  }

  void visit_regions(Point& point, size_t done, size_t exploring, Rng& rng) {
    constexpr size_t parts = 8;             // of the exploring, the first of which is burn-in
    constexpr size_t most_recorded = 1000;  // positions, which each checkpoint holds
    if (regions_.touring()) {
      if (regions_.overdue()) ++delay_;
      if (regions_.tour(collapsed_, point, !nodes_are_interchangeable(), blank_metric(), rng))
        restart_metric(point);
    } else if (done > exploring / parts && done % (1 + (exploring / most_recorded)) == 0) {
      regions_.record(point.position, rng);
    }
  }

  void fit_charts(Rng& rng) {
    // Without roles for the nodes, charts differ in little but the weights' scale, and two will do.
    const bool relabel = !nodes_are_interchangeable();
    regions_.finish(mixture_, relabel ? charts_ : std::min<size_t>(charts_, 2), relabel,
                    blank_metric(), rng);
  }

  /// True if redrawing does the travelling, and no node keeps a role.
  bool nodes_are_interchangeable() const {
    return tuning_.redrawn.value > OutputLayerMoves::interchangeable;
  }

  /// Enough to cross the posterior, which is two deviations wide.
  double mean_steps() const {
    constexpr double most = 256;            // beyond which a rejection wastes too much
    constexpr double between_redraws = 12;  // where those do the travelling
    const double crossing = 2 * std::exp(tuning_.log_spread.value) / tuning_.step.step_size;
    return std::min({crossing, gradients_, nodes_are_interchangeable() ? between_redraws : most});
  }

  double trajectory_count() const {
    if (nodes_are_interchangeable()) return 1;
    const double worth = mean_steps() * regime_.step_worth;
    const double wanted = worth / regime_.worth_a_trajectory;
    const double affordable = gradients_ / worth;
    return std::max(1.0, std::round(std::min(wanted, affordable)));
  }

  /// Where modes are hard to cross, jumps may take a few times the trajectories' passes.
  double jump_allowance() const {
    constexpr double times = 4;
    constexpr double least = 400;  // a few of the shortest
    return std::max(least, times * mean_steps() * trajectory_count());
  }

  Outcome trajectory(Point& point, Rng& rng) {
    // Step sizes and lengths vary, so that no trajectory keeps returning to its start. A few have
    // much shorter steps, to pass through places stiffer than any seen in warm-up.
    constexpr support::LogUniform usual{0.61, 1};
    constexpr support::LogUniform cautious{0.082, 0.61};
    constexpr double cautious_share = 0.15;
    const double step_size =
        tuning_.step.step_size * (rng.uniform() < cautious_share ? cautious : usual).draw(rng);
    const size_t steps = 1 + static_cast<size_t>(mean_steps() * rng.uniform(0.5, 1.5));
    last_.steps += steps;
    if (!metric_.by_node().empty()) {
      return follow_windowed_trajectory(target_, metric_.by_node(), step_size, steps, point, rng);
    }
    return follow_trajectory(collapsed_, mixture_, metric_, step_size, steps, point, rng);
  }

  void restart_metric(const Point& point) {
    tuning_.since_restarted = 0;
    landmark_ = point.position;
    metric_ = blank_metric();
    if (from_gradients_) return;
    metric_.observe(target_, point);
    metric_.update(0);
  }

  void follow_with_metric(const Point& point) {
    // In trajectories, between updates and between observations, each of which costs a Jacobian.
    // Both are more frequent in the first iterations.
    constexpr size_t window = 16;
    constexpr size_t spacing = 3;
    constexpr double dense_memory = 0.6;  // short, since the directions turn as the chain moves
    constexpr double diagonal_memory = 0.9;
    const bool early = ++tuning_.since_restarted < window;
    tuning_.since_observed += last_.trajectories;
    tuning_.since_updated += last_.trajectories;
    if (early || from_gradients_ || tuning_.since_observed >= spacing) {
      metric_.observe(target_, point);
      tuning_.since_observed = 0;
    }
    if (tuning_.since_updated < (early ? window / 4 : window)) return;
    tuning_.since_updated = 0;
    metric_.update(dense_ ? dense_memory : diagonal_memory);
    if (!early) measure_spread(point);
    landmark_ = point.position;
  }

  /// From how far the chain has come since the landmark.
  void measure_spread(const Point& point) {
    constexpr double span = 20;  // windows, since one alone is noisy
    support::add_scaled(-1, point.position, landmark_);
    metric_.whiten(landmark_);
    const double variance =
        support::dot(landmark_, landmark_) / static_cast<double>(2 * landmark_.size());
    if (std::isfinite(variance)) tuning_.log_spread.add(std::log1p(variance) / 2, span);
  }

  Target& target_;
  double gradients_;
  size_t charts_;
  bool dense_;
  bool from_gradients_;
  double jumps_;
  Positions modes_;
  std::optional<AnnealedStart> annealed_;
  size_t delay_ = 0;  ///< iterations that do not count towards the present warm-up
  CollapsedTarget collapsed_;
  Regime regime_;
  std::optional<OutputLayerMoves> moves_;

  CurvatureMetric metric_;
  MetricMixture mixture_;
  Regions regions_;
  Tuning tuning_;
  std::vector<double> landmark_;  ///< the position when the metric was last set
  Report last_;
};

}  // namespace
}  // namespace bann::curvature_hmc

BANN_PLUGIN(registry) {
  using bann::Option;
  registry.add<bann::curvature_hmc::CurvatureHmc>(
      {.name = "curvature-hmc",
       .summary = "Hamiltonian Monte Carlo with metrics from the network's own curvature",
       .details =
           "Neal (2011), with the variances integrated out, single-precision trajectories and a "
           "full-precision accept step. Each region that warm-up visits gets its mean Gauss-Newton "
           "curvature as a metric, and the choice among them is part of the accept step. With "
           "normal noise, the output layer is integrated out while nodes are redrawn and groups "
           "rescaled, and is then drawn exactly; for one layer of tanh nodes it is integrated out "
           "of the trajectories too. A jump between modes is a nonequilibrium candidate move "
           "(Nilmeier, Crooks, Minh and Chodera 2011), as long as warm-up finds that it must be. A "
           "trajectory that diverges is tried again in shorter steps (Modi, Barnett and Carpenter "
           "2024). In a wide layer a node's mass follows its "
           "output weight, and acceptance is between windows of states (Neal 1994).",
       .options =
           {Option::real("acceptance", 0.8, "the acceptance rate that sets the step size")
                .above(0)
                .below(1),
            Option::integer("gradients", 400, "about the most that an iteration takes, on average")
                .at_least(1),
            Option::integer("charts", 8,
                            "the most regions with a metric of their own; 0 keeps "
                            "the last metric of warm-up")
                .at_least(0)
                .at_most(64),
            Option::real("jumps", 0.5,
                         "the greatest chance at each iteration of trying to jump to another of "
                         "the modes that the initialiser found")
                .at_least(0)
                .at_most(1),
            Option::integer("dense_limit", 200,
                            "with more parameters there is one metric, which is diagonal or, for "
                            "one layer, has a block for each node")
                .at_least(0),
            Option::text("curvature", "gauss-newton",
                         "the metric's source; `gradients` serves any model that has a gradient")
                .one_of({"gauss-newton", "gradients"}),
            Option::flag("collapse", true,
                         "integrate the output layer out of trajectories, for one layer of tanh "
                         "nodes with normal priors and noise, up to `dense_limit`"),
            Option::flag("output_moves", true, "make the moves that a linear output layer allows")},
       .defaults = "init = { method = \"mode-search\" }\n"
                   "chains = { warmup = 500, draws = 1000, thin = 1 }",
       .needs = {bann::Need::gradient}});
}
