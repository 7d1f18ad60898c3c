#include "bann/row_selection.hpp"

#include <algorithm>
#include <numeric>

namespace bann {

RowSelection::RowSelection(Model& model, const Rows& table)
    : model_(&model), scored_(table), run_(table) {
  const std::size_t spin_up = std::min(model.layout().spin_up, table.size());
  if (spin_up == 0) return;
  std::vector<std::size_t> indices(table.size() - spin_up);
  std::iota(indices.begin(), indices.end(), spin_up);
  *this = RowSelection(model, table, indices);
}

RowSelection::RowSelection(Model& model, const Rows& table, std::span<const std::size_t> indices)
    : model_(&model), scored_(table.select(indices)), run_(scored_) {
  if (!model.layout().sequential || indices.empty()) return;
  run_ = table.slice(0, std::ranges::max(indices) + 1);
  for (std::size_t k = 0; k < model.layout().outputs; ++k) {
    for (const std::size_t i : indices) places_.push_back((k * run_.size()) + i);
  }
}

std::span<const double> RowSelection::predict(std::span<const double> parameters) {
  of_run_.resize(model_->layout().outputs * run_.size());
  model_->predict(parameters, run_, of_run_);
  if (places_.empty()) return of_run_;
  of_scored_.resize(places_.size());
  std::ranges::transform(places_, of_scored_.begin(), [&](std::size_t i) { return of_run_[i]; });
  return of_scored_;
}

std::span<const double> RowSelection::locations(std::span<const double> parameters) {
  return predict(parameters).first(scored_.size());
}

void RowSelection::backpropagate(std::span<const double> parameters,
                                 std::span<const double> weights, std::span<double> gradient) {
  if (!places_.empty()) {
    of_run_.assign(model_->layout().outputs * run_.size(), 0.0);
    for (std::size_t i = 0; i < places_.size(); ++i) of_run_[places_[i]] += weights[i];
    weights = of_run_;
  }
  model_->backpropagate(parameters, run_, weights, gradient);
}

}  // namespace bann
