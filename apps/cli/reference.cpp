// The method reference, made from the declarations.
#include <fmt/core.h>

#include <algorithm>
#include <string_view>

#include "terminal.hpp"

namespace bann::app {
namespace {

/// So that formulae are not taken for markup. Code between backticks stays as it is.
std::string escaped(const std::string& text) {
  std::string out;
  bool code = false;
  for (const char c : text) {
    code = code != (c == '`');
    if (!code && std::string_view("*<|\\").find(c) != std::string_view::npos) out += '\\';
    out += c;
  }
  return out;
}

std::string options_table(const Method& method) {
  std::string text = "\n| option | default | takes | meaning |\n|---|---|---|---|\n";
  for (const Option& option : method.options) {
    std::string fallback = option.is_required ? "required" : "";
    if (!option.fallback.empty()) fallback = "`" + option.fallback.toml() + "`";
    text += fmt::format("| `{}` | {} | {} | {} |\n", option.name, fallback,
                        escaped(option.expects()), escaped(option.help));
  }
  return text;
}

}  // namespace

std::string markdown_of(const Method& method) {
  std::string text = fmt::format("### {} `{}`\n\n", name_of(method.kind), method.name) +
                     wrapped("", escaped(method.summary) + ".");
  if (!method.details.empty()) text += "\n" + wrapped("", escaped(method.details));
  if (!method.approximate.empty()) {
    text += "\n" + wrapped("", "**Approximate:** " + escaped(method.approximate));
  }
  if (!method.options.empty()) text += options_table(method);
  const Value defaults = Value::parse(method.defaults);
  if (!defaults.keys().empty()) text += "\nWith it, an experiment's defaults are:\n\n";
  for (const std::string& key : defaults.keys()) {
    text += fmt::format("- `{} = {}`\n", key, defaults[key].toml());
  }
  return text;
}

std::string reference_page(const Registry& registry) {
  std::string index =
      "# Methods\n\n"
      "Generated from the methods' declarations by `./dev reference`; edit those, not this page.\n"
      "`bann describe METHOD` prints one entry.\n\n"
      "| kind | methods |\n|---|---|\n";
  std::string sections;
  for (int k = 0; k < kind_count; ++k) {
    const auto kind = static_cast<Kind>(k);
    std::vector<const Method*> methods;
    for (const Method& method : registry.methods()) {
      if (method.kind == kind) methods.push_back(&method);
    }
    std::ranges::sort(methods, {}, &Method::name);
    std::string links;
    sections += fmt::format("\n## {}\n", name_of(kind));
    if (const Value& choices = registry.defaults()["auto"][name_of(kind)]; !choices.empty()) {
      sections += fmt::format("\n`auto` is the first of `{}` that does not refuse the problem.\n",
                              choices.toml());
    }
    for (const Method* method : methods) {
      links +=
          fmt::format("{0}[{1}](#{2}-{1})", links.empty() ? "" : ", ", method->name, name_of(kind));
      sections += "\n" + markdown_of(*method);
    }
    index += fmt::format("| {} | {} |\n", name_of(kind), links);
  }
  return index + sections;
}

}  // namespace bann::app
