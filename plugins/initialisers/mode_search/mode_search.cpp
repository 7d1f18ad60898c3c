// Starts each chain in the heaviest mode that it can find by itself, and lists the modes that any
// of them found. Pilot chains start at the highest peaks of a wide search (climbs.hpp) and at short
// least-squares fits, most of which are heated and cooled first. The lighter half is dropped in
// rounds (successive halving: Karnin, Koren and Somekh 2013). Height alone would favour a narrow
// mode, which the posterior hardly visits.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <memory>
#include <optional>

#include "bann/initialiser.hpp"
#include "bann/plugin.hpp"
#include "bann/sampler.hpp"
#include "bann/support/curvature.hpp"
#include "climbs.hpp"

namespace bann {
namespace {

using std::size_t;

struct Pilot {
  Point point;
  std::unique_ptr<Sampler> sampler;
  size_t iterations = 0;
  double log_mass = 0;
  double redrawn = 0;  ///< the share of nodes that an iteration replaces
};

struct Weighed {
  std::vector<double> position;
  double log_mass = 0;
};

constexpr size_t first_length = 24;
constexpr size_t passes_a_start = 2000;
/// In nats. A pilot's estimate of its mode's log mass errs by one or two.
constexpr double mass_margin = 6;

Findings findings(std::span<const Weighed> winners) {
  const double heaviest = std::ranges::max(winners, {}, &Weighed::log_mass).log_mass;
  const auto finders = std::ranges::count_if(
      winners, [&](const Weighed& winner) { return winner.log_mass > heaviest - mass_margin; });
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

class ModeSearch : public Initialiser {
 public:
  ModeSearch(const Options& options, Target& target)
      : target_(target), starts_(options.has("starts") ? options.count("starts") : usual_starts()) {
    target_.set_beta(1);
    try {
      pilot_sampler();
      least_squares(Value::table());
    } catch (const Refusal&) {
      stand_in_ = target.registry().create<Initialiser>("auto", target);
    }
  }

  Start initialise(size_t chains, Rng& rng) override {
    if (stand_in_) return stand_in_->initialise(chains, rng);
    // The deterministic fit, and the chains' starts if there is no search.
    Value settings = Value::table().set("starts", std::max<size_t>(chains, 4));
    Start start = least_squares(settings.set("chain_starts", "own"))->initialise(chains, rng);
    if (starts_ == 1) return start;
    climbs_.emplace(target_);
    std::vector<Weighed> winners;
    std::vector<Weighed> all;
    for (auto& position : start.positions) {
      const std::vector<Weighed> ranking = race(rng);
      position = ranking[0].position;
      winners.push_back(ranking[0]);
      all.insert(all.end(), ranking.begin(), ranking.end());
    }
    std::ranges::stable_sort(all, std::greater{}, &Weighed::log_mass);
    for (const Weighed& mode : all) {
      if (mode.log_mass > all[0].log_mass - mass_margin) start.modes.push_back(mode.position);
    }
    start.findings = findings(winners);
    return start;
  }

 private:
  /// A wide network has so many ways to fit the data that a search gains little, and costs much.
  size_t usual_starts() const {
    const Layout& layout = target_.layout();
    return layout.nodes.empty() || layout.size() > 120 ? 1 : 16;
  }

  std::unique_ptr<Sampler> pilot_sampler() {
    Value settings = Value::table().set("method", "curvature-hmc");
    return target_.registry().create<Sampler>(settings.set("gradients", 48), target_);
  }

  std::unique_ptr<Initialiser> least_squares(Value settings) {
    settings.set("method", "levenberg-marquardt");
    return target_.registry().create<Initialiser>(settings, target_);
  }

  /// Each pilot's last place, the winner first.
  std::vector<Weighed> race(Rng& rng) {
    std::vector<Pilot> pilots = field(rng);
    std::vector<Weighed> ranking(pilots.size());
    for (size_t length = 2 * first_length;; length *= 2) {
      std::ranges::stable_sort(pilots, std::greater{}, &Pilot::log_mass);
      for (size_t i = 0; i < pilots.size(); ++i) {
        ranking[i] = {pilots[i].point.position, pilots[i].log_mass};
      }
      pilots.resize((pilots.size() + 1) / 2);
      const auto is_out = [&](const Pilot& pilot) {
        return pilot.log_mass < pilots[0].log_mass - (2 * mass_margin);
      };
      while (is_out(pilots.back())) pilots.pop_back();
      if (pilots.size() == 1) return ranking;
      for (Pilot& pilot : pilots) weigh(pilot, length, rng);
    }
  }

  std::vector<Pilot> field(Rng& rng) {
    constexpr size_t witnesses = 2;
    const size_t quarter = std::max(witnesses, starts_ / 4);
    std::vector<Pilot> pilots;
    while (pilots.size() < (climbs_->own_posterior() ? quarter : starts_)) {
      // Heat can melt a fit that is hard to find again, so one pilot in four is spared it.
      pilots.push_back(launch(pilots.size() % 4 != 0, rng));
      weigh(pilots.back(), first_length, rng);
      // With most nodes to spare, nothing holds a chain in a mode.
      const auto is_free = [](const Pilot& pilot) { return pilot.redrawn > 0.5; };
      if (pilots.size() == witnesses && std::ranges::all_of(pilots, is_free)) return pilots;
    }
    if (!climbs_->possible()) return pilots;
    const size_t most = pilots.size() + quarter;
    target_.set_beta(1);
    for (const auto& position : climbs_->search(passes_a_start * starts_, rng)) {
      Pilot pilot{target_.point_at(position), pilot_sampler()};
      if (pilots.size() == most || !std::isfinite(pilot.point.log_density)) continue;
      begin(*pilot.sampler, target_, pilot.point, 0, rng);
      weigh(pilots.emplace_back(std::move(pilot)), first_length, rng);
    }
    return pilots;
  }

  /// A pilot cools from the temperature at which the data count as a few rows for each parameter.
  Pilot launch(bool heated, Rng& rng) {
    const size_t cooling = 40;
    Value settings = Value::table().set("starts", 1).set("iterations", heated ? 15 : 60);
    const Start fit = least_squares(settings.set("weight_decay", 0.003))->initialise(1, rng);
    Pilot pilot{target_.point_at(fit.positions[0]), pilot_sampler()};
    const double hottest = static_cast<double>(4 * target_.layout().size()) /
                           static_cast<double>(target_.rows().size());
    heated = heated && hottest < 1;
    target_.set_beta(heated ? hottest : 1);
    begin(*pilot.sampler, target_, pilot.point, 0, rng);
    for (size_t left = heated ? cooling : 0; left-- > 0;) {
      target_.set_beta(std::pow(hottest, static_cast<double>(left) / static_cast<double>(cooling)));
      target_.refresh(pilot.point);
      go_on(pilot, rng);
    }
    return pilot;
  }

  /// A pilot never leaves warm-up, in which the sampler explores fastest.
  static void go_on(Pilot& pilot, Rng& rng) {
    const Transition transition = pilot.sampler->step(pilot.point, rng);
    const Warmup endless{pilot.iterations++, std::numeric_limits<size_t>::max()};
    pilot.sampler->adapt(pilot.point, transition, endless, rng);
  }

  /// A mode's log mass is its mean log density plus its entropy, which is taken to be that of a
  /// normal distribution with the local curvature.
  void weigh(Pilot& pilot, size_t length, Rng& rng) {
    constexpr size_t spacing = 3;
    const auto names = pilot.sampler->statistic_names();
    const auto redrawn = std::ranges::find(names, "nodes_redrawn") - names.begin();
    std::vector<double> statistics(names.size());
    const size_t count = length * 3 / 4 / spacing;
    for (size_t i = count * spacing; i < length; ++i) go_on(pilot, rng);
    pilot.log_mass = pilot.redrawn = 0;
    for (size_t i = 0; i < count; ++i) {
      for (size_t j = 0; j < spacing; ++j) go_on(pilot, rng);
      pilot.sampler->statistics(statistics);
      pilot.redrawn += statistics.at(redrawn) / static_cast<double>(count);
      pilot.log_mass +=
          (pilot.point.log_density + entropy(pilot.point)) / static_cast<double>(count);
    }
  }

  double entropy(const Point& point) {
    support::Matrix curvature = support::curvature(target_, point);
    // Under a flat prior a dead node would have no bound.
    for (size_t i = 0; i < curvature.rows; ++i) curvature(i, i) += 1e-4;
    support::Cholesky factor;
    if (!factor.factor(curvature)) return -std::numeric_limits<double>::infinity();
    return -0.5 * factor.log_determinant();
  }

  Target target_;
  size_t starts_;
  std::optional<mode_search::Climbs> climbs_;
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
