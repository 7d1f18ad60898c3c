#include "data/dependence.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <string>

#include "bann/error.hpp"
#include "bann/support/persistence.hpp"
#include "bann/support/statistics.hpp"
#include "data/blocked_ridge.hpp"

namespace bann {
namespace {

using std::size_t;
using support::Matrix;
using Values = std::vector<double>;

constexpr size_t fewest_rows = 4 * BlockedRidge::blocks;
// These three keep the cost near a second.
constexpr size_t most_rows = 20'000;  // the latest
constexpr size_t most_slopes = 100;
constexpr size_t most_centres = 120;
constexpr size_t rows_a_centre = 10;
/// Of a radial basis function, as a root mean square over the standardised inputs.
constexpr std::array widths{0.35, 0.7, 1.4, 2.8};
/// The time constants, in rows, that stand for a model's state.
constexpr std::array memories{3.0, 10.0, 30.0, 100.0};

Values standardised(Values values) {
  const double mean = support::mean(values);
  const double deviation = std::sqrt(support::variance(values));
  for (double& value : values) value = deviation > 0 ? (value - mean) / deviation : 0;
  return values;
}

Values decayed(std::span<const double> input, double memory) {
  Values result;
  double state = support::mean(input);
  for (const double value : input) result.push_back(state += (value - state) / memory);
  return result;
}

/// One target and the inputs, on the rows that have it.
struct Problem {
  std::vector<Values> inputs;
  Values target;

  Problem(const Rows& rows, size_t which, bool remembers) {
    std::vector<size_t> kept;
    for (size_t i = rows.size() - std::min(rows.size(), most_rows); i < rows.size(); ++i) {
      if (!std::isnan(rows.target(which)[i])) kept.push_back(i);
    }
    const auto on_kept = [&](std::span<const double> column) {
      Values values(kept.size());
      std::ranges::transform(kept, values.begin(), [&](size_t i) { return column[i]; });
      return standardised(std::move(values));
    };
    if (kept.size() < fewest_rows) return;
    target = on_kept(rows.target(which));
    for (size_t k = 0; k < rows.inputs(); ++k) {
      inputs.push_back(on_kept(rows.input(k)));
      if (!remembers) continue;
      for (const double memory : memories)
        inputs.push_back(on_kept(decayed(rows.input(k), memory)));
    }
  }

  /// The mean squared distance over the inputs, from evenly spaced rows to every row.
  Matrix distances() const {
    const size_t rows = target.size();
    Matrix result(inputs.empty() ? 0 : std::min(most_centres, rows / rows_a_centre), rows);
    for (size_t c = 0; c < result.rows; ++c) {
      const size_t centre = ((2 * c) + 1) * rows / (2 * result.rows);
      const std::span<double> sums = result.row(c);
      for (const Values& x : inputs) {
        for (size_t i = 0; i < rows; ++i) sums[i] += (x[i] - x[centre]) * (x[i] - x[centre]);
      }
    }
    for (double& value : result.values) value /= static_cast<double>(inputs.size());
    return result;
  }

  /// The inputs, a radial basis function for each row of `distances`, and the target.
  Matrix series(const Matrix& distances, double width) const {
    const size_t slopes = std::min(inputs.size(), most_slopes);
    Matrix result(slopes + distances.rows + 1, target.size());
    for (size_t k = 0; k < slopes; ++k) std::ranges::copy(inputs[k], result.row(k).begin());
    for (size_t c = 0; c < distances.rows; ++c) {
      std::ranges::transform(distances.row(c), result.row(slopes + c).begin(), [&](double square) {
        return std::exp(-square / (2 * width * width));
      });
    }
    std::ranges::copy(target, result.row(result.rows - 1).begin());
    return result;
  }
};

/// A line that misses a slow signal has errors that persist though the noise is white. So the
/// errors are those of whichever regression predicts the blocks best.
BlockedRidge::HeldOut best_regression(const Problem& problem) {
  BlockedRidge best(problem.series({}, 1));
  double least = best.squared_error();
  const Matrix distances = problem.distances();
  for (const double width : widths) {
    check_interrupt();
    BlockedRidge ridge(problem.series(distances, width));
    const double error = ridge.squared_error();
    if (!(error < least)) continue;
    least = error;
    best = std::move(ridge);
  }
  return best.held_out();
}

Dependence dependence_of(const Problem& problem) {
  if (problem.target.empty()) return {};
  const auto [mean_square, residuals, effects] = best_regression(problem);
  Dependence found{.unexplained = mean_square};
  // Limits that are too narrow cost far more than wide ones, so the effect is taken one standard
  // error high. White errors give up to 2 by chance, which the subtraction maps to a weight of 1.
  const double effect =
      support::mean(effects) + std::sqrt(support::variance(effects) / effects.size());
  if (effect > 2 && support::persists(residuals)) {
    found.weight = std::stod(fmt::format("{:.2g}", 1 / (effect - 1)));
  }
  return found;
}

}  // namespace

Dependence dependence_of(const Dataset& data, bool remembers) {
  std::vector<Dependence> each;
  each.reserve(data.train.targets());
  for (size_t k = 0; k < data.train.targets(); ++k) {
    each.push_back(dependence_of(Problem(data.train, k, remembers)));
  }
  return std::ranges::min(each, {}, &Dependence::weight);
}

}  // namespace bann
