#include "runner/weight.hpp"

#include <fmt/core.h>

#include "bann/hash.hpp"
#include "bann/support/persistence.hpp"
#include "runner/expand.hpp"
#include "runner/fingerprint.hpp"

namespace bann {
namespace {

/// Takes a weight of "auto" out of the run, and says whether it is then without one.
bool clear_automatic(PlannedRun& run) {
  Value likelihood = as_method_table(run.settings["likelihood"]);
  if (!likelihood.has("weight")) return likelihood.empty() || likelihood.is(Value::Type::table);
  const Value& weight = likelihood["weight"];
  if (!weight.is(Value::Type::text)) return false;
  if (weight.text() != "auto") weight.fail(R"('weight' must be a number, or "auto")");
  likelihood.erase("weight");
  if (likelihood.keys().empty()) {
    run.settings.erase("likelihood");
  } else {
    run.settings.set("likelihood", likelihood);
  }
  return true;
}

std::uint64_t training_targets(const Dataset& data) {
  std::vector<double> observed;
  for (const std::size_t row : data.indices(Split::train)) observed.push_back(data.observed[row]);
  return hash_bytes(bytes_of<double>(observed));
}

}  // namespace

Dependence AutomaticWeights::own(PlannedRun run, const Dataset& data) {
  const Target target = compose_(std::move(run));
  if (!target.layout().has_outputs) return {};
  if (!target.likelihood().independent_rows()) return {.unexplained = 0};  // so it is shared
  const bool remembers = target.layout().sequential;
  const auto [found, added] = measured_.try_emplace(hash_of(data) + (remembers ? "+" : ""));
  if (added) found->second = dependence_of(data, remembers);
  return found->second;
}

void AutomaticWeights::enter_rival(const PlannedRun& run, const Dataset& data) {
  PlannedRun trial = run;
  if (!clear_automatic(trial) || !support::is_series(data)) return;
  const Dependence found = own(trial, data);
  Dependence& shared = shared_.try_emplace(training_targets(data), found).first->second;
  if (found.unexplained < shared.unexplained) shared = found;
}

bool AutomaticWeights::settle(PlannedRun& run, const Dataset& data) {
  if (!clear_automatic(run) || !support::is_series(data)) return false;
  const double weight =
      (asks_for_evidence(run) ? shared_.at(training_targets(data)) : own(run, data)).weight;
  if (weight == 1) return false;
  run.settings.set("likelihood", as_method_table(run.settings["likelihood"]).set("weight", weight));
  return true;
}

bool asks_for_evidence(const PlannedRun& run) {
  const Value& evidence = run.settings["evidence"];
  return !evidence.empty() && evidence.toml() != "[]" && evidence.toml() != "false";
}

void record_weight(PlannedRun& run) {
  const Value& weight = run.settings["likelihood"]["weight"];
  run.chosen.entry("likelihood").set("weight", weight);
  const std::string before = run.chosen.has("note") ? run.chosen["note"].text() + " " : "";
  run.chosen.set("note", fmt::format("{}The errors persist, so each row counts as {} of an "
                                     "independent one (likelihood.weight).",
                                     before, weight.real()));
}

}  // namespace bann
