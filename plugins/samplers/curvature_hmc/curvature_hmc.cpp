// Hamiltonian Monte Carlo (Neal 2011) with the variances integrated out and the posterior's own
// Gauss–Newton curvature for its metric. An iteration follows one or a few trajectories of random
// length (trajectory.cpp), where it can with the output layer integrated out (landscape.hpp), then
// makes the moves that a linear output layer allows (output_layer.hpp). In warm-up the metric
// follows the chain, which explores fast but is not exact; the regions that it visits then each get
// a fixed metric (atlas.hpp). If the initialiser found several modes, warm-up visits each
// (regions.hpp), and the chain then jumps between them (jump.cpp). A wide layer has one metric,
// which follows its output weights (node_metric.hpp). Under annealing, warm-up begins once the
// chain is cold (annealed_start.hpp).
#include <algorithm>
#include <cmath>
#include <limits>
#include <optional>

#include "annealed_start.hpp"
#include "bann/plugin.hpp"
#include "bann/sampler.hpp"
#include "output_layer.hpp"
#include "regions.hpp"
#include "trajectory.hpp"

namespace bann::curvature_hmc {
namespace {

using std::size_t;

/// The mean of the values so far, until it has `span` of them; then it forgets the oldest.
struct RecentMean {
  double value = 0;
  double count = 0;
  void add(double next, double span) {
    count = std::min(count + 1, span);
    value += (next - value) / count;
  }
};

/// What warm-up learns beside the metrics.
struct Tuning {
  double log_step_size = -1.5;
  RecentMean log_spread{.value = 1};  ///< the posterior's deviation in the metric's units
  RecentMean redrawn;
  size_t since_restarted = 0;  ///< iterations
  size_t since_observed = 0;   ///< trajectories
  size_t since_updated = 0;
  double beta = 1;  ///< at which the points were visited
};

/// What the last iteration did.
struct Report {
  size_t trajectories = 0;
  size_t steps = 0;
  double energy_acceptance = 0;
  double redrawn = 0;
  Jump jump = Jump::untried;
};

class CurvatureHmc : public Sampler {
 public:
  CurvatureHmc(const Options& options, Target& target)
      : target_(target),
        acceptance_(options.real("acceptance")),
        gradients_(static_cast<double>(options.count("gradients"))),
        charts_(options.count("charts")),
        dense_(target.dimension() <= options.count("dense_limit")),
        from_gradients_(options.text("curvature") == "gradients"),
        jumps_(options.real("jumps")),
        landscape_(target, dense_ && !from_gradients_ && options.flag("collapse")),
        // Collapsed, the curvature varies less, so the chart matters less.
        atlas_(target, landscape_.collapsed() > 0 ? 0.1 : 0.3),
        regions_(target) {
    if (!target.has_gradient()) {
      throw Refusal("curvature-hmc needs a gradient; " + target.model_name() + " has none");
    }
    if (!from_gradients_ && !(target.layout().has_curvature && target.layout().has_outputs)) {
      throw Refusal("curvature-hmc needs the model's curvature; " + target.model_name() +
                    " has none. Set sampler.curvature = \"gradients\", or use nuts");
    }
    if (options.flag("output_moves") && OutputLayer::suits(target)) output_layer_.emplace(target);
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
    landscape_.enter(point, rng);
    for (size_t i = 0; i < last_.trajectories; ++i) {
      const Outcome outcome = trajectory(point, rng);
      transition.acceptance += outcome.acceptance / trajectories;
      transition.divergent = transition.divergent || outcome.divergent;
      last_.energy_acceptance += outcome.energy_acceptance / trajectories;
    }
    landscape_.leave(point, rng);
    if (output_layer_) last_.redrawn = output_layer_->move(point, rng);
    if (rng.uniform() < jumps_) {
      last_.jump = regions_.try_jump(landscape_, std::exp(tuning_.log_step_size), point, rng);
    }
    return transition;
  }

  void adapt(Point& point, Transition /*last*/, Warmup warmup, Rng& rng) override {
    warmup.iteration -= delay_;
    if (!annealed_ || !annealed_->choosing()) return tune(point, warmup, rng);
    tune(point, {warmup.iteration, std::numeric_limits<size_t>::max()}, rng);
    if (!annealed_->advance(point)) return;
    delay_ += warmup.iteration + 1;
    tuning_ = {};
    begin_warmup(point, warmup.length);
  }

  void tune_to(std::span<const Point> population, Rng& rng) override {
    if (population.empty()) return;
    constexpr size_t trials = 16;
    const auto member = [&] { return population[rng.below(population.size())]; };
    atlas_.clear();
    metric_.update(0);
    for (size_t i = 0; i < trials; ++i) metric_.observe(target_, member());
    metric_.update(0);
    for (size_t i = 0; i < trials; ++i) {
      Point trial = member();
      landscape_.enter(trial, rng);
      tuning_.log_step_size += 0.4 * (trajectory(trial, rng).acceptance - acceptance_);
    }
  }

  void state(Archive& archive) override {
    archive(metric_, atlas_, regions_, tuning_, landmark_, last_, delay_);
    if (annealed_) archive(*annealed_);
  }

  std::vector<std::string> statistic_names() const override {
    return {"step_size", "n_steps", "nodes_redrawn", "jumped"};
  }
  void statistics(std::span<double> out) const override {
    out[0] = std::exp(tuning_.log_step_size);
    out[1] = static_cast<double>(last_.steps);
    out[2] = last_.redrawn;
    out[3] = last_.jump == Jump::accepted ? 1 : 0;
  }

