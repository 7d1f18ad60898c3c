// DREAM(ZS): differential evolution with differences taken from an archive of past states, in
// random subspaces, with snooker moves. It needs no gradient.
// ter Braak and Vrugt (2008), Differential evolution Markov chain with snooker updater and fewer
// chains; Laloy and Vrugt (2012), High-dimensional posterior exploration of hydrologic models.

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>
#include <vector>

#include "bann/plugin.hpp"
#include "bann/sampler.hpp"
#include "bann/support/linear_algebra.hpp"
#include "bann/support/random_walk.hpp"
#include "bann/support/subnetwork.hpp"

namespace bann {
namespace {

using Vector = std::vector<double>;

// The values of Laloy and Vrugt, and of ter Braak and Vrugt.
constexpr std::size_t first_states_each = 10;  // in the archive, for each parameter
constexpr double jump_factor = 2.38;           // the best for a normal target
constexpr double jump_jitter = 0.05;           // their e
constexpr double noise_share = 1e-6;           // their ε, which makes every state reachable
constexpr double least_snooker_factor = 1.2;
constexpr double most_snooker_factor = 2.2;

constexpr std::size_t archive_limit = 8192;  // bounds the memory and the checkpoints
constexpr std::size_t spread_every = 50;     // additions, since measuring reads the whole archive
constexpr double blind_share = 0.3;       // of crossover choices, so that bad luck rules none out
constexpr double least_acceptance = 0.2;  // near the best for a random walk

class DreamZs : public Sampler {
 public:
  DreamZs(const Options& options, Target& target)
      : target_(target),
        dimension_(target.dimension()),
        pairs_(options.count("pairs")),
        snooker_(options.real("snooker")),
        unit_jump_(options.real("unit_jump")),
        keep_growing_(options.flag("keep_growing")),
        others_(options.count("members") - 1),
        interval_(options.count("archive_every")),
        crossovers_(options.count("crossovers")) {}

  void start(Point& point, std::size_t /*warmup*/, Rng& rng) override {
    archive_.clear();
    while (archive_.size() < std::max(first_states_each * dimension_, 4 * pairs_)) {
      archive_.push_back(scattered(point, rng));
    }
    measure_spread();
    for (Point& other : others_) {
      other = point;
      // From the prior a network would not reach the posterior, and would only spoil the archive.
      if (!target_.layout().nodes.empty()) continue;
      other.position = scattered(point, rng);
      target_.evaluate(other);
      if (!std::isfinite(other.log_density)) other = point;
    }
  }

  Transition step(Point& point, Rng& rng) override {
    const double acceptance = move(point, rng);
    if (keep_growing_ && warm_) grow(point, false, rng);
    return {acceptance};
  }

  void adapt(Point& point, Transition /*last*/, Warmup warmup, Rng& rng) override {
    learn();
    grow(point, true, rng);
    warm_ = warmup.last();
  }

  void tune_to(std::span<const Point> population, Rng& /*rng*/) override {
    if (population.size() < 4 * pairs_) return;
    archive_.clear();
    for (const Point& member : population) archive_.push_back(member.position);
    measure_spread();
  }

  void state(Archive& archive) override {
    archive(others_, archive_, spread_, interval_, generation_, crossovers_, tuner_, last_, warm_);
  }

 private:
  /// The record of one crossover probability, which is chosen in proportion to its mean jump.
  struct Crossover {
    double uses = 0;
    double jumps = 0;
  };
  struct LastMove {
    std::ptrdiff_t crossover = -1;  ///< −1 for a snooker move or a unit jump
    double acceptance = 0;
    double jump = 0;  ///< squared, in units of the archive's spread
  };

  double move(Point& point, Rng& rng) {
    last_ = {};
    proposal_ = point;
    const double log_correction = rng.uniform() < snooker_ ? propose_snooker(rng) : propose(rng);
    last_.acceptance = support::try_proposal(target_, point, proposal_, rng, log_correction);
    for (std::size_t i = 0; i < dimension_; ++i) {
      const double distance = (point.position[i] - proposal_.position[i]) / spread_[i];
      last_.jump += last_.acceptance * distance * distance;
    }
    return last_.acceptance;
  }

