#include "bann/experiment.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <map>
#include <mutex>

#include "bann/chain.hpp"
#include "bann/error.hpp"
#include "bann/text.hpp"
#include "bann/toml_limits.hpp"
#include "data/load.hpp"
#include "runner/expand.hpp"
#include "runner/fingerprint.hpp"
#include "runner/memory.hpp"
#include "runner/resolve.hpp"
#include "runner/weight.hpp"

namespace bann {
namespace {

/// Runs whose data differ only in their inputs must use the same rows, to be ranked.
void share_rows(std::vector<PlannedRun>& runs) {
  const auto source_of = [](const PlannedRun& run) {
    Value data = run.settings["data"];
    data.erase("inputs");
    data.erase("kind");
    return data.toml();
  };
  std::map<std::string, std::map<std::string, Value>> inputs;
  for (const PlannedRun& run : runs) {
    const Value& own = run.settings["data"]["inputs"];
    inputs[source_of(run)][own.toml()] = own;
  }
  for (PlannedRun& run : runs) {
    for (const auto& [text, value] : inputs[source_of(run)]) {
      if (text != run.settings["data"]["inputs"].toml()) run.other_inputs.push_back(value);
    }
  }
}

/// Says which run of several is at fault.
template <class Step>
void for_each_run(std::vector<PlannedRun>& runs, Step step) {
  for (PlannedRun& run : runs) {
    const std::string which = runs.size() == 1 ? "" : " (in run " + run.name + ")";
    try {
      step(run);
    } catch (const InputError& error) {
      throw InputError(error.what() + which);
    } catch (const std::bad_alloc&) {
      throw InputError(
          "the data and the model do not fit in memory; use fewer rows or inputs, or a smaller "
          "model" +
          which);
    }
  }
}

/// Reads no more of a huge or endless file than it takes to refuse it.
std::string read_experiment_file(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  std::string text(most_toml_bytes + 1, '\0');
  file.read(text.data(), static_cast<std::streamsize>(text.size()));
  if (!file.is_open() || file.bad()) return read_file(path);  // which says why it cannot
  text.resize(file.gcount());
  return text;
}

}  // namespace

/// The dataset used last: runs that share one are neighbours.
struct Experiment::Cache {
  std::mutex mutex;
  std::string key;
  bool guessed = false;  ///< no likelihood said what kind of target it has
  std::shared_ptr<const Dataset> data;
  std::string hash;
  std::string training_hash;
};

Experiment Experiment::read(const std::string& path, const std::vector<std::string>& overrides) {
  namespace fs = std::filesystem;
  Experiment experiment(Value::parse(read_experiment_file(path), path), fs::path(path).stem(),
                        overrides);
  if (fs::is_regular_file(path)) experiment.file_ = fs::canonical(path);
  return experiment;
}

Experiment::Experiment(const Value& document, std::string name,
                       const std::vector<std::string>& overrides, Registry registry)
    : name_(std::move(name)),
      registry_(std::make_shared<Registry>(std::move(registry))),
      cache_(std::make_shared<Cache>()) {
  Expansion expansion = expand(document, overrides);
  for (const auto& folder : expansion.plugins) registry_->load(folder);
  runs_ = std::move(expansion.runs);
  const bool any_model =
      std::ranges::any_of(runs_, [](const PlannedRun& run) { return run.settings.has("model"); });
  for_each_run(runs_,
               [&](PlannedRun& run) { resolve_problem(*registry_, run.settings, any_model); });
  const Value rivals = rival_settings(*registry_, runs_);
  share_rows(runs_);
  AutomaticWeights weights([&](PlannedRun run) {
    resolve_parts(*registry_, run, *data(run), rivals);
    return target(run);
  });
  for_each_run(runs_, [&](const PlannedRun& run) {
    if (asks_for_evidence(run)) weights.enter_rival(run, *data(run));
  });
  const double memory = available_memory();
  for_each_run(runs_, [&](PlannedRun& run) {
    const bool weighted = weights.settle(run, *data(run));
    resolve_parts(*registry_, run, *data(run), rivals);
    if (weighted) record_weight(run);
    Target composed = target(run);
    run.data_hash = cache_->hash;
    run.source_hash = composed.layout().source_hash;
    resolve_methods(run, composed);
    if (run.memory_bytes > memory) {
      run.settings["chains"].fail(
          fmt::format("the run needs about {:.1f} GB of memory for {} parameters, and there is "
                      "{:.1f} GB; keep fewer draws (raise 'thin' instead), or use a smaller model",
                      run.memory_bytes / 1e9, run.parameters, memory / 1e9));
    }
    fingerprint(composed, cache_->training_hash, run);
  });
  as_run_ = filled_in(expansion, runs_);
}

std::shared_ptr<const Dataset> Experiment::data(const PlannedRun& run) const {
  const Value& source = run.settings["data"];
  const std::string key =
      Value::list({source, Value::list(run.other_inputs), run.settings["seed"], run.replicate})
          .toml();
  const std::optional<TargetKind> scored = scored_kind(*registry_, run.settings);
  const std::scoped_lock lock(cache_->mutex);
  if (key != cache_->key || (scored ? scored != cache_->data->target_kind : !cache_->guessed)) {
    cache_->guessed = !scored;
    cache_->key.clear();
    cache_->data.reset();
    cache_->data = std::make_shared<Dataset>(
        source.empty() ? Dataset()
                       : load_dataset(*registry_, source, run.other_inputs,
                                      run.settings["seed"].integer(), run.replicate, scored));
    cache_->hash = hash_of(*cache_->data);
    cache_->training_hash = training_hash_of(*cache_->data);
    cache_->key = key;
  }
  if (!run.data_hash.empty() && run.data_hash != cache_->hash) {
    throw std::runtime_error("the data changed while the study ran; run the command again");
  }
  return cache_->data;
}

Target Experiment::target(const PlannedRun& run) const {
  Target composed(*registry_, run.settings, data(run));
  if (!run.source_hash.empty() && run.source_hash != composed.layout().source_hash) {
    throw std::runtime_error(
        "the model's files changed while the study ran; run the command again");
  }
  return composed;
}

Run Experiment::sample(const PlannedRun& run) const {
  const ChainPlan plan = ChainPlan::of(run.settings);
  Run result{.target = target(run), .name = run.name, .settings = run.settings};
  const Start start = initialise(run, result.target);
  result.fit = start.fit;
  result.modes = start.modes;
  result.unseen_mass = start.unseen_mass;
  std::vector<std::unique_ptr<Chain>> chains(plan.count);
  result.own_starts = start.positions.empty();
  for (std::size_t index = 0; index < plan.count; ++index) {
    chains[index] =
        std::make_unique<Chain>(run, result.target, index, start.positions, start.modes);
  }
  const ParallelFor in_turn = [](std::size_t count, const auto& task) {
    for (std::size_t index = 0; index < count; ++index) task(index);
  };
  for (bool together = chains.front()->sampler().steps_together(); together;) {
    together = Chain::warm_together(chains, in_turn);
  }
  for (std::size_t index = 0; index < plan.count; ++index) {
    Chain& chain = *chains[index];
    if (index == 0) name_columns(result, chain.columns(), plan.count, plan.draws);
    while (chain.draws() < plan.draws) {
      if (chain.iterate()) append_row(result, chain.row());
    }
    result.chains.push_back(chain.record());
    result.changes_model = chain.sampler().changes_model();
    result.adjusted = chain.sampler().adjusted();
    result.markov_chain = chain.sampler().markov_chain();
  }
  return result;
}

}  // namespace bann
