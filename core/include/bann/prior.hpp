#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <vector>

#include "bann/kind.hpp"
#include "bann/model.hpp"
#include "bann/random.hpp"
#include "bann/variance.hpp"

namespace bann {

/// Parameters that are N(0, σ²) with one σ², which the target draws or integrates out.
struct NormalGroup {
  Variance variance;
  std::vector<std::size_t> members;
  /// If set, the variance's scale is multiplied by e to this one of the prior's own parameters.
  std::optional<std::size_t> log_scale;
};

struct PriorContext {
  Model& model;
  const Dataset& data;
};

/// A normalised density over the model's parameters: the product of its normal groups and of
/// log_density(). A prior may use either or both.
class Prior : public Component {
 public:
  static constexpr Kind kind = Kind::prior;
  using Context = const PriorContext;

  virtual std::vector<NormalGroup> normal_groups() const { return {}; }
  /// True if they are the whole of it, so that methods may integrate them out.
  virtual bool only_normal_groups() const { return false; }
  /// Hyperparameters that move with the position.
  virtual std::vector<OwnParameter> parameters() const { return {}; }

  /// All that the groups leave out. Adds to the gradients, unless they are empty.
  virtual double log_density(std::span<const double> model, std::span<const double> own,
                             std::span<double> model_gradient, std::span<double> own_gradient);
  /// Draws its own parameters, and those of the model that are in no group.
  virtual void draw(std::span<double> model, std::span<double> own, Rng& rng);

  /// True if samplers should move each of the model's parameters in units of a scale that depends
  /// on the prior's own parameters, as non-centring does. The density above, and the draws that are
  /// stored, are still those of the parameters themselves, so any scales give the same posterior.
  virtual bool reparameterises() const { return false; }
  /// The log of each scale. `out` comes as zeros, which the members of normal groups must keep.
  virtual void log_scales(std::span<const double> /*own*/, std::span<double> /*out*/) {}
  /// Adds the gradient of Σ weightsᵢ · log scaleᵢ.
  virtual void backpropagate_scales(std::span<const double> /*own*/,
                                    std::span<const double> /*weights*/,
                                    std::span<double> /*own_gradient*/) {}

  /// False if it cannot be normalised: it then has no draws, and the model no evidence.
  virtual bool proper() const { return true; }
};

}  // namespace bann
