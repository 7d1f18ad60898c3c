#include "data/ensemble.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "bann/error.hpp"
#include "bann/format.hpp"
#include "bann/frame.hpp"

namespace bann {
namespace {

/// Empty for a gap.
std::string cell_of(const DataColumn& column, std::size_t row) {
  if (!column.label_numbers.empty() && column.label_numbers[row] > 0) {
    return column.labels.at(column.label_numbers[row] - 1);
  }
  return column.values.empty() ? "" : number_text(column.values[row]);
}

/// Frame::none takes a gap.
template <class T>
std::vector<T> picked(const std::vector<T>& values, const std::vector<std::size_t>& rows) {
  std::vector<T> result;
  for (std::size_t i = 0; i < rows.size() && !values.empty(); ++i) {
    // It is 0 for an integer.
    result.push_back(rows[i] == Frame::none ? std::numeric_limits<T>::quiet_NaN()
                                            : values[rows[i]]);
  }
  return result;
}

/// The values of some rows, at the dates of others.
DataTable part_of(const DataTable& table, const std::vector<std::size_t>& rows,
                  const std::vector<std::size_t>& dates) {
  DataTable part = table;
  part.times = picked(table.times, dates);
  part.offsets = picked(table.offsets, dates);
  part.lines = picked(table.lines, rows);
  for (DataColumn& column : part.columns) {
    column.values = picked(column.values, rows);
    column.label_numbers = picked(column.label_numbers, rows);
    column.censoring = picked(column.censoring, rows);
  }
  return part;
}

}  // namespace

Ensemble::Ensemble(DataTable table, std::size_t column) : table_(std::move(table)) {
  const DataColumn members = std::move(table_.columns[column]);
  table_.columns.erase(table_.columns.begin() + column);
  if (table_.times.empty()) {
    throw InputError(fmt::format(
        "{}: an ensemble needs dates, and none were found; name their column with `date`",
        table_.source));
  }
  for (std::size_t row = 0; row < table_.times.size(); ++row) {
    const std::string name = cell_of(members, row);
    if (name.empty()) {
      shared_.push_back(row);
      continue;
    }
    const std::size_t index = std::ranges::find(names_, name) - names_.begin();
    if (index == names_.size()) {
      names_.push_back(name);
      rows_.emplace_back();
    }
    rows_[index].push_back(row);
    dates_.push_back(row);
  }
  if (names_.empty()) {
    throw InputError(fmt::format(
        "{}: the column '{}' is empty, or has too many different words; number the members in it",
        table_.source, members.name));
  }
  const auto time_of = [&](std::size_t row) { return table_.times[row]; };
  std::ranges::stable_sort(dates_, {}, time_of);
  dates_.erase(std::ranges::unique(dates_, {}, time_of).begin(), dates_.end());
}

std::optional<DataTable> Ensemble::shared() const {
  if (shared_.empty()) return std::nullopt;
  DataTable rows = part_of(table_, shared_, shared_);
  rows.warnings.clear();  // The members have them.
  return rows;
}

DataTable Ensemble::member(std::size_t index) const {
  const auto time_of = [&](std::size_t row) { return table_.times[row]; };
  std::vector<std::size_t> rows(dates_.size(), Frame::none);
  for (const std::size_t row : rows_[index]) {
    std::size_t& own =
        rows[std::ranges::lower_bound(dates_, time_of(row), {}, time_of) - dates_.begin()];
    if (own != Frame::none) {
      throw InputError(fmt::format(
          "{}:{}: member {} has two rows for {}; remove one, or keep only the latest forecast",
          table_.source, table_.lines.empty() ? row + 1 : table_.lines[row], names_[index],
          table_.date(row)));
    }
    own = row;
  }
  return part_of(table_, rows, dates_);
}

}  // namespace bann
