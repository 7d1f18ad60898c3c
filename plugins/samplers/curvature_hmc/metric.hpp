// A mass matrix: the posterior's curvature, averaged over some points.
#pragma once

#include "node_metric.hpp"

namespace bann::curvature_hmc {

class CurvatureMetric {
 public:
  CurvatureMetric() = default;
  /// Starts as the identity. `from_gradients` takes the mean outer product of gradients, which at
  /// equilibrium is the mean Hessian, in place of the model's Gauss–Newton matrix. The last
  /// `collapsed` coordinates are integrated out, and have next to no mass.
  CurvatureMetric(const Target& target, bool dense, bool from_gradients, std::size_t collapsed);

  void observe(Target& target, const Point& point);
  /// Sets the metric M to the mean of what was observed, which keeps the weight `memory` in the
  /// next mean.
  void update(double memory);

  /// Turns standard normal values into a draw from N(0, M⁻¹).
  void colour(std::span<double> values) const;
  /// Undoes colour().
  void whiten(std::span<double> values) const;
  /// out = M⁻¹ gradient
  void solve(std::span<const double> gradient, std::span<double> out) const;
  /// Half the log determinant of M, less the collapsed coordinates. It must be dense.
  double log_scale() const;

  /// Where it is not empty, it serves better than the diagonal.
  const NodeMetric& by_node() const { return by_node_; }

  void state(Archive& archive) {
    archive(dense_, from_gradients_, collapsed_, sum_, observed_, factor_, inverse_, by_node_);
  }

 private:
  void add_diagonal(Target& target, const Point& point, std::span<const double> prior);
  bool set_dense(support::Matrix mean);
  bool set_diagonal(const support::Matrix& mean);

  bool dense_ = false;
  bool from_gradients_ = false;
  std::size_t collapsed_ = 0;
  support::Matrix sum_;  ///< unless dense, three rows: the arguments of NodeMetric::fit
  double observed_ = 0;
  support::Cholesky factor_;
  support::Matrix inverse_;  ///< one row, unless dense
  NodeMetric by_node_;
};

}  // namespace bann::curvature_hmc
