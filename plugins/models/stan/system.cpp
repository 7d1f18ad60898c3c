#include "system.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <spawn.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <cstdlib>
#include <fstream>
#include <sstream>
#include <system_error>
#include <thread>

#include "bann/error.hpp"
#include "bann/interrupt.hpp"

namespace bann::stan {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void fail(const std::string& action, int error = errno) {
  throw InputError(fmt::format("cannot {}: {}", action, std::generic_category().message(error)));
}

/// A file in memory, which, unlike a pipe, needs no reader while it is written.
class Capture {
 public:
  Capture() : file_(memfd_create("output", MFD_CLOEXEC)) {
    if (file_ < 0) fail("keep a program's output");
  }
  Capture(const Capture&) = delete;
  Capture& operator=(const Capture&) = delete;
  ~Capture() { close(file_); }

  int file() const { return file_; }
  std::string text() const {
    std::string text(lseek(file_, 0, SEEK_END), '\0');
    if (pread(file_, text.data(), text.size(), 0) < 0) fail("read a program's output");
    return text;
  }

 private:
  int file_;
};

}  // namespace

std::string contents(const fs::path& file) {
  std::ifstream in(file, std::ios::binary);
  if (!in) fail("read " + file.string());
  if (!fs::is_regular_file(file)) throw InputError(file.string() + " is not a file");
  std::ostringstream text;
  text << in.rdbuf();
  return text.str();
}

Output execute(std::vector<std::string> words, const fs::path& folder) {
  std::vector<char*> argv(words.size() + 1);
  std::ranges::transform(words, argv.begin(), [](std::string& word) { return word.data(); });
  const Capture out;
  const Capture error;
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, out.file(), STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, error.file(), STDERR_FILENO);
  posix_spawn_file_actions_addchdir_np(&actions, folder.c_str());
  pid_t child = 0;
  const int failure = posix_spawnp(&child, argv[0], &actions, nullptr, argv.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (failure != 0) fail("run " + words[0], failure);
  int status = 0;
  if (TEMP_FAILURE_RETRY(waitpid(child, &status, 0)) < 0) fail("wait for " + words[0]);
  check_interrupt();
  return {WIFEXITED(status) && WEXITSTATUS(status) == 0, out.text(), error.text()};
}

FileLock::FileLock(const fs::path& file)
    : file_(open(file.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, DEFFILEMODE)) {
  if (file_ < 0) fail("write " + file.string());
  constexpr std::chrono::milliseconds between_looks{100};
  while (flock(file_, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    if (stop_requested()) {
      close(file_);
      throw Interrupted();
    }
    std::this_thread::sleep_for(between_looks);
  }
}

FileLock::~FileLock() {
  flock(file_, LOCK_UN);  // a process forked meanwhile has the file open too
  close(file_);
}

ScratchFolder::ScratchFolder(const fs::path& parent) {
  std::string name = parent / "work-XXXXXX";
  if (mkdtemp(name.data()) == nullptr) fail("write in " + parent.string());
  path_ = name;
}

ScratchFolder::~ScratchFolder() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

}  // namespace bann::stan
