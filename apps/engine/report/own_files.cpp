#include "own_files.hpp"

#include <fmt/format.h>

#include <fstream>
#include <vector>

#include "bann/text.hpp"

namespace bann::report {

namespace fs = std::filesystem;

void OwnFiles::write(const std::string& within, const std::string& name, const std::string& text) {
  const std::string stem = within + file_name(name).substr(0, 200);
  std::string path = stem + extension_;
  for (int n = 2; is_users(path) || !written_.insert(path).second; ++n) {
    path = fmt::format("{}-{}{}", stem, n, extension_);
  }
  write_file(folder_ / path, text);
}

bool OwnFiles::is_users(const std::string& name) const {
  const fs::path path = folder_ / name;
  std::string start(opening_.size(), ' ');
  std::ifstream(path).read(start.data(), static_cast<std::streamsize>(start.size()));
  return start != opening_ && fs::exists(fs::symlink_status(path));
}

void OwnFiles::remove_stale() const {
  std::vector<fs::path> stale;
  std::error_code error;
  for (fs::recursive_directory_iterator at(folder_, error), end; at != end; at.increment(error)) {
    const std::string name = at->path().lexically_relative(folder_).generic_string();
    if (name.ends_with(extension_) && !written_.contains(name) && !is_users(name)) {
      stale.push_back(at->path());
    }
  }
  for (const fs::path& path : stale) {
    fs::remove(path, error);
    fs::remove(path.parent_path(), error);  // only if it is now empty
  }
}

}  // namespace bann::report
