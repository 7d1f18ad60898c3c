#include "runner/effort.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "bann/support/mixing.hpp"

namespace bann {
namespace {

/// `room` is how many times its evaluations so far the budget allows.
bool lengthen(const ChainPlan& plan, const StoredRun& found, double room, Findings& own,
              Effort& effort) {
  constexpr double growth = 1.5;
  constexpr double least_growth = 1.1;  // so that the budget's last rounds are few
  const bool enough = found.number("ess_median") >= plan.target_ess;
  if (enough && found.number("rhat_max") <= support::settled_rhat) return false;
  if (effort.draws < plan.max_draws && room > 1) {
    const double draws = std::ceil(std::clamp(room, least_growth, growth) * effort.draws);
    effort.draws = std::min(plan.max_draws, static_cast<std::size_t>(draws));
    return true;
  }
  // Where an ensemble would do, the diagnostic itself warns if the run is neither.
  (plan.target_error > 0 ? own.notes : own.warnings)
      .push_back(fmt::format(
          "Sampling stopped at the cap of {} draws a chain, short of an ESS of {} with R-hat at "
          "most {}. Raise chains.{} to go on.",
          effort.draws, plan.target_ess, support::settled_rhat, room > 1 ? "max_draws" : "budget"));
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

/// With both targets: whether what is left of the budget is better spent on an ensemble.
bool gives_up_converging(const Run& run, const ChainPlan& plan, const StoredRun& found,
                         double room) {
  constexpr double room_for_chains = 3;  // so that their error can fall by nearly half
  if (run.unseen_mass > support::most_missed_mass) return true;
  return (run.own_starts || run.unseen_mass) && support::mixing_of(found) != "converged" &&
         found.number("mc_error_train") > plan.target_error &&
         (room < room_for_chains || run.positions.count >= plan.max_draws);
}

}  // namespace

bool raise_effort(const Run& run, const Findings& judged, Findings& own, Effort& effort) {
  const ChainPlan plan = ChainPlan::of(run.settings);
  const StoredRun found{.summary = judged.summary};
  const double spent = StoredRun{.summary = own.summary}.number("evaluations");
  const double room = plan.budget == 0 ? HUGE_VAL : static_cast<double>(plan.budget) / spent;
  const bool more = plan.target_ess == 0 ||
                    (plan.target_error > 0 && gives_up_converging(run, plan, found, room));
  return (more ? add_chains : lengthen)(plan, found, room, own, effort);
}

}  // namespace bann
