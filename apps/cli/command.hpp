// The program's commands, and the parsing of their arguments.
#pragma once

#include <map>
#include <string>
#include <vector>

namespace bann::app {

enum ExitStatus : unsigned char { done = 0, failed = 1, bad_input = 2, interrupted = 130 };

struct Flag {
  std::string name;   ///< without its dashes
  std::string value;  ///< what it takes, as in "DIR"; empty for a switch
  std::string help;
};

struct Arguments {
  std::vector<std::string> positional;
  std::map<std::string, std::vector<std::string>> flags;

  bool has(const std::string& flag) const { return flags.contains(flag); }
  /// The last value given.
  std::string text(const std::string& flag, const std::string& fallback = "") const;
  std::vector<std::string> all(const std::string& flag) const;
  /// Throws InputError unless it is a whole number of at least 1.
  std::size_t count(const std::string& flag, std::size_t fallback) const;
};

struct Command {
  std::string name;  ///< one word, or two: "plugin new"
  /// Its positional arguments: "[KIND]" is optional, and "DATA..." is one or more.
  std::string usage;
  std::string summary;
  std::vector<Flag> flags;
  /// Throws InputError for bad input. Results go to standard output, the rest to standard error.
  int (*run)(const Arguments& arguments) = nullptr;
};

Command init_command();
Command data_command();
Command predict_command();
Command run_command();
Command report_command();
Command export_command();
Command list_command();
Command describe_command();
Command bench_command();
Command bench_floor_command();
Command bench_gradient_command();
Command plugin_new_command();
Command plugin_build_command();
Command plugin_check_command();

/// Runs the command that `words` name and returns the exit status.
int dispatch(const std::vector<Command>& commands, const std::vector<std::string>& words);
/// The same with all of bann's commands.
int run_program(const std::vector<std::string>& words);

}  // namespace bann::app
