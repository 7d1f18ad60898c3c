#include "moments.hpp"

#include <algorithm>
#include <cmath>

#include "bann/support/linear_algebra.hpp"

namespace bann::ranking {
namespace {

/// Test rows where there are any, or else training rows.
std::vector<std::size_t> watched_rows(const Target& target, std::size_t most) {
  std::vector<std::size_t> rows;
  for (const Split split : {Split::test, Split::train}) {
    if (rows.empty()) rows = target.data().indices(split);
    std::erase_if(rows, [&](std::size_t row) { return row < target.layout().spin_up; });
  }
  std::vector<std::size_t> chosen(std::min(most, rows.size()));
  for (std::size_t i = 0; i < chosen.size(); ++i) chosen[i] = rows[i * rows.size() / chosen.size()];
  return chosen;
}

double mean_square(std::span<const double> values) {
  const double mean = support::dot(values, values) / static_cast<double>(values.size());
  return std::isnan(mean) ? HUGE_VAL : mean;
}

}  // namespace

Quantities::Quantities(const Target& target, std::size_t most_rows) : target_(target) {
  if (!target.meets(Need::outputs)) return;
  watched_ = RowSelection(target.model(), target.data().all, watched_rows(target, most_rows));
}

std::span<const double> Quantities::at(std::span<const double> position,
                                       std::span<const double> statistics) {
  const bool outputs = target_.meets(Need::outputs);
  const auto parameters = target_.model_parameters(position);
  const auto first = outputs ? watched_.predict(parameters) : parameters;
  values_.assign(first.begin(), first.end());
  if (outputs || target_.layout().known_mean.empty())
    values_.push_back(statistics[outputs ? 1 : 0]);
  return values_;
}

void PowerSums::add(std::span<const double> values) {
  for (std::size_t i = 0; i < sums_.size(); ++i) {
    double power = 1;
    for (double& sum : sums_[i]) sum += power *= values[i] - origin_[i];
  }
  weight_ += 1;
}

void PowerSums::add(const PowerSums& other, double weight) {
  for (std::size_t i = 0; i < sums_.size(); ++i) {
    support::add_scaled(weight / other.weight_, other.sums_[i], sums_[i]);
  }
  weight_ += weight;
}

Moments PowerSums::moments() const {
  Moments result;
  for (std::size_t i = 0; i < sums_.size(); ++i) {
    std::array<double, 4> m = sums_[i];
    for (double& sum : m) sum /= weight_;
    const double shift = m[0] * m[0];
    const double variance = std::max(0.0, m[1] - shift);
    const double fourth = m[3] - (4 * m[0] * m[2]) + (6 * shift * m[1]) - (3 * shift * shift);
    result.mean.push_back(origin_[i] + m[0]);
    result.deviation.push_back(std::sqrt(variance));
    result.square_deviation.push_back(
        variance > 0 ? std::sqrt(std::max(0.0, (fourth / (variance * variance)) - 1)) : 0);
  }
  return result;
}

std::vector<double> PowerSums::errors(const Moments& truth) const {
  std::vector<double> result;
  for (std::size_t i = 0; i < sums_.size(); ++i) {
    const double centre = truth.mean[i] - origin_[i];
    const double mean = sums_[i][0] / weight_;
    const double square = (sums_[i][1] / weight_) - (2 * centre * mean) + (centre * centre);
    const bool varies = truth.deviation[i] > 0 && truth.square_deviation[i] > 0;
    result.push_back(varies ? (mean - centre) / truth.deviation[i] : 0);
    result.push_back(
        varies ? ((square / std::pow(truth.deviation[i], 2)) - 1) / truth.square_deviation[i] : 0);
  }
  return result;
}

SquaredError::SquaredError(std::span<const double> errors, bool has_likelihood)
    : predictions(mean_square(errors.first(errors.size() - (has_likelihood ? 2 : 0)))),
      log_likelihood(has_likelihood ? mean_square(errors.last(2)) : NAN) {}

double SquaredError::both() const {
  return std::isnan(log_likelihood) ? predictions : (predictions + log_likelihood) / 2;
}

}  // namespace bann::ranking
