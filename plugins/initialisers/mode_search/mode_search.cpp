// Searches for the posterior's modes again and again, each time from nothing, until the searches
// keep finding the same ones (tally.hpp). A search starts pilot chains (pilot.hpp) at short fits,
// most of them heated and cooled, and at the heaviest peaks of many climbs (peaks.hpp).
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <memory>
#include <optional>
#include <utility>

#include "bann/initialiser.hpp"
#include "bann/plugin.hpp"
#include "bann/support/effort.hpp"
#include "bann/support/peaks.hpp"
#include "bann/support/subnetwork.hpp"
#include "tally.hpp"

namespace bann::mode_search {
namespace {

using namespace support::collapsed;

/// The target in which to climb. Where the prior or likelihood does not let the output layer be
/// integrated out, that is the same network under the usual ones.
std::optional<Target> climbable(const Target& target) {
  if (CollapsedNetwork::suits(target)) return target;
  if (!support::has_one_hidden_layer(target)) return std::nullopt;
  Value settings = target.settings();
  settings.set("likelihood", Value::table().set("method", "gaussian"));
  if (const Value& weight = target.settings()["likelihood"]["weight"]; !weight.empty()) {
    settings.entry("likelihood").set("weight", weight);
  }
  settings.erase("prior");
  try {
    Target usual(target.registry(), settings, std::make_shared<Dataset>(target.data()));
    usual.set_integrated(true);
    if (CollapsedNetwork::suits(usual)) return usual;
  } catch (const InputError&) {  // NOLINT(bugprone-empty-catch): the data do not suit them
  }
  return std::nullopt;
}

class Searches {
 public:
  using FirstFit = std::function<std::vector<double>(bool heated, Rng& rng)>;

  Searches(Target& target, FirstFit first_fit)
      : target_(target), first_fit_(std::move(first_fit)), climbed_(climbable(target)) {
    if (climbed_) network_.emplace(*climbed_);
  }

  const Tally& tally() const { return tally_; }
  /// True if every search so far has found the nodes free to roam.
  bool unconfined() const { return unconfined_; }

  void search(Rng& rng) {
    // Climbs of the posterior itself do the work of most fits.
    const bool climbs = CollapsedNetwork::suits(target_);
    const size_t fits = climbs ? 2 : 4;
    tally_.begin_search();
    for (size_t fit = climbs && !unconfined_ ? 1 : 0; fit < fits; ++fit) {
      // Heat can melt a fit that is hard to find again, so the first is spared it.
      const bool heated = fit > 0 && target_.may_anneal();
      Pilot pilot(target_, target_.point_at(first_fit_(heated, rng)), heated, rng);
      follow(pilot, rng);
      unconfined_ = unconfined_ && pilot.has_nodes_to_spare(rng);
    }
    if (network_ && !unconfined_) climb_peaks(rng);
  }

 private:
  /// A pilot that may have found a new and heavy mode goes on, to be weighed better.
  size_t follow(Pilot& pilot, Rng& rng) {
    constexpr size_t first_length = 24;  // iterations: about what a metric takes to adapt
    Sighting seen = pilot.weigh(first_length, rng);
    const double heaviest = tally_.heaviest();
    if (seen.log_mass > heaviest ||
        (seen.log_mass > heaviest - (2 * mass_margin) && !tally_.knows(seen))) {
      seen = pilot.weigh(2 * first_length, rng);
    }
    return tally_.add(std::move(seen));
  }

