// Starts each chain in the heaviest mode that it can find by itself, and lists the modes that any
// of them found. Pilot chains start at the highest peaks of a wide search (peaks.hpp) and at short
// least-squares fits, most of which are heated and cooled first. The lighter half is dropped in
// rounds (successive halving: Karnin, Koren and Somekh 2013). Height alone would favour a narrow
// mode, which the posterior hardly visits.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <memory>

#include "bann/driver.hpp"
#include "bann/initialiser.hpp"
#include "bann/plugin.hpp"
#include "bann/support/curvature.hpp"
#include "bann/support/output_layer_moves.hpp"
#include "bann/support/peaks.hpp"
#include "bann/support/subnetwork.hpp"

namespace bann {
namespace {

using namespace support::collapsed;
using support::OutputLayerMoves;

struct Pilot {
  Point point;
  Driver chain;
  double log_mass = 0;
};

constexpr size_t first_length = 24;      // iterations: about what a metric takes to adapt
constexpr size_t pilot_gradients = 48;   // an iteration's: a pilot need not cross its mode
constexpr size_t passes_a_start = 2000;  // for climbs: about what a pilot costs
/// A pilot never leaves warm-up, in which the sampler explores fastest.
constexpr size_t endless = std::numeric_limits<size_t>::max();
/// In nats. A pilot's estimate of its mode's log mass errs by one or two.
constexpr double mass_margin = 6;

/// From the log mass of each chain's winner.
Findings findings(std::span<const double> winners) {
  const double heaviest = std::ranges::max(winners);
  const auto finders = std::ranges::count_if(
      winners, [&](double log_mass) { return log_mass > heaviest - mass_margin; });
  Findings result{.notes = {fmt::format("Each chain searched alone for its mode; {} of {} found "
                                        "one about as heavy as the heaviest.",
                                        finders, winners.size())}};
  if (finders == 1 && winners.size() > 1) {
    result.warnings.push_back(fmt::format(
        "Only one of the {} chains' searches found the heaviest mode, so there may be a heavier "
        "one that all missed, which R-hat would not show. Raise init.starts.",
        winners.size()));
  }
  return result;
}

/// The model's parameters at the peaks within `depth` of the highest, which comes first.
support::Positions peaks_of(const Target& target, std::uint64_t evaluations, double depth,
                            Rng& rng) {
  constexpr size_t patience = 24;  // where so many climbs in a row reach known peaks, few are left
  if (!CollapsedNetwork::suits(target)) return {};
  CollapsedNetwork network(target);
  PeakSearch search(network, network.most_nodes());
  for (size_t idle = 0; idle < patience && network.evaluations() < evaluations;) {
    idle = search.climb_again(rng) ? 0 : idle + 1;
  }
  support::Positions positions;
  for (const Peak& peak : search.peaks()) {
    if (peak.height < search.peaks()[0].height - depth) break;
    network.write(peak.state, positions.emplace_back(target.dimension()));
  }
  return positions;
}

/// Where the prior or likelihood does not let the output layer be integrated out, it climbs under
/// the usual ones instead. Those heights rule no peak out.
support::Positions search_peaks(const Target& target, std::uint64_t evaluations, Rng& rng) {
  if (CollapsedNetwork::suits(target)) return peaks_of(target, evaluations, negligible_depth, rng);
  if (!support::has_one_hidden_layer(target)) return {};
  Value settings = target.settings();
  settings.set("likelihood", Value::table().set("method", "gaussian"));
  if (const Value& weight = target.settings()["likelihood"]["weight"]; !weight.empty()) {
    settings.entry("likelihood").set("weight", weight);
  }
  settings.set("prior", Value::table().set("method", "hierarchical"));
  try {
    const Target usual(target.registry(), settings, std::make_shared<Dataset>(target.data()));
    support::Positions positions = peaks_of(usual, evaluations, INFINITY, rng);
    target.counts().evaluations += usual.counts().evaluations;
    target.counts().gradients += usual.counts().gradients;
    return positions;
  } catch (const Refusal&) {
    return {};
  }
}

class ModeSearch : public Initialiser {
 public:
  ModeSearch(const Options& options, Target& target)
      : target_(target), starts_(options.has("starts") ? options.count("starts") : usual_starts()) {
    target_.set_beta(1);
    target_.set_integrated(true);  // as the pilots have it
    try {
      pilot_chain();
      least_squares(Value::table());
    } catch (const Refusal&) {
      stand_in_ = target.registry().create<Initialiser>("auto", target);
    }
  }

