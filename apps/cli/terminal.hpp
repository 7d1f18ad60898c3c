// Text for a person: at a terminal, in a log or in the method reference.
#pragma once

#include <chrono>
#include <string>
#include <vector>

#include "bann/experiment.hpp"

namespace bann::app {

/// Broken into lines of at most 100 characters. `first` starts it; later lines are indented to
/// match.
std::string wrapped(const std::string& first, const std::string& text);
/// Rows as aligned columns.
std::string aligned(const std::vector<std::vector<std::string>>& rows);

/// On standard error, after whatever standard output holds.
void print_remarks(const std::vector<std::string>& warnings,
                   const std::vector<std::string>& notes = {});

/// On standard error: a bar with the time left on a terminal, and plain lines elsewhere.
class ProgressMeter {
 public:
  ProgressMeter();
  ProgressMeter(const ProgressMeter&) = delete;
  ProgressMeter& operator=(const ProgressMeter&) = delete;
  ~ProgressMeter();

  void show(const Progress& progress);

 private:
  std::chrono::steady_clock::time_point began_ = std::chrono::steady_clock::now();
  bool terminal_;
  double shown_at_ = 0;
  double resumed_fraction_ = 0;
};

/// One method's section of the reference.
std::string markdown_of(const Method& method);
/// docs/methods.md: every method, by kind and name.
std::string reference_page(const Registry& registry);

}  // namespace bann::app
