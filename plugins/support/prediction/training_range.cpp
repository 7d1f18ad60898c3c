#include "bann/training_range.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <span>
#include <utility>

#include "bann/error.hpp"
#include "bann/random.hpp"
#include "bann/recipe.hpp"

namespace bann {
namespace {

using Values = std::vector<double>;

/// The work for each row, and the size of the stored factor, grow as the square of this.
constexpr std::size_t most_joint_inputs = 200;
/// Added to each input's correlation with itself, since one may be a sum of others.
constexpr double line_ridge = 1e-6;
/// The same for the ellipsoid, which is then a tenth of a deviation thick at least: holding one
/// such input at its edge must not throw the row far outside.
constexpr double ellipsoid_ridge = 1e-2;
constexpr std::size_t block_rows = 256;

constexpr std::array<std::pair<const char*, Values TrainingRange::*>, 6> lists{
    {{"lowest", &TrainingRange::lowest},
     {"highest", &TrainingRange::highest},
     {"mean", &TrainingRange::mean},
     {"deviation", &TrainingRange::deviation},
     {"slopes", &TrainingRange::slopes},
     {"factor", &TrainingRange::factor}}};

/// In a lower triangle kept row after row.
std::size_t at(std::size_t row, std::size_t column) { return (row * (row + 1) / 2) + column; }

Values correlations(const Rows& rows, const TrainingRange& range) {
  Values result(at(rows.inputs() + 1, 0));
  for (std::size_t j = 0; j <= rows.inputs(); ++j) {
    check_interrupt();
    const std::span<const double> x = rows.input(j);
    for (std::size_t k = 0; k <= j; ++k) {
      const auto product = [&](double a, double b) {
        return (a - range.mean[j]) * (b - range.mean[k]);
      };
      result[at(j, k)] = std::transform_reduce(x.begin(), x.end(), rows.input(k).begin(), 0.0,
                                               std::plus(), product) /
                         ((rows.size() - 1.0) * range.deviation[j] * range.deviation[k]);
    }
  }
  return result;
}

/// The core links no library of linear algebra.
Values cholesky(Values lower, std::size_t size, double ridge) {
  lower.resize(at(size, 0));
  for (std::size_t j = 0; j < size; ++j) {
    for (std::size_t k = 0; k <= j; ++k) {
      const double* row = &lower[at(j, 0)];
      const double rest = row[k] - std::inner_product(row, row + k, &lower[at(k, 0)], 0.0);
      lower[at(j, k)] = k < j ? rest / lower[at(k, k)] : std::sqrt(std::max(rest, 0.0) + ridge);
    }
  }
  return lower;
}

void fit_line(const Rows& rows, const Values& correlation, TrainingRange& range) {
  const std::size_t inputs = rows.inputs();
  // The target's row of the factor is halfway to the slopes.
  const Values lower = cholesky(correlation, inputs + 1, line_ridge);
  Values& slopes = range.slopes;
  for (std::size_t k = inputs; k-- > 0;) {
    slopes[k] = lower[at(inputs, k)];
    for (std::size_t j = k + 1; j < inputs; ++j) slopes[k] -= lower[at(j, k)] * slopes[j];
    slopes[k] /= lower[at(k, k)];
  }
  for (std::size_t k = 0; k < inputs; ++k) slopes[k] *= range.deviation.back() / range.deviation[k];
  const auto count = static_cast<double>(rows.size());
  range.residual =
      lower.back() * range.deviation.back() * std::sqrt((count - 1) / (count - 1 - inputs));
}

void fit_ellipsoid(const Rows& rows, const Values& correlation, TrainingRange& range) {
  range.factor = cholesky(correlation, rows.inputs(), ellipsoid_ridge);
  const double farthest = std::ranges::max(range.squared_distances(rows));
  // As far as that row would lie had it been left out, so that one new row in n falls outside.
  const auto count = static_cast<double>(rows.size());
  const double leverage = (1 / count) + (farthest / (count - 1));
  range.radius = std::sqrt(farthest / std::max(1 - leverage, line_ridge));
}

/// The target's ends are known only if it is among the inputs.
TrainingRange from_ends(const Dataset& data) {
  constexpr double deviations_in_range = 4;  // the usual rule of thumb
  const Recipe recipe = Recipe::from(data.recipe);
  TrainingRange range{.measured = false};
  const auto add = [&](const Scale& scale, std::size_t k) {
    range.lowest.push_back(scale.to_model(recipe.lowest[k]));
    range.highest.push_back(scale.to_model(recipe.highest[k]));
    range.mean.push_back(std::midpoint(range.lowest.back(), range.highest.back()));
    range.deviation.push_back((range.highest.back() - range.lowest.back()) / deviations_in_range);
  };
  const std::vector<Term>& terms = recipe.terms;
  for (std::size_t k = 0; k < terms.size(); ++k) add(data.input_scales[k], k);
  const auto lag = std::ranges::find_if(terms, [&](const Term& term) {
    return term.reads(recipe.target) && term.form == Term::Form::value;
  });
  if (lag != terms.end()) {
    add(data.target_scale, lag - terms.begin());
  } else {
    range.lowest.push_back(-HUGE_VAL);
    range.highest.push_back(HUGE_VAL);
    range.mean.push_back(0);
    range.deviation.push_back(1);
  }
  range.slopes.resize(terms.size());
  range.residual = range.deviation.back();
  return range;
}

}  // namespace

TrainingRange TrainingRange::of(const Rows& train) {
  TrainingRange range;
  const auto count = static_cast<double>(train.size());
  for (std::size_t k = 0; k <= train.inputs(); ++k) {
    const std::span<const double> x = train.input(k);
    const auto [lowest, highest] = std::ranges::minmax(x);
    const double mean = std::reduce(x.begin(), x.end()) / count;
    const double squares = std::transform_reduce(x.begin(), x.end(), 0.0, std::plus(),
                                                 [&](double v) { return (v - mean) * (v - mean); });
    range.lowest.push_back(lowest);
    range.highest.push_back(highest);
    range.mean.push_back(mean);
    range.deviation.push_back(squares > 0 ? std::sqrt(squares / (count - 1)) : 1);
  }
  range.slopes.resize(train.inputs());
  range.residual = range.deviation.back();
  // With under two rows to each coefficient, a line errs more than the mean does.
  if (train.inputs() <= most_joint_inputs && train.size() >= 2 * (train.inputs() + 1)) {
    const Values correlation = correlations(train, range);
    fit_line(train, correlation, range);
    fit_ellipsoid(train, correlation, range);
  }
  return range;
}

TrainingRange TrainingRange::of(const Dataset& data) {
  const Value& stored = data.recipe["training"];
  if (stored.empty()) return data.train.size() > 0 ? of(data.train) : from_ends(data);
  TrainingRange range{.residual = stored["residual"].real(), .radius = stored["radius"].real()};
  const std::size_t inputs = data.input_names.size();
  for (const auto& [name, list] : lists) {
    for (const Value& item : stored[name].items()) (range.*list).push_back(item.real());
    std::size_t size = list == &TrainingRange::slopes ? inputs : inputs + 1;
    if (list == &TrainingRange::factor) size = range.factor.empty() ? 0 : at(inputs, 0);
    if ((range.*list).size() != size) {
      throw InputError("the run's record of its training rows is damaged; train it again");
    }
  }
  return range;
}

Value TrainingRange::stored() const {
  Value table = Value::table().set("residual", residual).set("radius", radius);
  for (const auto& [name, list] : lists) {
    table.set(name, Value::list({(this->*list).begin(), (this->*list).end()}));
  }
  return table;
}

Rows TrainingRange::typical_rows(std::size_t count) const {
  Rows rows(count, slopes.size());
  Rng rng(0, 0, 0, "typical rows");
  Values normals(rows.inputs());
  for (std::size_t i = 0; i < count; ++i) {
    rng.normals(normals);
    for (std::size_t j = 0; j < rows.inputs(); ++j) {
      const double deviate =
          factor.empty()
              ? normals[j]
              : std::inner_product(normals.data(), normals.data() + j + 1, &factor[at(j, 0)], 0.0);
      rows.edit_input(j)[i] = std::clamp(mean[j] + (deviation[j] * deviate), lowest[j], highest[j]);
    }
  }
  return rows;
}

Values TrainingRange::squared_distances(const Rows& rows) const {
  Values distances(rows.size());
  if (factor.empty()) return distances;
  const std::size_t width = std::min(block_rows, rows.size());
  Values whitened(rows.inputs() * width);
  for (std::size_t first = 0; first < rows.size(); first += width) {
    const std::size_t count = std::min(width, rows.size() - first);
    for (std::size_t j = 0; j < rows.inputs(); ++j) {
      double* own = &whitened[j * width];
      const double* x = &rows.input(j)[first];
      const double pivot = 1 / factor[at(j, j)];
      const double centre = mean[j];
      const double unit = pivot / deviation[j];
      for (std::size_t i = 0; i < count; ++i) own[i] = (x[i] - centre) * unit;
      for (std::size_t k = 0; k < j; ++k) {
        const double weight = factor[at(j, k)] * pivot;
        for (std::size_t i = 0; i < count; ++i) own[i] -= weight * whitened[(k * width) + i];
      }
      for (std::size_t i = 0; i < count; ++i) distances[first + i] += own[i] * own[i];
    }
  }
  return distances;
}

}  // namespace bann
