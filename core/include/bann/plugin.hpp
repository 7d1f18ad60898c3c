#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "bann/error.hpp"
#include "bann/registry.hpp"

namespace bann {

/// Raised whenever a plugin must be rebuilt.
inline constexpr std::uint32_t api_version = 4;

/// Tells apart standard libraries, and modes of one, whose containers cannot be exchanged.
inline constexpr std::uint32_t library_abi =
#ifdef _LIBCPP_VERSION
    (1U << 16U) |
#endif
    (sizeof(std::string) << 8U) | sizeof(std::vector<int>);

/// What a plugin's one C entry point returns. It is checked before any C++ is called.
struct PluginRecord {
  std::uint32_t api_version;
  std::uint32_t library_abi;
  void (*declare)(Registry& registry);
};

}  // namespace bann

/// Opens the function in which a library declares its methods:
///
///     BANN_PLUGIN(registry) { registry.add<MySampler>({.name = "mine", .summary = "…"}); }
// NOLINTBEGIN(bugprone-macro-parentheses,misc-use-anonymous-namespace)
#define BANN_PLUGIN(registry)                                                              \
  static void bann_declare(::bann::Registry&);                                             \
  extern "C" [[gnu::visibility("default")]] const ::bann::PluginRecord* bann_plugin() {    \
    static constexpr ::bann::PluginRecord record{::bann::api_version, ::bann::library_abi, \
                                                 &bann_declare};                           \
    return &record;                                                                        \
  }                                                                                        \
  static void bann_declare(::bann::Registry& registry)
// NOLINTEND(bugprone-macro-parentheses,misc-use-anonymous-namespace)
