// Reads a table from bytes, and shows it as text.
#pragma once

#include <fmt/format.h>

#include "bann/data_source.hpp"
#include "bann/error.hpp"
#include "bann/text.hpp"
#include "helpers.hpp"

namespace bann::test {

inline DataTable read_path(const std::string& path, const std::string& keys = "") {
  Value settings = Value::parse(keys);
  settings.set("method", "delimited").set("file", path);
  Rng rng;
  return registry().create<DataSource>(settings, NoContext{})->read(rng);
}

inline DataTable read(const std::string& bytes, const std::string& keys = "") {
  const Folder folder;
  return read_path(folder.write("t.csv", bytes), keys);
}

/// The names, then each row, with its date first.
inline std::string shown(const DataTable& table) {
  std::string text;
  const auto plain = [](const DataColumn& c) { return !c.date_part && !c.values.empty(); };
  for (const DataColumn& column : table.columns) {
    if (plain(column) && !column.problem.empty()) return column.problem;
    if (plain(column)) text += column.name + ",";
  }
  for (std::size_t i = 0; i < table.lines.size(); ++i) {
    text += " " + (table.times.empty() ? "" : table.date(i) + ",");
    for (const DataColumn& column : table.columns) {
      if (plain(column)) text += number_text(column.values[i]) + ",";
    }
  }
  return text;
}

inline std::string outcome(const std::string& bytes, const std::string& keys = "") {
  try {
    return shown(read(bytes, keys));
  } catch (const InputError& error) {
    return error.what();
  }
}

inline std::string warnings(const std::string& bytes, const std::string& keys = "") {
  return fmt::format("{}", fmt::join(read(bytes, keys).warnings, "\n"));
}

}  // namespace bann::test
