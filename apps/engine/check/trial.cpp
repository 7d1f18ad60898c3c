#include "trial.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "bann/support/statistics.hpp"

namespace bann::check {
namespace {

constexpr double suspicion_level = 0.05;
constexpr double confirmation_level = 0.005;

double t_statistic(const Scores::Quantity& quantity) {
  const double mean = support::mean(quantity.errors);
  if (!std::isfinite(mean)) return std::numeric_limits<double>::infinity();
  if (std::abs(mean) < 1e-9) return 0;  // a constant, up to rounding
  return mean / std::sqrt(support::variance(quantity.errors) / quantity.errors.size());
}

double critical_value(double level, const Scores::Quantity& quantity) {
  return support::student_t_quantile(1 - level, quantity.errors.size() - 1);
}

std::string figure(const Scores::Quantity& quantity, const std::string& unit) {
  const double error = std::sqrt(support::variance(quantity.errors) / quantity.errors.size());
  return fmt::format("{}: {:+.3f} ± {:.3f}{}{} ({} replicates)", quantity.name,
                     support::mean(quantity.errors) / quantity.unit, error / quantity.unit,
                     unit.empty() ? "" : " ", unit, quantity.errors.size());
}

}  // namespace

Scores::Quantity& Scores::operator[](const std::string& name) {
  const auto found = std::ranges::find(quantities, name, &Quantity::name);
  return found != quantities.end() ? *found : quantities.emplace_back(Quantity{name});
}

Finding trial(const Subject& subject, const std::function<Scores(Stage)>& simulate,
              std::string cause) {
  const Scores first = simulate(Stage::first);
  const Scores::Quantity& worst = *std::ranges::max_element(
      first.quantities, {}, [](const auto& quantity) { return std::abs(t_statistic(quantity)); });
  const double t = t_statistic(worst);
  if (std::abs(t) < critical_value(suspicion_level / (2.0 * first.quantities.size()), worst)) {
    return judged(true, "worst is " + figure(worst, first.unit), "");
  }
  if (!subject.method.approximate.empty()) {
    return {Finding::Outcome::inexact, figure(worst, first.unit)};
  }
  Scores second = simulate(Stage::second);
  const Scores::Quantity& again = second[worst.name];
  if (std::copysign(1.0, t) * t_statistic(again) < critical_value(confirmation_level, again)) {
    return judged(true, "on a second look, " + figure(again, second.unit), "");
  }
  return {Finding::Outcome::inexact, figure(again, second.unit), std::move(cause)};
}

}  // namespace bann::check
