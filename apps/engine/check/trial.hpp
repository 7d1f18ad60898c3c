// Every statistical line is a t test on independent replicates, so that no autocorrelation has to
// be estimated. It has two stages (Gandy and Scott 2020, "Unit testing for MCMC and other Monte
// Carlo methods"): a quantity that looks wrong at the 5% level, its rivals counted, is tested alone
// on a fresh and larger simulation at 0.5%. A correct method thus fails one line in 4,000.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "check.hpp"

namespace bann::check {

/// For each quantity, a value from each replicate. All have mean zero if the method is right.
struct Scores {
  struct Quantity {
    std::string name;
    std::vector<double> errors;
    double unit = 1;  ///< errors are reported as multiples of this
  };
  std::vector<Quantity> quantities;
  std::string unit;  ///< its name

  Quantity& operator[](const std::string& name);
};

enum class Stage : std::uint8_t { first, second };

Finding trial(const Subject& subject, const std::function<Scores(Stage)>& simulate,
              std::string cause);
/// The same for a sampler. If it has a bias and names a Method::step_option, it is simulated again
/// with smaller steps, and fails unless the bias shrinks.
Finding trial(const Subject& subject, const std::function<Scores(const Subject&, Stage)>& simulate,
              std::string cause);

}  // namespace bann::check
