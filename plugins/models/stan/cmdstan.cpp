#include "cmdstan.hpp"

#include <fmt/core.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <iomanip>
#include <sstream>
#include <system_error>

#include "bann/error.hpp"
#include "bann/hash.hpp"
#include "bann/installation.hpp"
#include "system.hpp"

namespace bann::stan {
namespace {

namespace fs = std::filesystem;

constexpr const char* how_to_get =
    "Install it with `conda install -c conda-forge cmdstan` and activate that environment, or "
    "build it as https://mc-stan.org/docs/cmdstan-guide/installation.html says and set CMDSTAN to "
    "its folder";

/// Empty if it is not set.
fs::path variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

bool is_built(const fs::path& folder) {
  std::error_code ignored;
  return fs::exists(folder / "makefile", ignored) && fs::exists(folder / "bin/stanc", ignored);
}

fs::path find_cmdstan() {
  if (const fs::path named = variable("CMDSTAN"); !named.empty()) {
    if (is_built(named)) return named;
    throw InputError(fmt::format(
        "CMDSTAN is {}, which has no CmdStan with a bin/stanc. If it has the source, run `make "
        "build` there. Otherwise CmdStan is needed. {}",
        named.string(), how_to_get));
  }
  const fs::path conda = variable("CONDA_PREFIX");
  if (!conda.empty() && is_built(conda / "bin/cmdstan")) return conda / "bin/cmdstan";
  fs::path newest;
  std::error_code absent;
  for (const fs::path& folder : fs::directory_iterator(variable("HOME") / ".cmdstan", absent)) {
    if (is_built(folder) && strverscmp(folder.c_str(), newest.c_str()) > 0) newest = folder;
  }
  if (!newest.empty()) return newest;
  throw InputError(fmt::format("a Stan program needs CmdStan, and none was found. {}", how_to_get));
}

fs::path wrapper_folder() { return fs::path(installation_prefix()) / "share/bann/stan"; }

fs::path cache_entry(const fs::path& key) {
  fs::path cache = variable("XDG_CACHE_HOME");
  if (cache.empty()) cache = variable("HOME") / ".cache";
  fs::path entry = fs::absolute(cache) / "bann/stan" / key;
  std::error_code error;
  fs::create_directories(entry, error);
  if (!error) return entry;
  throw InputError(fmt::format("cannot make {} ({}); set XDG_CACHE_HOME to a folder of your own",
                               entry.string(), error.message()));
}

/// The last list in what `stanc --info` prints.
std::vector<std::string> included_files(const std::string& info) {
  std::istringstream list(info.substr(info.find('[', info.rfind("\"included_files\"")) + 1));
  std::vector<std::string> files;
  for (char separator = ','; separator == ',' && (list >> std::ws).peek() == '"';) {
    list >> std::quoted(files.emplace_back()) >> separator;
  }
  return files;
}

/// One error in a template can fill many screens.
std::string beginning_of(std::string message) {
  constexpr std::size_t most_characters = 4000;
  if (message.size() > most_characters) message.replace(most_characters, std::string::npos, " …");
  message.erase(message.find_last_not_of('\n') + 1);
  return message;
}

}  // namespace

std::string digest(std::string_view text) { return fmt::format("{:016x}", hash_bytes(text)); }

CmdStan::CmdStan() : folder_(fs::canonical(find_cmdstan())) {}

Translation CmdStan::translate(const fs::path& file) const {
  // No folder's name gets into the code, so that a program can be moved and need no new library.
  const std::string name = file.filename();
  const auto stanc = [&](std::vector<std::string> words) {
    words.insert(words.begin(),
                 {folder_ / "bin/stanc", "--include-paths=.", "--filename-in-msg=" + name});
    words.push_back("./" + name);
    Output output = execute(std::move(words), file.parent_path());
    if (output.succeeded) return output;
    throw InputError(
        fmt::format("Stan cannot compile {}:\n{}", file.string(), beginning_of(output.error)));
  };
  const Output code = stanc({"--name=bann_model", "--print-cpp", "--o=/dev/null"});
  Translation translation{.code = code.out,
                          .warnings = code.error,
                          .source = stanc({"--auto-format", "--canonicalize=includes"}).out,
                          .files = {file}};
  if (contents(file).find("#include") == std::string::npos) return translation;
  for (const std::string& included : included_files(stanc({"--info"}).out)) {
    translation.files.push_back(file.parent_path() / included);
  }
  return translation;
}

fs::path CmdStan::library(const Translation& translation) const {
  std::string inputs = folder_;
  if (fs::exists(folder_ / "make/local")) inputs += contents(folder_ / "make/local");
  for (const char* name : {"interface.hpp", "json.hpp", "wrapper.hpp", "library.mk"}) {
    inputs += contents(wrapper_folder() / name);
  }
  const fs::path entry = cache_entry(fs::path(digest(inputs)) / digest(translation.code));
  fs::path library = entry / "library.so";
  if (fs::exists(library)) return library;
  fmt::print(stderr, "{}Compiling {} with {}. This is done once, and may take a minute.\n",
             translation.warnings, translation.files.front().filename().string(), folder_.string());
  const FileLock lock(entry / "lock");
  if (!fs::exists(library)) compile(translation, library);
  return library;
}

void CmdStan::compile(const Translation& translation, const fs::path& library) const {
  const ScratchFolder work(library.parent_path());
  std::ofstream(work.path() / "translated.hpp") << translation.code;
  const fs::path condas_make = folder_.parent_path() / "make";
  // A make that runs bann must not pass its own flags on.
  const Output made = execute({"env", "MAKEFLAGS=", "WORK=" + work.path().string(),
                               "SHARED=" + library.parent_path().parent_path().string(),
                               "WRAPPER=" + wrapper_folder().string(),
                               fs::is_regular_file(condas_make) ? condas_make : "make", "--silent",
                               "--file", wrapper_folder() / "library.mk"},
                              folder_);
  if (!made.succeeded) {
    throw InputError(fmt::format(
        "the CmdStan in {} cannot compile {}. It needs make and a C++ compiler; see whether it "
        "builds its own examples. It said:\n{}",
        folder_.string(), translation.files.front().string(), beginning_of(made.error)));
  }
  fs::rename(work.path() / "library.so", library);
}

}  // namespace bann::stan
