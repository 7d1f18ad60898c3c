#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "bann/dataset.hpp"
#include "bann/kind.hpp"

namespace bann {

class Likelihood;
class Rng;

/// What a group of parameters does, so that priors and diagnostics need not know the model.
enum class Role : std::uint8_t {
  input_weight,   ///< the last dimension runs over the inputs
  hidden_weight,  ///< between hidden layers
  hidden_bias,
  output_weight,
  output_bias,
  other
};

/// Consecutive parameters, stored as one array with the last dimension fastest.
struct Group {
  std::string name;
  Role role = Role::other;
  std::vector<std::string> dimensions;  ///< "input" is labelled with the inputs' names
  std::vector<std::size_t> shape;       ///< empty for a scalar
  std::size_t offset = 0;               ///< set by Layout::add
  std::size_t size() const;
};

std::vector<std::string> names_of(std::span<const Group> groups);  ///< "weights[2,1]", from 1

/// A hidden node, as indices of parameters. Nodes of one layer can be swapped.
struct Node {
  std::size_t layer = 0;
  std::vector<std::size_t> incoming;  ///< its weights, then its bias
  std::vector<std::size_t> outgoing;
  bool odd = false;        ///< negating all of these leaves the outputs as they were
  std::string activation;  ///< such as "tanh", if it is applied to the weights' sum and the bias
};

struct Layout {
  std::vector<Group> groups;
  std::vector<Node> nodes;
  std::string size_option;    ///< the option that sets how many nodes: see Target::with_model
  std::vector<double> lower;  ///< bounds on each parameter, or both empty
  std::vector<double> upper;
  std::size_t linear = 0;   ///< the outputs are linear in this many last parameters: see basis()
  std::size_t outputs = 1;  ///< for each row; with several, `linear` must be 0

  bool has_outputs = true;         ///< false for a bare density: see log_density()
  bool has_gradient = false;       ///< backpropagate()
  bool has_curvature = false;      ///< jacobian()
  bool sequential = false;         ///< an output depends on earlier rows: predict whole series only
  bool interpolates = false;       ///< says nothing beyond its training inputs: see Predictive
  std::size_t spin_up = 0;         ///< this many first rows are run but not scored
  bool fuses = false;              ///< log_likelihood()
  bool normalised = true;          ///< false if a bare density need not integrate to 1
  std::vector<Group> constrained;  ///< what constrain() gives, to be stored with each draw

  /// Why a bare density's integral is not the evidence, if that is known: no estimate is reliable.
  std::string missing_constants;
  std::string data_hash;    ///< bare densities that share one describe the same observations
  std::string source_hash;  ///< of any files that it read: a change outdates its runs

  std::vector<double> known_mean;  ///< of each parameter, for a test target
  std::vector<double> known_variance;

  std::size_t add(Group group);  ///< returns its offset
  std::size_t size() const;
  std::vector<std::string> names() const { return names_of(groups); }
};

enum class Precision : std::uint8_t { full, single };

/// Calls task(0) to task(count − 1), perhaps on several threads, and returns when all are done.
using ParallelFor =
    std::function<void(std::size_t count, const std::function<void(std::size_t)>& task)>;

/// A function from parameters and inputs to each row's outputs. Only predict() is required.
/// Spans of outputs hold exactly Layout::outputs · rows.size() values, column after column with no
/// padding: outputs[k · rows.size() + i]. Gradients are overwritten.
class Model : public Component {
 public:
  static constexpr Kind kind = Kind::model;
  using Context = const Dataset;

  virtual const Layout& layout() const = 0;

  /// Asks for as many outputs a row as the likelihood takes; false refuses. It is called once,
  /// before any other function but layout(), and may change the layout.
  virtual bool provide_outputs(std::size_t count) { return count == layout().outputs; }
  /// Offers threads for its passes. The results must not depend on how many there are.
  // NOLINTNEXTLINE(performance-unnecessary-value-param): a model that accepts keeps it
  virtual void share_rows(ParallelFor /*parallel_for*/) {}

  virtual void predict(std::span<const double> parameters, const Rows& rows,
                       std::span<double> outputs) = 0;

  /// The gradient of Σ weightsᵢ · outputᵢ.
  virtual void backpropagate(std::span<const double> parameters, const Rows& rows,
                             std::span<const double> weights, std::span<double> gradient);

  /// Σ (target − first output)², and its gradient unless that is empty. Override it to fuse the
  /// passes. Precision::single allows, and does not demand, a rougher answer.
  virtual double squared_error(std::span<const double> parameters, const Rows& rows,
                               std::span<double> gradient, Precision precision);

  /// The log likelihood in one pass, through Likelihood::score, and its gradients unless they are
  /// empty. `own_gradient` comes as zeros.
  virtual double log_likelihood(std::span<const double> parameters, const Rows& rows,
                                const Likelihood& likelihood, std::span<const double> own,
                                std::span<double> gradient, std::span<double> own_gradient,
                                Precision precision);

  /// out[p · n + i] = ∂ outputᵢ / ∂ parameterₚ, over all n = Layout::outputs · rows.size() outputs.
  virtual void jacobian(std::span<const double> parameters, const Rows& rows,
                        std::span<double> out);

  /// The last Layout::linear rows of the Jacobian, which do not depend on those parameters.
  virtual void basis(std::span<const double> parameters, const Rows& rows, std::span<double> out);

  /// For a model with no outputs: the whole posterior density, and its gradient unless
  /// that is empty. The prior is then only the reference from which tempering starts.
  virtual double log_density(std::span<const double> parameters, std::span<double> gradient);

  /// The values that Layout::constrained names, such as parameters on their own bounded scales.
  /// `rng` is for those that are simulated, and does not affect the chain.
  virtual void constrain(std::span<const double> parameters, std::span<double> out, Rng& rng);

 private:
  std::vector<double> scratch_;
};

}  // namespace bann
