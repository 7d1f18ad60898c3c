#include "check.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>

#include "bann/error.hpp"
#include "bann/support/linear_algebra.hpp"

namespace bann::check {

using Outcome = Finding::Outcome;

Finding judged(bool passed, std::string figure, std::string cause) {
  return {passed ? Outcome::pass : Outcome::fail, std::move(figure), std::move(cause)};
}

Finding skipped(std::string why) { return {Outcome::skip, std::move(why)}; }

Outcome Subject::line(const std::string& title, const std::function<Finding()>& test) const {
  Finding finding;
  try {
    finding = test();
  } catch (const Refusal& refusal) {
    finding = skipped(refusal.what());
  } catch (const std::exception& error) {
    finding = judged(false, fmt::format("threw: {}", error.what()),
                     "a problem that the method cannot serve, for which its constructor should "
                     "throw bann::Refusal; or an option that it needs (--set KEY=VALUE)");
  }
  if (finding.outcome == Outcome::inexact && method.approximate.empty() &&
      method.step_option.empty()) {
    finding.outcome = Outcome::fail;
  }
  tell(title, finding);
  return finding.outcome;
}

Rng Subject::rng(const std::string& purpose, std::size_t replicate) const {
  return Rng(seed, replicate, 0, purpose);
}

Target Subject::target(const Value& problem) const {
  Rng stream = rng("rows");
  return {registry, problem, dataset_of(made_up_rows(problem, stream))};
}

Rows made_up_rows(const Value& problem, Rng& rng) {
  if (!problem.has("rows")) return {};
  Rows rows(problem["rows"].integer(), problem["inputs"].integer());
  const bool positive = problem.has("positive") && problem["positive"].flag();
  for (std::size_t i = 0; i < rows.size(); ++i) {
    double sum = 0;
    for (std::size_t k = 0; k < rows.inputs(); ++k) {
      const double x = rng.normal();
      rows.edit_input(k)[i] = positive ? 5 * std::abs(x) : x;
      sum += x;
    }
    const double y = std::tanh(sum) + (0.5 * rng.normal());
    rows.edit_target()[i] = positive ? std::abs(y) : y;
    rows.edit_follows()[i] = i > 0 ? 1 : 0;
  }
  return rows;
}

std::shared_ptr<const Dataset> dataset_of(const Rows& rows) {
  return std::make_shared<const Dataset>(rows.size() == 0 ? Dataset() : Dataset::of(rows));
}

NormalPosterior::NormalPosterior(Target target) {
  const std::size_t size = target.dimension();
  Point point = target.point_at(std::vector<double>(size));
  target.evaluate_with_gradient(point);
  mean = point.gradient;
  support::Matrix precision(size, size);
  for (std::size_t i = 0; i < size; ++i) {
    std::ranges::fill(point.position, 0);
    point.position[i] = 1;
    target.evaluate_with_gradient(point);
    for (std::size_t j = 0; j < size; ++j) precision(i, j) = mean[j] - point.gradient[j];
  }
  support::Cholesky cholesky;
  cholesky.factor(precision);
  cholesky.solve(mean);
  const support::Matrix covariance = cholesky.inverse();
  for (std::size_t i = 0; i < size; ++i) variance.push_back(covariance(i, i));
  log_evidence = target.point_at(mean).log_density +
                 (((size * std::log(2 * std::numbers::pi)) - cholesky.log_determinant()) / 2);
}

double relative_error(std::span<const double> a, std::span<const double> b) {
  constexpr double infinity = std::numeric_limits<double>::infinity();
  if (a.size() != b.size()) return infinity;
  double worst = 0;
  for (std::size_t i = 0; i < a.size(); ++i) {
    if (!std::isfinite(a[i]) || !std::isfinite(b[i])) return infinity;
    worst = std::max(worst, std::abs(a[i] - b[i]) / (1 + std::abs(b[i])));
  }
  return worst;
}

double gradient_error(const std::function<double(std::span<const double>)>& function,
                      std::span<const double> at, std::span<const double> gradient) {
  if (gradient.size() != at.size()) return std::numeric_limits<double>::infinity();
  std::vector<double> moved(at.begin(), at.end());
  double worst = 0;
  for (std::size_t i = 0; i < at.size(); ++i) {
    // No one step suits every scale, and a kink may lie within a step: the best of three counts.
    double best = std::numeric_limits<double>::infinity();
    for (const double scale : {1e-4, 1e-6, 1e-8}) {
      const double step = scale * (1 + std::abs(at[i]));
      moved[i] = at[i] + step;
      const double above = function(moved);
      moved[i] = at[i] - step;
      const double slope = (above - function(moved)) / (2 * step);
      best = std::min(best, relative_error(gradient.subspan(i, 1), {&slope, 1}));
    }
    moved[i] = at[i];
    worst = std::max(worst, best);
  }
  return worst;
}

Finding within(double error, double tolerance, std::string cause) {
  return judged(error <= tolerance,
                fmt::format("largest error {:.1e} (limit {:.0e})", error, tolerance),
                std::move(cause));
}

bool identical(std::span<const double> a, std::span<const double> b) {
  return std::ranges::equal(std::as_bytes(a), std::as_bytes(b));
}

}  // namespace bann::check
