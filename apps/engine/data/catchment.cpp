#include "data/catchment.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <string>
#include <utility>
#include <vector>

#include "bann/error.hpp"
#include "bann/support/optimise.hpp"
#include "bann/support/statistics.hpp"

namespace bann {
namespace {

using Values = std::vector<double>;

/// One of the stores' parameters. It starts at the value that it has.
struct Parameter {
  double* value;
  double start;
  double reach;  ///< how far it may move: as a factor if it is positive, or else by so much
  bool positive;

  /// Any coordinate gives a value within reach.
  void set(double coordinate) const {
    const double share = std::tanh(coordinate);
    *value = positive ? start * std::pow(reach, share) : start + (reach * share);
  }
};

/// The reaches cover the usual bounds of GR4J and of a degree-day store.
std::vector<Parameter> parameters_of(Term::Stores& stores, double millimetre) {
  const auto factor = [](double& value, double reach) {
    return Parameter{&value, value, reach, true};
  };
  const auto shift = [](double& value, double reach) {
    return Parameter{&value, value, reach, false};
  };
  std::vector<Parameter> list;
  if (auto& snow = stores.snow) {
    list = {shift(snow->store.threshold, 4), factor(snow->store.melt, 4)};
  }
  if (auto& soil = stores.soil) {
    support::Routing& routing = soil->routing.emplace();
    routing.capacity *= millimetre;
    list.insert(list.end(),
                {factor(soil->store.capacity, 16), shift(routing.exchange, 20 * millimetre),
                 factor(routing.capacity, 16), factor(routing.delay, 8)});
  }
  return list;
}

/// Least squares between the roots of the flows, which weighs floods and recessions both. The best
/// multiple is taken, so that no area or unit is needed.
class Calibration {
 public:
  Calibration(Term runoff, const Frame& frame, std::size_t target,
              std::span<const std::size_t> rows)
      : term_(std::move(runoff)), frame_(frame) {
    // Water is measured in whatever unit the soil's usual capacity was given in.
    const double capacity = term_.stores.soil.value_or(Term::Soil()).store.capacity;
    parameters_ = parameters_of(term_.stores, capacity / support::SoilStore().capacity);
    const Values flows = term_values(term_, frame);
    for (const std::size_t row : rows) {
      if (std::isnan(flows[row])) continue;
      rows_.push_back(row);
      roots_.push_back(std::sqrt(frame.columns[target].values[row]));
    }
  }
  Calibration(const Calibration&) = delete;
  Calibration& operator=(const Calibration&) = delete;

  /// Leaves the stores at the best fit, to three digits, and gives its Nash–Sutcliffe efficiency.
  double fit() {
    constexpr std::size_t most_steps = 25;
    constexpr double settled = 1e-3;  // the share of the error that a step still gains
    constexpr double first_damping = 0.1;
    std::size_t steps = 0;
    double last = HUGE_VAL;
    const support::Iterate best = support::minimise_levenberg(
        [&](auto at, auto gradient) { return half_squares(at, gradient); },
        [&](auto /*at*/) { return curvature(); }, Values(parameters_.size()), first_damping,
        [&](const support::Iterate& now) {
          const bool gains = std::exchange(last, now.value) > (1 + settled) * now.value;
          return (gains || now.damped) && ++steps < most_steps;
        });
    const double squares = 2 * half_squares(best.position, {});
    for (const Parameter& parameter : parameters_)
      *parameter.value = std::stod(fmt::format("{:.3g}", *parameter.value));
    return 1 - (squares / (support::variance(roots_) * (roots_.size() - 1.0)));
  }

  const Term::Stores& stores() const { return term_.stores; }

 private:
  Values errors(std::span<const double> at) {
    check_interrupt();
    for (std::size_t k = 0; k < at.size(); ++k) parameters_[k].set(at[k]);
    const Values flows = term_values(term_, frame_);
    Values simulated(rows_.size());
    std::ranges::transform(rows_, simulated.begin(), [&](auto r) { return std::sqrt(flows[r]); });
    Values result = roots_;
    support::add_scaled(-support::dot(simulated, roots_) / support::dot(simulated, simulated),
                        simulated, result);
    return result;
  }

  double half_squares(std::span<const double> at, std::span<double> gradient) {
    constexpr double nudge = 1e-3;  // wide enough to step over the stores' corners
    const Values here = errors(at);
    slopes_.resize(at.size());
    for (std::size_t k = 0; k < gradient.size(); ++k) {
      Values beside(at.begin(), at.end());
      beside[k] += nudge;
      slopes_[k] = errors(beside);
      for (std::size_t i = 0; i < here.size(); ++i)
        slopes_[k][i] = (slopes_[k][i] - here[i]) / nudge;
      gradient[k] = support::dot(slopes_[k], here);
    }
    return support::dot(here, here) / 2;
  }

  support::Matrix curvature() const {
    support::Matrix result(slopes_.size(), slopes_.size());
    for (std::size_t j = 0; j < result.rows; ++j) {
      for (std::size_t k = 0; k < result.rows; ++k)
        result(j, k) = support::dot(slopes_[j], slopes_[k]);
    }
    return result;
  }

  Term term_;
  const Frame& frame_;
  std::vector<Parameter> parameters_;  ///< of `term_`
  std::vector<std::size_t> rows_;
  Values roots_;                ///< of the target, on those rows
  std::vector<Values> slopes_;  ///< of the errors by each parameter, at the last gradient
};

}  // namespace

std::optional<Term::Stores> calibrated(Term runoff, const Frame& frame, std::size_t target,
                                       std::span<const std::size_t> rows) {
  constexpr double satisfactory = 0.5;  // the efficiency so called by Moriasi and others (2007)
  for (const std::size_t column : {target, frame.find(runoff.column)}) {
    if (std::ranges::any_of(frame.columns[column].values, [](double x) { return x < 0; }))
      return std::nullopt;
  }
  // Stores can mimic a well's head too, or a steady spring, but those need longer memories.
  constexpr double least_variation = 0.5;  // as a coefficient; most rivers have 1 or more
  Values observed(rows.size());
  std::ranges::transform(rows, observed.begin(),
                         [&](auto r) { return frame.columns[target].values[r]; });
  if (!(std::sqrt(support::variance(observed)) > least_variation * support::mean(observed)))
    return std::nullopt;
  Calibration calibration(std::move(runoff), frame, target, rows);
  return calibration.fit() >= satisfactory ? std::optional(calibration.stores()) : std::nullopt;
}

}  // namespace bann
