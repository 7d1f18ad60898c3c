// Tests whether a method is correct: see docs/checking.md.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "bann/registry.hpp"

namespace bann {

struct CheckFinding {
  /// `flagged` is a wrong answer that the method itself calls unreliable.
  enum class Outcome : std::uint8_t { pass, fail, inexact, flagged, skip };
  Outcome outcome = Outcome::pass;
  std::string figure;
  std::string cause;  ///< the likely one, if it fails

  const char* word() const {
    return std::array{"pass", "FAIL", "approx", "wrong", "skip"}.at(static_cast<int>(outcome));
  }
};

struct CheckOptions {
  std::vector<std::string> settings;  ///< the method's options, each as KEY=VALUE
  std::string problems;               ///< a file in place of share/bann/checks.toml
  std::uint64_t seed = 1;
  std::size_t effort = 1;  ///< multiplies the number of replicates
  std::function<void(const std::string& test, const CheckFinding&)> on_finding;
};

struct CheckVerdict {
  bool passed = false;  ///< no test failed, and at least one could run
  std::string text;
};

CheckVerdict check_method(Registry registry, const Method& method,
                          const CheckOptions& options = {});

}  // namespace bann
