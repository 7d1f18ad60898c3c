// The evidence of the whole posterior, by routes that check one another.
//
//   1. Take draws that can stand for the posterior (sample.hpp), and fit a reference to half.
//   2. Anneal between the two in both directions, and bridge the weights (paths.hpp).
//   3. Check that by the paths from the reference alone. A model that is no network has had no
//      search for modes, so check it too by tempering from the prior.
//
// Every route can miss mass and none can invent it, so it is a check that finds more that counts.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <deque>
#include <utility>

#include "bann/evidence.hpp"
#include "bann/plugin.hpp"
#include "bann/support/effort.hpp"
#include "paths.hpp"

namespace bann::evidence {
namespace {

using std::size_t;
using support::LogMass;

struct Route {
  std::string name;
  LogMass evidence;
  std::string detail;
  bool sound = false;       ///< by its own checks
  bool lower_bound = true;  ///< it holds as one even where it is not sound
};

bool finds_more(const Route& check, const Route& route) {
  // Chance puts an unbiased estimate this many nats too high once in fifty times at most.
  constexpr double beyond_chance = 4;
  return std::isfinite(check.evidence.error) &&
         (check.evidence.value - route.evidence.value > beyond_chance ||
          support::exceeds(check.evidence, route.evidence));
}

/// The first sound route that no other exceeds, or else the best supported lower bound. `faults`
/// are those of the first route.
Estimate conclude(std::span<const Route> routes, std::vector<std::string> faults,
                  const std::string& scope) {
  for (const Route& route : routes) {
    if (!route.sound) continue;
    const auto higher = std::ranges::find_if(routes, [&](const Route& check) {
      return (check.sound || check.lower_bound) && finds_more(check, route);
    });
    if (higher == routes.end())
      return support::judged(route.evidence, {}, "By " + route.name + "; " + scope);
    faults.push_back(fmt::format("{} found {:.1f} nats more than {}", higher->name,
                                 higher->evidence.value - route.evidence.value, route.name));
  }
  const Route& best = *std::ranges::max_element(routes, {}, [](const Route& route) {
    const double supported = route.evidence.value - (2 * route.evidence.error);
    return (route.sound || route.lower_bound) && std::isfinite(supported) ? supported : -HUGE_VAL;
  });
  if (!(best.sound || best.lower_bound) || !std::isfinite(best.evidence.value))
    return support::judged({}, std::move(faults), "Raise max_evaluations.");
  Estimate estimate =
      support::judged(best.evidence, std::move(faults),
                      "The value is a lower bound, by " + best.name + ".", HUGE_VAL);
  estimate.lower_bound = true;
  return estimate;
}

Table table_of(std::span<const Route> routes) {
  Table table{.name = "evidence_routes",
              .title = "Routes to the evidence, on the model's scale",
              .place = Table::Place::study_file,
              .columns = {"route", "log_evidence", "std_error", "detail"}};
  for (const Route& route : routes) {
    const auto or_missing = [](double value) { return std::isfinite(value) ? value : NAN; };
    table.rows.push_back({route.name, or_missing(route.evidence.value),
                          or_missing(route.evidence.error), route.detail});
  }
  return table;
}

void in_turn(size_t count, const std::function<void(size_t)>& task) {
  for (size_t index = 0; index < count; ++index) task(index);
}

class CrossChecked : public EvidenceEstimator {
 public:
  CrossChecked(const Options& options, const EvidenceContext& context)
      : tolerance_(options.real("tolerance")),
        share_((options.has("max_evaluations") ? options.count("max_evaluations")
                                               : usual_cap(context.target)) /
               2),
        parallel_for_(context.parallel_for ? context.parallel_for : in_turn),
        reached_(context.reached),
        sampling_(tolerance_, share_) {
    constexpr size_t most_parameters = 2000;  // for a reference's matrix
    if (context.target.dimension() > most_parameters) {
      throw Refusal(fmt::format(
          "cross-checked serves up to {} parameters, and this model has {}; compare models by the "
          "diagnostic loo, and set evidence = []",
          most_parameters, context.target.dimension()));
    }
  }

