#include "store/damage.hpp"

#include <algorithm>
#include <filesystem>
#include <set>

#include "bann/text.hpp"

namespace bann {
namespace {

namespace fs = std::filesystem;

std::string key_of(const std::string& folder, const std::string& path) {
  return path.substr(folder.size() + 1);
}

/// The first of the noted files below `path` that is missing or changed.
std::string damaged_below(const std::string& folder, const RunRecord& record,
                          const std::string& path) {
  if (!fs::is_directory(path)) return path;
  for (const std::string& key : record.hashes.keys()) {
    std::string file = folder + "/" + key;
    if (!file.starts_with(path + "/")) continue;
    if (!fs::exists(file) || is_changed(folder, record, file)) return file;
  }
  return "";
}

std::string damaged_chunk(const std::string& folder, const RunRecord& record) {
  for (std::size_t chain = 0; chain < record.chains.size(); ++chain) {
    std::string file =
        first_damaged(store_path(folder), record.format, chain, record.chains[chain]);
    if (!file.empty()) return file;
  }
  return "";
}

}  // namespace

void note_hashes(const std::string& folder, RunRecord& record) {
  std::set<std::string> files;
  for (const Part* part : all_parts(record)) {
    for (const std::string& file : files_of(folder, *part)) files.insert(file);
  }
  std::set<fs::path> draws;
  for (const DrawArray& array : record.format.arrays) {
    draws.insert(fs::path(store_path(folder)) / array.group / array.name);
  }
  std::error_code absent;
  for (const fs::path& path : fs::recursive_directory_iterator(store_path(folder), absent)) {
    const bool chunk = path.stem().string().starts_with("c.") || path.stem() == "c";
    if (chunk ? !draws.contains(path.parent_path()) : path.filename() == "zarr.json") {
      files.insert(path);
    }
  }
  record.hashes = Value::table();
  for (const std::string& file : files) {
    if (fs::is_regular_file(file))
      record.hashes.set(key_of(folder, file), hash_text(read_file(file)));
  }
}

bool is_changed(const std::string& folder, const RunRecord& record, const std::string& path) {
  const Value& noted = record.hashes[key_of(folder, path)];
  return !noted.empty() && fs::is_regular_file(path) && noted.text() != hash_text(read_file(path));
}

std::string damaged_table(const std::string& folder, const RunRecord& record, const Part& part) {
  for (const Table& table : part.findings.tables) {
    if (table.place != Table::Place::run_file) continue;
    std::string path = table_path(folder, table);
    if (!fs::is_regular_file(path) || is_changed(folder, record, path)) return path;
    // With no hash to go by, a table that was cut short most likely ends within a line.
    const bool noted = record.hashes.has(key_of(folder, path));
    if (!noted && !table.columns.empty() && !read_file(path).ends_with('\n')) return path;
  }
  return "";
}

std::string damaged_file(const std::string& folder, const RunRecord& record, const Part& part) {
  std::string file = damaged_table(folder, record, part);
  for (const StoredArray& array : part.findings.arrays) {
    if (file.empty()) file = damaged_below(folder, record, array_path(store_path(folder), array));
  }
  return file;
}

std::string damaged_draws(const std::string& folder, const RunRecord& record) {
  const std::string file = damaged_chunk(folder, record);
  return file.empty() ? damaged_file(folder, record, record.start) : file;
}

std::string damaged_table(const std::string& folder, const RunRecord& record) {
  for (const Part* part : all_parts(record)) {
    if (std::string file = damaged_table(folder, record, *part); !file.empty()) return file;
  }
  return "";
}

std::string damaged_store(const std::string& folder, const RunRecord& record) {
  const std::string file = damaged_below(folder, record, store_path(folder));
  return file.empty() ? damaged_chunk(folder, record) : file;
}

}  // namespace bann