 private:
  Metric blank_metric() const { return {target_, dense_, from_gradients_, landscape_.collapsed()}; }

  void begin_warmup(const Point& point, size_t warmup) {
    Positions modes;
    if (annealed_ && !annealed_->choosing() && dense_ && charts_ > 0 && jumps_ > 0) {
      modes = modes_;
      std::ranges::copy(annealed_->found(), std::back_inserter(modes));
    }
    atlas_.clear();
    regions_.start(modes, warmup);
    restart_metric(point);
  }

  void tune(Point& point, Warmup warmup, Rng& rng) {
    const size_t done = warmup.iteration + 1;
    const size_t explored = warmup.length - (warmup.length / 8);
    const double gain = done <= explored ? 0.08 + (1.5 / static_cast<double>(done + 2))
                                         : 2 / static_cast<double>(done - explored + 15);
    tuning_.log_step_size += gain * (last_.energy_acceptance - acceptance_);
    if (done > explored) return;
    tuning_.redrawn.add(last_.redrawn, 100);
    regions_.learn(last_.jump);
    if (last_.jump == Jump::accepted) restart_metric(point);
    follow_with_metric(point);
    if (!dense_ || charts_ == 0) return;

    // Heat changes the posterior, and what was seen before no longer stands for it.
    if (target_.beta() != tuning_.beta) regions_.start({}, warmup.length);
    tuning_.beta = target_.beta();
    const bool relabel = !nodes_are_interchangeable();
    if (regions_.touring()) {
      if (regions_.tour(point, relabel, blank_metric(), rng)) restart_metric(point);
    } else if (done > explored / 8 && done % (1 + (explored / 1000)) == 0) {
      regions_.record(point.position, rng);
    }
    if (done < explored) return;
    // Without roles for the nodes, charts differ in little but the weights' scale.
    const size_t charts = relabel ? charts_ : std::min<size_t>(charts_, 2);
    regions_.finish(atlas_, charts, relabel, blank_metric(), rng);
  }

  /// True if redrawing does the travelling, and no node keeps a role.
  bool nodes_are_interchangeable() const { return tuning_.redrawn.value > 0.5; }

  /// Enough to cross the posterior.
  double mean_steps() const {
    const double crossing = 2 * std::exp(tuning_.log_spread.value - tuning_.log_step_size);
    return std::min({crossing, gradients_, nodes_are_interchangeable() ? 12.0 : 256.0});
  }

  /// A posterior that needs long trajectories needs more of them too. A collapsed step counts
  /// threefold, in what it costs and in how far it goes.
  double trajectory_count() const {
    if (nodes_are_interchangeable()) return 1;
    const double steps = mean_steps() * (landscape_.collapsed() > 0 ? 3 : 1);
    const double wanted = steps / (landscape_.collapsed() > 0 ? 9 : 16);
    return std::max(1.0, std::round(std::min(wanted, gradients_ / steps)));
  }

  Outcome trajectory(Point& point, Rng& rng) {
    // A few have much shorter steps, to pass through places stiffer than any seen in warm-up.
    const double shrink = rng.uniform() < 0.15 ? rng.uniform(-2.5, -0.5) : rng.uniform(-0.5, 0);
    const size_t steps = 1 + static_cast<size_t>(mean_steps() * rng.uniform(0.5, 1.5));
    last_.steps += steps;
    const double step_size = std::exp(tuning_.log_step_size + shrink);
    if (!metric_.by_node().empty()) {
      return follow_windowed_trajectory(target_, metric_.by_node(), step_size, steps, point, rng);
    }
    return follow_trajectory(landscape_, atlas_, metric_, step_size, steps, point, rng);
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
    constexpr size_t window = 16;
    const bool early = ++tuning_.since_restarted < window;
    tuning_.since_observed += last_.trajectories;
    tuning_.since_updated += last_.trajectories;
    if (early || from_gradients_ || tuning_.since_observed >= 3) {
      metric_.observe(target_, point);
      tuning_.since_observed = 0;
    }
    if (tuning_.since_updated < (early ? window / 4 : window)) return;
    tuning_.since_updated = 0;
    metric_.update(dense_ ? 0.6 : 0.9);
    if (!early) {
      support::add_scaled(-1, point.position, landmark_);
      metric_.whiten(landmark_);
      const double variance =
          support::dot(landmark_, landmark_) / static_cast<double>(2 * landmark_.size());
      if (std::isfinite(variance)) tuning_.log_spread.add(std::log1p(variance) / 2, 20);
    }
    landmark_ = point.position;
  }

  Target& target_;
  double acceptance_;
  double gradients_;
  size_t charts_;
  bool dense_;
  bool from_gradients_;
  double jumps_;
  Positions modes_;
  std::optional<AnnealedStart> annealed_;
  size_t delay_ = 0;  ///< iterations before the present warm-up began
  Landscape landscape_;
  std::optional<OutputLayer> output_layer_;

  Metric metric_;
  Atlas atlas_;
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
           "(Nilmeier, Crooks, Minh and Chodera 2011). In a wide layer a node's mass follows its "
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
                   "chains = { warmup = 500, draws = 1000, thin = 1 }"});
}
