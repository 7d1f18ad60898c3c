// Metrics for the different regions of a posterior, and the choice among them.
//
// A network's curvature changes a hundredfold as a node falls idle or takes on work, and its rows
// and columns change places when nodes trade roles. No one metric serves. So a mixture of normal
// distributions is fitted to the warm-up, up to the nodes' order and signs, with a metric for each
// component, or chart. A trajectory draws a chart and a labelling of the nodes given its start.
// The chance of that choice at both ends enters the accept step, so the chain is exact however
// poor the fit (Gibbs self-tuning: Bou-Rabee, Carpenter and Marsden 2024). Alignment's nearest
// labelling would not do: it would reject every trajectory that left its cell.
#pragma once

#include "bann/support/alignment.hpp"
#include "metric.hpp"

namespace bann::curvature_hmc {

using support::Positions;

/// A chart, and how a position is relabelled to lie in it.
struct Choice {
  support::Relabelling labels;
  std::size_t chart = 0;
  std::vector<std::size_t> order;   ///< in which the nodes chose
  std::vector<std::size_t> places;  ///< for each node: twice its slot, plus 1 if it is negated
  double log_probability = 0;
};

struct Chart {
  support::DiagonalNormal normal;
  std::vector<double> log_heights;    ///< of the density of each slot, and last of the rest
  std::vector<double> log_variances;  ///< the mean logs of Point::variances
  CurvatureMetric metric;
  void state(Archive& archive) { archive(normal, log_heights, log_variances, metric); }
};

class MetricMixture {
 public:
  /// A chart is chosen in proportion to its density to the power `sharpness`.
  MetricMixture(Target& target, double sharpness) : target_(target), sharpness_(sharpness) {}

  /// Adds up to `charts` charts, fitted to positions in the order of a chain; none if they are too
  /// few. Each one's metric starts as a copy of `blank`.
  void add(const Positions& visited, std::size_t charts, bool relabel, const CurvatureMetric& blank,
           Rng& rng);
  void clear() { charts_.clear(); }
  bool empty() const { return charts_.empty(); }
  const std::vector<Chart>& charts() const { return charts_; }

  Choice choose(std::span<const double> position, Rng& rng);
  /// Of making the same choice at another position.
  double log_probability(Choice choice, std::span<const double> position);

  void state(Archive& archive) { archive(nodes_, rest_, odd_, charts_); }

 private:
  void fit(const Positions& visited, std::size_t charts, const CurvatureMetric& blank, Rng& rng);
  void divide_coordinates(bool relabel);
  Chart chart_of(const Positions& members) const;
  void measure(Chart& chart, const Positions& members);
  void weigh_places(const Chart& chart, std::span<const double> position, std::size_t node);
  double follow(Choice& choice, std::span<const double> position, Rng* rng);

  Target& target_;
  double sharpness_;
  std::vector<std::vector<std::size_t>> nodes_;  ///< each one's parameters, if they may be swapped
  std::vector<std::size_t> rest_;
  bool odd_ = false;
  std::vector<Chart> charts_;
  std::vector<double> place_logs_;  ///< scratch, in the order of Choice::places
};

}  // namespace bann::curvature_hmc
