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

double standard_error(const Scores::Quantity& quantity) {
  return std::sqrt(support::variance(quantity.errors) / quantity.errors.size());
}

double t_statistic(const Scores::Quantity& quantity) {
  const double mean = support::mean(quantity.errors);
  if (!std::isfinite(mean)) return std::numeric_limits<double>::infinity();
  if (std::abs(mean) < 1e-9) return 0;  // a constant, up to rounding
  return mean / standard_error(quantity);
}

double critical_value(double level, const Scores::Quantity& quantity) {
  return support::student_t_quantile(1 - level, quantity.errors.size() - 1);
}

std::string size_of(const Scores::Quantity& quantity) {
  return fmt::format("{:+.3f} ± {:.3f}", support::mean(quantity.errors) / quantity.unit,
                     standard_error(quantity) / quantity.unit);
}

std::string figure(const Scores::Quantity& quantity, const std::string& unit) {
  return fmt::format("{}: {}{}{} ({} replicates)", quantity.name, size_of(quantity),
                     unit.empty() ? "" : " ", unit, quantity.errors.size());
}

using Simulate = std::function<Scores(const Subject&, Stage)>;

Finding with_smaller_steps(Subject subject, const Simulate& simulate, Scores::Quantity bias,
                           const std::string& unit) {
  constexpr int rounds = 2;  // the first can hide a fixed error behind that of a long step
  constexpr double shorter = 8;
  // A bias that goes as the cube root of the option, as with an energy variance, falls to a half.
  constexpr double most_kept = 0.6;
  const std::string& option = subject.method.step_option;
  Value given = subject.settings;
  given.erase("method");
  double step = Options(given, subject.method.options, subject.method.name).real(option);
  const double sign = std::copysign(1.0, support::mean(bias.errors));
  std::string told = figure(bias, unit);
  for (int round = 0; round < rounds; ++round) {
    step /= shorter;
    subject.settings.set(option, step);
    const Scores::Quantity now = simulate(subject, Stage::second)[bias.name];
    told += fmt::format("; {} at {} = {:.2g}", size_of(now), option, step);
    const double critical = critical_value(confirmation_level, now);
    if (std::isfinite(standard_error(now)) && sign * t_statistic(now) < critical) break;
    const double excess = support::mean(now.errors) - (most_kept * support::mean(bias.errors));
    // A step so long that the chain blew up has only to give a finite bias when it is shorter.
    const bool blew_up = !std::isfinite(standard_error(bias)) && std::isfinite(standard_error(now));
    if (!blew_up && !(sign * excess < critical * std::hypot(standard_error(now),
                                                            most_kept * standard_error(bias)))) {
      return judged(false, told,
                    "a bias that smaller steps do not remove: noise or a gradient of the wrong "
                    "scale, or a term that is missing from the dynamics");
    }
    bias = now;
  }
  return {Finding::Outcome::inexact, told};
}

}  // namespace

Scores::Quantity& Scores::operator[](const std::string& name) {
  const auto found = std::ranges::find(quantities, name, &Quantity::name);
  return found != quantities.end() ? *found : quantities.emplace_back(Quantity{name});
}

Finding trial(const Subject& subject, const std::function<Scores(Stage)>& simulate,
              std::string cause) {
  return trial(
      subject, [&](const Subject& /*subject*/, Stage stage) { return simulate(stage); },
      std::move(cause));
}

Finding trial(const Subject& subject, const Simulate& simulate, std::string cause) {
  const bool has_step = !subject.method.step_option.empty();
  const Scores first = simulate(subject, Stage::first);
  const Scores::Quantity& worst = *std::ranges::max_element(
      first.quantities, {}, [](const auto& quantity) { return std::abs(t_statistic(quantity)); });
  const double t = t_statistic(worst);
  if (std::abs(t) < critical_value(suspicion_level / (2.0 * first.quantities.size()), worst)) {
    return judged(true, "worst is " + figure(worst, first.unit), "");
  }
  if (!subject.method.approximate.empty() && !has_step) {
    return {Finding::Outcome::inexact, figure(worst, first.unit)};
  }
  Scores second = simulate(subject, Stage::second);
  const Scores::Quantity& again = second[worst.name];
  if (std::copysign(1.0, t) * t_statistic(again) < critical_value(confirmation_level, again)) {
    return judged(true, "on a second look, " + figure(again, second.unit), "");
  }
  if (has_step) return with_smaller_steps(subject, simulate, again, second.unit);
  return {Finding::Outcome::inexact, figure(again, second.unit), std::move(cause)};
}

}  // namespace bann::check