  std::vector<double> start_of(size_t chain, Rng& rng) override {
    return stand_in_ ? stand_in_->start_of(chain, rng) : std::vector<double>();
  }

  Start initialise(size_t chains, Rng& rng) override {
    if (stand_in_) return stand_in_->initialise(chains, rng);
    // The deterministic fit, and the chains' starts if there is no search.
    Value settings = Value::table().set("starts", std::max<size_t>(chains, 4));
    Start start = least_squares(settings.set("chain_starts", "own"))->initialise(chains, rng);
    if (starts_ == 1) return start;
    std::vector<double> winners;
    std::vector<Pilot> all;
    for (auto& position : start.positions) {
      std::vector<Pilot> pilots = race(rng);
      position = pilots[0].point.position;
      winners.push_back(pilots[0].log_mass);
      std::ranges::move(pilots, std::back_inserter(all));
    }
    std::ranges::stable_sort(all, std::greater{}, &Pilot::log_mass);
    for (const Pilot& pilot : all) {
      if (pilot.log_mass > all[0].log_mass - mass_margin)
        start.modes.push_back(pilot.point.position);
    }
    start.findings = findings(winners);
    return start;
  }

 private:
  /// A wide network has so many ways to fit the data that a search gains little, and costs much.
  size_t usual_starts() const {
    constexpr size_t most_parameters = 120;
    constexpr size_t starts = 16;  // which cost about as much as a chain
    const Layout& layout = target_.layout();
    return layout.nodes.empty() || layout.size() > most_parameters ? 1 : starts;
  }

  Driver pilot_chain() const {
    return {Value::table().set("method", "curvature-hmc").set("gradients", pilot_gradients),
            target_};
  }

  std::unique_ptr<Initialiser> least_squares(Value settings) {
    settings.set("method", "levenberg-marquardt");
    return target_.registry().create<Initialiser>(settings, target_);
  }

  /// Every pilot, the winner first.
  std::vector<Pilot> race(Rng& rng) {
    std::vector<Pilot> pilots = field(rng);
    std::span<Pilot> running(pilots);
    for (size_t length = 2 * first_length;; length *= 2) {
      std::ranges::stable_sort(running, std::greater{}, &Pilot::log_mass);
      size_t kept = (running.size() + 1) / 2;
      while (running[kept - 1].log_mass < running[0].log_mass - (2 * mass_margin)) --kept;
      if (kept == 1) return pilots;
      running = running.first(kept);
      for (Pilot& pilot : running) weigh(pilot, length, rng);
    }
  }

  std::vector<Pilot> field(Rng& rng) {
    constexpr size_t witnesses = 2;  // one pilot alone may have found no fit
    const size_t quarter = std::max(witnesses, starts_ / 4);
    std::vector<Pilot> pilots;
    // Climbs of the posterior itself do the work of most least-squares fits.
    while (pilots.size() < (CollapsedNetwork::suits(target_) ? quarter : starts_)) {
      // Heat can melt a fit that is hard to find again, so one pilot in four is spared it.
      pilots.push_back(launch(target_.may_anneal() && pilots.size() % 4 != 0, rng));
      weigh(pilots.back(), first_length, rng);
      const auto is_free = [&](const Pilot& pilot) { return has_nodes_to_spare(pilot.point, rng); };
      if (pilots.size() == witnesses && std::ranges::all_of(pilots, is_free)) return pilots;
    }
    const size_t most = pilots.size() + quarter;
    for (const auto& position : search_peaks(target_, passes_a_start * starts_, rng)) {
      Pilot pilot{target_.point_at(position), pilot_chain()};
      if (pilots.size() == most || !std::isfinite(pilot.point.log_density)) continue;
      pilot.chain.start(pilot.point, endless, rng);
      weigh(pilots.emplace_back(std::move(pilot)), first_length, rng);
    }
    return pilots;
  }

