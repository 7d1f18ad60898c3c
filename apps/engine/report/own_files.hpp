// Files of one type that a report writes in a folder, beside any of the user's.
#pragma once

#include <filesystem>
#include <set>
#include <string>
#include <string_view>

namespace bann::report {

class OwnFiles {
 public:
  /// A file is the report's if it starts with `opening`.
  OwnFiles(std::filesystem::path folder, std::string extension, std::string_view opening)
      : folder_(std::move(folder)), extension_(std::move(extension)), opening_(opening) {}

  /// Under `within`, which is empty or ends in a slash. A name that is taken gets a number.
  void write(const std::string& within, const std::string& name, const std::string& text);
  /// An earlier report's file would pass for a current one.
  void remove_stale() const;

 private:
  bool is_users(const std::string& name) const;

  std::filesystem::path folder_;
  std::string extension_;
  std::string_view opening_;
  std::set<std::string> written_;
};

}  // namespace bann::report
