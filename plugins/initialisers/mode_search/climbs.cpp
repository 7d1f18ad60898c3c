#include "climbs.hpp"

#include <algorithm>
#include <cmath>
#include <memory>
#include <utility>

#include "bann/error.hpp"
#include "bann/support/peaks.hpp"

namespace bann::mode_search {

using namespace support::collapsed;

namespace {

struct Peak {
  State state;
  double height = 0;
};

/// Peaks share most of their nodes, so one with a node replaced is a good start for finding
/// another.
State next_start(Network& network, const std::vector<Peak>& peaks, bool fresh, Rng& rng) {
  State state = network.empty_state();
  if (!fresh && !peaks.empty()) {
    size_t rank = 0;
    while (rank + 1 < peaks.size() && rng.uniform() < 0.7) ++rank;
    state = peaks[rank].state;
    network.remove_node(state, rng.below(state.nodes));
  }
  while (state.nodes < network.most_nodes()) add_node(network, state, rng);
  return state;
}

}  // namespace

Climbs::Climbs(Target& target) : target_(target) {
  if (Network::suits(target)) {
    network_.emplace(target);
    return;
  }
  if (target.layout().nodes.empty()) return;
  Value settings = target.settings();
  settings.set("likelihood", Value::table().set("method", "gaussian"));
  settings.set("prior", Value::table().set("method", "hierarchical"));
  try {
    stand_in_.emplace(target.registry(), settings, std::make_shared<Dataset>(target.data()));
  } catch (const Refusal&) {
    return;
  }
  if (Network::suits(*stand_in_)) network_.emplace(*stand_in_);
}

std::vector<std::vector<double>> Climbs::search(std::uint64_t evaluations, Rng& rng) {
  // Where this many climbs in a row reach known peaks, there are few others.
  constexpr size_t patience = 24;
  constexpr double same = 0.3;  // nats: a climb along a ridge stops about this far from its top
  Network& network = *network_;
  const std::uint64_t limit = network.evaluations() + evaluations;
  std::vector<Peak> peaks;
  for (size_t i = 0, idle = 0; network.evaluations() < limit && idle < patience; ++i) {
    State state = next_start(network, peaks, i < 4 || i % 3 == 0, rng);
    const double height = climb(network, state, peaks.empty() ? -INFINITY : peaks[0].height);
    const auto is_same = [&](const Peak& peak) { return std::abs(peak.height - height) < same; };
    ++idle;
    if (!std::isfinite(height) || std::ranges::any_of(peaks, is_same)) continue;
    idle = 0;
    peaks.push_back({std::move(state), height});
    std::ranges::stable_sort(peaks, std::greater{}, &Peak::height);
  }
  if (stand_in_) {
    const Counts made = std::exchange(stand_in_->counts(), {});
    target_.counts().evaluations += made.evaluations;
    target_.counts().gradients += made.gradients;
  }

  std::vector<std::vector<double>> positions;
  for (const Peak& peak : peaks) {
    if (!stand_in_ && peak.height < peaks[0].height - hopeless) break;
    positions.push_back(network.position_of(peak.state));
  }
  return positions;
}

}  // namespace bann::mode_search
