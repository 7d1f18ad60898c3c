#include "search.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <utility>

#include "bann/support/peaks.hpp"
#include "chart.hpp"

namespace bann::evidence {
namespace {

Peak peak_above(Network& network, State state, double rival) {
  const double height = climb(network, state, rival);
  return {.state = std::move(state), .height = height};
}

class Searcher {
 public:
  Searcher(Network& network, Rng& rng) : network_(network), rng_(rng) {}

  /// Grows networks a node at a time until more nodes stop paying. Returns each size's best height.
  std::vector<double> search() {
    ++searches_;
    std::vector<double> heights(network_.most_nodes() + 1, -INFINITY);
    double heaviest = -INFINITY;
    std::vector<Peak> smaller;
    for (size_t nodes = 1, idle = 0; nodes <= network_.most_nodes() && idle < 2; ++nodes) {
      smaller = search_size(nodes, smaller);
      heights[nodes] = smaller[0].height;
      ++idle;
      for (Peak& peak : smaller) {
        if (peak.height < smaller[0].height - hopeless) break;
        const double laplace = record(peak);
        if (laplace > heaviest + 1) idle = 0;
        heaviest = std::max(heaviest, laplace);
      }
    }
    return heights;
  }

  /// Returns the peak's rough log mass.
  double record(Peak peak) {
    if (!std::isfinite(peak.height)) return -INFINITY;
    // A surplus node has no place of its own: the walk covers such states, from a smaller size.
    const bool surplus = std::ranges::max(Network::removal_ratios(peak.state)) > -3;
    if (surplus && peak.state.nodes > 1) return -INFINITY;
    peak.finders = 1;
    peak.last_finder = searches_;
    for (Peak& known : peaks) {
      if (known.state.nodes == peak.state.nodes && std::abs(known.height - peak.height) < 0.01) {
        if (std::exchange(known.last_finder, searches_) != searches_) ++known.finders;
        return known.laplace;
      }
    }
    if (surplus)
      set_node(network_, peak.state, 0, 0.3, rng_);  // its weights have shrunk to nothing
    peak.laplace = Chart(network_, peak.state).laplace().second;
    if (std::isfinite(peak.laplace)) peaks.push_back(peak);
    return peak.laplace;
  }

  std::vector<Peak> peaks;

 private:
  /// Distinct peaks, the highest first: from smaller ones, from nothing, then from each other.
  std::vector<Peak> search_size(size_t nodes, const std::vector<Peak>& smaller) {
    std::vector<Peak> found;
    const size_t fresh = 3 + nodes;
    for (size_t attempt = 0; attempt < fresh + (2 * (nodes - 1)); ++attempt) {
      State start = network_.empty_state();
      if (attempt >= fresh) {
        start = found[rng_.below(std::min<size_t>(2, found.size()))].state;
        network_.remove_node(start, rng_.below(nodes));
      } else if (attempt % 3 < 2 && !smaller.empty()) {
        start = smaller[std::min(attempt % 3, smaller.size() - 1)].state;
      }
      while (start.nodes < nodes) add_node(network_, start, rng_);
      Peak peak =
          peak_above(network_, std::move(start), found.empty() ? -INFINITY : found[0].height);
      const auto same = [&](const Peak& other) {
        return std::abs(other.height - peak.height) < 0.01;
      };
      if (std::ranges::none_of(found, same)) found.push_back(std::move(peak));
      std::ranges::stable_sort(found, std::greater(), &Peak::height);
    }
    return found;
  }

  Network& network_;
  Rng& rng_;
  size_t searches_ = 0;
};

/// Where several peaks contend, there may be another that few searches reach; and while some have
/// been found only once, others have probably not been found at all (Good 1953).
size_t searches_needed(std::span<const Peak> peaks) {
  const auto contends = [&](const Peak& peak) { return peak.laplace > peaks[0].laplace - 8; };
  const auto is_rare = [&](const Peak& peak) { return contends(peak) && peak.finders < 2; };
  if (std::ranges::any_of(peaks, is_rare)) return 24;
  return std::ranges::count_if(peaks, contends) > 1 ? 12 : 6;
}

}  // namespace

Search search_modes(Network& network, std::span<const State> hints, std::uint64_t limit, Rng& rng) {
  Searcher searcher(network, rng);
  for (const State& hint : hints) searcher.record(peak_above(network, hint, -INFINITY));
  Search result;
  std::vector<std::vector<double>> heights;
  do {
    heights.push_back(searcher.search());
    std::ranges::stable_sort(searcher.peaks, std::greater(), &Peak::laplace);
    if (searcher.peaks.empty()) continue;
    const Peak& heaviest = searcher.peaks[0];
    result.agreeing = std::ranges::count_if(heights, [&](const std::vector<double>& found) {
      return found[heaviest.state.nodes] > heaviest.height - 1;
    });
  } while ((result.agreeing < 4 || heights.size() < searches_needed(searcher.peaks)) &&
           network.evaluations() < limit);
  result.searches = heights.size();
  result.peaks = std::move(searcher.peaks);
  return result;
}

}  // namespace bann::evidence
