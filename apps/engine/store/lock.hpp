#pragma once

#include <cstdint>
#include <string>

namespace bann {

/// A lock on one byte of a results folder's `.lock`. The system frees it when its holder dies, so
/// a killed job leaves nothing to clear. On a file system with no locks it is always granted.
class Lock {
 public:
  /// Shards and ranks share the study; any other command has it alone. Throws InputError if busy.
  static Lock study(const std::string& directory, bool shared);
  /// Held briefly, to write the plan or the tables. Waits.
  static Lock tables(const std::string& directory);
  /// Held while a run is worked on. Throws if busy.
  static Lock run(const std::string& directory, const std::string& name);

  Lock(const Lock&) = delete;
  Lock& operator=(const Lock&) = delete;
  ~Lock();

 private:
  /// Waits without end if `busy`, the message to throw, is empty.
  Lock(const std::string& directory, std::int64_t byte, bool shared, const std::string& busy);
  int file_;
};

}  // namespace bann
