#include "store/lock.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <chrono>
#include <system_error>
#include <thread>

#include "bann/error.hpp"
#include "bann/hash.hpp"

namespace bann {

Lock Lock::study(const std::string& directory, bool shared) {
  return {directory, 0, shared,
          "another bann is working in " + directory + "; wait for it, or choose another --out"};
}

Lock Lock::tables(const std::string& directory) { return {directory, 1, false, ""}; }

Lock Lock::run(const std::string& directory, const std::string& name) {
  return {directory, static_cast<std::int64_t>(hash_bytes(name) >> 34U) + 2, false,
          "another bann is working on " + name + "; give every shard the same N"};
}

Lock::Lock(const std::string& directory, std::int64_t byte, bool shared, const std::string& busy)
    : file_(open((directory + "/.lock").c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666)) {
  if (file_ < 0) {
    throw InputError("cannot write in " + directory + ": " +
                     std::generic_category().message(errno));
  }
  struct flock range{};
  range.l_type = shared ? F_RDLCK : F_WRLCK;
  range.l_start = byte;
  range.l_len = 1;
  // The workers of a command that has just been killed take a moment to follow it.
  constexpr int patience = 100;
  for (int tries = 0; fcntl(file_, F_OFD_SETLK, &range) != 0; ++tries) {
    if (errno != EAGAIN && errno != EACCES && errno != EINTR) return;
    if (tries == patience && !busy.empty()) {
      close(file_);
      throw InputError(busy);
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
  }
}

Lock::~Lock() { close(file_); }

}  // namespace bann
