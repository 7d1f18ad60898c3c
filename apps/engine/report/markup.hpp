// Text, numbers and tables as HTML or SVG.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "bann/findings.hpp"

namespace bann::report {

/// Safe as text or as a quoted attribute. Bytes that XML forbids become U+FFFD.
std::string escaped(std::string_view text);

/// For reading: four significant figures or one decimal, thousands apart, a dash for NaN.
std::string readable(double number, int figures = 4);
/// The error to two significant figures, and the value to the same place.
std::pair<std::string, std::string> to_its_error(double value, double error);
/// "1 run", "2 runs"
std::string counted(std::size_t count, std::string_view noun);

/// The place of a table's column; the number of columns if there is none.
std::size_t column_of(const Table& table, std::string_view name);
/// A row's cell by column name: empty, or NaN, if it is absent or of the other type.
std::string text_in(const Table& table, const std::vector<Cell>& row, std::string_view column);
double number_in(const Table& table, const std::vector<Cell>& row, std::string_view column);

/// A file with no title is not shown, and nor is a table with no rows.
bool is_shown(const Table& table);
std::string title_of(const Table& table);

struct ShownColumn {
  std::size_t place;
  std::string heading;
  bool numeric;
};
/// Those that have anything in them.
std::vector<ShownColumn> shown_columns(const Table& table);
/// A number that a column of standard errors follows has the digits that its error allows.
std::string cell_text(const Table& table, const std::vector<Cell>& row, std::size_t column);

/// A table cut short says that `file` has the rest. In a cell, what follows a new line is set
/// small.
std::string table_html(const Table& table, const std::string& file);
std::string list_html(const std::vector<std::string>& lines, std::string_view css_class);

extern const std::string_view style_sheet;

}  // namespace bann::report
