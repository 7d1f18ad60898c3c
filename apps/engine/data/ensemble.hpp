// A table that holds several forecasts of the same dates, told apart by one column.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "bann/data_source.hpp"

namespace bann {

class Ensemble {
 public:
  /// Throws InputError if the table has no dates, or the column no members.
  Ensemble(DataTable table, std::size_t column);

  const std::vector<std::string>& names() const { return names_; }
  /// The rows that name no member, and so serve them all.
  std::optional<DataTable> shared() const;
  /// A row for each date of any member, which is empty where this one has none.
  DataTable member(std::size_t index) const;

 private:
  DataTable table_;  ///< without the column
  std::vector<std::string> names_;
  std::vector<std::vector<std::size_t>> rows_;  ///< each member's
  std::vector<std::size_t> shared_;
  std::vector<std::size_t> dates_;  ///< a row for each date of any member, in order of time
};

}  // namespace bann
