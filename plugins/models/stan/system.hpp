// What compiling a program asks of the operating system.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace bann::stan {

/// Throws InputError if the file cannot be read.
std::string contents(const std::filesystem::path& file);

struct Output {
  bool succeeded = false;
  std::string out;
  std::string error;
};
/// Runs a program in `folder`, with no shell, and waits for it.
Output execute(std::vector<std::string> words, const std::filesystem::path& folder);

/// Waits until no other process or thread holds this file. The system frees it if its holder dies.
/// On a file system with no locks it is always granted.
class FileLock {
 public:
  explicit FileLock(const std::filesystem::path& file);
  FileLock(const FileLock&) = delete;
  FileLock& operator=(const FileLock&) = delete;
  ~FileLock();

 private:
  int file_;
};

/// A new folder within another, removed at the end.
class ScratchFolder {
 public:
  explicit ScratchFolder(const std::filesystem::path& parent);
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder();
  const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
};

}  // namespace bann::stan
