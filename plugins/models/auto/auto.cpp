// The model `auto`: a network, its noise, prior, sampler and effort, from the training rows alone.
//
// It is an ensemble of deep networks, each trained briefly and then sampled (Sommer, Robnik,
// Nozadze, Seljak and Rügamer 2025). The prior infers how much of the network the rows call for,
// so its size follows only from their number.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "bann/plugin.hpp"
#include "bann/recipe.hpp"
#include "bann/support/persistence.hpp"
#include "bann/targets.hpp"
#include "target_kind.hpp"
#include "training_rows.hpp"

namespace bann::automatic {
namespace {

using Names = std::initializer_list<std::string_view>;

constexpr std::size_t first_chains = 6;   ///< the fewest whose spread is a usable error
constexpr std::size_t usual_chains = 16;  ///< that the budget pays for
constexpr std::size_t warmup = 40;        ///< iterations, each of many steps
constexpr std::size_t draws = 60;
/// The error on new rows is larger than on the training rows, and should stay below 3%.
constexpr double target_error = 0.018;

/// Near the 5/3 at which values neither fade nor saturate from one tanh layer to the next.
constexpr double tanh_gain = 1.5;

/// For each dimension. A step's error gathers in the few directions that the rows make stiff, and
/// must stay small beside what the rows, which count as `worth`, say there.
double energy_variance(double rows, double worth, double weights) {
  constexpr double a_squared_row = 1.5e-4;
  constexpr double stable = 0.2;
  // That error also drowns a weak signal, and on a few hundred rows far shorter steps still mix.
  constexpr double stiff_rows = 800;
  constexpr double finest = 30;
  const double finer = std::clamp(std::pow(stiff_rows / rows, 3), 1.0, finest);
  return std::min(stable, a_squared_row * worth * worth / weights) / finer;
}

bool is_one_of(const Value& entry, Names names) {
  return entry["method"].is(Value::Type::text) &&
         std::ranges::count(names, entry["method"].text()) > 0;
}

bool has_only(const Value& entry, Names options) {
  return std::ranges::all_of(entry.keys(), [&](const std::string& key) {
    return key == "method" || std::ranges::count(options, key) > 0;
  });
}

/// What this run, or one that it will be compared with, asks for that a deep network cannot serve.
std::string need_for_small_network(const Value& rivals) {
  if (rivals.has("evidence")) return "evidence";
  for (const Value& entry : rivals["diagnostics"].items()) {
    const bool enabled = !entry.has("enabled") || entry["enabled"].flag();
    if (enabled && is_one_of(entry, {"loo"})) {
      return "the diagnostic " + entry["method"].text();
    }
  }
  // A table with no method is for the usual one, unless it has only options of the deep choice.
  const auto other_than = [&](const char* key, Names methods, Names options) {
    return std::ranges::any_of(rivals[key].items(), [&](const Value& entry) {
      if (entry.has("method") && !is_one_of(entry, {"auto"})) return !is_one_of(entry, methods);
      return !has_only(entry, options);
    });
  };
  if (other_than("sampler",
                 {"mclmc", "mams", "sgld", "sghmc", "chees", "deep-ensemble", "variational"},
                 {"energy_variance", "steps", "keep_tuning"}))
    return "its sampler";
  if (other_than("init", {"adam"}, {"steps", "batch", "rate"})) return "its initialiser";
  const bool prior = other_than("prior", {"fan-in", "gaussian", "hierarchical", "ard", "horseshoe"},
                                {"gain", "bias", "infer", "ard"});
  return prior ? "its prior" : "";
}

/// The file's table, with what it lacks from the choice, unless it names another method.
Value merged(Value given, const Value& choice) {
  if (is_one_of(given, {"auto"})) given.erase("method");
  if (given.has("method") && given["method"].toml() != choice["method"].toml()) return given;
  if (!given.empty() && !given.is(Value::Type::table)) return given;  // refused where it is read
  for (const std::string& key : choice.keys()) {
    if (!given.has(key)) given.set(key, choice[key]);
  }
  return given;
}

Value method(const char* name) { return Value::table().set("method", name); }

/// A bad value is refused where the table is read.
std::size_t positive(const Value& given, std::size_t otherwise) {
  return given.is(Value::Type::integer) && given.integer() > 0 ? given.integer() : otherwise;
}

constexpr double shortest_chain = 2500;  ///< gradients, in which its step and scales can settle

/// How much work a table of some size gets, in gradients.
struct Effort {
  std::size_t budget = 0;
  std::size_t chain = 0;
  std::size_t training = 0;  ///< of those, for its start

