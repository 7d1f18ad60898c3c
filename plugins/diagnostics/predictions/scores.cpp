#include "scores.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "bann/extrapolation.hpp"
#include "bann/support/linear_algebra.hpp"
#include "bann/support/statistics.hpp"

namespace bann::predictions {
namespace {

/// Adds the share of the row before's error that least squares carries over in training.
void carry_errors(const Dataset& data, std::size_t spin_up, std::span<double> outputs) {
  std::vector<double> errors(outputs.size());
  std::ranges::transform(data.all.target(), outputs, errors.begin(), std::minus());
  double products = 0;
  double squares = 0;
  for (std::size_t i = spin_up + 1; i < errors.size(); ++i) {
    const bool trains = data.split[i] == Split::train && data.split[i - 1] == Split::train;
    if (!trains || data.all.follows()[i] == 0) continue;
    products += errors[i] * errors[i - 1];
    squares += errors[i - 1] * errors[i - 1];
  }
  const double share = squares > 0 ? std::clamp(products / squares, -1.0, 1.0) : 0;
  for (std::size_t i = 1; i < errors.size(); ++i) {
    if (data.all.follows()[i] != 0) outputs[i] += share * errors[i - 1];
  }
}

}  // namespace

std::vector<std::size_t> scored_rows(const Run& run, Split split) {
  std::vector<std::size_t> rows = run.target.data().indices(split);
  std::erase_if(rows, [&](std::size_t i) { return i < run.target.layout().spin_up; });
  return rows;
}

std::vector<std::size_t> headline_rows(const Run& run) {
  std::vector<std::size_t> rows;
  for (const Split split : {Split::test, Split::validation, Split::train}) {
    if (rows.empty()) rows = scored_rows(run, split);
  }
  return rows;
}

void note_outside(const Dataset& data, std::span<const Prediction> predictions,
                  std::span<const std::size_t> rows, Findings& findings) {
  const auto outside =
      std::ranges::count_if(rows, [&](std::size_t i) { return predictions[i].outside_range(); });
  if (outside == 0) return;
  findings.notes.push_back(fmt::format(
      "Outside the training range: {} of the {} rows; see outside_range in predictions.csv.",
      outside, name_of(data.split[rows.front()])));
}

double side_of(const Dataset& data, std::size_t row) {
  return data.all.censored() ? data.all.censoring()[row] : 0;
}

double share_inside(const Prediction& p, double observed, double side) {
  constexpr double tail = 0.025;
  if (side == 0) return observed >= p.lower && observed <= p.upper ? 1 : 0;
  const double beyond = side < 0 ? p.probability : 1 - p.probability;
  return std::clamp(beyond - tail, 0.0, 1 - (2 * tail)) / beyond;
}

std::vector<double> held_at_limits(const Dataset& data, std::vector<double> points) {
  for (std::size_t i = 0; i < points.size(); ++i) {
    if (side_of(data, i) * (points[i] - data.observed[i]) > 0) points[i] = data.observed[i];
  }
  return points;
}

Scores score(std::span<const double> predicted, std::span<const double> observed,
             std::span<const std::size_t> rows) {
  constexpr double undefined = std::numeric_limits<double>::quiet_NaN();
  support::RunningCovariance moments(2);
  double squares = 0;
  double absolute = 0;
  for (const std::size_t i : rows) {
    if (std::isnan(predicted[i])) continue;
    moments.add(std::vector{predicted[i], observed[i]});
    squares += std::pow(predicted[i] - observed[i], 2);
    absolute += std::abs(predicted[i] - observed[i]);
  }
  const auto count = static_cast<double>(moments.count());
  if (count == 0) return {undefined, undefined, undefined, undefined, undefined};
  const std::vector<double>& mean = moments.mean();
  const support::Matrix c = moments.covariance();
  const double correlation = c(0, 1) / std::sqrt(c(0, 0) * c(1, 1));
  const double distance =
      std::sqrt(std::pow(correlation - 1, 2) + std::pow(std::sqrt(c(0, 0) / c(1, 1)) - 1, 2) +
                std::pow((mean[0] / mean[1]) - 1, 2));
  return {std::sqrt(squares / count), absolute / count,
          c(1, 1) > 0 ? 1 - (squares / ((count - 1) * c(1, 1))) : undefined,
          std::isfinite(distance) ? 1 - distance : undefined, mean[0] - mean[1]};
}

std::vector<double> deterministic_predictions(const Run& run, bool last_error) {
  if (run.fit.empty()) return {};
  const Dataset& data = run.target.data();
  std::vector<double> outputs(data.all.size());
  Extrapolation extrapolation(run);
  extrapolation.set_rows(data.all);
  extrapolation.evaluate(run.target.model_parameters(run.fit));
  extrapolation.draw(0, outputs);
  for (double& output : outputs) output = run.target.likelihood().expected(output);
  if (last_error) carry_errors(data, run.target.layout().spin_up, outputs);
  for (double& output : outputs) output = data.target_scale.to_original(output);
  return outputs;
}

std::vector<double> linear_predictions(const Dataset& data, bool last_error) {
  const Rows& train = data.train;
  const std::size_t inputs = train.inputs();
  if (train.size() <= inputs + 1) return {};
  support::RunningCovariance moments(inputs + 1);
  std::vector<double> row(inputs + 1);
  for (std::size_t i = 0; i < train.size(); ++i) {
    for (std::size_t k = 0; k <= inputs; ++k) row[k] = train.input(k)[i];
    moments.add(row);
  }
  const support::Matrix covariance = moments.covariance();
  support::Matrix normal(inputs, inputs);
  std::vector<double> slopes(inputs);
  for (std::size_t j = 0; j < inputs; ++j) {
    for (std::size_t k = 0; k < inputs; ++k) normal(j, k) = covariance(j, k);
    normal(j, j) *= 1 + 1e-10;  // An input may be a sum of others.
    slopes[j] = covariance(j, inputs);
  }
  support::Cholesky cholesky;
  if (!cholesky.factor(normal)) return {};
  cholesky.solve(slopes);

  const std::span<const double> mean = moments.mean();
  std::vector<double> outputs(data.all.size(),
                              mean.back() - support::dot(slopes, mean.first(inputs)));
  for (std::size_t k = 0; k < inputs; ++k)
    support::add_scaled(slopes[k], data.all.input(k), outputs);
  if (last_error) carry_errors(data, 0, outputs);
  for (double& output : outputs) output = data.target_scale.to_original(output);
  return outputs;
}

}  // namespace bann::predictions
