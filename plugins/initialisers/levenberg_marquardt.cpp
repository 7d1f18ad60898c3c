// Starts chains at least-squares fits, found by Levenberg–Marquardt from many random starts.
// Levenberg (1944); Marquardt (1963). Early stopping is as in Kingston (2006), §4.4.1.3.
#include <algorithm>
#include <cmath>
#include <string>

#include "bann/plugin.hpp"
#include "bann/support/curvature.hpp"
#include "bann/support/multi_start.hpp"
#include "bann/support/optimise.hpp"

namespace bann {
namespace {

using std::size_t;
using support::Fit;
using support::Iterate;

constexpr size_t most_parameters_for_a_matrix = 300;  // beyond which factorising dominates
constexpr double first_damping = 0.01;  // cautious, since a random start is far from any optimum
constexpr size_t lbfgs_memory = 12;     // within the 3 to 20 that are usual
constexpr size_t lbfgs_steps = 10;      // are cheap and short: this many count as an iteration
constexpr size_t slow_iterations = 5;   // in a row end a search; fewer may be a plateau
constexpr double output_scale = 0.3;    // a start's outputs vary less than a standardised target

/// Weights that leave the nodes unsaturated, whatever the inputs' units. Each start has its own
/// gain, since gentle and steep starts lead to different optima.
std::vector<double> random_start(const Layout& layout, const Rows& rows, Rng& rng) {
  std::vector<double> parameters(layout.size());
  rng.normals(parameters);
  const double gain = std::exp(rng.uniform(-1, 0.7));
  std::vector<double> sizes(rows.inputs());
  for (size_t k = 0; k < rows.inputs(); ++k)
    sizes[k] = std::sqrt(support::mean_square(rows.input(k)));
  for (const Group& group : layout.groups) {
    const size_t fan_in = group.shape.empty() ? 1 : group.shape.back();
    double scale = gain;
    if (group.role == Role::output_weight || group.role == Role::output_bias) scale = output_scale;
    if (group.role != Role::hidden_bias) scale /= std::sqrt(static_cast<double>(fan_in));
    for (size_t i = 0; i < group.size(); ++i) {
      const double size = group.role == Role::input_weight ? sizes[i % fan_in] : 1;
      parameters[group.offset + i] *= size > 0 ? scale / size : scale;
    }
  }
  return parameters;
}

class LevenbergMarquardt final : public support::MultiStart {
 public:
  LevenbergMarquardt(const Options& options, Target& target) : MultiStart(options, target) {
    const Layout& layout = target.layout();
    const std::string& solver = options.text("solver");
    if (solver == "dense" && !layout.has_curvature) {
      throw Refusal("the dense solver needs a Jacobian, and " + target.model_name() +
                    " has none; set init.solver = \"l-bfgs\"");
    }
    dense_ = solver == "dense" || (solver == "auto" && layout.has_curvature &&
                                   layout.size() <= most_parameters_for_a_matrix);
    if (options.has("first_start") && options.reals("first_start").size() != layout.size()) {
      options.fail("first_start", "give a value for each of the model's " +
                                      std::to_string(layout.size()) + " parameters");
    }
  }

 private:
  bool is_linear() const { return target().layout().linear == target().layout().size(); }

  size_t default_starts() const override {
    if (is_linear()) return 1;
    constexpr size_t affordable = 100'000'000;  // products in an iteration of every start
    constexpr size_t lbfgs_work = 100;  // for each row and parameter, in an iteration's steps
    const size_t size = target().layout().size();
    const size_t work = training().size() * size * (dense_ ? size : lbfgs_work);
    return std::clamp<size_t>(affordable / std::max<size_t>(work, 1), 4, 20);
  }

  double weight_decay() const {
    if (options().has("weight_decay")) return options().real("weight_decay");
    // With few rows the least error is an overfit, at weights far outside any posterior.
    constexpr size_t rows_a_parameter = 5;
    constexpr double mild_decay = 0.1;
    const bool few_rows = training().size() < rows_a_parameter * target().layout().size();
    return few_rows && !is_linear() && !stops_early() ? mild_decay : 0.0;
  }

