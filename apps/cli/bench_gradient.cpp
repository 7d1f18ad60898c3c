// `bann bench gradient`: the CPU time of the call on which a gradient sampler spends most of its
// own.
#include <fmt/core.h>

#include <cmath>

#include "bann/error.hpp"
#include "bann/experiment.hpp"
#include "bench_timing.hpp"
#include "command.hpp"

namespace bann::app {
namespace {

int time_gradient(const Arguments& arguments) {
  constexpr std::size_t rounds = 15;
  constexpr double parameter_deviation = 0.25;  // that of a trained network's weights, roughly
  const Experiment experiment = Experiment::read(arguments.positional[0], arguments.all("set"));
  Target target = experiment.target(experiment.runs().front());
  if (!target.has_gradient()) throw InputError("bench gradient needs a model with a gradient");
  std::vector<double> parameters(target.layout().size());
  Rng().normals(parameters);
  for (double& parameter : parameters) parameter *= parameter_deviation;
  Point point = target.point_at(parameters);
  if (!std::isfinite(point.log_density)) {
    throw InputError("bench gradient needs a model and prior that allow small random parameters");
  }
  const auto in = [&](Precision precision) {
    return Task{[&, precision] {
      target.evaluate_with_gradient(point, precision);
      return point.log_density;
    }};
  };
  const std::vector<Times> times =
      interleave(Clock::thread, rounds, {in(Precision::full), in(Precision::single)});
  fmt::print(
      "The log posterior and its gradient, for {} rows and {} parameters, on one core\n"
      "  double precision {:12.2f} µs\n"
      "  single precision {:12.2f} µs\n",
      target.rows().size(), target.dimension(), 1e6 * median(times[0]), 1e6 * median(times[1]));
  return done;
}

}  // namespace

Command bench_gradient_command() {
  return {.name = "bench gradient",
          .usage = "EXPERIMENT",
          .summary = "time the gradient of an experiment's first run",
          .flags = {{"set", "KEY=VALUE", "change a setting; may be repeated"}},
          .run = time_gradient};
}

}  // namespace bann::app
