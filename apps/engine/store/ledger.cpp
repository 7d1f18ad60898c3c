#include "store/ledger.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <fstream>

#include "bann/text.hpp"

namespace bann {
namespace {

namespace fs = std::filesystem;

constexpr const char* ledger_name = ".bann-files";
constexpr const char* any_hash = "*";

}  // namespace

bool Ledger::is_in(const std::string& directory) {
  return fs::exists(directory + "/" + ledger_name);
}

Ledger::Ledger(std::string directory) : directory_(std::move(directory)) {
  std::ifstream listed(path_of(ledger_name));
  for (std::string hash, name; listed >> hash >> name;) entries_.emplace(file_name(name), hash);
}

void Ledger::add(const File& file) { entries_.emplace(file.name, hash_text(file.bytes)); }

void Ledger::add_unchecked(const std::string& name) { entries_.emplace(name, any_hash); }

bool Ledger::is_foreign(const std::string& name) const {
  return is_taken(path_of(name)) && !lists(name);
}

bool Ledger::is_edited(const std::string& name) const {
  const std::string path = path_of(name);
  if (!fs::is_regular_file(path)) return is_taken(path);
  return !entries_.contains({name, any_hash}) &&
         !entries_.contains({name, hash_text(read_file(path))});
}

std::vector<std::string> Ledger::write(const std::vector<File>& files) {
  // Old and new are both listed meanwhile, so that a kill leaves no file of bann's unknown.
  for (const File& file : files) add(file);
  save();
  std::vector<std::string> told;
  for (const File& file : files) {
    if (is_edited(file.name)) told.push_back(set_aside(directory_, path_of(file.name)));
    write_file(path_of(file.name), file.bytes);
    erase(file.name);
    add(file);
  }
  save();
  return told;
}

void Ledger::remove_tables_but(const std::vector<std::string>& kept) {
  for (const auto& [name, hash] : std::set(entries_)) {
    if (!name.ends_with(".csv") || std::ranges::count(kept, name) > 0) continue;
    if (!is_edited(name)) fs::remove(path_of(name));
    if (!is_taken(path_of(name))) erase(name);
  }
  save();
}

void Ledger::save() const {
  std::string text;
  for (const auto& [name, hash] : entries_) text += fmt::format("{} {}\n", hash, name);
  write_file(path_of(ledger_name), text);
}

bool Ledger::lists(const std::string& name) const {
  return std::ranges::count(entries_, name, &Entry::first) > 0;
}

void Ledger::erase(const std::string& name) {
  std::erase_if(entries_, [&](const Entry& entry) { return entry.first == name; });
}

std::string place_for_outdated(const std::string& directory, const std::string& name) {
  fs::create_directories(directory + "/outdated");
  for (int copy = 1;; ++copy) {
    std::string place = fmt::format("{}/outdated/{}.{}", directory, name, copy);
    if (!is_taken(place)) return place;
  }
}

std::string set_aside(const std::string& directory, const std::string& path) {
  const std::string place = place_for_outdated(directory, fs::path(path).filename());
  fs::rename(path, place);
  return fmt::format("{} was not as bann wrote it, so it is kept as {}.", path, place);
}

bool is_taken(const std::string& path) {
  std::error_code absent;
  return fs::exists(fs::symlink_status(path, absent));
}

}  // namespace bann
