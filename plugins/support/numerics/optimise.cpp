#include "bann/support/optimise.hpp"

#include <algorithm>
#include <cmath>
#include <deque>

namespace bann::support {
namespace {

/// A step of L-BFGS, and the change of gradient over it.
struct Secant {
  std::vector<double> move;
  std::vector<double> change;
  double product = 0;
};

/// Multiplies by the inverse curvature that the history implies: the two-loop recursion.
std::vector<double> precondition(const std::deque<Secant>& history, std::vector<double> gradient) {
  constexpr double first_length = 0.1;  // short, for coordinates of order 1
  std::vector<double> shares(history.size());
  for (std::size_t i = history.size(); i-- > 0;) {
    shares[i] = dot(history[i].move, gradient) / history[i].product;
    add_scaled(-shares[i], history[i].change, gradient);
  }
  const double scale =
      history.empty() ? first_length / std::sqrt(dot(gradient, gradient))
                      : history.back().product / dot(history.back().change, history.back().change);
  for (double& value : gradient) value *= scale;
  for (std::size_t i = 0; i < history.size(); ++i) {
    const Secant& secant = history[i];
    add_scaled(shares[i] - dot(secant.change, gradient) / secant.product, secant.move, gradient);
  }
  return gradient;
}

}  // namespace

// Debian's libLBFGS takes about 45% longer for as many evaluations of a network of 400 parameters.
Iterate minimise_lbfgs(const Objective& objective, std::vector<double> start, std::size_t memory,
                       const Monitor& monitor) {
  constexpr int most_halvings = 40;  // by when a step is lost in rounding
  constexpr double armijo = 1e-4;    // the share of the promised gain that is enough; the usual one
  Iterate current{std::move(start)};
  std::vector<double> gradient(current.position.size());
  current.value = objective(current.position, gradient);
  std::deque<Secant> history;
  Iterate trial;
  std::vector<double> trial_gradient(gradient.size());
  do {
    const std::vector<double> uphill = precondition(history, gradient);
    const double slope = dot(uphill, gradient);
    for (int halvings = 0;; ++halvings) {
      if (halvings == most_halvings) return current;
      const double length = std::ldexp(1.0, -halvings);
      trial.position = current.position;
      add_scaled(-length, uphill, trial.position);
      trial.value = objective(trial.position, trial_gradient);
      if (trial.value < current.value - armijo * length * slope) break;
    }
    Secant& secant = history.emplace_back(Secant{trial.position, trial_gradient});
    add_scaled(-1, current.position, secant.move);
    add_scaled(-1, gradient, secant.change);
    secant.product = dot(secant.move, secant.change);
    // One that shows no upward curvature would spoil the history, which starts afresh instead.
    if (!(secant.product > 0)) history.clear();
    if (history.size() > memory) history.pop_front();
    std::swap(current, trial);
    std::swap(gradient, trial_gradient);
  } while (monitor(current));
  return current;
}

Iterate minimise_levenberg(const Objective& objective,
                           const std::function<Matrix(std::span<const double>)>& curvature,
                           std::vector<double> start, double first_damping,
                           const Monitor& monitor) {
  constexpr int most_failures = 12;   // by when the damping has grown 2⁷⁸-fold
  constexpr double full_gain = 0.99;  // of what was promised: a longer step would have gained more
  Iterate current{std::move(start)};
  std::vector<double> gradient(current.position.size());
  std::vector<double> diagonal(gradient.size());
  Cholesky factor;
  double damping = 0;
  do {
    current.value = objective(current.position, gradient);
    Matrix damped = curvature(current.position);
    for (std::size_t i = 0; i < diagonal.size(); ++i) diagonal[i] = damped(i, i);
    if (damping == 0) damping = first_damping * std::ranges::max(diagonal);

    Iterate trial = current;
    std::vector<double> uphill;
    for (int failures = 0;; damping = std::ldexp(damping, ++failures)) {
      if (failures == most_failures) return current;
      for (std::size_t i = 0; i < diagonal.size(); ++i) damped(i, i) = diagonal[i] + damping;
      if (!factor.factor(damped)) continue;
      uphill = gradient;
      factor.solve(uphill);
      trial.position = current.position;
      add_scaled(-1, uphill, trial.position);
      trial.value = objective(trial.position, {});
      if (trial.value < current.value) break;
    }
    const double promised = (dot(uphill, gradient) + damping * dot(uphill, uphill)) / 2;
    const double gain = (current.value - trial.value) / promised;
    damping *= std::max(1.0 / 3, 1 - std::pow(2 * gain - 1, 3));
    current = {std::move(trial.position), trial.value, gain > full_gain};
  } while (monitor(current));
  return current;
}

}  // namespace bann::support
