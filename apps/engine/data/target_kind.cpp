#include "data/target_kind.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>

#include "bann/training_range.hpp"
#include "data/categories.hpp"

namespace bann {
namespace {

constexpr std::array kind_names{"continuous", "counts", "classes"};

/// On fewer rows, measurements can have few values by chance.
constexpr std::size_t fewest_rows = 20;

/// Each whole number that a column holds, with how often.
using Levels = std::map<double, std::size_t>;

/// Classes are numbered on from 0 or 1, and the last is about as common as any. The highest counts,
/// and the top marks of a rating, are rare.
bool are_codes(const Levels& levels, std::size_t rows) {
  constexpr std::size_t most_classes = 30;
  constexpr std::size_t rows_a_class = 5;
  constexpr double least_share = 0.2;   // of a class's even share of the rows
  constexpr double most_spacing = 1.5;  // since a few numbers may go unused
  const double lowest = levels.begin()->first;
  const auto [highest, at_top] = *levels.rbegin();
  return levels.size() <= most_classes && std::abs(lowest) <= 1 &&
         highest - lowest < most_spacing * levels.size() && rows >= rows_a_class * levels.size() &&
         at_top >= rows_a_class && at_top * levels.size() >= least_share * rows;
}

}  // namespace

const char* name_of(TargetKind kind) { return kind_names.at(static_cast<std::size_t>(kind)); }

std::optional<TargetKind> target_kind_named(const Value& name) {
  if (name.empty()) return std::nullopt;
  const auto* const found = std::ranges::find(kind_names, name.text());
  if (found == kind_names.end()) return std::nullopt;
  return static_cast<TargetKind>(found - kind_names.begin());
}

TargetKind apparent_kind(const DataColumn& column) {
  constexpr double small_count = 10;  // from which normal limits could reach below zero
  constexpr std::size_t most_named_classes = 100;
  if (holds_labels(column)) return TargetKind::classes;
  if (is_censored(column) || !column.problem.empty()) return TargetKind::continuous;
  Levels levels;
  std::size_t rows = 0;
  for (const double value : column.values) {
    if (std::isnan(value)) continue;
    if (value != std::floor(value)) return TargetKind::continuous;
    ++levels[value];
    ++rows;
  }
  if (levels.size() == 2 && (rows >= fewest_rows || (levels.contains(0) && levels.contains(1))))
    return TargetKind::classes;
  if (levels.size() < 2 || rows < fewest_rows || levels.size() == rows)
    return TargetKind::continuous;
  const double lowest = levels.begin()->first;
  if (lowest >= 0 && has_word(column.name, " count counts cases n num ")) return TargetKind::counts;
  const bool named = levels.size() <= most_named_classes &&
                     has_word(column.name, " class label category type digit ");
  if (named || are_codes(levels, rows)) return TargetKind::classes;
  return lowest >= 0 && lowest <= small_count ? TargetKind::counts : TargetKind::continuous;
}

bool scatters_as_counts(const Rows& train) {
  // A Poisson variance is the mean. Fifty rows give this share of it by chance once in fifty times.
  constexpr double least_share = 0.6;
  const TrainingRange range = TrainingRange::of(train);
  return range.residual * range.residual >= least_share * range.mean.back();
}

bool is_censored(const DataColumn& column) {
  return std::ranges::any_of(column.censoring, [](std::int8_t side) { return side != 0; });
}

void censor(const Value& limits, Frame& frame) {
  for (const std::string& name : limits.keys()) {
    const std::size_t found = frame.find(name);
    if (found == Frame::none) continue;
    DataColumn& column = frame.columns[found];
    column.censoring.resize(column.values.size());
    const double below = limits[name].has("below") ? limits[name]["below"].real() : -HUGE_VAL;
    const double above = limits[name].has("above") ? limits[name]["above"].real() : HUGE_VAL;
    for (std::size_t row = 0; row < column.values.size(); ++row) {
      double& value = column.values[row];
      std::int8_t& side = column.censoring[row];
      if (value <= below && side <= 0) {
        value = below;
        side = -1;
      } else if (value >= above && side >= 0) {
        value = above;
        side = 1;
      }
    }
  }
}

}  // namespace bann
