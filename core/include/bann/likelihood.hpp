#pragma once

#include <cstddef>
#include <limits>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "bann/dataset.hpp"
#include "bann/kind.hpp"
#include "bann/random.hpp"
#include "bann/variance.hpp"

namespace bann {

/// The values that a target can take, on the model's scale.
struct Support {
  double lower = -std::numeric_limits<double>::infinity();
  double upper = std::numeric_limits<double>::infinity();
  bool discrete = false;  ///< whole numbers only
};

/// Consecutive rows in a model's fused pass. Each column is 64-byte aligned, and can be read and
/// written up to a multiple of 32 values. What lies beyond `count` means nothing.
template <class T>
struct RowBlock {
  std::size_t count = 0;
  const T* targets = nullptr;  ///< target k of row i is targets[k · target_stride + i]
  std::size_t target_stride = 0;
  T* outputs = nullptr;  ///< output k of row i is outputs[k · stride + i]
  std::size_t stride = 0;
  const T* censoring = nullptr;  ///< laid out as the targets; null unless Rows::censored
};

/// How observations scatter about the model's outputs, on the model's scale.
///
/// `own` holds the values of parameters(), or, for normal_noise(), the variance alone. Several
/// outputs or targets a row lie column after column: outputs[k · rows.size() + i].
class Likelihood : public Component {
 public:
  static constexpr Kind kind = Kind::likelihood;
  using Context = const Dataset;

  /// How many outputs it takes for a row. The first is the location, where there is one.
  virtual std::size_t outputs() const { return 1; }
  virtual std::size_t targets() const { return 1; }
  virtual Support support() const { return {}; }
  /// True if no row's density depends on another row, so that any subset can be scored alone.
  virtual bool independent_rows() const { return scores_blocks() || normal_noise().has_value(); }

  /// Declares the errors independent and normal with one variance. The target then uses the
  /// model's fused pass, and draws or integrates the variance itself.
  virtual std::optional<Variance> normal_noise() const { return std::nullopt; }

  /// Its own parameters, their normalised prior (gradient overwritten unless empty), a draw from
  /// that prior, and values that suit a first fit.
  virtual std::vector<OwnParameter> parameters() const { return {}; }
  virtual double log_prior(std::span<const double> own, std::span<double> gradient);
  virtual void draw_parameters(std::span<double> own, Rng& rng);
  virtual void start(const Rows& rows, std::span<const double> outputs, std::span<double> own);

  /// The log density of rows.target(). The gradients are overwritten, or both are empty.
  virtual double log_density(std::span<const double> own, const Rows& rows,
                             std::span<const double> outputs, std::span<double> output_gradient,
                             std::span<double> own_gradient) = 0;

  /// Each row's share of that: its density given the rows before it.
  virtual void pointwise(std::span<const double> own, const Rows& rows,
                         std::span<const double> outputs, std::span<double> out) = 0;

  /// The distribution function: the probability that each target is at most its entry in `values`,
  /// given the rows before it.
  virtual bool has_distribution() const { return false; }
  virtual void distribution(std::span<const double> own, const Rows& rows,
                            std::span<const double> outputs, std::span<const double> values,
                            std::span<double> out);

  /// Each row's quantile at `probability`, given the rows before it. An earlier target that is NaN
  /// counts as unknown. The default inverts distribution(), which takes some 50 calls of it.
  virtual void quantiles(std::span<const double> own, const Rows& rows,
                         std::span<const double> outputs, double probability,
                         std::span<double> out);

  /// Each row's Fisher information about its outputs j and k, for Gauss–Newton matrices:
  /// out[(j · outputs() + k) · rows.size() + i].
  virtual bool has_curvature() const { return false; }
  virtual void curvature(std::span<const double> own, const Rows& rows,
                         std::span<const double> outputs, std::span<double> out);

  /// For Model::log_likelihood, with independent rows. Returns the block's log density, replaces
  /// each output by the derivative of that with respect to it, and adds to `own_gradient` unless
  /// that is empty. Several threads may call it at once.
  virtual bool scores_blocks() const { return false; }
  virtual double score(std::span<const double> own, const RowBlock<float>& block,
                       std::span<double> own_gradient) const;
  virtual double score(std::span<const double> own, const RowBlock<double>& block,
                       std::span<double> own_gradient) const;

  /// New observations for all the rows. The default takes them to be independent.
  virtual void simulate(std::span<const double> own, const Rows& rows,
                        std::span<const double> outputs, std::span<double> out, Rng& rng);

  /// True if tails fall as a power, so that no mean exists once a log is undone.
  virtual bool heavy_tailed() const { return false; }

  /// True if it scores a row that Rows::censoring marks by the probability beyond its limit.
  virtual bool takes_censoring() const { return false; }
  /// The target's expected value at a first output, if that is on another scale, such as its log.
  virtual double expected(double output) const { return output; }
  /// For classes: out[c · rows.size() + i]. The default calls pointwise() once for each class.
  virtual void class_probabilities(std::span<const double> own, const Rows& rows,
                                   std::span<const double> outputs, std::span<double> out);
  /// For several targets, each with an equal run of the outputs: the likelihood of one alone, which
  /// takes that run and the same `own`. Predictions need it. quantiles() is of the first target.
  virtual std::unique_ptr<Likelihood> marginal(std::size_t /*target*/) const { return nullptr; }
};

}  // namespace bann
