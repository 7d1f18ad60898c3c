#include "bann/toml_limits.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "bann/error.hpp"

namespace bann {
namespace {

/// Each takes some hundreds of bytes once it is read.
constexpr std::size_t most_values = 100'000;

/// The last character of the comment or string that starts at `at`.
std::size_t end_of_text(std::string_view toml, std::size_t at) {
  const char quote = toml[at];
  if (quote == '#') return std::min(toml.find('\n', at), toml.size()) - 1;
  const bool triple = toml.substr(at, 3) == std::string(3, quote);
  const std::string closing(triple ? 3 : 1, quote);
  for (at += closing.size(); at < toml.size() && !toml.substr(at).starts_with(closing); ++at) {
    if (quote == '"' && toml[at] == '\\') ++at;
  }
  // A long string may end in quotes of its own.
  return triple ? std::min(toml.find_first_not_of(quote, at), toml.size()) - 1 : at;
}

}  // namespace

void check_limits(std::string_view toml, const std::string& source) {
  if (toml.size() > most_toml_bytes) {
    throw InputError(fmt::format(
        "{} is over {} MB, too long for an experiment; data go in a file that [data] names", source,
        most_toml_bytes >> 20U));
  }
  std::size_t values = 0;
  std::size_t parts = 1;
  std::size_t brackets = 0;
  for (std::size_t at = 0; at < toml.size(); ++at) {
    const char c = toml[at];
    const auto limit = [&](std::size_t count, std::size_t most, const char* what) {
      if (count <= most) return;
      throw InputError(fmt::format("{}:{}: there are more than {} {}; use fewer", source,
                                   1 + std::ranges::count(toml.substr(0, at), '\n'), most, what));
    };
    if (c == '#' || c == '"' || c == '\'') at = end_of_text(toml, at);
    if (c == '.') limit(++parts, deepest, "parts in this key");
    if (c == '=' || c == ',' || c == '\n') parts = 1;
    if (c == '[' || c == '{') limit(++brackets, deepest, "brackets within one another");
    if ((c == ']' || c == '}') && brackets > 0) --brackets;
    if (c == '=' || c == ',' || c == '[' || c == '.')
      limit(++values, most_values, "keys and values");
  }
}

}  // namespace bann
