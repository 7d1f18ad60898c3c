// bann plugin check
#include <fmt/core.h>

#include <filesystem>

#include "bann/error.hpp"
#include "bann/text.hpp"
#include "bann/version.hpp"
#include "check/check.hpp"
#include "commands.hpp"
#include "terminal.hpp"

namespace bann::app {
namespace {

namespace fs = std::filesystem;

Value options_from(const std::vector<std::string>& assignments) {
  Value options = Value::table();
  for (const std::string& assignment : assignments) {
    const std::size_t equals = assignment.find('=');
    if (equals == std::string::npos) {
      throw InputError(fmt::format("--set {}: write it as KEY=VALUE", assignment));
    }
    const std::string key = assignment.substr(0, equals);
    Value value = assignment.substr(equals + 1);
    try {
      value = Value(Value::parse("value = " + value.text(), "--set " + key)["value"]);
    } catch (const InputError&) {  // NOLINT(bugprone-empty-catch): what is not TOML is a string
    }
    value.place = "--set " + key;
    value.folder = fs::current_path().string();
    options.set(key, value);
  }
  return options;
}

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

void check_by_kind(check::Subject& subject) {
  switch (subject.method.kind) {
    case Kind::model:
      return check::check_model(subject);
    case Kind::likelihood:
      return check::check_likelihood(subject);
    case Kind::prior:
      return check::check_prior(subject);
    case Kind::initialiser:
      return check::check_initialiser(subject);
    case Kind::sampler:
      return check::check_sampler(subject);
    case Kind::annealing:
      return check::check_annealing(subject);
    case Kind::evidence:
      return check::check_estimator(subject);
    case Kind::diagnostic:
      return check::check_diagnostic(subject);
    case Kind::data:
      return check::check_data_source(subject);
  }
}

int run_check(const Arguments& arguments) {
  const std::string file =
      arguments.text("problems", installation_prefix() + "/share/bann/checks.toml");
  const Value problems = Value::parse(read_file(file), file);
  const Value options = options_from(arguments.all("set"));
  Registry registry = Registry::installed();
  for (const std::string& path : arguments.all("plugins")) registry.load(path);
  const std::vector<const Method*> methods =
      methods_for(arguments.positional.front(), registry, arguments);
  print_problems(registry);
  for (const Method* method : methods) {
    const Options validated(options, method->options, method->name);
  }
  check::add_altered_model(registry, problems["altered_model"]);

  bool passed = true;
  for (const Method* method : methods) {
    if (method != methods.front()) fmt::print("\n");
    check::Subject subject(registry, *method, options, arguments.count("seed", 1));
    subject.problems = problems[name_of(method->kind)];
    subject.effort = arguments.count("effort", 1);
    check_by_kind(subject);
    passed = subject.conclude() && passed;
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