  Iterate first_iterate(const support::Objective& objective, Rng& rng) {
    constexpr int most_tries = 100;
    const bool given = starts_made_++ == 0 && options().has("first_start");
    std::vector<double> position =
        given ? options().reals("first_start") : random_start(target().layout(), training(), rng);
    for (int tries = 0; tries <= most_tries; ++tries) {
      const double value = objective(position, {});
      if (std::isfinite(value)) return {std::move(position), value};
      // A narrow prior can exclude the usual start.
      const Point draw = target().draw_from_prior(rng);
      std::ranges::copy(target().model_parameters(draw.position), position.begin());
    }
    throw std::runtime_error("levenberg-marquardt found no start with a finite error");
  }

  Iterate minimise(const support::Objective& objective, const std::vector<double>& start,
                   const support::Monitor& monitor) {
    if (!dense_) return support::minimise_lbfgs(objective, start, lbfgs_memory, monitor);
    const double decay = weight_decay();
    const auto curvature = [&](std::span<const double> weights) {
      support::Matrix result = support::gauss_newton(target(), weights, training());
      ++target().counts().gradients;
      for (size_t i = 0; i < result.rows; ++i) result(i, i) += decay;
      for (double& value : result.values) value *= 2;
      return result;
    };
    return support::minimise_levenberg(objective, curvature, start, first_damping, monitor);
  }

  Fit search(Rng& rng) override {
    const double decay = weight_decay();
    const support::Objective objective = [&](auto weights, auto gradient) {
      const double squares = squared_error(weights, gradient);
      if (!gradient.empty()) support::add_scaled(2 * decay, weights, gradient);
      return squares + (decay * support::dot(weights, weights));
    };
    Fit fit;
    const auto worth_going_on = [&](const Iterate& at) {
      const double penalty = decay * support::dot(at.position, at.position);
      return record(fit, at.position, at.value - penalty, at.value);
    };
    const Iterate first = first_iterate(objective, rng);
    worth_going_on(first);

    const size_t iterations = options().count("iterations");
    const double tolerance = options().real("tolerance");
    double before = first.value;
    size_t steps = 0;
    size_t slow = 0;
    bool stopped = false;
    const Iterate last = minimise(objective, first.position, [&](const Iterate& at) {
      if (!dense_ && ++steps % lbfgs_steps != 0) return true;
      slow = before - at.value < tolerance * before && !at.damped ? slow + 1 : 0;
      before = at.value;
      stopped = !worth_going_on(at) || slow == slow_iterations || fit.training.size() > iterations;
      return !stopped;
    });
    if (!stopped) worth_going_on(last);
    fit.converged = !stopped || slow == slow_iterations;
    return fit;
  }

  bool dense_ = false;
  size_t starts_made_ = 0;
};

}  // namespace
}  // namespace bann

BANN_PLUGIN(registry) {
  using bann::Option;
  registry.add<bann::LevenbergMarquardt>(
      {.name = "levenberg-marquardt",
       .summary = "Least-squares fits from many random starts, with optional early stopping",
       .details =
           "Levenberg (1944) and Marquardt (1963), with Nielsen's rule for the damping. It "
           "minimises squared error whatever the likelihood, within the prior's support. Above 300 "
           "parameters the default solver is L-BFGS, which stores no matrix; ten of its steps "
           "count as an iteration. Early stopping keeps the iteration with the least error on the "
           "validation rows, and ranks fits by that error. Test rows are never looked at.",
       .options = bann::support::MultiStart::with_shared_options(
           {Option::integer("starts", {},
                            "random starts; by default 20, down to 4 for large problems")
                .at_least(1),
            Option::reals("first_start", {}, "parameters to begin the first start at, not random"),
            Option::integer("iterations", 200, "the most from one start").at_least(1),
            Option::real("tolerance", 1e-5,
                         "stop after five iterations that each gain less than "
                         "this share of the error")
                .at_least(0),
            Option::real(
                "weight_decay", {},
                "adds this times the sum of squared parameters to the error; by default 0, "
                "or 0.1 for a network with under five rows a parameter and no early stopping")
                .at_least(0),
            Option::text("solver", "auto", "dense is Levenberg-Marquardt proper")
                .one_of({"auto", "dense", "l-bfgs"})}),
       .needs = {bann::Need::one_output, bann::Need::gradient, bann::Need::independent_rows,
                 bann::Need::no_bounds}});
}
