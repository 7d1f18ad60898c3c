#include "command.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <boost/program_options/errors.hpp>
#include <boost/program_options/options_description.hpp>
#include <boost/program_options/parsers.hpp>
#include <charconv>
#include <csignal>
#include <sstream>

#include "bann/error.hpp"
#include "bann/value.hpp"
#include "bann/version.hpp"

namespace bann::app {
namespace {

namespace po = boost::program_options;
using Words = std::vector<std::string>;

Words words_of(const std::string& text) {
  Words words;
  std::istringstream stream(text);
  for (std::string word; stream >> word;) words.push_back(word);
  return words;
}

std::string overview(const std::vector<Command>& commands) {
  std::string text = "bann: Bayesian neural networks for scientific data\n\n";
  for (const Command& command : commands) {
    text += fmt::format("  bann {:<26} {}\n", command.name + " " + command.usage, command.summary);
  }
  return text +
         "\n`bann COMMAND --help` lists a command's flags; `bann --version` gives the version.\n";
}

void print_help(const Command& command) {
  fmt::print("usage: bann {} {}{}\n\n{}\n", command.name, command.usage,
             command.flags.empty() ? "" : " [FLAGS]", command.summary);
  if (!command.flags.empty()) fmt::print("\n");
  for (const Flag& flag : command.flags) {
    fmt::print("  --{:<26} {}\n", flag.name + " " + flag.value, flag.help);
  }
}

Arguments parse(const Command& command, const Words& words) {
  po::options_description declared;
  Words names{"--help"};
  declared.add_options()("help,h", "");
  for (const Flag& flag : command.flags) {
    declared.add_options()(flag.name.c_str(), new po::untyped_value(flag.value.empty()), "");
    names.push_back("--" + flag.name);
  }
  Arguments arguments;
  try {
    const int style = po::command_line_style::unix_style ^ po::command_line_style::allow_guessing;
    for (const auto& option :
         po::command_line_parser(words).options(declared).style(style).run().options) {
      Words& values =
          option.string_key.empty() ? arguments.positional : arguments.flags[option.string_key];
      values.insert(values.end(), option.value.begin(), option.value.end());
    }
  } catch (const po::unknown_option& error) {
    throw InputError(error.what() + suggest(error.get_option_name(), names));
  } catch (const po::error& error) {
    throw InputError(error.what());
  }
  return arguments;
}

int run(const Command& command, const Words& words) {
  const Arguments arguments = parse(command, words);
  if (arguments.has("help")) {
    print_help(command);
    return done;
  }
  const Words usage = words_of(command.usage);
  const auto needed = std::ranges::count_if(usage, [](const auto& word) { return word[0] != '['; });
  const bool endless = command.usage.find("...") != std::string::npos;
  if (std::ssize(arguments.positional) < needed ||
      (!endless && arguments.positional.size() > usage.size())) {
    throw InputError(
        fmt::format("usage: bann {0} {1}; see `bann {0} --help`", command.name, command.usage));
  }
  const int status = command.run(arguments);
  if (std::fflush(stdout) != 0) throw std::runtime_error("cannot write to standard output");
  return status;
}

int choose(const std::vector<Command>& commands, const Words& words) {
  if (words.empty() || words[0] == "--help" || words[0] == "-h" || words[0] == "help") {
    fmt::print(words.empty() ? stderr : stdout, "{}", overview(commands));
    return words.empty() ? bad_input : done;
  }
  if (words[0] == "--version") {
    fmt::print("bann {}{}\n", version(), commit().empty() ? "" : " (" + commit() + ")");
    return done;
  }
  Words names;
  std::vector<Command> family;
  for (const Command& command : commands) {
    const Words name = words_of(command.name);
    if (const auto [end, rest] = std::ranges::mismatch(name, words); end == name.end()) {
      return run(command, {rest, words.end()});
    }
    if (name[0] == words[0]) family.push_back(command);
    if (names.empty() || names.back() != name[0]) names.push_back(name[0]);
  }
  if (!family.empty()) return choose(family, words.back() == "--help" ? Words{"--help"} : Words{});
  throw InputError(fmt::format("there is no command '{}'{}", words[0], suggest(words[0], names)));
}

}  // namespace

std::string Arguments::text(const std::string& flag, const std::string& fallback) const {
  return all(flag).empty() ? fallback : all(flag).back();
}

Words Arguments::all(const std::string& flag) const { return has(flag) ? flags.at(flag) : Words{}; }

std::size_t Arguments::count(const std::string& flag, std::size_t fallback) const {
  if (!has(flag)) return fallback;
  const std::string given = text(flag);
  const char* end = given.data() + given.size();
  std::size_t number = 0;
  if (std::from_chars(given.data(), end, number).ptr != end || number == 0) {
    throw InputError(fmt::format("--{} needs a whole number, at least 1, not '{}'", flag, given));
  }
  return number;
}

int dispatch(const std::vector<Command>& commands, const Words& words) {
  std::signal(SIGXFSZ, SIG_IGN);  // so that a limit on file size is an error like a full disk
  try {
    return choose(commands, words);
  } catch (const InputError& error) {
    fmt::print(stderr, "error: {}\n", error.what());
    return bad_input;
  } catch (const Interrupted&) {
    return interrupted;
  } catch (const std::exception& error) {
    fmt::print(stderr, "error: {}\n", error.what());
    return failed;
  }
}

}  // namespace bann::app
