#include "bann/version.hpp"

#include <filesystem>

#include "bann/text.hpp"

namespace bann {

std::string version() { return BANN_VERSION; }

std::string commit() {
  const std::string path = installation_prefix() + "/share/bann/commit";
  return std::filesystem::exists(path) ? read_file(path) : "";
}

}  // namespace bann
