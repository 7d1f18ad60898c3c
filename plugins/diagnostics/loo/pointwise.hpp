// What `loo` and `averaging` share: each training row's leave-one-out density, and stacking.
#pragma once

#include <string>
#include <vector>

#include "bann/findings.hpp"
#include "bann/registry.hpp"
#include "bann/run.hpp"

namespace bann {

/// One entry for each training row that is scored, on the model's scale.
struct Pointwise {
  std::vector<double> row;     ///< its number in the source
  std::vector<double> fitted;  ///< the log of the mean density: the row is not left out
  std::vector<double> loo;
  std::vector<double> pareto_k;
  std::vector<double> waic;
  std::vector<double> log_jacobian;  ///< added to a density, gives it in the target's own units
  double limit = 0;                  ///< the largest Pareto k that these draws can be trusted at

  std::vector<double> p_loo() const;    ///< fitted − loo
  Table table(std::string name) const;  ///< a run file
};

/// The rows whose Pareto k is above the limit.
struct Untrusted {
  std::size_t rows = 0;
  /// What leaving them out took from the elpd. Too little is taken, perhaps by as much again.
  double nats = 0;
  double variance = 0;   ///< of that guess, if each row's part is as unsure as it is large
  bool matters = false;  ///< sound networks have a few such rows, which barely move the sum

  Untrusted() = default;
  /// `weight` is that of a row in the likelihood.
  Untrusted(std::span<const double> pareto_k, std::span<const double> p_loo, double limit,
            double weight);
};

/// How many rows on each side are left out with a row of a series: as many as make up one
/// independent row, since they would give its error away (Burman, Chow and Nolan 1994).
std::size_t neighbours_left_out(const Run& run);

/// If `stored` is given, it is filled with the log likelihoods: draw after draw, rows fastest.
Pointwise leave_one_out(const Run& run, std::vector<double>* stored = nullptr);

/// The weights of the mixture whose leave-one-out densities are highest (Yao, Vehtari, Simpson and
/// Gelman 2018), from each model's log density of each row.
std::vector<double> stacking_weights(const std::vector<std::vector<double>>& log_densities);

void declare_averaging(Registry& registry);

}  // namespace bann