  /// If most nodes can be redrawn from the prior, nothing holds a chain in a mode.
  bool has_nodes_to_spare(Point point, Rng& rng) {
    constexpr int trials = 6;  // the share in one move is noisy
    if (!OutputLayerMoves::suits(target_)) return false;
    OutputLayerMoves moves(target_);
    double redrawn = 0;
    for (int trial = 0; trial < trials; ++trial) redrawn += moves.move(point, rng) / trials;
    return redrawn > OutputLayerMoves::interchangeable;
  }

  Pilot launch(bool heated, Rng& rng) {
    constexpr double hottest_rows = 4;        // that the data count as, for each parameter
    constexpr size_t cooling = 40;            // iterations
    constexpr double decay = 0.003;           // keeps a fit's nodes from saturating
    const int iterations = heated ? 15 : 60;  // heat would undo a closer fit
    Value settings = Value::table().set("starts", 1).set("iterations", iterations);
    const Start fit = least_squares(settings.set("weight_decay", decay))->initialise(1, rng);
    Pilot pilot{target_.point_at(fit.positions[0]), pilot_chain()};
    const double hottest = hottest_rows * static_cast<double>(target_.layout().size()) /
                           (target_.weight() * static_cast<double>(target_.rows().size()));
    heated = heated && hottest < 1;
    Target& tempered = pilot.chain.target();
    tempered.set_beta(heated ? hottest : 1);
    pilot.chain.start(pilot.point, endless, rng);
    for (size_t left = heated ? cooling : 0; left-- > 0;) {
      tempered.set_beta(
          std::pow(hottest, static_cast<double>(left) / static_cast<double>(cooling)));
      tempered.refresh(pilot.point);
      pilot.chain.iterate(pilot.point, rng);
    }
    return pilot;
  }

  /// A mode's log mass is its mean log density plus its entropy, which is taken to be that of a
  /// normal distribution with the local curvature.
  void weigh(Pilot& pilot, size_t length, Rng& rng) {
    constexpr size_t spacing = 3;                   // iterations, since an entropy costs a Jacobian
    const size_t count = length * 3 / 4 / spacing;  // the first quarter is burn-in
    for (size_t i = count * spacing; i < length; ++i) pilot.chain.iterate(pilot.point, rng);
    pilot.log_mass = 0;
    for (size_t i = 0; i < count; ++i) {
      for (size_t j = 0; j < spacing; ++j) pilot.chain.iterate(pilot.point, rng);
      pilot.log_mass +=
          (pilot.point.log_density + entropy(pilot.point)) / static_cast<double>(count);
    }
  }

  double entropy(const Point& point) {
    support::Matrix curvature = support::curvature(target_, point);
    constexpr double least = 1e-4;  // under a flat prior a dead node would have no bound
    for (size_t i = 0; i < curvature.rows; ++i) curvature(i, i) += least;
    support::Cholesky factor;
    if (!factor.factor(curvature)) return -std::numeric_limits<double>::infinity();
    return -0.5 * factor.log_determinant();
  }

  Target target_;
  size_t starts_;
  std::unique_ptr<Initialiser> stand_in_;
};

}  // namespace
}  // namespace bann

BANN_PLUGIN(registry) {
  using bann::Option;
  registry.add<bann::ModeSearch>(
      {.name = "mode-search",
       .summary = "Each chain's own search for the mode with the most posterior mass",
       .details = "Pilot chains of curvature-hmc start from short levenberg-marquardt fits, three "
                  "in four of them heated and cooled, and, for one layer of tanh nodes, from the "
                  "highest peaks of many climbs with the output layer integrated out. Pilots are "
                  "ranked by mean log density plus the entropy of their local curvature, and "
                  "halved in rounds of doubling length. Each chain starts from its own winner, and "
                  "its sampler is told of every pilot that came within 6 nats of the best of all. "
                  "A model that either method refuses is left to the initialiser `auto`.",
       .options = {Option::integer("starts", {},
                                   "the effort of each chain's search; by default 16, or 1 (least "
                                   "squares alone) for a linear model or above 120 parameters")
                       .at_least(1)}});
}
