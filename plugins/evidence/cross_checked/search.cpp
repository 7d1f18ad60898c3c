#include "search.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <utility>

namespace bann::evidence {
namespace {

/// A gain of fewer nats than this is none worth the name.
constexpr double least_gain = 1;

/// Returns the peak's rough log mass.
double record(CollapsedNetwork& network, const Peak& peak, Search& found, Rng& rng) {
  constexpr double needed = -3;  // the log of a removal ratio of 1 in 20
  constexpr double faint = 0.3;  // the scale of a node that is nearly linear
  if (!std::isfinite(peak.height)) return -INFINITY;
  // A surplus node has no place of its own: the walk covers such states, from a smaller size.
  const bool surplus = std::ranges::max(CollapsedNetwork::removal_ratios(peak.state)) > needed;
  if (surplus && peak.state.nodes > 1) return -INFINITY;
  for (Candidate& known : found.candidates) {
    if (!same_peak(network, known.peak, peak)) continue;
    if (std::exchange(known.last_finder, found.searches) != found.searches) ++known.finders;
    return known.log_mass;
  }
  State centre = peak.state;
  if (surplus) set_node(network, centre, 0, faint, rng);  // its weights have shrunk to nothing
  const double log_mass = PolarCoordinates(network, centre).laplace().second;
  if (std::isfinite(log_mass)) {
    found.candidates.push_back(
        {.peak = peak, .centre = centre, .log_mass = log_mass, .last_finder = found.searches});
  }
  return log_mass;
}

/// Grows networks a node at a time until more nodes stop paying. Returns each size's best height.
std::vector<double> grow(CollapsedNetwork& network, Search& found, Rng& rng) {
  constexpr size_t patience = 2;  // sizes, since some nodes pay only in pairs
  ++found.searches;
  std::vector<double> heights(network.most_nodes() + 1, -INFINITY);
  double heaviest = -INFINITY;
  std::vector<Peak> peaks;
  for (size_t nodes = 1, idle = 0; nodes <= network.most_nodes() && idle < patience; ++nodes) {
    PeakSearch search(network, nodes, peaks);
    for (size_t i = 0; i < search.climbs_in_a_round(); ++i) search.climb_again(rng);
    peaks = search.peaks();
    ++idle;
    for (const Peak& peak : peaks) {
      heights[nodes] = peaks[0].height;
      if (peak.height < peaks[0].height - negligible_depth) break;
      const double log_mass = record(network, peak, found, rng);
      if (log_mass > heaviest + least_gain) idle = 0;
      heaviest = std::max(heaviest, log_mass);
    }
  }
  return heights;
}

/// Where several peaks contend, there may be another that few searches reach; and while some have
/// been found only once, others have probably not been found at all (Good 1953). Each of these
/// doubts doubles the searches.
bool enough(const Search& found) {
  constexpr size_t fewest = 6;          // miss a peak that half of all searches reach once in 64
  constexpr size_t least_agreeing = 4;  // most of those
  const auto contends = [&](const Candidate& candidate) {
    return candidate.log_mass > found.candidates[0].log_mass - laplace_margin;
  };
  const auto is_rare = [&](const Candidate& one) { return contends(one) && one.finders < 2; };
  size_t needed = std::ranges::count_if(found.candidates, contends) > 1 ? 2 * fewest : fewest;
  if (std::ranges::any_of(found.candidates, is_rare)) needed = 4 * fewest;
  return found.agreeing >= least_agreeing && found.searches >= needed;
}

}  // namespace

Search search_modes(CollapsedNetwork& network, std::span<const State> hints, std::uint64_t limit,
                    Rng& rng) {
  Search found;
  for (const State& hint : hints) record(network, climb(network, hint), found, rng);
  std::vector<std::vector<double>> heights;
  do {
    heights.push_back(grow(network, found, rng));
    std::ranges::stable_sort(found.candidates, std::greater(), &Candidate::log_mass);
    if (found.candidates.empty()) continue;
    const Peak& heaviest = found.candidates[0].peak;
    found.agreeing = std::ranges::count_if(heights, [&](const std::vector<double>& best) {
      return best[heaviest.state.nodes] > heaviest.height - least_gain;
    });
  } while (!enough(found) && network.evaluations() < limit);
  return found;
}

}  // namespace bann::evidence
