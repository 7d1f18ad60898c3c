// bann plugin check
#include <fmt/core.h>

#include <filesystem>

#include "bann/check.hpp"
#include "bann/error.hpp"
#include "bann/text.hpp"
#include "command.hpp"
#include "terminal.hpp"

namespace bann::app {
namespace {

namespace fs = std::filesystem;

/// The methods that a word stands for: those of a folder or library, or else those of that name.
std::vector<const Method*> methods_for(const std::string& word, Registry& registry,
                                       const Arguments& arguments) {
  const std::size_t known = registry.methods().size();
  const std::string path = fs::exists(word) ? word : "build/" + word + ".so";
  if (fs::exists(path)) registry.load(path);
  const bool loaded = registry.methods().size() > known;

  std::vector<const Method*> methods;
  std::vector<std::string> names;
  for (std::size_t i = 0; i < registry.methods().size(); ++i) {
    const Method& method = registry.methods()[i];
    if (arguments.has("kind") && method.kind != kind_named(arguments.text("kind"))) continue;
    names.push_back(method.name);
    if (loaded ? i >= known : method.name == word) methods.push_back(&method);
  }
  if (!methods.empty()) return methods;

  std::string message =
      fs::is_directory(word)
          ? fmt::format("no new method was loaded from {0}: has `bann plugin build {0}` been run?",
                        shell_word(word))
          : fmt::format("no method is named '{}'{}", word, suggest(word, names));
  for (const std::string& problem : registry.problems()) message += "\n" + problem;
  throw InputError(message);
}

void print_finding(const std::string& test, const CheckFinding& finding) {
  fmt::print("{:<7}{:<42} {}\n", finding.word(), test, finding.figure);
  if (finding.outcome == CheckFinding::Outcome::fail)
    fmt::print("{:<9}likely cause: {}\n", "", finding.cause);
  std::fflush(stdout);
}

int run_check(const Arguments& arguments) {
  const CheckOptions options{arguments.all("set"), arguments.text("problems"),
                             arguments.count("seed", 1), arguments.count("effort", 1),
                             print_finding};
  Registry registry = Registry::installed();
  for (const std::string& path : arguments.all("plugins")) registry.load(path);
  const std::vector<const Method*> methods =
      methods_for(arguments.positional.front(), registry, arguments);
  print_remarks(registry.problems());
  bool passed = true;
  for (const Method* method : methods) {
    if (method != methods.front()) fmt::print("\n");
    const CheckVerdict verdict = check_method(registry, *method, options);
    fmt::print("{}\n", verdict.text);
    passed = verdict.passed && passed;
  }
  return passed ? done : failed;
}

}  // namespace

Command plugin_check_command() {
  return {.name = "plugin check",
          .usage = "METHOD",
          .summary = "test whether a method, or each one in a plugin's folder, is correct",
          .flags = {{"set", "KEY=VALUE", "an option of the method"},
                    {"kind", "KIND", "which to check, where kinds share the name"},
                    {"plugins", "DIR", "another folder to load plugins from"},
                    {"seed", "N", "of the simulations (default 1)"},
                    {"effort", "N", "times as many replicates, to find smaller faults"},
                    {"problems", "FILE", "test problems in place of share/bann/checks.toml"}},
          .run = run_check};
}

}  // namespace bann::app
