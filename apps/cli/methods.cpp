// `bann list` and `bann describe`.
#include <fmt/core.h>

#include <algorithm>

#include "bann/error.hpp"
#include "command.hpp"
#include "terminal.hpp"

namespace bann::app {
namespace {

std::string automatic_choices(const Registry& registry, Kind kind) {
  std::string names;
  for (const Value& name : registry.defaults()["auto"][name_of(kind)].items()) {
    names += (names.empty() ? "" : ", else ") + name.text();
  }
  return names;
}

int list(const Arguments& arguments) {
  const Registry registry = Registry::installed();
  print_remarks(registry.problems());
  std::vector<std::vector<std::string>> rows;
  for (int k = 0; k < kind_count; ++k) {
    const auto kind = static_cast<Kind>(k);
    if (!arguments.positional.empty() && kind != kind_named(arguments.positional[0])) continue;
    if (const std::string choices = automatic_choices(registry, kind); !choices.empty()) {
      rows.push_back({name_of(kind), "auto", choices});
    }
    for (const Method& method : registry.methods()) {
      if (method.kind == kind) rows.push_back({name_of(kind), method.name, method.summary});
    }
  }
  fmt::print("{}", aligned(rows));
  return done;
}

std::string description(const Method& method) {
  std::string text =
      wrapped(fmt::format("{} {}: ", name_of(method.kind), method.name), method.summary);
  if (!method.details.empty()) text += "\n" + wrapped("", method.details);
  if (!method.approximate.empty()) text += "\n" + wrapped("Approximate: ", method.approximate);
  if (!method.options.empty()) text += "\n";
  for (const Option& option : method.options) {
    std::string fallback = option.is_required ? " (required)" : "";
    if (!option.fallback.empty()) fallback = " = " + option.fallback.toml();
    text += "  " + option.name + fallback + "\n" +
            wrapped("      ", option.help + " (" + option.expects() + ")");
  }
  const Value defaults = Value::parse(method.defaults);
  for (const auto& key : defaults.keys()) {
    text += fmt::format("{}By default, {} = {}\n", key == defaults.keys()[0] ? "\n" : "", key,
                        defaults[key].toml());
  }
  return text;
}

int describe(const Arguments& arguments) {
  const Registry registry = Registry::installed();
  print_remarks(registry.problems());
  const bool markdown = arguments.has("markdown");
  if (arguments.positional.empty()) {
    if (!markdown) throw InputError("name a method to describe; `bann list` shows them");
    fmt::print("{}", reference_page(registry));
    return done;
  }
  const std::string& name = arguments.positional[0];
  std::vector<std::string> names;
  std::string text;
  for (const Method& method : registry.methods()) {
    names.push_back(method.name);
    if (method.name != name) continue;
    text += (text.empty() ? "" : "\n") + (markdown ? markdown_of(method) : description(method));
  }
  for (int k = 0; name == "auto" && k < kind_count; ++k) {
    const std::string choices = automatic_choices(registry, static_cast<Kind>(k));
    if (!choices.empty())
      text += fmt::format("{} auto: {}\n", name_of(static_cast<Kind>(k)), choices);
  }
  if (text.empty())
    throw InputError(fmt::format("there is no method '{}'{}", name, suggest(name, names)));
  fmt::print("{}", text);
  return done;
}

}  // namespace

Command list_command() {
  return {"list", "[KIND]", "list the methods that are installed", {}, list};
}

Command describe_command() {
  return {"describe",
          "[METHOD]",
          "explain a method and its options",
          {{"markdown", "", "as Markdown; with no METHOD, the whole reference"}},
          describe};
}

}  // namespace bann::app
