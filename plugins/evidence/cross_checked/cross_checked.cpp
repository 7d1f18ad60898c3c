// The evidence of the whole posterior, by routes that check one another.
//
// For a tanh network of one hidden layer with normal priors and noise:
//   1. search for modes, at the run's size and below (search.hpp), and fit each (modes.hpp);
//   2. walk between sizes and modes, which gives the estimate (walk.hpp);
//   3. check it by bridge sampling over the modes, and by tempering from the prior (particles.hpp).
// For anything else: parallel tempering, checked by bridge sampling.
//
// Every route can miss mass and none can invent it, so it is a check that finds more that counts.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "bann/evidence.hpp"
#include "bann/plugin.hpp"
#include "particles.hpp"
#include "walk.hpp"

namespace bann::evidence {
namespace {

using support::exceeds;
using support::LogMass;

struct Route {
  std::string name;
  LogMass evidence;
  std::string detail;
};

/// The estimate of one route, unless another found more.
Estimate conclude(std::span<const Route> routes, size_t chosen, std::vector<std::string> faults) {
  // Chance puts an unbiased estimate this many nats too high less than once in a hundred times.
  constexpr double beyond_chance = 5;
  const Route* best = &routes[chosen];
  for (const Route& route : routes) {
    const double excess = route.evidence.value - routes[chosen].evidence.value;
    if (!std::isfinite(route.evidence.error) ||
        !(excess > beyond_chance || exceeds(route.evidence, routes[chosen].evidence)))
      continue;
    faults.push_back(
        fmt::format("{} found {:.1f} nats more than {}", route.name, excess, routes[chosen].name));
    if (route.evidence.value > best->evidence.value) best = &route;
  }
  Estimate estimate = support::judged(best->evidence, std::move(faults), "");
  estimate.note += estimate.reliable
                       ? "By " + best->name + "; every mode and symmetric copy is counted."
                       : " Raise max_evaluations.";
  Table table{.name = "evidence_routes",
              .title = "Routes to the evidence, on the model's scale",
              .place = Table::Place::study_file,
              .columns = {"route", "log_evidence", "std_error", "detail"}};
  for (const Route& route : routes) {
    table.rows.push_back({route.name, route.evidence.value, route.evidence.error, route.detail});
  }
  estimate.findings.tables.push_back(std::move(table));
  return estimate;
}

/// A pass costs about its rows times its nodes, so this is a minute or two of any network.
std::uint64_t usual_cap(const Target& target) {
  const std::uint64_t work = target.rows().size() * target.layout().nodes.size();
  return std::clamp<std::uint64_t>(48'000'000'000 / (work + 1), 1'000'000, 6'000'000);
}

/// Limits on the count of evaluations. The walk gives the estimate, so it has the most.
struct Budget {
  explicit Budget(std::uint64_t total)
      : cap(total), search(cap / 6), fits(cap / 15), walk(cap * 4 / 5) {}
  /// A check may add half to the cost, or a twentieth of the cap if that is more.
  std::uint64_t check_after(std::uint64_t used) const {
    return std::min(cap, used + std::max(used / 2, cap / 20));
  }
  std::uint64_t cap, search, fits, walk;
};

std::vector<State> last_draws(const CollapsedNetwork& network, const Run& run) {
  std::vector<State> states(run.positions.count > 0 ? run.positions.chains : 0,
                            network.empty_state());
  for (size_t chain = 0; chain < states.size(); ++chain) {
    network.read(run.positions[((chain + 1) * run.positions.count) - 1], states[chain]);
  }
  return states;
}

std::string describe(const Walked& walked, const Search& search, std::uint64_t preparing,
                     std::uint64_t walking) {
  return fmt::format(
      "{} round trips from {} modes of {} nodes or more, the longest giving {:.0f}%; "
      "{} of {} searches agree; {} + {} evaluations",
      walked.round_trips, walked.modes, walked.fewest_nodes, 100 * walked.longest, search.agreeing,
      search.searches, preparing, walking);
}

/// Bridge sampling or, where the fits are too poor for its error to hold, a lower bound.
Route route_over(std::span<const Mode> modes) {
  constexpr double least_overlap = 0.1;
  constexpr double least_shared_draws = 10;
  const support::Bridged bridged = bridge_modes(modes);
  if (bridged.overlap >= least_overlap && bridged.shared_draws >= least_shared_draws) {
    return {"bridge", bridged.mass,
            fmt::format("{} modes; overlap {:.2g}", modes.size(), bridged.overlap)};
  }
  const auto heaviest =
      std::ranges::max_element(modes, {}, [](const Mode& mode) { return mode.core().value; });
  return {"importance sampling", heaviest->core(), "only a lower bound: the core of one mode"};
}

/// `routes` begins with the walk and tempering.
Estimate judge_network(std::span<const Route> routes, const Search& search, const Walked& walked) {
  std::vector<std::string> faults;
  if (search.agreeing < 2) {
    faults.emplace_back("no two searches found the same best mode, so there may be a better");
  }
  // Tempering stands in for a trapped walk, unless it errs by more than a nat and more than that.
  const bool by_tempering =
      walked.trapped() && !(routes[1].evidence.error > std::fmax(1, walked.evidence.error));
  if (walked.trapped() && !by_tempering) {
    faults.push_back(fmt::format("one of the walk's {} round trips gave {:.0f}% of its estimate",
                                 walked.round_trips, 100 * walked.longest));
  }
  return conclude(routes, by_tempering ? 1 : 0, std::move(faults));
}

class CrossChecked : public EvidenceEstimator {
 public:
  CrossChecked(const Options& options, const EvidenceContext& context)
      : tolerance_(options.real("tolerance")),
        cap_(options.has("max_evaluations") ? options.count("max_evaluations")
                                            : usual_cap(context.target)) {}

  Estimate estimate(const Run& run, Rng& rng) override {
    return CollapsedNetwork::suits(run.target) ? of_network(run, rng) : of_any_model(run, rng);
  }

 private:
  Estimate of_network(const Run& run, Rng& rng) const {
    CollapsedNetwork network(run.target);
    const Budget budget(cap_);
    const Search search = search_modes(network, last_draws(network, run), budget.search, rng);
    const Modes modes =
        fit_modes(network, search.candidates, network.evaluations() + budget.fits, rng);
    if (std::ranges::all_of(modes, [](const auto& sized) { return sized.empty(); })) {
      return support::judged({}, {"no mode could be fitted: are the data on a scale near 1?"}, "");
    }
    const std::uint64_t prepared = network.evaluations();
    Moves moves(network);
    const Walked walked = walk(network, moves, modes, tolerance_, budget.walk, rng);
    const std::uint64_t used = network.evaluations();
    // Unless it must give the estimate, tempering is only a check, and may be rougher.
    constexpr double rougher = 5;
    const LogMass tempered =
        walked.trapped() ? temper(network, moves, walked.log_variances, tolerance_, cap_, rng)
                         : temper(network, moves, walked.log_variances, rougher * tolerance_,
                                  budget.check_after(used), rng);

    std::vector<Route> routes{
        {"walk", walked.evidence, describe(walked, search, prepared, used - prepared)},
        {"tempering", tempered, fmt::format("{} evaluations", network.evaluations() - used)}};
    if (!modes.back().empty()) routes.push_back(route_over(modes.back()));
    return judge_network(routes, search, walked);
  }

  Estimate of_any_model(const Run& run, Rng& rng) const {
    Target target = run.target;
    const auto by = [&](const Value& settings) {
      const EvidenceContext context{target, run.settings["sampler"]};
      return target.registry().create<EvidenceEstimator>(settings, context)->estimate(run, rng);
    };
    const Estimate stones = by(Value::table()
                                   .set("method", "stepping-stone")
                                   .set("tolerance", tolerance_)
                                   .set("max_evaluations", cap_));
    const Estimate bridged = by("bridge");
    const std::vector<Route> routes{
        {"tempering", {stones.log_evidence, stones.std_error}, stones.note},
        {"bridge", {bridged.log_evidence, bridged.std_error}, bridged.note}};
    // The bridge is the more precise, but could lack a mode too small for tempering to show up.
    // A linear model with normal noise has no other mode, and tempering is slow to reach a precise
    // fit of one.
    const bool linear = target.noise() && target.layout().linear == target.layout().size();
    const bool by_bridge = linear && bridged.reliable;
    std::vector<std::string> faults;
    if (!stones.reliable && !by_bridge) {
      faults.emplace_back("tempering failed its checks (evidence_routes.csv)");
    }
    return conclude(routes, by_bridge || !std::isfinite(stones.log_evidence) ? 1 : 0,
                    std::move(faults));
  }

  double tolerance_;
  std::uint64_t cap_;
};

}  // namespace
}  // namespace bann::evidence

BANN_PLUGIN(registry) {
  using namespace bann;
  registry.add<evidence::CrossChecked>({
      .name = "cross-checked",
      .summary = "the evidence of the whole posterior, by routes that check one another",
      .details =
          "For a tanh network of one hidden layer with normal priors and noise, it integrates out "
          "the output layer, searches for modes, and walks between them and between sizes by "
          "births and deaths of nodes (Green 1995), with regeneration (Mykland, Tierney and Yu "
          "1995). Bridge sampling and sequential Monte Carlo check the result. It does its own "
          "sampling, so the run's chains may be short. For any other model, prior or likelihood it "
          "uses stepping-stone, checked by bridge. evidence_routes.csv gives each route's value.",
      .options =
          {Option::real("tolerance", 0.05, "the standard error at which to stop, in nats").above(0),
           Option::integer("max_evaluations", {},
                           "the cap on passes over the data; by default 4.8e10 / (rows × nodes), "
                           "kept from 1 to 6 million")
               .at_least(10'000)},
  });
}