  void climb_peaks(Rng& rng) {
    constexpr size_t climbs_a_node = 7;            // more would rather go to a new search
    constexpr std::uint64_t most_passes = 25'000;  // a few times what the pilots cost
    constexpr size_t most_pilots = 3;
    const std::uint64_t before = climbed_->counts().evaluations;
    PeakSearch search(*network_, [&](const State& state) {
      return local_log_mass(*climbed_, climbed_->point_at(position_of(state)));
    });
    for (size_t climbs = climbs_a_node * network_->nodes();
         climbs > 0 && climbed_->counts().evaluations - before < most_passes; --climbs) {
      search.climb_again(rng);
    }
    const bool own = &climbed_->counts() == &target_.counts();
    if (!own) target_.counts().evaluations += climbed_->counts().evaluations - before;
    size_t pilots = 0;
    for (const Peak& peak : search.peaks()) {
      heaviest_peak_ = std::max(heaviest_peak_, peak.log_mass);
      // The masses of another posterior rule no peak out.
      if (own && peak.log_mass < heaviest_peak_ - (2 * mass_margin)) break;
      const auto known = std::ranges::find_if(
          piloted_, [&](const auto& other) { return same_peak(*network_, other.first, peak); });
      if (known != piloted_.end()) {
        tally_.found_again(known->second);
      } else if (Point start = target_.point_at(position_of(peak.state));
                 std::isfinite(start.log_density) && pilots++ < most_pilots) {
        Pilot pilot(target_, std::move(start), false, rng);
        piloted_.emplace_back(peak, follow(pilot, rng));
      }
    }
  }

  std::vector<double> position_of(const State& state) const {
    std::vector<double> position(climbed_->dimension());
    network_->write(state, position);
    return position;
  }

  Target& target_;
  FirstFit first_fit_;
  std::optional<Target> climbed_;
  std::optional<CollapsedNetwork> network_;
  std::vector<std::pair<Peak, size_t>> piloted_;  ///< each with the number of its sighting
  double heaviest_peak_ = -HUGE_VAL;
  Tally tally_;
  bool unconfined_ = true;
};

Findings findings_of(const Tally& tally, double unseen_mass) {
  return {.notes = {fmt::format(
              "Of {} independent searches for modes, {} found the heaviest. Modes that none found "
              "may hold about {:.0f}% of the posterior.",
              tally.searches(), tally.finders_of_heaviest(), 100 * unseen_mass)},
          .summary = {{"unseen_mass", unseen_mass}}};
}

class ModeSearch : public Initialiser {
 public:
  ModeSearch(const Options& options, Target& target)
      : target_(target),
        starts_(options.has("starts") ? options.count("starts") : usual_starts()),
        // A minute, and in proportion for more starts.
        budget_(support::passes_a_minute(target) * starts_ / default_starts) {
    target_.set_beta(1);
    target_.set_integrated(true);  // as the pilots have it
    try {
      least_squares(Value::table());
    } catch (const Refusal&) {
      stand_in_ = target.registry().create<Initialiser>("auto", target);
    }
    try {
      Pilot::require(target_);
    } catch (const Refusal&) {
      starts_ = 1;
    }
  }

  Start initialise(size_t chains, Rng& rng) override {
    // The deterministic fit, and the chains' starts if there is no search.
    Value settings = Value::table().set("starts", std::max<size_t>(chains, 4));
    Start start = stand_in_
                      ? stand_in_->initialise(chains, rng)
                      : least_squares(settings.set("chain_starts", "own"))->initialise(chains, rng);
    if (starts_ == 1) return start;
    Searches searches(target_, std::bind_front(&ModeSearch::first_fit, this));
    const std::uint64_t before = target_.counts().evaluations;
    do {
      searches.search(rng);
    } while (searches.tally().searches() < std::max(chains, fewest_searches) ||
             !(searches.unconfined() || enough(searches.tally()) ||
               target_.counts().evaluations - before >= budget_for(searches.tally())));
    const Tally& tally = searches.tally();
    start.positions.clear();
    for (size_t chain = 0; chain < chains; ++chain) {
      // Two chains' searches may have led to one pilot, so each goes its own way from there.
      constexpr size_t parting = 8;
      Pilot pilot(target_, target_.point_at(tally.start_of(chain, chains)), false, rng);
      start.positions.push_back(pilot.weigh(parting, rng).position);
    }
    start.modes = tally.positions();
    start.unseen_mass = searches.unconfined() ? 0 : tally.unseen_mass();
    start.findings = findings_of(tally, *start.unseen_mass);
    return start;
  }

