// What the user may say about a file, and the limits on one.
#pragma once

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "bann/error.hpp"
#include "bann/value.hpp"

namespace bann::delimited {

inline constexpr std::uint64_t largest_file = (std::uint64_t{1} << 31U) - 1;
inline constexpr std::size_t longest_line = std::size_t{1} << 20U;
inline constexpr std::size_t most_columns = 4096;
inline constexpr std::size_t most_cells = 500'000'000;
inline constexpr std::size_t longest_shown = 60;  ///< of a cell or a line, in a message
inline constexpr double day_length = 86'400;
inline constexpr std::size_t none = ~std::size_t{0};

enum class DateOrder : std::uint8_t { year_first, day_first, month_first };
inline const std::vector<std::string> date_orders{"year-first", "day-first", "month-first"};

/// Whatever is not set is told from the file.
struct Settings {
  std::string source;  ///< the file's name in messages
  std::string encoding;
  char delimiter = 0;                 ///< ' ' stands for any run of spaces and tabs
  char decimal = 0;                   ///< '.' or ','
  std::optional<std::size_t> header;  ///< its line; 0 for none
  std::size_t first_line = 0;         ///< of the data
  std::string comment = "#";
  std::vector<std::string> columns;
  std::optional<std::vector<std::string>> date;  ///< empty for a table without dates
  std::string date_format;
  std::optional<DateOrder> date_order;
  int earliest_year = 0;
  std::string zone;
  std::vector<double> missing_numbers;
  std::vector<std::string> missing_words;
  std::vector<double> genuine;
  /// How the training file was read. It settles only what this file leaves open.
  Value like;

  std::string like_text(const char* key) const { return like.has(key) ? like[key].text() : ""; }
  std::vector<std::string> like_texts(const char* key) const {
    if (like[key].is(Value::Type::text)) return {like[key].text()};
    std::vector<std::string> texts;
    for (const Value& item : like[key].items()) texts.push_back(item.text());
    return texts;
  }
  /// "flow.csv:3: message", or without the line if that is 0.
  template <class... Parts>
  std::string at(std::size_t line, fmt::format_string<Parts...> message, Parts&&... parts) const {
    return source + (line == 0 ? "" : ":" + std::to_string(line)) + ": " +
           fmt::format(message, std::forward<Parts>(parts)...);
  }
  template <class... Parts>
  [[noreturn]] void fail(std::size_t line, fmt::format_string<Parts...> message,
                         Parts&&... parts) const {
    throw InputError(at(line, message, std::forward<Parts>(parts)...));
  }
};

/// As the key `delimiter` spells it.
inline std::string delimiter_name(char delimiter) {
  return delimiter == '\t' ? "tab" : (delimiter == ' ' ? "space" : std::string{delimiter});
}

}  // namespace bann::delimited
