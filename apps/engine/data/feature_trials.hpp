// Inputs for a series, tried by how well a ridge regression on them predicts blocks of the training
// rows that it has not seen.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "bann/dataset.hpp"
#include "bann/frame.hpp"
#include "data/blocked_ridge.hpp"
#include "data/candidates.hpp"

namespace bann {

/// An input as the regression sees it: as it is, or else its excess over one of three knots.
struct Feature {
  std::string variable;
  std::string entry;
  std::size_t knot = 0;  ///< from 1

  bool operator==(const Feature& other) const = default;
};
using Features = std::vector<Feature>;

Features with(Features features, const Candidate& candidate);
Features without(Features features, const std::string& variable);
std::size_t count_inputs(const Features& features);
std::vector<std::string> variables_of(const Features& features);

/// Scores any of some features, all on the same rows.
struct Judge {
  Features offered;
  BlockedRidge ridge;

  BlockErrors errors(const Features& features) const;
};

class FeatureTrials {
 public:
  static constexpr std::size_t fewest_rows = 3 * BlockedRidge::blocks;
  static constexpr double most_of_them = 0.9;  ///< of the rows

  struct Input {
    Term term;
    std::vector<double> values;  ///< on the rows that are judged
  };

  /// Keep the training rows and the columns' transforms while this lives; those may change.
  FeatureTrials(const Frame& frame, std::size_t target, std::int64_t lead,
                std::span<const std::size_t> training,
                const std::map<std::string, Scale>& transforms);

  const DataColumn& target() const { return target_; }
  std::int64_t lead() const { return lead_; }
  /// Those of the training rows that are judged.
  const std::vector<std::size_t>& rows() const { return rows_; }

  const Input& input(const std::string& entry);
  /// Which of the rows that are judged have all these features.
  std::vector<std::size_t> complete(const Features& features);
  bool enough(std::size_t count) const { return 2 * count >= rows_.size() && count >= fewest_rows; }
  Judge judge_of(const Features& features);

 private:
  Scale scale_of(const std::string& column) const;

  const Frame& frame_;
  const DataColumn& target_;
  std::int64_t lead_;
  std::span<const std::size_t> training_;
  const std::map<std::string, Scale>& transforms_;
  std::vector<std::size_t> rows_;
  std::map<std::string, Input> inputs_;
};

}  // namespace bann