  /// A step along the difference of archived states, in a random subspace. It is symmetric.
  double propose(Rng& rng) {
    // A whole difference, in every coordinate, carries a state from one mode to another.
    const bool unit = rng.uniform() < unit_jump_;
    const std::size_t pairs = unit ? 1 : 1 + rng.below(pairs_);
    if (!unit) last_.crossover = choose_crossover(rng);
    const double share = unit ? 1 : (last_.crossover + 1.0) / crossovers_.size();
    std::vector<std::size_t> subspace;
    for (std::size_t i = 0; i < dimension_; ++i) {
      if (rng.uniform() < share) subspace.push_back(i);
    }
    if (subspace.empty()) subspace.push_back(rng.below(dimension_));

    const double gamma =
        unit ? 1 : tuner_.step_size * jump_factor / std::sqrt(2.0 * pairs * subspace.size());
    const std::vector<std::size_t> rows = choose_rows(2 * pairs, rng);
    for (const std::size_t i : subspace) {
      double difference = 0;
      for (std::size_t k = 0; k < pairs; ++k) {
        difference += archive_[rows[k]][i] - archive_[rows[pairs + k]][i];
      }
      const double stretch = rng.uniform(1 - jump_jitter, 1 + jump_jitter);
      proposal_.position[i] +=
          (stretch * gamma * difference) + (noise_share * spread_[i] * rng.normal());
    }
    return 0;
  }

  /// A step along the line through an archived state z, by the projection of a difference. The
  /// lines converge on z, so the ratio gains (|x* − z| / |x − z|)^(d − 1).
  double propose_snooker(Rng& rng) {
    const std::vector<std::size_t> rows = choose_rows(3, rng);
    Vector line = proposal_.position;
    support::add_scaled(-1, archive_[rows[0]], line);
    const double squared_length = support::dot(line, line);
    if (squared_length == 0) return -std::numeric_limits<double>::infinity();
    const double projection =
        support::dot(archive_[rows[1]], line) - support::dot(archive_[rows[2]], line);
    const double factor =
        rng.uniform(least_snooker_factor, most_snooker_factor) * projection / squared_length;
    support::add_scaled(factor, line, proposal_.position);
    return (dimension_ - 1.0) * std::log(std::abs(1 + factor));
  }

  std::vector<std::size_t> choose_rows(std::size_t count, Rng& rng) const {
    std::vector<std::size_t> rows;
    while (rows.size() < count) {
      const std::size_t row = rng.below(archive_.size());
      if (std::ranges::find(rows, row) == rows.end()) rows.push_back(row);
    }
    return rows;
  }

  std::ptrdiff_t choose_crossover(Rng& rng) const {
    const auto mean_jump = [](const Crossover& c) { return c.jumps / std::max(c.uses, 1.0); };
    double total = 0;
    for (const Crossover& crossover : crossovers_) total += mean_jump(crossover);
    if (total == 0 || rng.uniform() < blind_share) return rng.below(crossovers_.size());
    double rest = total * rng.uniform();
    std::size_t k = 0;
    for (; k + 1 < crossovers_.size(); ++k) {
      rest -= mean_jump(crossovers_[k]);
      if (rest < 0) break;
    }
    return k;
  }

  void learn() {
    if (last_.crossover < 0) return;
    crossovers_[last_.crossover].uses += 1;
    if (std::isfinite(last_.jump)) crossovers_[last_.crossover].jumps += last_.jump;
    tuner_.update(last_.acceptance);
    tuner_.step_size = std::min(tuner_.step_size, 1.0);
  }

