#include "class_scores.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "bann/error.hpp"
#include "bann/support/optimise.hpp"
#include "bann/support/statistics.hpp"

namespace bann::predictions {
namespace {

using std::size_t;
using support::Matrix;

/// The chance that a row of the class ranks above one of another, with ties halved. NaN unless
/// there are both.
double area_under_curve(const Probabilities& probabilities, std::span<const double> observed,
                        std::span<const size_t> rows, size_t c) {
  std::vector<double> own;
  std::vector<double> others;
  for (const size_t i : rows) (observed[i] == c ? own : others).push_back(probabilities(i, c));
  if (own.empty() || others.empty()) return NAN;
  std::ranges::sort(others);
  double wins = 0;
  for (const double probability : own) {
    const auto ties = std::ranges::equal_range(others, probability);
    wins += (ties.begin() - others.begin()) + (ties.size() / 2.0);
  }
  return wins / own.size() / others.size();
}

/// Each class's weights are its slopes and then its intercept. Of two, the first has none.
class Logistic {
 public:
  Logistic(size_t classes, size_t inputs)
      : classes_(classes), width_(inputs + 1), first_(classes == 2 ? 1 : 0) {}

  size_t size() const { return (classes_ - first_) * width_; }

  /// A row for each class, and a column for each of the rows.
  Matrix log_probabilities(std::span<const double> weights, const Rows& rows) const {
    Matrix logits(classes_, rows.size());
    for (size_t c = first_; c < classes_; ++c) {
      const auto own = weights.subspan((c - first_) * width_, width_);
      std::ranges::fill(logits.row(c), own.back());
      for (size_t k = 0; k < rows.inputs(); ++k)
        support::add_scaled(own[k], rows.input(k), logits.row(c));
    }
    std::vector<double> of_row(classes_);
    for (size_t i = 0; i < rows.size(); ++i) {
      for (size_t c = 0; c < classes_; ++c) of_row[c] = logits(c, i);
      const double total = support::log_sum_exp(of_row);
      for (size_t c = 0; c < classes_; ++c) logits(c, i) -= total;
    }
    return logits;
  }

  double loss(std::span<const double> weights, const Rows& rows, std::span<double> gradient) const {
    Matrix errors = log_probabilities(weights, rows);
    double sum = 0;
    for (size_t i = 0; i < rows.size(); ++i)
      sum -= errors(static_cast<size_t>(rows.target()[i]), i);
    for (double& value : errors.values) value = std::exp(value);
    for (size_t i = 0; i < rows.size(); ++i) errors(static_cast<size_t>(rows.target()[i]), i) -= 1;
    for (size_t p = 0; p < weights.size(); ++p) {
      const bool slope = p % width_ < rows.inputs();
      if (slope) sum += weights[p] * weights[p] / 2;
      if (gradient.empty()) continue;
      const std::span<const double> own = errors.row(first_ + (p / width_));
      gradient[p] = slope ? support::dot(own, rows.input(p % width_)) + weights[p]
                          : std::reduce(own.begin(), own.end());
    }
    return sum;
  }

 private:
  size_t classes_;
  size_t width_;
  size_t first_;
};

}  // namespace

size_t likeliest(std::span<const double> probabilities) {
  return std::ranges::max_element(probabilities) - probabilities.begin();
}

void Reliability::add(double probability, bool happened) {
  const double place = probability * bins.size();
  Bin& bin = place < bins.size() ? bins[static_cast<size_t>(place)] : bins.back();
  ++bin.count;
  bin.expected += probability;
  bin.happened += happened ? 1 : 0;
}

ClassScores score_classes(const Probabilities& probabilities, std::span<const double> observed,
                          std::span<const size_t> rows) {
  const auto count = static_cast<double>(rows.size());
  const double brier_share = probabilities.columns == 2 ? 0.5 : 1;
  ClassScores scores;
  Reliability reliability;
  for (const size_t i : rows) {
    const std::span<const double> own = probabilities.row(i);
    const auto truth = static_cast<size_t>(observed[i]);
    reliability.add(own[likeliest(own)], likeliest(own) == truth);
    scores.log_predictive += std::log(own[truth]);
    for (size_t c = 0; c < own.size(); ++c)
      scores.brier += std::pow(own[c] - (c == truth ? 1 : 0), 2);
  }
  for (const Bin& bin : reliability.bins) {
    scores.accuracy += bin.happened;
    scores.confidence += bin.expected;
    scores.calibration_error += std::abs(bin.happened - bin.expected);
  }
  std::vector<double> areas;
  for (size_t c = probabilities.columns == 2 ? 1 : 0; c < probabilities.columns; ++c) {
    const double area = area_under_curve(probabilities, observed, rows, c);
    if (!std::isnan(area)) areas.push_back(area);
  }
  return {scores.accuracy / count,
          scores.log_predictive / count,
          brier_share * scores.brier / count,
          scores.calibration_error / count,
          support::mean(areas),
          scores.confidence / count};
}

Probabilities logistic_probabilities(const Dataset& data) {
  constexpr size_t memory = 12;
  constexpr size_t most_steps = 1000;
  constexpr double least_gain = 1e-9;  // for each row, which leaves a score good to four digits
  const Logistic model(data.classes.size(), data.train.inputs());
  double last = HUGE_VAL;
  size_t steps = 0;
  const support::Iterate fit = support::minimise_lbfgs(
      [&](auto weights, auto gradient) { return model.loss(weights, data.train, gradient); },
      std::vector<double>(model.size()), memory,
      [&](const support::Iterate& now) {
        check_interrupt();
        return std::exchange(last, now.value) - now.value > least_gain * data.train.size() &&
               ++steps < most_steps;
      });
  Probabilities result = support::transposed(model.log_probabilities(fit.position, data.all));
  for (double& value : result.values) value = std::exp(value);
  return result;
}

Probabilities base_rates(const Dataset& data) {
  Probabilities result(data.all.size(), data.classes.size());
  for (size_t c = 0; c < result.columns; ++c) {
    const double count = std::ranges::count(data.train.target(), static_cast<double>(c));
    for (size_t i = 0; i < result.rows; ++i) result(i, c) = count / data.train.size();
  }
  return result;
}

}  // namespace bann::predictions
