// What the checks of every kind share: the method under test, and the lines of the verdict.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "bann/check.hpp"
#include "bann/target.hpp"

namespace bann::check {

using Finding = CheckFinding;
Finding judged(bool passed, std::string figure, std::string cause);
Finding skipped(std::string why);

struct Subject {
  const Registry& registry;
  const Method& method;
  Value settings;  ///< `method` and the options that the user gave
  Value problems;  ///< this kind's table in checks.toml
  std::uint64_t seed;
  std::size_t effort;  ///< multiplies the number of replicates
  std::function<void(const std::string&, const Finding&)> tell;

  /// Runs a test and tells what it finds. A Refusal skips it, and any other exception fails it.
  /// `inexact` is a failure unless the method declares itself approximate, or names its step.
  Finding::Outcome line(const std::string& title, const std::function<Finding()>& test) const;

  Rng rng(const std::string& purpose, std::size_t replicate = 0) const;
  /// The target of a problem, on made-up rows if it has any.
  Target target(const Value& problem) const;
};

/// Consecutive rows of standard normal inputs and a smooth noisy target. With `positive` set in
/// the problem, the magnitudes of these.
Rows made_up_rows(const Value& problem, Rng& rng);
std::shared_ptr<const Dataset> dataset_of(const Rows& rows);

/// A posterior that is normal, from its mode and precision, which differences of the gradient give
/// exactly.
struct NormalPosterior {
  explicit NormalPosterior(Target target);
  std::vector<double> mean;
  std::vector<double> variance;
  double log_evidence = 0;
};

/// The largest error of `gradient` against central differences of `function`, relative to the
/// gradient's size.
double gradient_error(const std::function<double(std::span<const double>)>& function,
                      std::span<const double> at, std::span<const double> gradient);
/// The largest difference, relative to the values' size. Infinite if a value is not finite.
double relative_error(std::span<const double> a, std::span<const double> b);
Finding within(double error, double tolerance, std::string cause);
bool identical(std::span<const double> a, std::span<const double> b);

/// Adds the model "altered", which wraps the one that a problem names, with bounds or a region of
/// NaN. See checks.toml.
void add_altered_model(Registry& registry, const Value& inner);

void check_sampler(Subject& subject);
void check_model(Subject& subject);
void check_prior(Subject& subject);
void check_likelihood(Subject& subject);
void check_estimator(Subject& subject);
void check_initialiser(Subject& subject);
void check_annealing(Subject& subject);
void check_diagnostic(Subject& subject);
void check_data_source(Subject& subject);

}  // namespace bann::check
