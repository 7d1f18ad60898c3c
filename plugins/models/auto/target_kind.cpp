#include "target_kind.hpp"

#include <cmath>

#include "bann/recipe.hpp"
#include "bann/support/statistics.hpp"
#include "bann/targets.hpp"
#include "training_rows.hpp"

namespace bann::automatic {

Value likelihood_for(const Dataset& data, const Value& given) {
  // Noise that may vary more lets a network pass off the rows that it finds hard as noisy.
  constexpr double noise_ratio = 5;
  // A series that is given its last value hardly errs while it recedes, and errs widely in an
  // event.
  constexpr double next_step_noise_ratio = 30;
  // One year of days holds too few events to bound such noise, and a forecast would compound it.
  constexpr std::size_t rows_for_free_noise = 500;
  Value choice = Value::table();
  if (data.target_kind == TargetKind::classes) {
    return choice.set("method", data.classes.size() == 2 ? "bernoulli" : "categorical");
  }
  if (data.target_kind == TargetKind::counts) {
    // The prior is for outputs near zero, as those of a standardised target are.
    return choice.set("method", "negative-binomial")
        .set("offset", rounded(std::log(support::mean(data.train.target()))));
  }
  // Rounding to a step is itself an error with this deviation.
  const auto floor_of = [](const Dataset& one) {
    return rounded(rounding_step(one) / std::sqrt(12));
  };
  choice.set("method", "heteroscedastic").set("max_ratio", noise_ratio);
  if (data.train.size() >= rows_for_free_noise && !data.recipe.empty() &&
      Recipe::from(data.recipe).nearest_target_lag() == 1) {
    choice.set("max_ratio", next_step_noise_ratio).set("infer_shape", !given.has("degrees"));
  }
  if (data.other_targets.empty()) return choice.set("floor", floor_of(data));
  Value floors = Value::list();
  for (std::size_t k = 0; k < data.train.targets(); ++k)
    floors.push(floor_of(data_of_target(data, k)));
  return choice.set("floor", floors);
}

}  // namespace bann::automatic
