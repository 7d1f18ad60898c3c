// The user's CmdStan: it translates a Stan program, and compiles it into a library that is cached.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace bann::stan {

/// 16 hexadecimal digits that tell texts apart.
std::string digest(std::string_view text);

struct Translation {
  std::string code;                          ///< C++
  std::string warnings;                      ///< stanc's
  std::string source;                        ///< the program with what it includes
  std::vector<std::filesystem::path> files;  ///< the program's, then those that it includes
};

/// Every failure is an InputError, with the message of the tool that failed.
class CmdStan {
 public:
  /// The one that CMDSTAN names, or else the active conda environment's, or else the newest in
  /// ~/.cmdstan.
  CmdStan();

  Translation translate(const std::filesystem::path& file) const;
  /// Compiles it unless the cache has it. Of several processes, one compiles and the others wait.
  std::filesystem::path library(const Translation& translation) const;

 private:
  void compile(const Translation& translation, const std::filesystem::path& library) const;

  std::filesystem::path folder_;
};

}  // namespace bann::stan
