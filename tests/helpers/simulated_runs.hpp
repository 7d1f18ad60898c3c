// Runs of a linear model on simulated rows, and what the diagnostics say of them.
#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <string>
#include <vector>

#include "bann/diagnostic.hpp"
#include "bann/text.hpp"
#include "helpers.hpp"

namespace bann::test {

/// y = x₁ − x₂ + memory · y[t-1] + noise; any further inputs are idle.
struct Simulation {
  std::size_t rows = 200;
  std::size_t inputs = 2;
  bool dated = false;
  double memory = 0;

  double freedom = 0;  ///< of Student's t; 0 for normal noise
  double growth = 0;
  double correlation = 0;
  double split = 0;  ///< the noise is this far to one side or the other, besides

  std::string likelihood = "'gaussian'";
  std::string data_keys;
  std::string sampling = "chains = { warmup = 200, draws = 500 }";

  std::string csv(Rng& rng) const {
    std::string text = dated ? "date," : "";
    for (std::size_t k = 1; k <= inputs; ++k) text += fmt::format("x{},", k);
    text += "y\n";
    std::vector<double> x(inputs);
    double y = 0;
    double error = rng.normal();
    for (std::size_t i = 0; i < rows; ++i) {
      rng.normals(x);
      const double mean = x[0] - x[1] + (memory * y);
      error = (correlation * error) + (std::sqrt(1 - (correlation * correlation)) * rng.normal());
      const double tail = freedom > 0 ? std::sqrt(freedom / (2 * rng.gamma(freedom / 2))) : 1;
      y = mean + (0.5 * std::exp(std::asinh(growth * mean)) * tail * error) +
          (rng.uniform() < 0.5 ? split : -split);
      if (dated) text += date_text(86'400.0 * i) + ",";
      text += fmt::format("{},{}\n", fmt::join(x, ","), y);
    }
    return text;
  }

  Run run(std::uint64_t seed) const {
    Rng rng(seed, rows, inputs, likelihood);
    const Folder folder;
    return sample(fmt::format(
        "seed = {}\nmodel = 'linear'\nlikelihood = {}\n{}\n"
        "[data]\nfile = {}\ntarget = 'y'\nsplit.train = 1.0\n{}",
        seed, likelihood, sampling, Value(folder.write("rows.csv", csv(rng))).toml(), data_keys));
  }
};

inline Findings findings_of(const Value& diagnostic, const Run& run) {
  Rng rng;
  return registry().create<Diagnostic>(diagnostic, NoContext{})->diagnose(run, rng);
}

/// A line for each warning of the diagnostics that judge one run's chains, errors and weights.
inline std::string warnings_of(const Run& run) {
  std::string text;
  for (const Value& diagnostic :
       {Value("convergence"), Value("residuals"), Value("weights"), Value("pruning"),
        Value::parse("method = 'importance'\nyardstick = false")}) {
    for (const auto& warning : findings_of(diagnostic, run).warnings) text += warning + "\n";
  }
  return text;
}

/// Each likelihood on rows that follow it: tables and series of each size, and a table with nearly
/// half as many inputs as rows.
inline std::vector<Simulation> sound_simulations(const std::vector<std::size_t>& sizes) {
  std::vector<Simulation> all;
  for (Simulation each : {Simulation{}, Simulation{.freedom = 4, .likelihood = "'student-t'"},
                          Simulation{.growth = 0.3, .likelihood = "'heteroscedastic-ar1'"}}) {
    all.push_back(each);
    all.back().rows = 50;
    all.back().inputs = 20;
    for (const std::size_t rows : sizes) {
      each.rows = rows;
      all.push_back(each);
      Simulation& series = all.emplace_back(each);
      series.dated = true;
      series.correlation = each.growth > 0 ? 0.6 : 0;
      if (each.growth > 0) continue;
      series.memory = 0.5;
      series.data_keys = "inputs = ['x1', 'x2', 'y[t-1]']";
    }
  }
  // On so few rows the default sampler sometimes does mix badly in the other likelihoods'
  // parameters, and a warning of that is no false alarm.
  for (Simulation& each : all) {
    each.sampling = each.rows <= 50 && each.likelihood != "'gaussian'" ? "sampler = 'nuts'" : "";
  }
  return all;
}

/// A network of `hidden` nodes on rows from one of two.
inline Run network_run(std::size_t hidden, std::uint64_t seed, const std::string& settings = "") {
  return sample(fmt::format(
      "seed = {}\nmodel.hidden = {}\n"
      "data = {{ method = 'teacher', hidden = 2, dimensions = 2, rows = 100, noise = 0.3 }}\n{}",
      seed, hidden, settings));
}

inline double prunable_nodes(const Run& run) {
  return StoredRun{.summary = findings_of("pruning", run).summary}.number("prunable_nodes");
}

}  // namespace bann::test
