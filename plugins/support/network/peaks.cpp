#include "bann/support/peaks.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <utility>

#include "bann/error.hpp"
#include "bann/support/log_uniform.hpp"
#include "bann/support/optimise.hpp"

namespace bann::support::collapsed {
namespace {

/// Added to each hidden parameter's square: a weight of 0.14 is as good as zero.
constexpr double softening = 0.02;

/// A peak this many nats below the heaviest holds no mass that matters, however broad it is.
constexpr double negligible_depth = 35;

/// Random weights, whose weighted sum has about the deviation `scale`.
void set_node(const CollapsedNetwork& network, State& state, size_t node, double scale, Rng& rng) {
  const auto inputs = static_cast<double>(network.inputs());
  for (size_t k = 0; k < network.width(); ++k) {
    const double share = k < network.inputs() ? inputs * network.input_square(k) : 1;
    state.hidden[(node * network.width()) + k] = scale * rng.normal() / std::sqrt(share);
  }
}

/// Adds the best of a few random nodes.
void add_node(CollapsedNetwork& network, State& state, Rng& rng) {
  constexpr int candidates = 4;           // each costs one pass, and a climb hundreds
  constexpr LogUniform scales{0.4, 2.4};  // from nearly linear to nearly a step
  state.hidden.resize(++state.nodes * network.width());
  State candidate = state;
  for (int attempt = 0; attempt < candidates; ++attempt) {
    set_node(network, candidate, state.nodes - 1, scales.draw(rng), rng);
    network.evaluate(candidate, 1);
    if (attempt == 0 || candidate.log_likelihood > state.log_likelihood) state = candidate;
  }
}

/// Quasi-Newton ascent of the marginal form. It gives up once it is too slow to come near `rival`.
Peak ascend(CollapsedNetwork& network, Peak from, double rival, Precision precision) {
  // Progress is judged over stretches of steps. A climb ends when a stretch gains next to nothing,
  // or when it would need too many more such stretches to matter beside its rival.
  constexpr size_t stretch = 20;
  constexpr double least_gain = 0.005;
  constexpr double most_stretches = 50;
  constexpr double rounding = 1e-7;  // nats: a step that gains less is at the top
  constexpr size_t memory = 50;      // steps: a short one climbs ridges less well
  State& state = from.state;
  const std::vector<double> start = network.coordinates(state);
  const size_t most_steps = 100 + (15 * start.size());  // a few times what a quadratic would need
  const auto depth = [&](std::span<const double> at, std::span<double> gradient) {
    check_interrupt();
    network.place(at, state);
    const double height = network.log_marginal(state, gradient, precision, softening);
    for (double& slope : gradient) slope = -slope;
    return -height;
  };
  size_t steps = 0;
  double latest = -INFINITY;
  double earlier = from.height;
  const Iterate top = minimise_lbfgs(depth, start, memory, [&](const Iterate& at) {
    if (-at.value - std::exchange(latest, -at.value) < rounding) return false;
    if (++steps % stretch > 0) return true;
    const double gain = latest - std::exchange(earlier, latest);
    const double shortfall = rival - negligible_depth - latest;
    return steps < most_steps && gain >= std::max(least_gain, shortfall / most_stretches);
  });
  network.place(top.position, state);
  network.evaluate(state, 1);
  return {std::move(state), -top.value};
}

/// Single precision is twice as fast, and goes until its rounding hides the slope.
Peak climb(CollapsedNetwork& network, State state, double rival) {
  Peak rough = ascend(network, {std::move(state), -HUGE_VAL}, rival, Precision::single);
  return ascend(network, std::move(rough), rival, Precision::full);
}

}  // namespace

bool same_peak(const CollapsedNetwork& network, const Peak& a, const Peak& b) {
  // A climb along a ridge stops about this far from its top: in nats, and in any weight's asinh,
  // which makes the gap relative for a large weight.
  constexpr double height_gap = 0.3;
  constexpr double weight_gap = 0.25;
  if (a.state.nodes != b.state.nodes || !(std::abs(a.height - b.height) < height_gap)) return false;
  std::vector<double> aligned = b.state.hidden;
  network.alignment_to(a.state).align(aligned);
  for (size_t i = 0; i < aligned.size(); ++i) {
    const double scale = std::sqrt(network.input_square(i % network.width()));
    const double gap = std::asinh(scale * aligned[i]) - std::asinh(scale * a.state.hidden[i]);
    if (std::abs(gap) > weight_gap) return false;
  }
  return true;
}

State PeakSearch::next_start(Rng& rng) {
  constexpr size_t new_starts = 4;  // which find the broad peaks, and one from which to hop
  const State empty = network_.empty_state();
  if (peaks_.empty() || climbs_ < new_starts) {
    State start = empty;
    while (start.nodes < network_.nodes()) add_node(network_, start, rng);
    return start;
  }
  State start = present_.state;
  add_node(network_, start, rng);
  start = climb(network_, std::move(start), -INFINITY).state;
  network_.remove_node(start, rng.below(network_.nodes()));
  start.variances = empty.variances;
  return start;
}

void PeakSearch::climb_again(Rng& rng) {
  constexpr double most_lost = 5;  // nats in one hop, so that it can wander among like peaks
  Peak peak = climb(network_, next_start(rng), peaks_.empty() ? -INFINITY : present_.height);
  ++climbs_;
  if (!std::isfinite(peak.height)) return;
  const auto is_same = [&](const Peak& known) { return same_peak(network_, known, peak); };
  const auto known = std::ranges::find_if(peaks_, is_same);
  peak.log_mass = known == peaks_.end() ? log_mass_(peak.state) : known->log_mass;
  if (peaks_.empty() || peak.log_mass > present_.log_mass - most_lost) present_ = peak;
  if (known != peaks_.end()) return;
  const auto place =
      std::ranges::upper_bound(peaks_, peak.log_mass, std::greater(), &Peak::log_mass);
  peaks_.insert(place, std::move(peak));
}

}  // namespace bann::support::collapsed
