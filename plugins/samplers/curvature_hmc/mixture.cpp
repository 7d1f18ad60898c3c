#include "mixture.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace bann::curvature_hmc {

using std::size_t;
using support::Charts;

// The first charts are stretches of the chain as it was labelled.
void MetricMixture::add(const Positions& visited, size_t charts, bool relabel,
                        const CurvatureMetric& blank, Rng& rng) {
  constexpr int rounds = 4;  // a poor fit costs speed, not exactness
  if (empty()) {
    const std::span<const Node> nodes = target_.layout().nodes;
    charts_ = Charts(target_.dimension(), nodes.first(relabel ? nodes.size() : 0), sharpness_);
  }
  // Members will change charts.
  charts = std::min(charts, visited.size() / (3 * Charts::fewest_members));
  if (charts == 0) return;
  std::vector<Positions> stretches(charts);
  for (size_t i = 0; i < visited.size(); ++i) {
    stretches[i * charts / visited.size()].push_back(visited[i]);
  }
  for (const Positions& members : charts_.add(std::move(stretches), visited, rounds, rng)) {
    metrics_.push_back({blank});
    measure(metrics_.back(), members);
  }
}

void MetricMixture::clear() {
  charts_.clear();
  metrics_.clear();
}

void MetricMixture::measure(LocalMetric& local, const Positions& members) {
  constexpr size_t most_observed = 50;  // each costs a Jacobian
  const size_t observed = std::min(members.size(), most_observed);
  for (size_t i = 0; i < observed; ++i) {
    Point point = target_.point_at(members[i * members.size() / observed]);
    if (std::isfinite(point.log_density)) local.metric.observe(target_, point);
    for (double& variance : point.variances) variance = std::log(variance);
    local.log_variances.resize(point.variances.size());
    support::add_scaled(1 / static_cast<double>(observed), point.variances, local.log_variances);
  }
  local.metric.update(0);
}

}  // namespace bann::curvature_hmc
