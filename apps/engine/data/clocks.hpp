// Puts tables on one clock, so that equal times are the same moment or the same day.
#pragma once

#include <span>
#include <vector>

#include "bann/data_source.hpp"
#include "bann/recipe.hpp"

namespace bann {

bool one_row_a_day(const DataTable& table);
/// The step that most rows keep to, or else a day if no day has two. Otherwise there is none.
TimeStep regular_step(const DataTable& table);

/// Daily tables are counted in local days, and the others in UTC if they have zones. Refuses to mix
/// times with and without a zone. `trained` is as for read_frame(), and `step` is the key.
void share_clock(std::vector<DataTable>& tables, const Value& trained, const Value& step);

/// The offsets of a table's clock at these instants; empty if it has no zone.
std::vector<double> offsets_at(const DataTable& table, std::span<const double> times);

}  // namespace bann