  Effort(double rows, const Value& chains) {
    // Up to about a thousand rows, the budget is what half a minute allows. Beyond, each gradient
    // costs more and says more, so there are fewer, until chains would be too short to tune.
    constexpr double usual_rows = 1250;
    constexpr double usual_chain = 24'000;
    constexpr double shortening = 0.65;  // so a chain's time grows as about the rows' cube root
    constexpr std::size_t most_training = 128;
    const double usual = std::clamp(usual_chain * std::pow(usual_rows / rows, shortening),
                                    shortest_chain, usual_chain);
    chain = static_cast<std::size_t>(rounded(usual));
    budget = positive(chains["budget"], usual_chains * chain);
    chain = std::clamp<std::size_t>(budget / positive(chains["count"], first_chains), 1, chain);
    training = std::min(most_training, chain / 10);
  }
};

/// Later years of a slow series leave the range of the earlier ones, where silu carries a trend on
/// and tanh levels off. Under a logarithm that trend is an exponential, and fed back it compounds.
const char* chosen_activation(const Dataset& data, double worth) {
  const bool slow = support::is_series(data) && worth < static_cast<double>(data.train.size());
  constexpr double least_power = 0.25;  // of a transform: below it, it is much like a logarithm
  const Scale& scale = data.target_scale;
  const bool plain = data.target_kind == TargetKind::continuous &&
                     (!scale.transformed || scale.power >= least_power);
  const bool fed = !data.recipe.empty() && Recipe::from(data.recipe).nearest_target_lag() == 1;
  return slow && plain && !fed ? "silu" : "tanh";
}

/// `worth` is the number of independent rows that the training rows count as.
Value chosen_model(const Dataset& data, double worth, std::string& note) {
  constexpr double few_rows = 200;  // on which a deeper network's chains lose the signal
  const std::size_t layers = worth < few_rows ? 2 : 4;
  constexpr double many_rows = 3000;  // that can tell more than the narrower network can hold
  const std::size_t nodes = worth > many_rows ? 32 : 16;
  Value model = method("mlp").set("hidden", Value::list(std::vector<Value>(layers, nodes)));
  model.set("activation", chosen_activation(data, worth));
  std::vector<std::string> names;
  if (data.classes.size() > 2) return model;  // No line through their numbers can judge an input.
  for (const auto& [input, compression] : skewed_inputs(rows_of_target(data.train, 0))) {
    names.push_back(data.input_names[input]);
    model.entry("compress")
        .push(Value::table()
                  .set("input", input + 1)
                  .set("from", rounded(compression.from))
                  .set("width", compression.width));
  }
  if (!names.empty())
    note += fmt::format(" It compresses the long tail of {}.", fmt::join(names, ", "));
  return model;
}

Value chosen_likelihood(const Value& given, const Dataset& data, std::string& note) {
  const bool continuous = data.target_kind == TargetKind::continuous;
  const bool usual = continuous && !given.has("method") &&
                     !has_only(given, {"weight", "floor", "max_ratio", "infer_shape"});
  Value likelihood = merged(given, usual ? method("gaussian") : likelihood_for(data, given));
  // Any other likelihood may model the dependence between rows itself.
  if (likelihood.has("weight") ||
      !is_one_of(likelihood, {"heteroscedastic", "gaussian", "student-t"})) {
    return likelihood;
  }
  // Rows with the same inputs often have the same class or count by chance.
  const double weight = continuous ? rounded(distinct_share(rows_of_target(data.train, 0))) : 1;
  if (weight == 1) return likelihood;
  note += fmt::format(
      " Some rows are exact copies, so each row counts as {} of an independent one.", weight);
  return likelihood.set("weight", weight);
}

/// Longer training would fit the noise, and leave a chain where the posterior has little mass.
Value chosen_initialiser(double rows, const Effort& effort) {
  constexpr double batch = 256;
  constexpr double least_steps = 100;
  const auto passes = static_cast<double>(effort.training);
  const double steps = std::max(std::min(least_steps, passes), rounded(passes * rows / batch));
  return method("adam").set("steps", std::lround(steps));
}

Value chosen_chains(const Value& given, const Effort& effort) {
  constexpr std::size_t most_chains = 256;  // whose draws still fit in memory
  Value choice =
      Value::table().set("count", first_chains).set("warmup", warmup).set("draws", draws);
  if (given.has("target_ess") || given.has("evaluations")) return merged(given, choice);
  if (!given.has("count")) {
    choice.set("max_count", std::clamp(effort.budget / effort.chain, first_chains, most_chains));
  } else if (!given.has("target_error")) {
    if (!given.has("budget")) return merged(given, choice);
    choice.set("max_count", given["count"]);
  }
  choice.set("target_error", target_error).set("budget", effort.budget);
  return merged(given, choice);
}

Value deep_ensemble(const Value& given, const Dataset& data) {
  std::string details;
  const Value likelihood = chosen_likelihood(given["likelihood"], data, details);
  const auto rows = static_cast<double>(data.train.size());
  const double worth =
      rows * (likelihood.has("weight") ? std::abs(likelihood["weight"].real()) : 1);
  const Value model = chosen_model(data, worth, details);
  const std::size_t layers = model["hidden"].items().size();
  const Effort effort(rows, given["chains"]);
  if (effort.chain < shortest_chain) {
    details += fmt::format(
        " The budget leaves a chain {} gradients, too few to settle, which mc_error cannot show.",
        effort.chain);
  }
  const auto nodes = static_cast<std::size_t>(model["hidden"].items().front().integer());
  const auto weights = static_cast<double>(nodes * (data.train.inputs() + ((layers - 1) * nodes)));
  // Batches are a little larger than asked for, so training can take up to twice its passes.
  const std::size_t steps = (effort.chain - (2 * effort.training)) / (warmup + draws);
  const Value sampler = merged(
      given["sampler"], method("mclmc")
                            .set("energy_variance", rounded(energy_variance(rows, worth, weights)))
                            .set("steps", std::max<std::size_t>(steps, 1))
                            .set("keep_tuning", true));
  const Value prior = merged(
      given["prior"], method("fan-in").set("gain", tanh_gain).set("infer", true).set("ard", true));
  return Value::table()
      .set("model", model)
      .set("likelihood", likelihood)
      .set("prior", prior)
      .set("init", merged(given["init"], chosen_initialiser(worth, effort)))
      .set("sampler", sampler)
      .set("chains",
           is_one_of(sampler, {"mclmc"}) ? chosen_chains(given["chains"], effort) : given["chains"])
      .set("note",
           fmt::format("auto chose {} layers of {} {} nodes, with the likelihood {}, the "
                       "prior {} and the sampler {}.{}",
                       layers, nodes, model["activation"].text(), likelihood["method"].text(),
                       prior["method"].text(), sampler["method"].text(), details));
}

Value choose(const Options& options, const Value& given, const Dataset& data) {
  Value model = method("mlp");
  for (const char* key : {"hidden", "activation"}) {
    if (options.has(key)) model.set(key, options.value(key));
  }
  if (model.keys().size() > 1 || data.train.size() == 0) return Value::table().set("model", model);
  const std::string need = need_for_small_network(given["rivals"]);
  if (need.empty()) return deep_ensemble(given, data);
  constexpr int small = 3;  // nodes that every sampler and estimator can serve
  return Value::table()
      .set("model", model.set("hidden", small))
      .set("note", fmt::format("auto chose one layer of {} tanh nodes, since {} needs a small "
                               "network. A deep one may predict better.",
                               small, need));
}

}  // namespace
}  // namespace bann::automatic

BANN_PLUGIN(registry) {
  using bann::Option;
  registry.add_chooser(
      bann::Kind::model,
      {.name = "auto",
       .summary = "chooses a network, its noise, prior, sampler and effort from the training rows",
       .details =
           "An ensemble of deep networks that predict their own noise, each trained briefly by "
           "`adam` and then sampled by `mclmc`. Whatever else the file sets is kept. If it asks "
           "for evidence, leave-one-out, or a sampler, initialiser or prior that a deep network "
           "does not suit, every run that leaves the model to `auto` gets one layer of 3 nodes.",
       .options = {Option::integers("hidden", {}, "makes it this `mlp`, with nothing chosen"),
                   Option::text("activation", {}, "likewise")},
       .defaults = "data = { kind = 'auto' }"},
      bann::automatic::choose);
}
