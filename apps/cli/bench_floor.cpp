// `bann bench floor`: the least CPU time in which a random walk could run an experiment. What
// `bann run` takes beyond it goes on priors, adaptation, storage, diagnostics and the report.
#include <fmt/core.h>

#include "bann/error.hpp"
#include "bann/experiment.hpp"
#include "bench_timing.hpp"
#include "command.hpp"

namespace bann::app {
namespace {

int floor_of(const Arguments& arguments) {
  const Experiment experiment = Experiment::read(arguments.positional[0], arguments.all("set"));
  double likelihoods = 0;
  double proposals = 0;
  for (const PlannedRun& run : experiment.runs()) {
    const Target target = experiment.target(run);
    if (!target.noise()) throw InputError("bench floor times only a model with normal noise");
    Rng rng;
    const Point start = Target(target).draw_from_prior(rng);
    std::vector<double> jump(target.dimension());
    std::vector<double> parameters(target.layout().size(), 0.1);
    if (!target.layout().lower.empty()) parameters = start.position;
    const auto likelihood = [&] {
      return target.model().squared_error(target.model_parameters(parameters), target.data().train,
                                          {}, Precision::full);
    };
    const auto proposal = [&] {
      rng.normals(jump);
      return jump[0];
    };
    const std::vector<Times> times = interleave(Clock::thread, 5, {{likelihood}, {proposal}});
    const Value& chains = run.settings["chains"];
    const double iterations =
        chains["count"].real() *
        (chains["warmup"].real() + (chains["draws"].real() * chains["thin"].real()));
    likelihoods += iterations * median(times[0]);
    proposals += iterations * median(times[1]);
  }
  fmt::print(
      "CPU seconds for one of each in every iteration of {} runs\n"
      "  likelihood                 {:9.1f}\n"
      "  a proposal's normal draws  {:9.1f}\n"
      "  together                   {:9.1f}\n",
      experiment.runs().size(), likelihoods, proposals, likelihoods + proposals);
  return done;
}

}  // namespace

Command bench_floor_command() {
  return {.name = "bench floor",
          .usage = "EXPERIMENT",
          .summary = "time an experiment's likelihood calls and proposals alone",
          .flags = {{"set", "KEY=VALUE", "change a setting; may be repeated"}},
          .run = floor_of};
}

}  // namespace bann::app
