// Sums and means of a joined file's rows over the steps of the other files.
#pragma once

#include "bann/data_source.hpp"
#include "bann/recipe.hpp"

namespace bann {

/// Checks the `aggregate` key of a join: a statistic, or a table of them by column.
void check_aggregate(const Value& aggregate);

struct Aggregation {
  const Value& join;
  const DataTable& reference;  ///< whose times end the steps
  TimeStep step;
  bool by_day = false;  ///< the reference's rows stand for whole local days
  double coverage = 1;
};

/// Leaves the table with one row a step. Its times must be on the reference's clock, unless
/// `by_day`.
void aggregate_rows(DataTable& table, const Aggregation& how);

}  // namespace bann
