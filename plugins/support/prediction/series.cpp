#include "bann/support/series.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

namespace bann::support {

std::vector<double> thinned(std::span<const double> values, std::size_t most) {
  if (values.size() <= most) return {values.begin(), values.end()};
  std::vector<double> out(most);
  for (std::size_t i = 0; i < most; ++i) {
    out[i] = values[i * (values.size() - 1) / std::max<std::size_t>(most - 1, 1)];
  }
  return out;
}

Series histogram(std::span<const double> values, double lower, double upper, std::size_t bins) {
  Series bars{.mark = Series::Mark::bars};
  const double width = (upper - lower) / bins;
  if (!std::isnormal(width)) return bars;
  for (std::size_t bin = 0; bin < bins; ++bin) bars.x.push_back(lower + ((bin + 0.5) * width));
  bars.y.resize(bins);
  for (const double value : values) {
    if (value >= lower && value <= upper) {
      const auto bin = std::min(bins - 1, static_cast<std::size_t>((value - lower) / width));
      bars.y[bin] += 1 / (width * values.size());
    }
  }
  return bars;
}

Series trace(const ChainRecord& chain, const std::string& column) {
  // A third is as much as a panel can show, and every point is stored with the run.
  const std::size_t points = std::max<std::size_t>(50, 1 + (chain.trace.count / 3));
  return {.x = thinned(chain.trace.column("iteration"), points),
          .y = thinned(chain.trace.column(column), points)};
}

Series mean_trace(const Run& run, const std::string& column) {
  Series mean;
  for (const ChainRecord& chain : run.chains) {
    const Series one = trace(chain, column);
    if (&chain == &run.chains.front()) mean = {.x = one.x, .y = std::vector<double>(one.y.size())};
    if (one.x != mean.x) return {};
    for (std::size_t i = 0; i < one.y.size(); ++i) mean.y[i] += one.y[i] / run.chains.size();
  }
  return mean;
}

void mark_upright(Panel& panel, double x, std::string label) {
  double lowest = std::numeric_limits<double>::infinity();
  double highest = -lowest;
  for (const Series& series : panel.series) {
    if (series.mark == Series::Mark::bars) lowest = std::min(lowest, 0.0);
    for (const double y : series.y) {
      if (!std::isfinite(y) || (panel.y.type == Axis::Type::log && y <= 0)) continue;
      lowest = std::min(lowest, y);
      highest = std::max(highest, y);
    }
  }
  if (lowest >= highest) return;
  panel.series.push_back({.mark = Series::Mark::dashed,
                          .label = std::move(label),
                          .x = {x, x},
                          .y = {lowest, highest},
                          .colour = -1});
}

}  // namespace bann::support