  /// Moves the other members, and now and then archives them all.
  void grow(const Point& point, bool learning, Rng& rng) {
    for (Point& other : others_) {
      target_.refresh(other);
      move(other, rng);
      if (learning) learn();
      if (!target_.integrated()) target_.draw_variances(other, rng);
    }
    if (++generation_ % interval_ != 0) return;
    archive_.push_back(point.position);
    for (const Point& other : others_) archive_.push_back(other.position);
    if (archive_.size() >= std::max(archive_limit, 2 * first_states_each * dimension_)) {
      std::erase_if(archive_, [&](const Vector& /*row*/) { return rng.uniform() < 0.5; });
      interval_ *= 2;
    }
    if (learning && generation_ % (spread_every * interval_) == 0) measure_spread();
  }

  /// A draw from the prior, given the point's variances: a vague hyperprior's own are absurd.
  /// Where the prior is improper, a unit normal about the point.
  Vector scattered(const Point& point, Rng& rng) const {
    Vector position = point.position;
    for (double& value : position) value += rng.normal();
    if (!target_.prior().proper()) return position;
    const std::size_t count = target_.layout().size();
    Vector own(target_.prior().parameters().size());
    target_.prior().draw(std::span(position).first(count), own, rng);
    const Vector variances = support::prior_variances(target_, point);
    for (std::size_t i = 0; i < count; ++i) {
      if (variances[i] > 0) position[i] = std::sqrt(variances[i]) * rng.normal();
    }
    return position;
  }

  void measure_spread() {
    spread_.assign(dimension_, 1e-12);
    for (std::size_t row = 1; row < archive_.size(); ++row) {
      for (std::size_t i = 0; i < dimension_; ++i) {
        spread_[i] += std::abs(archive_[row][i] - archive_[row - 1][i]) / archive_.size();
      }
    }
  }

  Target& target_;
  std::size_t dimension_;
  std::size_t pairs_;
  double snooker_;
  double unit_jump_;
  bool keep_growing_;

  std::vector<Point> others_;  ///< the members other than the caller's point
  std::vector<Vector> archive_;
  Vector spread_;  ///< the mean difference between archived states, in each coordinate
  std::size_t interval_;
  std::size_t generation_ = 0;
  std::vector<Crossover> crossovers_;
  support::StepSizeTuner tuner_{.target_acceptance = least_acceptance};
  LastMove last_;
  bool warm_ = false;
  Point proposal_;
};

}  // namespace
}  // namespace bann

BANN_PLUGIN(registry) {
  using bann::Option;
  registry.add<bann::DreamZs>({
      .name = "dream-zs",
      .summary = "DREAM(ZS): differential evolution from an archive, for models with no gradient",
      .details =
          "ter Braak and Vrugt (2008); Laloy and Vrugt (2012), with one try a step. Each chain has "
          "its own members and archive and reports one member, so chains are independent and "
          "R-hat means what it should. The archive begins as 10 prior draws a parameter. "
          "Departures: there are ten members, since the papers' three often all settle in one "
          "mode; "
          "the archive stops growing with the warm-up unless `keep_growing`, and is thinned by "
          "half at 8,192 states; jumps other than unit ones are shortened in the warm-up if fewer "
          "than 20% are accepted; unit jumps move every coordinate; proposals out of bounds are "
          "rejected, not folded; and a network's members all begin at the chain's start.",
      .options = {Option::integer("members", 10, "states that feed each chain's archive")
                      .at_least(1)
                      .at_most(1000),
                  Option::integer("pairs", 1, "most pairs of archived states in a difference")
                      .at_least(1)
                      .at_most(10),
                  Option::integer("crossovers", 3,
                                  "number of crossover probabilities to choose among")
                      .at_least(1)
                      .at_most(100),
                  Option::real("snooker", 0.1, "share of snooker moves").at_least(0).below(1),
                  Option::real("unit_jump", 0.2, "share of the others that jump a whole difference")
                      .at_least(0)
                      .below(1),
                  Option::integer("archive_every", 10,
                                  "generations between additions to the archive")
                      .at_least(1),
                  Option::flag("keep_growing", false,
                               "go on archiving after the warm-up, as the papers do")},
      .defaults = "chains = { warmup = 5000, draws = 1000, thin = 40 }",
  });
}
