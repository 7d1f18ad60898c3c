#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "bann/model.hpp"

namespace bann {

/// Some rows of a table, and a model's outputs for them. A sequential model is also run through the
/// rows before and between them, which are not scored.
class RowSelection {
 public:
  RowSelection() = default;
  /// Every row after the model's spin-up.
  RowSelection(Model& model, const Rows& table);
  RowSelection(Model& model, const Rows& table, std::span<const std::size_t> indices);

  const Rows& rows() const { return scored_; }
  /// All their outputs, column after column. The next call overwrites them.
  std::span<const double> predict(std::span<const double> parameters);
  /// The same, but only the first output of each row.
  std::span<const double> locations(std::span<const double> parameters);
  /// As Model::backpropagate, with a weight for each value that predict() gives.
  void backpropagate(std::span<const double> parameters, std::span<const double> weights,
                     std::span<double> gradient);

 private:
  Model* model_ = nullptr;
  Rows scored_;
  Rows run_;
  std::vector<std::size_t> places_;  ///< of each scored output among those run; empty if all are
  std::vector<double> of_run_;
  std::vector<double> of_scored_;
};

}  // namespace bann
