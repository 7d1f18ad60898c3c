#include "bann/support/run_file.hpp"

#include <algorithm>
#include <charconv>
#include <fstream>
#include <limits>

namespace bann::support {
namespace {

/// Takes the first cell off a line, with any quotes that it has.
std::string_view take_cell(std::string_view& rest) {
  std::size_t end = 0;
  for (bool quoted = false; end < rest.size() && (quoted || rest[end] != ','); ++end) {
    quoted = quoted != (rest[end] == '"');
  }
  const std::string_view cell = rest.substr(0, end);
  rest.remove_prefix(std::min(end + 1, rest.size()));
  return cell;
}

/// Visits each cell with its column's name. False if the file is missing or ends within a line.
template <class Visit>
bool each_cell(const StoredRun& run, const std::string& name, Visit visit) {
  std::ifstream file(run.directory + "/" + name + ".csv");
  std::string line;
  if (!std::getline(file, line)) return false;
  std::vector<std::string> columns;
  for (std::string_view rest = line; !rest.empty();) columns.emplace_back(take_cell(rest));
  while (std::getline(file, line)) {
    if (file.eof()) return false;
    std::string_view rest = line;
    for (const std::string& column : columns) visit(column, take_cell(rest));
  }
  return true;
}

}  // namespace

Columns read_run_file(const StoredRun& run, const std::string& name) {
  Columns columns;
  const bool whole = each_cell(run, name, [&](const std::string& column, std::string_view cell) {
    double number = std::numeric_limits<double>::quiet_NaN();
    std::from_chars(cell.data(), cell.data() + cell.size(), number);
    columns[column].push_back(number);
  });
  if (!whole) columns.clear();
  return columns;
}

std::vector<std::string> read_run_texts(const StoredRun& run, const std::string& name,
                                        const std::string& column) {
  std::vector<std::string> texts;
  const bool whole = each_cell(run, name, [&](const std::string& of, std::string_view cell) {
    if (of == column) texts.emplace_back(cell);
  });
  if (!whole) texts.clear();
  return texts;
}

}  // namespace bann::support
