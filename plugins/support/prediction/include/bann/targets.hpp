// A run of several targets, seen one target at a time.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "bann/findings.hpp"
#include "bann/registry.hpp"
#include "bann/run.hpp"

namespace bann {

/// The rows that have target `k`, with no other target.
Rows rows_of_target(const Rows& rows, std::size_t k);
/// The same of a dataset, as if that were its only target.
Dataset data_of_target(const Dataset& data, std::size_t k);

/// The same draws as a run of target `k` alone, which can be predicted and checked like any other.
/// It has no prior, and cannot be sampled. Keep the whole run while this lives.
class MarginalRun {
 public:
  MarginalRun(const Run& whole, std::size_t k);
  const Run& run() const { return run_; }

 private:
  std::unique_ptr<Registry> registry_;
  Run run_;
};

/// Puts a first column `target` before a table's, and adds its rows to the one of that name.
void add_table_of_target(Table table, const std::string& target, std::vector<Table>& tables);
/// The findings of a run's one target, or those of each of several, put together. Tables of one
/// name then become one, with a column `target`.
Findings for_each_target(const Run& run, const std::function<Findings(const Run&)>& diagnose);

/// Whether some training rows are known only to lie on this side of a limit: '<' or '>'.
bool censored_in_training(const Dataset& data, char side);
/// For each row of Dataset::all, ln |d model's scale / d own units| over its measured targets.
std::vector<double> log_jacobians(const Dataset& data);
/// For each row of Dataset::all, the log predictive density of its targets together, in own units.
std::vector<double> joint_log_densities(const Run& run);

}  // namespace bann
