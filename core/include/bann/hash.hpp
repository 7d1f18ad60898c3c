#pragma once

#include <cstdint>
#include <span>
#include <string_view>

namespace bann {

/// The finaliser of SplitMix64: a bijection that spreads every bit.
constexpr std::uint64_t mix(std::uint64_t x) {
  x = (x ^ (x >> 30U)) * 0xbf58476d1ce4e5b9U;
  x = (x ^ (x >> 27U)) * 0x94d049bb133111ebU;
  return x ^ (x >> 31U);
}

/// Part of the store's format, and of every random stream: it must not change.
std::uint64_t hash_bytes(std::string_view bytes);

template <class T>
std::string_view bytes_of(std::span<const T> values) {
  return {reinterpret_cast<const char*>(values.data()), values.size_bytes()};
}

}  // namespace bann
