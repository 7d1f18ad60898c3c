// Bounds on a TOML text, far above any experiment's, within which reading it takes little time,
// memory and stack.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace bann {

inline constexpr std::size_t most_toml_bytes = std::size_t{4} << 20U;
inline constexpr std::size_t most_keys = 4096;  ///< of one table, which is searched in order
inline constexpr std::size_t deepest = 32;      ///< parts of a key, or brackets within brackets

/// Throws InputError for a text that is too long, has too many values or nests too deeply. It comes
/// before the parser, which would overflow the stack on a key of thousands of parts.
void check_limits(std::string_view toml, const std::string& source);

}  // namespace bann
