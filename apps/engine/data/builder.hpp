// From a frame to a run's rows. load.cpp has the order of the steps, and which rows are used.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "bann/dataset.hpp"
#include "bann/frame.hpp"

namespace bann {

template <class T>
std::vector<T> picked(const std::vector<T>& values, std::span<const std::size_t> rows) {
  std::vector<T> result;
  result.reserve(rows.size());
  for (const std::size_t row : rows) result.push_back(values[row]);
  return result;
}

class Builder {
 public:
  /// For `scored`, see load_dataset.
  Builder(const Value& data, Frame frame, std::optional<TargetKind> scored);
  Dataset build(std::span<const Value> other_inputs, std::size_t replicate, Rng rng);

 private:
  static constexpr double most_values = 1e9;  // 8 GB of inputs

  std::size_t target() const { return targets_.front(); }
  const std::string& source() const { return frame_.source_of(target()).name; }
  bool is_series() const;
  bool has_target(std::size_t row) const;

  // load.cpp
  std::string require(const std::vector<Term>& terms);
  void choose_rows(std::span<const Value> other_inputs);
  void split(std::size_t replicate, Rng& rng);
  Scale transform_of(const Term& term, std::span<const double> values, bool is_target);
  void fit_terms();
  void require_varying(const Term& term, std::span<const double> training, bool is_target) const;
  Scale place(const Term& term, bool is_target, std::span<double> out);
  void fill();
  void warn_of_skipped_rows();
  void note_spin_up();
  void describe();

  // load_targets.cpp
  void choose_targets();
  void add_target(const Value& named);
  void choose_kind(std::optional<TargetKind> scored);
  void check_classes();
  void check_counts() const;
  void fill_targets();
  void fill_whole_numbers();
  void fill_censoring(std::size_t k, Scale& scale);
  void describe_targets();
  void record_training_ranges();

  // load_inputs.cpp
  std::vector<Term> default_terms() const;
  void check_lagged_target(Term& term, const Value& entry) const;
  std::vector<Term> terms_of(const Value& inputs) const;
  void expand_categories();
  void drop_unseen(const std::string& column, const std::vector<std::string>& labels);
  void drop_constant_inputs();

  // load_series.cpp
  TimeStep own_step() const;
  std::vector<double> last_known(std::size_t column, const TimeStep& step) const;
  void link_rows();
  void bridge_missing_targets();

  const Value& data_;
  Frame frame_;
  Recipe recipe_;
  Dataset dataset_;
  std::vector<std::size_t> targets_;  ///< columns of the frame
  TargetKind apparent_ = TargetKind::continuous;
  bool kind_is_guess_ = false;
  std::int64_t reach_ = 0;         ///< see SplitRequest
  std::vector<std::size_t> rows_;  ///< of the frame
  std::vector<std::size_t> train_rows_;
};

}  // namespace bann
