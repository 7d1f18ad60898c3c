// A soft division of a posterior into regions, or charts, up to its nodes' order and signs.
//
// A mixture of normal distributions is fitted to some draws. Any position can then draw a chart and
// a labelling of its nodes, with a probability that is known. A method that puts that probability
// in its accept step or its weights is exact however poor the fit (Gibbs self-tuning: Bou-Rabee,
// Carpenter and Marsden 2024). Alignment's nearest labelling would not do: it would reject every
// trajectory that left its cell.
#pragma once

#include <cstddef>
#include <map>
#include <span>
#include <vector>

#include "bann/support/alignment.hpp"

namespace bann::support {

/// A chart, and how a position is relabelled to lie in it.
struct Choice {
  Relabelling labels;
  std::size_t chart = 0;
  std::vector<std::size_t> order;   ///< in which the nodes chose
  std::vector<std::size_t> places;  ///< for each node: twice its slot, plus 1 if it is negated
  double log_probability = 0;
};

class Charts {
 public:
  /// A coordinate, such as a weight's own scale, that goes wherever a weight does but keeps its
  /// sign: by the weight's coordinate.
  using Companions = std::map<std::size_t, std::size_t>;

  Charts() = default;
  /// `nodes` are those that may be relabelled, layer after layer. A chart is chosen in proportion
  /// to its density to the power `sharpness`.
  Charts(std::size_t dimension, std::span<const Node> nodes, double sharpness,
         const Companions& companions = {});

  /// Adds a chart for each of `seeds`, some positions of one labelling, and fits the new charts to
  /// `positions` by stochastic EM. Those that are left with too few members are dropped. Returns
  /// the members of the rest, relabelled.
  std::vector<Positions> add(std::vector<Positions> seeds, const Positions& positions, int rounds,
                             Rng& rng);
  void clear() { charts_.clear(); }
  bool empty() const { return charts_.empty(); }
  std::size_t size() const { return charts_.size(); }
  const DiagonalNormal& normal(std::size_t chart) const { return charts_[chart].normal; }

  Choice choose(std::span<const double> position, Rng& rng) const;
  /// Of making the same choice at another position.
  double log_probability(Choice choice, std::span<const double> position) const;
  /// One of the labellings, each as likely as any other; and the log of their number.
  Choice any_labelling(std::size_t chart, Rng& rng) const;
  double log_labellings() const;

  void state(Archive& archive) { archive(sharpness_, layers_, slots_, rest_, dimension_, charts_); }

  static constexpr std::size_t fewest_members = 10;  ///< for a chart's means and variances to hold

 private:
  struct Slot {
    std::vector<std::size_t> matched;  ///< by which a node is known
    std::vector<std::size_t> weights;
    std::vector<std::size_t> companions;
    bool odd = false;
    void state(Archive& archive) { archive(matched, weights, companions, odd); }
  };
  struct Layer {
    std::size_t first = 0;
    std::size_t size = 0;
  };
  struct Chart {
    DiagonalNormal normal;
    std::vector<double> log_heights;  ///< of the density of each slot, and last of the rest
    void state(Archive& archive) { archive(normal, log_heights); }
  };

  Chart chart_of(const Positions& members) const;
  void weigh_places(const Chart& chart, const Layer& layer, std::span<const double> position,
                    std::size_t node, std::vector<double>& logs) const;
  double pick_chart(Choice& choice, std::span<const double> position, Rng* rng) const;
  double follow(Choice& choice, std::span<const double> position, Rng* rng) const;
  Choice unplaced(Rng& rng) const;
  Relabelling labels_of(const Choice& choice, const Layer& layer) const;
  void set_labels(Choice& choice) const;

  double sharpness_ = 1;
  std::vector<Layer> layers_;
  std::vector<Slot> slots_;
  std::vector<std::size_t> rest_;  ///< the coordinates that no relabelling moves
  std::size_t dimension_ = 0;
  std::vector<Chart> charts_;
};

}  // namespace bann::support