  Estimate estimate(const Run& run, Rng& rng) override {
    while (!sampling_.advance(run, parallel_for_, rng)) {
      reached_(std::min(1.0, static_cast<double>(sampling_.spent()) / share_) / 2);
    }
    const Sample& sample = sampling_.sample();
    std::vector<std::string> faults = sample.faults;
    std::vector<Route> routes = anneal(run, faults, rng);
    const Layout& layout = run.target.layout();
    // A model that is linear in all its parameters has no other mode.
    const bool sound = routes[0].sound;
    if (layout.nodes.empty() && !(sound && layout.linear == layout.size())) {
      constexpr std::uint64_t as_a_check = 10;  // times fewer evaluations
      routes.push_back(temper(run, sound ? share_ / as_a_check : share_, rng));
    }
    Estimate estimate = conclude(routes, std::move(faults), scope_of(layout, sample));
    estimate.findings.tables.push_back(table_of(routes));
    return estimate;
  }

  void state(Archive& archive) override { archive(sampling_, fit_seed_, paths_); }

 private:
  static std::uint64_t usual_cap(const Target& target) {
    return std::clamp<std::uint64_t>(2 * support::passes_a_minute(target), 1'000'000, 12'000'000);
  }

  static std::string scope_of(const Layout& layout, const Sample& sample) {
    if (layout.nodes.empty()) return "no check found more.";
    if (!sample.unseen_mass) return "symmetric copies are counted, of the modes that chains found.";
    return fmt::format("symmetric copies are counted, and unseen modes may add about {:.0f}%.",
                       100 * *sample.unseen_mass);
  }

  /// The two routes that the paths give, the bridge first. Adds the bridge's faults.
  std::vector<Route> anneal(const Run& run, std::vector<std::string>& faults, Rng& rng) {
    const Sample& sample = sampling_.sample();
    std::deque<Posterior> posteriors;
    while (posteriors.size() < Paths::tasks) posteriors.emplace_back(run.target, sample.radius);
    // A resumed estimate fits the same reference again.
    if (!fit_seed_) fit_seed_ = rng();
    Rng fitting(*fit_seed_);
    const std::optional<Reference> reference = fit_reference(posteriors[0], sample, fitting);
    if (!reference) {
      faults.emplace_back("the draws are too few to be fitted");
      return {{.name = "annealed bridge", .lower_bound = false}};
    }
    const double before = sample.own_evaluations > 0 ? 0.5 : 0;
    double done = progress();
    while (done < 1) {
      reached_(before + ((1 - before) * done));
      paths_.extend(*reference, sample, posteriors, share_, parallel_for_, rng);
      done = progress();
    }

    support::Bridged bridged = paths_.bridged();
    bridged.mass = {
        bridged.mass.value - sample.share.value,
        std::hypot(bridged.mass.error, sample.share.error, sample.unseen_mass.value_or(0))};
    constexpr double least_shared_draws = 20;  // below which the error is itself unsure
    constexpr double largest_error = 0.5;
    if (!(bridged.shared_draws >= least_shared_draws && bridged.mass.error <= largest_error)) {
      faults.emplace_back(
          "the paths into and out of the posterior overlap too little: raise max_evaluations");
    }
    // It leaves out what lies beyond the radius, unless the draws can be trusted to count that.
    LogMass sampled = paths_.importance_sampled();
    if (sample.faults.empty()) {
      sampled = {sampled.value - sample.share.value, std::hypot(sampled.error, sample.share.error)};
    }
    const std::string draws =
        sample.own_evaluations > 0
            ? fmt::format("its own draws, from {} evaluations", sample.own_evaluations)
            : "the run's draws";
    return {{.name = "annealed bridge",
             .evidence = bridged.mass,
             .detail = fmt::format("{}; {} charts; overlap {:.2g}", draws, reference->charts(),
                                   bridged.overlap),
             .sound = faults.empty(),
             .lower_bound = false},
            {.name = "annealed importance sampling",
             .evidence = sampled,
             .detail = fmt::format("{} paths each way, of {} levels; {} evaluations",
                                   paths_.pairs(), paths_.levels(), paths_.spent())}};
  }

