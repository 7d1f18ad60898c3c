// Pareto-smoothed importance sampling (Vehtari, Simpson, Gelman, Yao and Gabry 2024).
#pragma once

#include <cstddef>
#include <span>

namespace bann::support {

/// Replaces the largest importance ratios by the quantiles of a generalised Pareto distribution
/// fitted to them, and normalises: logs in, logs out. Returns that distribution's shape k̂: infinity
/// if no tail can be fitted, and −infinity if the tail is flat. `efficiency` is ESS / draws.
double pareto_smooth(std::span<double> log_weights, double efficiency = 1);

/// The largest k̂ at which so many draws give a sound estimate.
double pareto_limit(std::size_t draws);

}  // namespace bann::support
