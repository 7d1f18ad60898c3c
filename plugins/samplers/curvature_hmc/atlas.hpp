// Metrics for the different regions of a posterior, and the choice among them.
//
// A network's curvature changes a hundredfold as a node falls idle or takes on work, and its rows
// and columns change places when nodes trade roles. No one metric serves. The atlas is a mixture of
// normal distributions fitted to the warm-up, up to the nodes' order and signs, with a metric for
// each component, or chart. A trajectory draws a chart and a labelling of the nodes given its
// start. The chance of that choice at both ends enters the accept step, so the chain is exact
// however poor the fit (Gibbs self-tuning: Bou-Rabee, Carpenter and Marsden 2024).
#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "metric.hpp"

namespace bann::curvature_hmc {

/// A chart, and how a position is relabelled to lie in it.
struct Choice {
  std::size_t chart = 0;
  std::vector<std::size_t> order;   ///< in which the nodes chose
  std::vector<std::size_t> places;  ///< for each node: twice its slot, plus 1 if it is negated
  double log_probability = 0;

  // The chart's coordinate i is sign[i] times the position's coordinate source[i].
  std::vector<std::size_t> source;
  std::vector<double> sign;
  void to_chart(std::span<const double> values, std::span<double> out) const {
    for (std::size_t i = 0; i < out.size(); ++i) out[i] = sign[i] * values[source[i]];
  }
  void from_chart(std::span<const double> values, std::span<double> out) const {
    for (std::size_t i = 0; i < out.size(); ++i) out[source[i]] = sign[i] * values[i];
  }
};

using Positions = std::vector<std::vector<double>>;

struct Chart {
  std::vector<double> mean;
  std::vector<double> precision;
  std::vector<double> log_heights;    ///< of the density of each slot, and last of the rest
  std::vector<double> log_variances;  ///< the mean logs of Point::variances
  Metric metric;
  void state(Archive& archive) { archive(mean, precision, log_heights, log_variances, metric); }
};

class Atlas {
 public:
  /// A chart is chosen in proportion to its density to the power `sharpness`.
  Atlas(Target& target, double sharpness) : target_(target), sharpness_(sharpness) {}

  /// Adds up to `charts` charts, fitted to positions in the order of a chain; none if they are too
  /// few. Each one's metric starts as a copy of `blank`.
  void add(const Positions& visited, std::size_t charts, bool relabel, const Metric& blank,
           Rng& rng);
  void clear() { charts_.clear(); }
  bool empty() const { return charts_.empty(); }
  const std::vector<Chart>& charts() const { return charts_; }

  Choice choose(std::span<const double> position, Rng& rng);
  /// Of making the same choice at another position.
  double log_probability(const Choice& choice, std::span<const double> position);

  void state(Archive& archive) { archive(nodes_, rest_, odd_, charts_); }

 private:
  void fit(const Positions& visited, std::size_t charts, const Metric& blank, Rng& rng);
  void divide_coordinates(bool relabel);
  Chart chart_of(const Positions& members) const;
  void weigh(std::span<const double> position);
  std::span<double> place_weights(std::size_t chart, std::size_t node);
  double follow(Choice& choice, Rng* rng);

  Target& target_;
  double sharpness_;
  std::vector<std::vector<std::size_t>> nodes_;  ///< each one's parameters, if they may be swapped
  std::vector<std::size_t> rest_;
  bool odd_ = false;
  std::vector<Chart> charts_;

  // Of the position last weighed.
  std::vector<double> chart_weights_;
  std::vector<double> place_weights_;
};

}  // namespace bann::curvature_hmc
