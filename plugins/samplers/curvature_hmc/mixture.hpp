// Metrics for the different regions of a posterior.
//
// A network's curvature changes a hundredfold as a node falls idle or takes on work, and its rows
// and columns change places when nodes trade roles. No one metric serves. So charts are fitted to
// the warm-up, each with a metric. A trajectory draws a chart and a labelling given its start, and
// the chance of that choice at both ends enters the accept step.
#pragma once

#include "bann/support/charts.hpp"
#include "metric.hpp"

namespace bann::curvature_hmc {

using support::Choice;
using support::Positions;

/// Means over a chart's members.
struct LocalMetric {
  CurvatureMetric metric;
  std::vector<double> log_variances;  ///< of Point::variances
  void state(Archive& archive) { archive(metric, log_variances); }
};

class MetricMixture {
 public:
  /// A chart is chosen in proportion to its density to the power `sharpness`.
  MetricMixture(Target& target, double sharpness) : target_(target), sharpness_(sharpness) {}

  /// Adds up to `charts` charts, fitted to positions in the order of a chain; none if they are too
  /// few. Each one's metric starts as a copy of `blank`.
  void add(const Positions& visited, std::size_t charts, bool relabel, const CurvatureMetric& blank,
           Rng& rng);
  void clear();
  bool empty() const { return charts_.empty(); }
  const support::Charts& charts() const { return charts_; }
  const LocalMetric& operator[](std::size_t chart) const { return metrics_[chart]; }

  void state(Archive& archive) { archive(charts_, metrics_); }

 private:
  void measure(LocalMetric& local, const Positions& members);

  Target& target_;
  double sharpness_;
  support::Charts charts_;
  std::vector<LocalMetric> metrics_;
};

}  // namespace bann::curvature_hmc