  std::vector<double> start_of(size_t chain, Rng& rng) override {
    return stand_in_ ? stand_in_->start_of(chain, rng) : std::vector<double>();
  }

 private:
  static constexpr size_t default_starts =
      16;  // miss a mode that one search in six finds once in 18
  static constexpr size_t fewest_searches = 4;  // from which to say anything of unseen modes
  /// Of unseen mass: as when five searches have found the only heavy mode.
  static constexpr double negligible = 0.01;

  /// A wide network has so many ways to fit the data that a search gains little, and costs much.
  size_t usual_starts() const {
    constexpr size_t most_parameters = 120;
    const Layout& layout = target_.layout();
    return layout.nodes.empty() || layout.size() > most_parameters ? 1 : default_starts;
  }

  /// Where several modes contend, there may be another that few searches reach; and while some have
  /// been found only once, others have probably not been found at all. Each of these doubts doubles
  /// the searches, and they go on while unseen modes could matter.
  bool enough(const Tally& tally) const {
    size_t needed = tally.contenders(tally.searches()) > 1 ? starts_ : starts_ / 2;
    if (tally.contenders(1) > 0) needed = 2 * starts_;
    if (tally.unseen_mass() > negligible) needed = 16 * starts_;
    return tally.searches() >= needed;
  }

  /// The whole budget goes to unseen modes that could matter, if more searches may settle that.
  /// Where the heaviest has not been found twice, the modes are too many.
  std::uint64_t budget_for(const Tally& tally) const {
    constexpr std::uint64_t parts = 3;
    const bool promising = tally.unseen_mass() > negligible && tally.finders_of_heaviest() > 1;
    return promising ? budget_ : budget_ / parts;
  }

  std::unique_ptr<Initialiser> least_squares(Value settings) {
    settings.set("method", "levenberg-marquardt");
    return target_.registry().create<Initialiser>(settings, target_);
  }

  std::vector<double> first_fit(bool heated, Rng& rng) {
    if (stand_in_) {
      const Start start = stand_in_->initialise(1, rng);
      return start.positions.empty() ? stand_in_->start_of(0, rng) : start.positions[0];
    }
    constexpr double decay = 0.003;           // keeps a fit's nodes from saturating
    const int iterations = heated ? 15 : 60;  // heat would undo a closer fit
    Value settings = Value::table().set("starts", 1).set("iterations", iterations);
    return least_squares(settings.set("weight_decay", decay))->initialise(1, rng).positions[0];
  }

  Target target_;
  size_t starts_;
  std::uint64_t budget_;
  std::unique_ptr<Initialiser> stand_in_;  ///< for least squares
};

}  // namespace
}  // namespace bann::mode_search

BANN_PLUGIN(registry) {
  using bann::Option;
  registry.add<bann::mode_search::ModeSearch>(
      {.name = "mode-search",
       .summary = "Independent searches for the modes with the most posterior mass",
       .details =
           "In each search, pilot chains of curvature-hmc start from short levenberg-marquardt "
           "fits, most of them heated and cooled. For one layer of tanh nodes they also start from "
           "the heaviest peaks of a basin-hopping walk, which adds a node and removes another with "
           "the output layer integrated out. A pilot's mass is its mean log density plus the "
           "entropy of its local curvature. unseen_mass follows from how many searches found each "
           "mode (Horvitz and Thompson 1952). Each chain starts from the best of its share of the "
           "searches, and its sampler is told of the pilots that came within 6 nats of the best of "
           "all. Where least squares is refused, the initialiser `auto` gives the fits; where "
           "curvature-hmc is, there is no search.",
       .options = {
           Option::integer("starts", {},
                           "the usual number of searches: half as many are made if they all agree, "
                           "and more while modes keep turning up. By default 16, or 1 (no search) "
                           "for a linear model or above 120 parameters")
               .at_least(1)}});
}
