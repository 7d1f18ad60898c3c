#include "reference.hpp"

#include <algorithm>
#include <cmath>
#include <memory>

#include "bann/chain.hpp"
#include "bann/error.hpp"
#include "bann/support/linear_algebra.hpp"

namespace bann::ranking {
namespace {

constexpr std::size_t chain_count = 8;    // of a route, whose spread gives its error
constexpr std::size_t first_draws = 100;  // of each
/// The second route only checks the first, so it may be worth this share of it.
constexpr double checking_share = 0.1;

/// Fills in the keys that `table` lacks.
void fall_back(Value& table, const Value& layer) {
  for (const std::string& key : layer.keys()) {
    if (!table.has(key)) table.set(key, layer[key]);
  }
}

/// A run of the sampler at its defaults. Empty if it refuses the target, or is not exact.
Value settings_for(const Target& target, const std::string& name, std::size_t seed) {
  const Registry& registry = target.registry();
  Target sampled = target.reparameterised();
  Created<Sampler> sampler;
  try {
    sampler = registry.resolve<Sampler>(name, sampled);
  } catch (const Refusal&) {
    return {};
  }
  const Method& method = registry.find(Kind::sampler, sampler.settings["method"]);
  const Sampler& made = *sampler.instance;
  if (!method.approximate.empty() || !made.adjusted() || !made.extensible() || made.changes_model())
    return {};
  Value settings = Value::table().set("seed", seed).set("sampler", sampler.settings);
  Value chains = Value::table().set("count", chain_count);
  for (const Value& layer :
       {Value::parse(registry.find(Kind::model, target.settings()["model"]["method"]).defaults),
        Value::parse(method.defaults), registry.defaults()["experiment"]}) {
    if (!settings.has("init") && layer.has("init")) settings.set("init", layer["init"]);
    fall_back(chains, layer["chains"]);
  }
  Target initialised = target;
  settings.set("init", registry.resolve<Initialiser>(settings["init"], initialised).settings);
  return settings.set("chains", chains);
}

/// The chains of one sampler, and the sums of each.
class Route {
 public:
  Route(const Target& target, Value settings) : target_(target), settings_(std::move(settings)) {
    const auto before = target_.counts().evaluations;
    const Start start = initialise({settings_}, target_);
    for (std::size_t index = 0; index < chain_count; ++index) {
      chains_.push_back(std::make_unique<Chain>(RunSettings{settings_}, target_, index,
                                                start.positions, start.modes));
    }
    evaluations_ = static_cast<double>(target_.counts().evaluations - before);
  }

  /// Adds half as many draws again. The first draw of all becomes the origin of every sum.
  void lengthen(Quantities& quantities, std::vector<double>& origin) {
    const auto before = target_.counts().evaluations;
    const std::size_t goal = std::max(first_draws, chains_.front()->draws() * 3 / 2);
    const std::size_t statistics = target_.dimension() + target_.variance_names().size();
    for (std::size_t index = 0; index < chain_count; ++index) {
      Chain& chain = *chains_[index];
      while (chain.draws() < goal) {
        if (!chain.iterate()) continue;
        const auto values = quantities.at(chain.row(), chain.row().subspan(statistics));
        if (origin.empty()) origin.assign(values.begin(), values.end());
        if (sums_.size() == index) sums_.emplace_back(origin);
        sums_[index].add(values);
      }
    }
    evaluations_ += static_cast<double>(target_.counts().evaluations - before);
  }

  PowerSums pooled(const std::vector<double>& origin) const {
    PowerSums all(origin);
    for (const PowerSums& sums : sums_) all.add(sums, 1);
    return all;
  }

  Reference::Route summary(const std::vector<double>& origin) const {
    const PowerSums all = pooled(origin);
    const Moments moments = all.moments();
    double squares = 0;
    for (const PowerSums& sums : sums_) squares += SquaredError(sums.errors(moments), true).both();
    const double draws = chain_count * (chain_count - 1) / squares;
    return {sampler(), evaluations_, std::isfinite(draws) ? draws : 0};
  }

  const std::string& sampler() const { return settings_["sampler"]["method"].text(); }

 private:
  Target target_;
  Value settings_;
  std::vector<std::unique_ptr<Chain>> chains_;
  std::vector<PowerSums> sums_;
  double evaluations_ = 0;
};

/// The first two different samplers of the list that serve the target.
std::vector<Value> choose_routes(const Target& target, const Options& options) {
  // Far from the seeds that users try, so that no run shares its random numbers with a route.
  constexpr std::size_t first_seed = 1'000'000'007;
  std::vector<Value> routes;
  for (const std::string& name : options.texts("routes")) {
    const Value settings = settings_for(target, name, first_seed + routes.size());
    if (settings.empty()) continue;
    if (routes.empty() || routes[0]["sampler"].toml() != settings["sampler"].toml()) {
      routes.push_back(settings);
    }
    if (routes.size() == 2) return routes;
  }
  options.fail("routes", "a reference needs two exact samplers that serve the model; add one");
}

}  // namespace

double Reference::draws() const {
  return routes.empty() ? HUGE_VAL : routes[0].draws + routes[1].draws;
}

// The ratio is F-distributed. At the worst it has 1 and 7 degrees of freedom, and passes this once
// in a hundred; with the many quantities of a network, far more seldom.
bool Reference::refuted() const {
  constexpr double beyond_chance = 12;
  return !(disagreement < beyond_chance);
}

bool Reference::checked() const {
  constexpr double least_draws = 100;  // which show an error of a third of a deviation
  return std::ranges::all_of(routes, [](const Route& route) { return route.draws >= least_draws; });
}

std::vector<Option> reference_options() {
  return {
      Option::integer("rows", 50, "most rows whose outputs are compared").at_least(1),
      Option::texts("routes",
                    Value::list({"auto", "nuts", "mams", "adaptive-metropolis", "dream-zs"}),
                    "samplers: the first two that serve make a reference, and check it"),
      Option::integer("draws", 20'000, "independent draws that a reference should be worth")
          .at_least(100),
      Option::integer("budget", 4'000'000, "evaluations after which a route stops short of that")
          .at_least(1),
      Option::path("references", {}, "the folder of references; by default the user's cache")};
}

Reference compute_reference(const Target& target, Quantities& quantities, const Options& options) {
  Reference reference;
  std::vector<double> origin;
  std::vector<PowerSums> sums;
  for (Value& settings : choose_routes(target, options)) {
    const double wanted = options.real("draws") * (sums.empty() ? 1 : checking_share);
    Route route(target, std::move(settings));
    Reference::Route summary;
    while (summary.draws < wanted && summary.evaluations < options.real("budget")) {
      route.lengthen(quantities, origin);
      summary = route.summary(origin);
    }
    if (summary.draws == 0) {
      throw std::runtime_error(route.sampler() +
                               " gave no reference, since its chains stood still "
                               "or were not finite; put another sampler in `routes`");
    }
    reference.routes.push_back(summary);
    sums.push_back(route.pooled(origin));
  }
  PowerSums both(origin);
  for (std::size_t k = 0; k < sums.size(); ++k) both.add(sums[k], reference.routes[k].draws);
  reference.moments = both.moments();
  std::vector<double> gap = sums[0].errors(reference.moments);
  support::add_scaled(-1, sums[1].errors(reference.moments), gap);
  reference.disagreement = SquaredError(gap, true).both() /
                           ((1 / reference.routes[0].draws) + (1 / reference.routes[1].draws));
  return reference;
}

}  // namespace bann::ranking
