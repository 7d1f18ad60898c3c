// Errors that persist in time, and how much they inflate the difference between two models' fits.
//
// A likelihood that takes such errors for independent counts the same news many times. What one fit
// gains over another is then too large by the factor 1 + 2 Σ ρₑ(k) ρ_d(k), for the autocorrelations
// of the errors and of the difference between the fits (Bartlett 1935; Kent 1982).
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "bann/findings.hpp"
#include "bann/run.hpp"
#include "bann/study.hpp"

namespace bann::support {

/// Whether the rows are in order of time.
bool is_series(const Dataset& data);

/// Whether values are more like those just before them than chance allows.
bool persists(std::span<const double> values);
/// The variance of Σ aₜbₜ over what it would be if the rows were independent; at least 1.
double inflation(std::span<const double> a, std::span<const double> b);
/// The same for Σ aₜ: the integrated autocorrelation time.
double autocorrelation_time(std::span<const double> values);

/// What the likelihood leaves unexplained on the scored training rows.
struct Errors {
  std::vector<double> residuals;  ///< in the likelihood's own deviations; empty for a table
  bool given_past = false;  ///< the model or its likelihood draws on the target of the step before
};
Errors errors_of(const Run& run);

/// How many times too large the winner's gain in fit over its rival is. `slack` is how many nats of
/// its lead it could lose and still win.
double inflation(const Errors& winner, const Errors& rival, double slack);

/// ln |d model's scale / d own units| of each scored training row.
std::vector<double> log_jacobians(const Run& run);

/// What a diagnostic that ranks runs keeps of each: mean_log_likelihood, in the target's own units,
/// and for a series error_correlation and the file DIAGNOSTIC_errors.csv.
void record_fit(const Run& run, const std::string& diagnostic, Findings& findings);
/// The errors so kept; nothing if their file is missing or cut short.
std::optional<Errors> stored_errors(const StoredRun& run, const std::string& diagnostic);

}  // namespace bann::support
