#include "runner/resolve.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "bann/annealing.hpp"
#include "bann/chain.hpp"
#include "bann/diagnostic.hpp"
#include "bann/error.hpp"
#include "bann/evidence.hpp"
#include "bann/initialiser.hpp"
#include "bann/support/effort.hpp"
#include "data/load.hpp"
#include "data/target_kind.hpp"
#include "runner/expand.hpp"

namespace bann {
namespace {

using Type = Value::Type;

std::vector<Option> experiment_keys() {
  std::vector keys{Option::integer("seed", {}, "").at_least(0),
                   Option::integer("replicates", {}, ""), Option::any("data", {}, "")};
  for (const char* key : {"model", "likelihood", "prior", "init", "sampler"}) {
    keys.push_back(Option::method(key, {}, ""));
  }
  // The last four are taken out before this; they are here to be suggested.
  for (const char* key : {"annealing", "chains", "evidence", "diagnostics", "sweep", "variant",
                          "plugins", "max_runs"}) {
    keys.push_back(Option::any(key, {}, ""));
  }
  return keys;
}

constexpr std::int64_t most_chains = 4096;

std::vector<Option> chain_keys() {
  return {Option::integer("count", {}, "").at_least(1).at_most(most_chains),
          Option::integer("warmup", {}, "").at_least(0),
          Option::integer("draws", {}, "").at_least(1),
          Option::integer("thin", {}, "").at_least(1),
          Option::real("target_ess", {}, "").above(0),
          Option::integer("max_draws", {}, "").at_least(1),
          Option::real("target_error", {}, "").above(0).below(1),
          Option::integer("max_count", {}, "").at_least(1).at_most(most_chains),
          Option::integer("budget", {}, "").at_least(1),
          Option::integer("evaluations", {}, "").at_least(1),
          Option::any("temperature", {}, "")};  // which the target checks
}

/// Adds to settings[key] what the layer has and it lacks. One method's options are not another's.
void fall_back(Value& settings, const Value& layer, const char* key) {
  if (!layer.has(key)) return;
  const Value defaults = as_method_table(layer[key]);
  Value& table = settings.entry(key);
  table = as_method_table(table);
  if (!table.empty() && !table.is(Type::table)) {
    table.fail(fmt::format("[{}] must be a table, not {}", key, table.toml()));
  }
  if (table.has("method") && defaults.has("method") &&
      table["method"].toml() != defaults["method"].toml()) {
    return;
  }
  for (const auto& option : defaults.keys()) {
    if (!table.has(option)) table.set(option, defaults[option]).entry(option).place = table.place;
  }
}

Value defaults_of(const Registry& registry, Kind kind, const Value& table) {
  return Value::parse(registry.find(kind, table["method"]).defaults);
}

std::vector<Value> entries_of(const Value& given) {
  std::vector<Value> entries;
  if (given.is(Type::list)) entries = given.items();
  if (given.is(Type::table) || given.is(Type::text)) entries = {given};
  if (entries.empty() && !given.empty() && !given.is(Type::list) && given.toml() != "false") {
    given.fail("expected a list of methods, not " + given.toml());
  }
  for (Value& entry : entries) entry = as_method_table(entry);
  return entries;
}

/// With no [chains] table, a sampler that `auto` can stand for goes on until its chains converge.
void choose_growth(PlannedRun& run, const Target& target) {
  const Value& defaults = target.registry().defaults();
  const auto is_used = [&](const Value& name) {
    return name.text() == run.settings["sampler"]["method"].text();
  };
  if (run.settings.has("chains") ||
      std::ranges::none_of(defaults["auto"]["sampler"].items(), is_used))
    return;
  Value chains = defaults["stopping"]["chains"];
  run.settings.set("chains", chains.set("budget", support::passes_a_minute(target)));
  run.chosen.set("chains", chains);
}

/// A run may add chains or lengthen them, and a budget alone asks for the second.
void resolve_growth(Value& chains, const Sampler& sampler) {
  constexpr std::int64_t usual_growth = 8;
  constexpr double usual_ess = 400;  // Vehtari et al. (2021)
  if (!chains.has("target_error")) {
    if (chains.has("max_count")) {
      chains["max_count"].fail(
          "'max_count' is the cap for 'target_error'; set that too, or use 'count'");
    }
    if (chains.has("budget") && !chains.has("target_ess")) {
      if (!sampler.extensible())
        chains["budget"].fail("this sampler has a fixed length; remove 'budget'");
      chains.set("target_ess", usual_ess);
    }
    return;
  }
  if (sampler.steps_together()) {
    chains["target_error"].fail(
        "this sampler's chains warm up together, so none can be added; remove 'target_error'");
  }
  const std::int64_t count = chains["count"].integer();
  if (!chains.has("max_count"))
    chains.set("max_count", std::min(most_chains, usual_growth * count));
  if (chains["max_count"].integer() < count) {
    chains["max_count"].fail("'max_count' is below 'count'; raise it");
  }
}

/// Warm-up shows what an iteration costs, and the chains then choose their own thinning.
void check_evaluations(const Value& chains, const Sampler& sampler) {
  if (!chains.has("evaluations")) return;
  for (const char* key : {"budget", "target_ess", "target_error"}) {
    if (!chains.has(key)) continue;
    chains[key].fail(fmt::format("'evaluations' fixes a run's length, so remove '{}'", key));
  }
  constexpr std::int64_t least_warmup = 10;
  if (sampler.markov_chain() && sampler.extensible() && chains["warmup"].integer() < least_warmup) {
    chains["evaluations"].fail(fmt::format(
        "'evaluations' takes the cost of an iteration from warm-up; raise 'warmup' to at least {}",
        least_warmup));
  }
}

/// The prior is drawn from directly, whatever was chosen for the posterior.
void choose_prior_draws(const Value& choice, Value& settings) {
  const Value given = Options(settings["chains"], chain_keys(), "[chains]").table();
  for (const char* key : {"sampler", "init", "annealing", "chains"}) settings.set(key, choice[key]);
  for (const char* key : {"count", "draws", "temperature"}) {
    if (given.has(key)) settings.entry("chains").set(key, given[key]);
  }
  settings.entry("sampler").place = given["temperature"].place;
}

void resolve_chains(Value& settings, const Sampler& sampler) {
  Value chains = Options(settings["chains"], chain_keys(), "[chains]").table();
  check_evaluations(chains, sampler);
  resolve_growth(chains, sampler);
  constexpr std::int64_t usual_extension = 32;
  // Decades at a microsecond each, and far below where a count of them would overflow.
  constexpr double most_iterations = 1e15;
  double draws = chains["draws"].real() * (chains.has("target_ess") ? usual_extension : 1);
  if (chains.has("max_draws")) draws = std::max(chains["draws"].real(), chains["max_draws"].real());
  const double iterations = chains["warmup"].real() + (draws * chains["thin"].real());
  if (iterations > most_iterations) {
    const char* largest = std::ranges::max({"warmup", "draws", "thin"}, {},
                                           [&](const char* key) { return chains[key].real(); });
    chains[largest].fail(fmt::format(
        "a chain could take {:.3g} iterations (warmup + draws × thin), and the limit is {:g}; "
        "lower '{}'",
        iterations, most_iterations,
        draws > chains[largest].real() && chains.has("max_draws") ? "max_draws" : largest));
  }
  if (chains.has("target_ess")) {
    if (!sampler.extensible()) {
      chains["target_ess"].fail(settings["sampler"]["method"].text() +
                                " cannot go on for more draws; remove 'target_ess'");
    }
    if (!chains.has("max_draws"))
      chains.set("max_draws", usual_extension * chains["draws"].integer());
    if (chains["max_draws"].integer() < chains["draws"].integer()) {
      chains["max_draws"].fail("'max_draws' is below 'draws'; raise it");
    }
  } else if (chains.has("max_draws")) {
    chains["max_draws"].fail(
        "'max_draws' is the cap for 'target_ess'; set that too, or use 'draws'");
  }
  settings.set("chains", Options(chains, chain_keys(), "[chains]").table());  // for the order
}

void resolve_annealing(const Registry& registry, Value& settings, const Sampler& sampler) {
  const Value given = settings["annealing"];
  // With "auto" the chains have no schedule, but a method may heat the target to find its start.
  if (given.empty()) settings.set("annealing", "auto");
  if (given.empty() || given.toml() == "false" || given.toml() == R"("auto")") return;
  if (!sampler.extensible()) {
    given.fail(settings["sampler"]["method"].text() +
               " sets its own temperatures; remove [annealing], or set annealing = false");
  }
  const std::size_t warmup = ChainPlan::of(settings).warmup;
  auto schedule = registry.resolve<Annealing>(given, {warmup});
  if (warmup == 0) given.fail("annealing takes place in warm-up: raise chains.warmup");
  constexpr double rounding = 1e-9;
  const double last = schedule.instance->temperature(warmup - 1);
  if (!(std::abs(last - 1) <= rounding)) {
    given.fail(fmt::format(
        "the temperature must end at 1, and is {:g} after {} iterations of warm-up; {}", last,
        warmup, last > 1 ? "cool faster, or raise chains.warmup" : "stop cooling at 1"));
  }
  settings.set("annealing", schedule.settings);
}

void resolve_evidence(Value& settings, Target& target, const Sampler& sampler) {
  Value resolved = Value::list();
  std::set<std::string> labels;
  for (const Value& entry : entries_of(settings["evidence"])) {
    if (!target.prior().proper()) {
      entry.fail("an improper prior gives no evidence; choose another, or set evidence = []");
    }
    if (target.temperature() != 1) {
      entry.fail("evidence needs chains.temperature = 1; remove that key, or set evidence = []");
    }
    if (!sampler.markov_chain()) {
      entry.fail(settings["sampler"]["method"].text() +
                 " does not draw from the posterior, which evidence needs; set evidence = []");
    }
    if (sampler.changes_model()) {
      entry.fail(
          settings["sampler"]["method"].text() +
          " moves between models, so its draws give no one model's evidence; set evidence = []");
    }
    Target own = target;
    Value full = target.registry()
                     .resolve<EvidenceEstimator>(without_label(entry), {own, settings["sampler"]})
                     .settings;
    const std::string label = entry[entry.has("label") ? "label" : "method"].text();
    if (!labels.insert(label).second) {
      entry.fail("two estimators are called '" + label + "'; give each its own `label`");
    }
    resolved.push(full.set("label", label));
  }
  settings.set("evidence", resolved);
}

void resolve_diagnostics(const Registry& registry, Value& settings, const Value& usual) {
  std::vector<Value> entries = entries_of(usual["diagnostics"]);
  for (const Value& entry : entries_of(settings["diagnostics"])) {
    const auto same = std::ranges::find(entries, entry["method"].toml(),
                                        [](const Value& other) { return other["method"].toml(); });
    (same == entries.end() ? entries.emplace_back() : *same) = entry;
  }
  Value resolved = Value::list();
  for (Value& entry : entries) {
    const bool enabled = !entry.has("enabled") || entry["enabled"].flag();
    entry.erase("enabled");
    Value full = registry.resolve<Diagnostic>(entry, {}).settings;
    resolved.push(enabled ? full : full.set("enabled", false));
  }
  settings.set("diagnostics", resolved);
}

}  // namespace

Value without_label(Value entry) {
  entry.erase("label");
  return entry;
}

void resolve_problem(const Registry& registry, Value& settings, bool any_model) {
  const Value& installed = registry.defaults()["experiment"];
  settings = Options(settings, experiment_keys(), "an experiment").table();
  for (const char* key : {"sweep", "variant", "plugins", "max_runs"}) {
    if (settings.has(key))
      settings[key].fail(fmt::format("'{}' belongs at the top of the file", key));
  }
  for (const char* key : {"seed", "replicates"}) {
    if (!settings.has(key)) settings.set(key, installed[key]);
  }
  fall_back(settings, any_model ? installed : registry.defaults()["no_model"], "model");
  const Value by_model = defaults_of(registry, Kind::model, settings["model"]);
  if (settings.has("data") && settings["data"].toml() != "false") {
    fall_back(settings, by_model, "data");
    settings.set("data", resolve_data(registry, settings["data"]));
  } else {
    settings.erase("data");
  }
}

Value rival_settings(const Registry& registry, const std::vector<PlannedRun>& runs) {
  Value rivals = Value::table();
  std::set<std::string> seen;
  for (const PlannedRun& run : runs) {
    if (!registry.find(Kind::model, run.settings["model"]["method"]).choose) continue;
    for (const char* key : {"likelihood", "prior", "init", "sampler", "evidence", "diagnostics"}) {
      for (Value& entry : entries_of(run.settings[key])) {
        if (seen.insert(key + entry.toml()).second) rivals.entry(key).push(std::move(entry));
      }
    }
  }
  return rivals;
}

std::optional<TargetKind> scored_kind(const Registry& registry, const Value& settings) {
  Value likelihood = as_method_table(settings["likelihood"]);
  if (likelihood.empty())
    likelihood =
        as_method_table(defaults_of(registry, Kind::model, settings["model"])["likelihood"]);
  const bool open = likelihood.has("method")
                        ? likelihood["method"].toml() == Value("auto").toml()
                        : likelihood.keys().size() == (likelihood.has("weight") ? 1 : 0);
  if (open || !settings.has("data")) return std::nullopt;
  const std::optional<TargetKind> stated = target_kind_named(settings["data"]["kind"]);
  // Options alone are for the usual likelihood of the target's kind.
  if (!likelihood.has("method")) return stated.value_or(TargetKind::continuous);
  const TargetKind scored =
      target_kind_named(defaults_of(registry, Kind::likelihood, likelihood)["data"]["kind"])
          .value_or(TargetKind::continuous);
  if (stated && stated != scored) {
    likelihood["method"].fail(fmt::format(
        R"(the likelihood '{}' is for data.kind = "{}", not "{}"; remove one of the two keys)",
        likelihood["method"].text(), name_of(scored), name_of(*stated)));
  }
  return scored;
}

void resolve_parts(const Registry& registry, PlannedRun& run, const Dataset& data,
                   const Value& rivals) {
  Value& settings = run.settings;
  if (const Method& model = registry.find(Kind::model, settings["model"]["method"]); model.choose) {
    Value options = settings["model"];
    options.erase("method");
    Value given = settings;
    for (const char* key : {"likelihood", "prior", "init", "sampler"}) {
      given.set(key, as_method_table(given[key]));
    }
    run.chosen = model.choose(Options(options, model.options, "model '" + model.name + "'"),
                              given.set("rivals", rivals), data);
    for (const auto& key : run.chosen.keys()) {
      if (key != "note") settings.set(key, run.chosen[key]);
    }
    settings.entry("model").place = options.place;
  }
  const Value by_model = defaults_of(registry, Kind::model, settings["model"]);
  const char* kind = data.classes.size() == 2 ? "two_classes" : name_of(data.target_kind);
  fall_back(settings, registry.defaults()[kind], "likelihood");
  for (const char* key : {"likelihood", "prior", "sampler"}) {
    fall_back(settings, by_model, key);
    // Where nothing names a prior, the target takes the default that suits the model.
    if (key != std::string_view("prior") || settings.has(key)) {
      fall_back(settings, registry.defaults()["experiment"], key);
    }
  }
}

void resolve_methods(PlannedRun& run, Target& target) {
  const Registry& registry = target.registry();
  Value& settings = run.settings;
  for (const char* key : {"model", "likelihood", "prior"})
    settings.set(key, target.settings()[key]);

  const Value& usual =
      registry.defaults()[target.meets(Need::fitted) ? "experiment" : "prior_draws"];
  if (!target.meets(Need::fitted)) choose_prior_draws(usual, settings);
  Target sampled = target.reparameterised();
  const auto sampler = registry.resolve<Sampler>(settings["sampler"], sampled);
  settings.set("sampler", sampler.settings);
  std::set<std::string> names;
  for (const auto& name : statistic_names(*sampler.instance)) {
    if (!names.insert(name).second) {
      settings["sampler"].fail("the sampler's statistic '" + name + "' has a name that is taken");
    }
  }
  choose_growth(run, target);
  for (const Value& layer :
       {defaults_of(registry, Kind::model, settings["model"]),
        defaults_of(registry, Kind::sampler, settings["sampler"]),
        target.layout().has_outputs ? Value() : registry.defaults()["no_outputs"],
        registry.defaults()["experiment"]}) {
    fall_back(settings, layer, "init");
    fall_back(settings, layer, "chains");
  }
  Target initialised = target;
  settings.set("init", registry.resolve<Initialiser>(settings["init"], initialised).settings);
  resolve_chains(settings, *sampler.instance);
  resolve_annealing(registry, settings, *sampler.instance);
  resolve_evidence(settings, target, *sampler.instance);
  resolve_diagnostics(registry, settings, usual);
  settings = Options(settings, experiment_keys(), "an experiment").table();  // for the order

  run.parameters = target.layout().size();
  run.train_rows = (target.layout().has_outputs ? target.rows() : target.data().train).size();
  run.extensible = sampler.instance->extensible();
  // Estimators and diagnostics work on a copy or two of the draws, and on a few values for each
  // row. A model's and a sampler's working space is taken to be that of a few more draws.
  constexpr double working_draws = 64;
  const ChainPlan plan = ChainPlan::of(settings);
  const Rows& all = target.data().all;
  const auto width =
      static_cast<double>(target.dimension() + target.variance_names().size() + names.size() +
                          names_of(target.layout().constrained).size());
  constexpr double least_cost = 10;  // evaluations a draw, where a budget is what ends a run
  double draws = static_cast<double>(std::max(plan.count, plan.max_count)) *
                 static_cast<double>(std::max(plan.draws, plan.max_draws));
  if (plan.budget > 0 && plan.target_ess > 0) {
    draws =
        std::clamp(plan.budget / least_cost, static_cast<double>(plan.count) * plan.draws, draws);
  }
  draws += working_draws;
  run.memory_bytes =
      sizeof(double) * ((draws * ((2 * width) + 100)) +
                        (static_cast<double>(all.size()) * ((3.0 * all.inputs()) + 80)));
}

}  // namespace bann
