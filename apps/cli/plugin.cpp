// bann plugin new and bann plugin build
#include <fmt/core.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <boost/algorithm/string/replace.hpp>
#include <cctype>
#include <cerrno>
#include <filesystem>
#include <system_error>

#include "bann/error.hpp"
#include "bann/registry.hpp"
#include "bann/text.hpp"
#include "bann/version.hpp"
#include "command.hpp"

namespace bann::app {
namespace {

namespace fs = std::filesystem;

void require_free_name(Kind kind, const std::string& name) {
  const auto letter = [](char c) { return c >= 'a' && c <= 'z'; };
  const auto allowed = [&](char c) {
    return letter(c) || (c >= '0' && c <= '9') || c == '-' || c == '_';
  };
  if (name.empty() || !letter(name.front()) || !std::ranges::all_of(name, allowed)) {
    throw InputError(fmt::format(
        "'{}' cannot name a method: use lower-case letters, digits, - and _, from a letter", name));
  }
  // "auto" is the core's; CMake keeps the others for targets of its own.
  for (const char* reserved : {"auto", "all", "clean", "help", "install", "preinstall"}) {
    if (name == reserved)
      throw InputError(fmt::format("'{}' is reserved: choose another name", name));
  }
  const Registry registry = Registry::installed();
  for (const Method& method : registry.methods()) {
    if (method.kind == kind && method.name == name) {
      throw InputError(fmt::format("there is already a {} named '{}', in {}: choose another name",
                                   name_of(kind), name, method.library));
    }
  }
  if (fs::exists(name)) {
    throw InputError(fmt::format("{} already exists: remove it, or choose another name", name));
  }
}

/// "slice-walk" gives SliceWalkSampler: the kind keeps it apart from the interfaces' own names.
std::string class_name(const std::string& name, Kind kind) {
  std::string result;
  bool first = true;
  for (const char c : fmt::format("{}-{}", name, name_of(kind))) {
    const bool separator = c == '-' || c == '_';
    if (!separator) result += first ? static_cast<char>(std::toupper(c)) : c;
    first = separator;
  }
  return result;
}

int run_new(const Arguments& arguments) {
  const Kind kind = kind_named(arguments.positional[0]);
  const std::string& name = arguments.positional[1];
  require_free_name(kind, name);
  const bool discrete = arguments.has("discrete");
  if (discrete && kind != Kind::likelihood) throw InputError("--discrete is for a likelihood");
  const auto copy = [&](const std::string& from, const std::string& to) {
    std::string text = read_file(installation_prefix() + "/share/bann/templates/" + from);
    boost::replace_all(text, "my-method", name);
    boost::replace_all(text, "MyMethod", class_name(name, kind));
    write_file(name + "/" + to, text);
  };
  const std::string stem = discrete ? "discrete-likelihood" : name_of(kind);
  copy(stem + ".cpp", name + ".cpp");
  copy(stem + ".toml", name + ".toml");
  if (discrete) copy("counts.csv", "counts.csv");
  copy("CMakeLists.txt", "CMakeLists.txt");
  fmt::print(
      "Your {0} is {1}/{1}.cpp. It works as it is:\n\n"
      "  bann plugin build {1}\n  bann plugin check {1}\n  bann run {1}/{1}.toml\n",
      name_of(kind), name);
  return done;
}

/// Runs CMake with no shell, and with its output on standard error. True if it succeeds.
bool cmake(std::vector<std::string> words) {
  words.insert(words.begin(), "cmake");
  std::vector<char*> argv(words.size() + 1);
  std::ranges::transform(words, argv.begin(), [](std::string& word) { return word.data(); });
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, STDERR_FILENO, STDOUT_FILENO);
  pid_t child = 0;
  const int error = posix_spawnp(&child, "cmake", &actions, nullptr, argv.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) {
    throw std::runtime_error(
        fmt::format("cannot run cmake ({}): install CMake 3.25 or later, make and a C++20 compiler",
                    std::generic_category().message(error)));
  }
  int status = 0;
  while (waitpid(child, &status, 0) < 0) {
    if (errno != EINTR) return false;
  }
  check_interrupt();
  return WIFEXITED(status) && WEXITSTATUS(status) == 0;
}

int run_build(const Arguments& arguments) {
  const fs::path folder = arguments.positional[0];
  if (!fs::exists(folder / "CMakeLists.txt")) {
    throw InputError(
        fmt::format("{} has no CMakeLists.txt: name a folder that `bann plugin new` made",
                    shell_word(folder.string())));
  }
  const std::string package = installation_prefix() + "/lib/cmake/bann";
  const fs::path build = fs::absolute(folder / "build");
  // Afresh, since the folder or bann may have moved, and no earlier flag should linger.
  std::vector<std::string> configure{"--fresh",
                                     "--log-level=WARNING",
                                     "-S" + fs::absolute(folder).string(),
                                     "-B" + build.string(),
                                     "-Dbann_DIR=" + package,
                                     "-DBANN_EXTRA_FLAGS=" + arguments.text("flags"),
                                     "-DCMAKE_TOOLCHAIN_FILE=" + package + "/host.cmake"};
  if (arguments.has("debug")) configure.emplace_back("-DCMAKE_BUILD_TYPE=Debug");
  if (!cmake(configure) || !cmake({"--build", build.string()})) return failed;

  Registry registry = Registry::installed();
  const std::size_t methods = registry.methods().size();
  const std::size_t problems = registry.problems().size();
  registry.load(build.string());
  for (std::size_t i = methods; i < registry.methods().size(); ++i) {
    const Method& method = registry.methods()[i];
    fmt::print("{} {}: {}\n", name_of(method.kind), method.name, method.library);
  }
  for (std::size_t i = problems; i < registry.problems().size(); ++i) {
    fmt::print(stderr, "{}\n", registry.problems()[i]);
  }
  return registry.problems().size() == problems ? done : failed;
}

}  // namespace

Command plugin_new_command() {
  return {.name = "plugin new",
          .usage = "KIND NAME",
          .summary = "make a folder NAME with a method that works, and an experiment for it",
          .flags = {{"discrete", "", "a likelihood for counts or classes"}},
          .run = run_new};
}

Command plugin_build_command() {
  return {.name = "plugin build",
          .usage = "DIR",
          .summary = "build a plugin with this program's settings, into DIR/build",
          .flags = {{"debug", "", "with symbols and no optimisation"},
                    {"flags", "TEXT", "more compiler flags, as in --flags=-march=native"}},
          .run = run_build};
}

}  // namespace bann::app
