// A tanh network of one hidden layer, with normal noise and normal priors. Given the hidden weights
// and the variances it is a linear model, whose output weights and bias are integrated out exactly.
//
// OutputLayer does that for any model, by a Cholesky factor. A gradient needs the layer's whole
// covariance as well, so here a sweep gives it with the integral, from one fused pass.
#pragma once

#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "bann/support/alignment.hpp"
#include "bann/support/linear_algebra.hpp"
#include "bann/target.hpp"

namespace bann::support::collapsed {

using std::size_t;

/// The rows of a Gram matrix: a column of ones, the target, then each node's outputs.
inline constexpr size_t ones_row = 0;
inline constexpr size_t target_row = 1;
inline constexpr size_t first_node_row = 2;

/// Places in a list of variances: these two, then one for each group of hidden weights.
inline constexpr size_t noise_slot = 0;
inline constexpr size_t output_slot = 1;
inline constexpr size_t first_hidden_slot = 2;

struct State {
  size_t nodes = 0;
  std::vector<double> hidden;  ///< each node's weights, then its bias
  std::vector<double> variances;

  Matrix gram;
  /// The output layer's posterior: its mean in the target's row, and minus its covariance.
  Matrix swept;
  double log_likelihood = 0;
};

class CollapsedNetwork {
 public:
  static bool suits(const Target& target);
  explicit CollapsedNetwork(const Target& target);
  CollapsedNetwork(const CollapsedNetwork&) = delete;
  CollapsedNetwork& operator=(const CollapsedNetwork&) = delete;
  ~CollapsedNetwork();

  size_t nodes() const { return target_.layout().nodes.size(); }
  size_t inputs() const { return slots_.size() - 1; }
  size_t width() const { return slots_.size(); }  ///< of a node
  /// The mean square of what a node's kth parameter multiplies.
  double input_square(size_t k) const { return input_squares_[k]; }
  const Variance& prior(size_t slot) const { return priors_[slot]; }

  /// A pass over the data, then integrate(). The state may have fewer nodes than the network,
  /// or one more.
  void evaluate(State& state, double beta, Precision precision = Precision::full);
  /// As evaluate(), with the log likelihood's gradient in the hidden weights.
  void differentiate(State& state, double beta, std::span<double> gradient, Precision precision);
  /// Single, unless large output weights cancel by more than it can resolve.
  Precision precision_for(const State& state, double beta) const;
  /// Brings the likelihood up to date with the variances and β.
  void integrate(State& state, double beta) const;
  /// Leaves it to be integrated.
  void remove_node(State& state, size_t node) const;

  // The marginal form has the hidden groups' variances integrated out too. Its coordinates are the
  // hidden weights, then the logs of those of the other two variances that are not fixed.
  std::vector<double> coordinates(const State& state) const;
  void place(std::span<const double> coordinates, State& state) const;
  /// Of an evaluated state. `softening` is added to each hidden parameter's square, which keeps an
  /// optimiser out of the spike that these priors have at zero.
  double log_marginal(const State& state, double softening = 0) const;
  /// Adds the slopes of its prior in the hidden weights.
  void add_prior_slopes(const State& state, std::span<double> gradient, double softening = 0) const;
  /// Evaluates the state, and returns log_marginal() with its gradient.
  double log_marginal(State& state, std::span<double> gradient, Precision precision,
                      double softening = 0);

  /// With no nodes, and variances from which to start a fit.
  State empty_state() const;
  /// The place in a position of each hidden weight, and in Point::variances of the output weights'.
  const std::vector<size_t>& hidden_coordinates() const { return hidden_coordinates_; }
  size_t output_group() const { return output_group_; }
  /// Gives the state a position's hidden weights.
  void read(std::span<const double> position, State& state) const;
  /// Of an evaluated state with all its nodes, with its output layer at its mean.
  void write(const State& state, std::span<double> position) const;
  /// After write(), draws the output layer. Returns a bound on the draw's misfit times the noise's
  /// tempered precision, which only rounding can break; NaN if there is no draw.
  double draw_output_layer(const State& state, std::span<double> position, Rng& rng) const;
  /// For the hidden weights of states of the centre's size.
  Alignment alignment_to(const State& centre) const;

 private:
  /// How many the rows count as, at the likelihood's weight.
  double rows() const { return target_.weight() * static_cast<double>(target_.rows().size()); }
  /// How many hidden parameters a variance governs, and their sum of squares.
  std::pair<double, double> squares(const State& state, size_t slot) const;

  Target target_;
  std::vector<size_t> hidden_coordinates_;
  size_t output_group_;
  std::vector<size_t> slots_;  ///< of the variance of each of a node's parameters
  std::vector<double> input_squares_;
  std::vector<Variance> priors_;
  std::vector<size_t> free_slots_;  ///< of the noise's and the output weights'
  double bias_variance_ = 1;
  struct Passes;
  std::unique_ptr<Passes> passes_;
  Matrix weights_;
};

}  // namespace bann::support::collapsed
