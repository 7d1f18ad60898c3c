// What a study varies, in words that fit a table or a figure.
#pragma once

#include <string>
#include <vector>

#include "bann/study.hpp"

namespace bann::support {

/// The variants, or one swept key.
struct Factor {
  std::string key;                  ///< "variant", or as it is swept
  std::string name;                 ///< short, and no other factor's
  std::vector<std::string> values;  ///< as in StoredRun::swept; empty for a run that lacks the key
  std::vector<std::string> labels;  ///< of each value: short, and no other value's

  std::size_t level_of(const StoredRun& run) const;
  /// A label that can stand alone: "horseshoe", "temperature 4" or "no annealing".
  std::string phrase(std::size_t level) const;
};

/// Those with two levels or more, in the order of the experiment.
std::vector<Factor> factors_of(const Study& study);
/// The phrases of a run's levels.
std::string label_of(const StoredRun& run, const std::vector<Factor>& factors);

/// A swept value as it is, but a table as "gaussian (variance 4)".
std::string without_braces(const std::string& value);

}  // namespace bann::support
