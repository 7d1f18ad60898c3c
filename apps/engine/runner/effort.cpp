#include "runner/effort.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "runner/analysis.hpp"

namespace bann {
namespace {

constexpr double converged_rhat = 1.01;

/// `room` is how many times its evaluations so far the budget allows.
bool lengthen(const ChainPlan& plan, const StoredRun& found, double room, Findings& own,
              Effort& effort) {
  if (found.number("ess_median") >= plan.target_ess && found.number("rhat_max") <= converged_rhat) {
    return false;
  }
  if (effort.draws < plan.max_draws && room > 1) {
    effort.draws = std::min(plan.max_draws, effort.draws + ((effort.draws + 1) / 2));
    return true;
  }
  own.warnings.push_back(fmt::format(
      "Sampling stopped at the cap of {} draws a chain, short of an ESS of {} with R-hat at "
      "most 1.01. Raise chains.{} to go on.",
      effort.draws, plan.target_ess, room > 1 ? "max_draws" : "budget"));
  return false;
}

/// The error falls as the root of the number of chains.
bool add_chains(const ChainPlan& plan, const StoredRun& found, double room, Findings& own,
                Effort& effort) {
  const double error = found.number("mc_error_train");
  if (!(error > plan.target_error)) return false;
  const auto count = static_cast<double>(effort.chains);
  const double wanted = count * std::pow(error / plan.target_error, 2);
  // In pairs, so that no round ends with one chain running alone on two cores.
  const double next = std::min({2 * std::ceil(wanted / 2), 2 * std::floor(count * room / 2),
                                static_cast<double>(plan.max_count)});
  if (next > count) {
    effort.chains = static_cast<std::size_t>(next);
    return true;
  }
  own.notes.push_back(fmt::format("Sampling stopped at {} chains, all that chains.{} allows.",
                                  effort.chains,
                                  effort.chains < plan.max_count ? "budget" : "max_count"));
  return false;
}

}  // namespace

bool raise_effort(const Job& job, const Run& run, Findings& own, Effort& effort) {
  const ChainPlan plan = ChainPlan::of(run.settings);
  if ((plan.target_ess == 0 && plan.target_error == 0) || !run.markov_chain) return false;
  const Value& method = job.experiment.registry().defaults()["stopping"]["diagnostic"];
  const StoredRun found{.summary =
                            diagnose(job, run, Value::table().set("method", method)).summary};
  const double spent = StoredRun{.summary = own.summary}.number("evaluations");
  const double room = plan.budget == 0 ? HUGE_VAL : static_cast<double>(plan.budget) / spent;
  return (plan.target_ess > 0 ? lengthen : add_chains)(plan, found, room, own, effort);
}

}  // namespace bann