  /// The share of the paths that have been followed, by whichever end is nearest.
  double progress() const {
    constexpr double rough = 0.25;  // nats: enough for a bound
    constexpr double most_repeats =
        4;                          // of each draw, by when the draws' own chance is what counts
    constexpr double margin = 0.9;  // lest it stop just where chance makes the error small
    const Sample& sample = sampling_.sample();
    const auto pairs = static_cast<double>(paths_.pairs());
    const double used = std::max(static_cast<double>(paths_.spent()) / share_,
                                 pairs / (most_repeats * sample.scored.size()));
    if (paths_.pairs() < Paths::fewest_pairs) return pairs > 0 ? used : std::min(used, margin);
    // The paths' error may be what the count of far draws leaves, or half the variance.
    const double counted = sample.share.error;
    const double allowed = std::sqrt(
        std::max(std::pow(tolerance_, 2) - (counted * counted), std::pow(tolerance_, 2) / 2));
    const double ratio = sample.faults.empty()
                             ? margin * allowed / paths_.bridged().mass.error
                             : std::max(tolerance_, rough) / paths_.importance_sampled().error;
    return std::fmax(used, ratio * ratio);
  }

  Route temper(const Run& run, std::uint64_t limit, Rng& rng) const {
    constexpr std::uint64_t least = 1000;  // that it takes
    Target target = run.target;
    // Every rung makes a step of this sampler at each iteration, so it must be a cheap one.
    const Value settings =
        Value::table()
            .set("method", "stepping-stone")
            .set("sampler", target.has_gradient() ? "mala" : "adaptive-metropolis")
            .set("tolerance", tolerance_)
            .set("max_evaluations", std::max(limit, least));
    try {
      const Estimate found =
          target.registry()
              .create<EvidenceEstimator>(settings, {target, run.settings["sampler"]})
              ->estimate(run, rng);
      return {"tempering", {found.log_evidence, found.std_error}, found.note, found.reliable};
    } catch (const Refusal& refusal) {
      return {.name = "tempering", .detail = refusal.what()};
    }
  }

  double tolerance_;
  std::uint64_t share_;  ///< of the evaluations, for each of its own chains and the paths
  ParallelFor parallel_for_;
  std::function<void(double)> reached_;

  Sampling sampling_;
  std::optional<std::uint64_t> fit_seed_;
  Paths paths_;
};

}  // namespace
}  // namespace bann::evidence

BANN_PLUGIN(registry) {
  using namespace bann;
  registry.add<evidence::CrossChecked>({
      .name = "cross-checked",
      .summary = "the evidence of the whole posterior, by routes that check one another",
      .details =
          "For any model, prior and likelihood. It fits a mixture of normal distributions to half "
          "of the draws, up to the nodes' order and signs, anneals between that and the posterior "
          "in both directions (Neal 2001), and bridges the paths' weights (Bennett 1976). The "
          "paths "
          "from the mixture alone check the result, and so does stepping-stone for a model that is "
          "no network. It takes the run's draws if they have converged, and for a network only "
          "after mode-search; otherwise it runs the default sampler itself. Where a check fails, "
          "the value is a lower bound. evidence_routes.csv gives each route's value.",
      .options =
          {Option::real("tolerance", 0.05, "the standard error at which to stop, in nats").above(0),
           Option::integer("max_evaluations", {},
                           "the cap on passes over the data, half for the paths and half for any "
                           "chains of its own; by default two minutes' worth, kept from 1 to 12 "
                           "million")
               .at_least(10'000)},
  });
}
