// A metric for gradient samplers, held as the map A from a standard normal to a normal that
// resembles the target. The inverse mass matrix is A Aᵀ.
//
// It is learnt from draws and their gradients together: A Aᵀ is the geometric mean of the draws'
// covariance and the inverse of the gradients'. That is exact for a normal target from only d + 1
// draws, and gradients reveal the stiff directions long before draws do. It is nutpie's metric:
// Seyboldt, Carlson and Carpenter (2026), "Preconditioning Hamiltonian Monte Carlo by minimizing
// Fisher divergence", arXiv:2603.18845.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "bann/support/linear_algebra.hpp"

namespace bann::support {

class Metric {
 public:
  enum class Form : std::uint8_t { diagonal, low_rank, dense };

  explicit Metric(std::size_t dimension = 0) : scales_(dimension, 1.0) {}

  /// From a draw, and its gradient, in each row. What they do not determine is left as it was.
  /// `rank` is the most directions that the low-rank form corrects.
  void learn(Form form, std::size_t rank, Matrix draws, Matrix gradients);
  /// The diagonal of A.
  std::span<double> scales() { return scales_; }

  /// position += factor · A momentum
  void move(double factor, std::span<const double> momentum, std::span<double> position);
  /// force = Aᵀ gradient
  void transform_gradient(std::span<const double> gradient, std::span<double> force);

  void state(Archive& archive) { archive(scales_, directions_, stretches_); }

 private:
  void stretch(std::span<double> x);

  // A = diag(scales) (I + directionsᵀ diag(stretches) directions)
  std::vector<double> scales_;
  Matrix directions_;
  std::vector<double> stretches_;
  std::vector<double> along_;
  std::vector<double> change_;
  std::vector<double> velocity_;
};

}  // namespace bann::support
