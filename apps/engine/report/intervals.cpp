// The variance of a mean over R replicates is their own variance over R, plus the covariance
// between two of them. The first is seen in their spread. The second comes of the rows that they
// share, and is found from each row's influence on the score, as in two-way clustering (Cameron,
// Gelbach and Miller 2011). A difference is paired by row, and the rows of a series are summed in
// blocks.
#include "intervals.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "bann/support/linear_algebra.hpp"
#include "bann/support/persistence.hpp"
#include "bann/support/run_file.hpp"
#include "bann/support/statistics.hpp"

namespace bann::report {
namespace {

using Vector = std::vector<double>;

constexpr double upper_tail = 0.975;
/// A block spans this many autocorrelation times, so that its sum is nearly free of the next one's.
constexpr double block_length = 8;
/// With two, the t interval would be too wide to say anything.
constexpr std::size_t fewest_blocks = 3;

/// Each row's share of the error of the mean of `terms`, times `slope`.
Vector influence_on_mean(Vector terms, double slope) {
  const double centre = support::mean(terms);
  for (double& term : terms) term = slope * (term - centre) / terms.size();
  return terms;
}

/// Each replicate's influences on the rows that any of them scores, in order of time.
std::vector<Vector> aligned(std::span<const Replicate> replicates, const std::string& score) {
  std::map<double, double> from_end;
  for (const Replicate& replicate : replicates) {
    for (const ScoredRows* rows : {replicate.rows, replicate.less}) {
      for (std::size_t i = 0; rows != nullptr && i < rows->numbers.size(); ++i) {
        from_end.emplace(rows->numbers[i], rows->from_end[i]);
      }
    }
  }
  std::vector<std::pair<double, double>> order(from_end.begin(), from_end.end());
  std::ranges::stable_sort(order, {}, [](const auto& row) { return -row.second; });
  std::map<double, std::size_t> places;
  for (const auto& row : order) places.emplace(row.first, places.size());

  std::vector<Vector> result;
  for (const Replicate& replicate : replicates) {
    Vector& influence = result.emplace_back(places.size());
    for (const auto& [rows, sign] : {std::pair(replicate.rows, 1), {replicate.less, -1}}) {
      if (rows == nullptr) continue;
      const Vector& own = rows->influences.at(score);
      for (std::size_t i = 0; i < own.size(); ++i) {
        influence[places.at(rows->numbers[i])] += sign * own[i];
      }
    }
  }
  return result;
}

/// The variance of the sum, from the sums of so many blocks of neighbours.
double variance_of_sum(const Vector& influence, std::size_t blocks) {
  Vector sums(blocks);
  for (std::size_t i = 0; i < influence.size(); ++i)
    sums[i * blocks / influence.size()] += influence[i];
  return blocks * support::variance(sums);
}

/// The half-width that comes of the rows which the replicates have in common.
double half_width_of_rows(std::span<const Replicate> replicates, const std::string& score) {
  const std::vector<Vector> each = aligned(replicates, score);
  Vector total(each.front().size());
  for (const Vector& influence : each) support::add_scaled(1, influence, total);
  std::size_t blocks = total.size();
  if (replicates.front().rows->series || support::persists(total)) {
    const double fitting = total.size() / (block_length * support::autocorrelation_time(total));
    blocks = std::min(blocks, std::max(fewest_blocks, static_cast<std::size_t>(fitting)));
  }
  double covariance = variance_of_sum(total, blocks);
  if (each.size() > 1) {
    for (const Vector& influence : each) covariance -= variance_of_sum(influence, blocks);
    covariance = std::max(covariance, 0.0) / (each.size() * (each.size() - 1));
  }
  const double half_width =
      support::student_t_quantile(upper_tail, blocks - 1.0) * std::sqrt(covariance);
  // A share near 1 hardly varies among its rows. If all hit, Wilson's interval still reaches z² /
  // n.
  const double least = std::pow(support::normal_quantile(upper_tail), 2) / total.size();
  return score == "coverage95" || score == "accuracy" ? std::hypot(half_width, least) : half_width;
}

}  // namespace

Mean mean_of(std::span<const double> values) {
  if (values.empty()) return {};
  Mean mean{static_cast<double>(values.size()), 0};
  for (const double x : values) mean.value += (x - values[0]) / mean.count;
  mean.value += values[0];
  if (values.size() < 2) return mean;
  mean.least = std::ranges::min(values);
  mean.most = std::ranges::max(values);
  mean.std_error = mean.least == mean.most ? 0 : std::sqrt(support::variance(values) / mean.count);
  mean.half_width = support::student_t_quantile(upper_tail, mean.count - 1) * mean.std_error;
  return mean;
}

ScoredRows read_scored_rows(const StoredRun& run, const std::string& split,
                            const std::map<std::string, double>& stored_scores) {
  support::Columns file = support::read_run_file(run, "predictions");
  const std::vector<std::string> splits = support::read_run_texts(run, "predictions", "split");
  const auto column = [&](const std::string& name) {
    Vector& all = file[name];
    all.resize(splits.size(), Mean::unknown);
    Vector chosen;
    for (std::size_t i = 0; i < splits.size(); ++i) {
      if (splits[i] == split) chosen.push_back(all[i]);
    }
    return chosen;
  };
  for (std::size_t i = splits.size(); i > 0; --i) file["from_end"].push_back(i);
  // A date starts with its year, which reads as a number.
  const Vector dates = column("date");
  ScoredRows rows{column("row"), column("from_end"), column("observed")};
  const std::size_t count = rows.numbers.size();
  if (count < 2) return {};
  rows.series = !std::isnan(dates.front()) || !std::isnan(run.number("error_correlation"));

  const Vector& y = rows.observed;
  const Vector mean = column("mean");
  const Vector median = column("median");
  const Vector lower = column("lower");
  const Vector upper = column("upper");
  const double centre = support::mean(y);
  Vector squares;
  Vector spreads;
  Vector inside;
  for (std::size_t i = 0; i < count; ++i) {
    squares.push_back(std::pow((std::isnan(mean[i]) ? median[i] : mean[i]) - y[i], 2));
    spreads.push_back(std::pow(y[i] - centre, 2));
    inside.push_back(y[i] >= lower[i] && y[i] <= upper[i] ? 1 : 0);
  }
  const auto keep = [&](const std::string& score, double value, Vector influence) {
    constexpr double rounding = 1e-6;
    const auto stored = stored_scores.find(score);
    if (stored != stored_scores.end() &&
        std::abs(stored->second - value) <= rounding * std::abs(value)) {
      rows.influences[score] = std::move(influence);
    }
  };
  const double rmse = std::sqrt(support::mean(squares));
  const double unexplained = support::mean(squares) / support::mean(spreads);
  const Vector densities = column("log_density");
  keep("rmse", rmse, influence_on_mean(squares, 1 / (2 * rmse)));
  support::add_scaled(-unexplained, spreads, squares);
  keep("ce", 1 - unexplained, influence_on_mean(squares, -1 / support::mean(spreads)));
  keep("coverage95", support::mean(inside), influence_on_mean(inside, 1));
  keep("log_predictive", support::mean(densities), influence_on_mean(densities, 1));
  if (!stored_scores.contains("accuracy")) return rows;
  const std::vector<std::string> observed = support::read_run_texts(run, "predictions", "observed");
  const std::vector<std::string> predicted =
      support::read_run_texts(run, "predictions", "predicted");
  for (std::size_t i = 0; i < std::min(observed.size(), predicted.size()); ++i) {
    file["right"].push_back(observed[i] == predicted[i] ? 1 : 0);
  }
  const Vector right = column("right");
  keep("accuracy", support::mean(right), influence_on_mean(right, 1));
  return rows;
}

bool overlap(std::span<const ScoredRows* const> runs) {
  std::set<std::pair<double, double>> seen;
  for (const ScoredRows* rows : runs) {
    for (std::size_t i = 0; i < rows->numbers.size(); ++i) {
      if (!seen.emplace(rows->numbers[i], rows->observed[i]).second) return true;
    }
  }
  return false;
}

Mean mean_over_rows(std::span<const Replicate> replicates, const std::string& score, bool shared) {
  Vector values;
  bool known = true;
  for (const Replicate& replicate : replicates) {
    values.push_back(replicate.value);
    for (const ScoredRows* rows : {replicate.rows, replicate.less}) {
      known = known && (rows == nullptr || rows->influences.contains(score));
    }
  }
  Mean mean = mean_of(values);
  if (values.empty() || (values.size() > 1 && !shared)) return mean;
  // Each part keeps its own t, which errs on the wide side (Banerjee 1961).
  const double between = values.size() > 1 ? mean.half_width : 0;
  mean.half_width =
      known ? std::hypot(between, half_width_of_rows(replicates, score)) : Mean::unknown;
  return mean;
}

}  // namespace bann::report
