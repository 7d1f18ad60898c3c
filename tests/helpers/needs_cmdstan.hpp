// For tests that need the CmdStan which the variable CMDSTAN names.
#pragma once

#include <cstdlib>
#include <string>

#include "skips.hpp"

namespace bann::test {

inline std::string cmdstan_folder() {
  const char* folder = std::getenv("CMDSTAN");
  return folder != nullptr ? folder : "$CMDSTAN";
}

inline boost::unit_test::precondition needs_cmdstan() {
  return needs_file(cmdstan_folder() + "/bin/stanc");
}

/// Keeps compiled programs in the build folder, and out of the user's cache.
struct BuildCache {
  BuildCache() { setenv("XDG_CACHE_HOME", build_path("cache").c_str(), 1); }
};

}  // namespace bann::test
