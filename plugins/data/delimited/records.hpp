// Bytes as text, text as lines, and lines as cells.
#pragma once

#include <string_view>

#include "settings.hpp"

namespace bann::delimited {

struct Text {
  std::string utf8;
  std::string encoding;
};
Text decode(std::string_view bytes, const Settings& settings);

struct Record {
  std::size_t line = 0;
  std::size_t last_line = 0;  ///< later than `line` if a quoted cell runs on
  std::string_view text;      ///< of its first line
  std::vector<std::string> cells;
  bool marked = false;  ///< it begins with the comment mark

  std::string_view cell(std::size_t c) const {
    return c < cells.size() ? std::string_view(cells[c]) : "";
  }
  /// It has nothing but delimiters, or rules a line across the table.
  bool blank() const;
};

class Records {
 public:
  /// Keep `text` while the records live.
  Records(std::string_view text, const Settings& settings, char delimiter)
      : rest_(text), settings_(settings), delimiter_(delimiter) {}

  bool next(Record& record);

 private:
  bool take_quoted(std::string_view& rest, std::string& cell, Record& record);
  bool padding(char c) const { return c == ' ' || (c == '\t' && delimiter_ != '\t'); }

  std::string_view rest_;
  const Settings& settings_;
  char delimiter_;
  std::size_t line_ = 0;
};

inline bool is_digit(char c) { return c >= '0' && c <= '9'; }
inline bool is_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }
inline bool is_ascii(std::string_view text) {
  return std::ranges::all_of(text, [](unsigned char c) { return c < 128; });
}
inline bool is_whole(double x) { return x == std::floor(x); }
/// Where `item` first stands, or else the size of the range.
std::size_t place_of(const auto& range, const auto& item) {
  return std::ranges::find(range, item) - range.begin();
}
bool includes(const auto& range, const auto& item) { return place_of(range, item) < range.size(); }
/// Without spaces, tabs and no-break spaces at either end.
std::string_view trimmed(std::string_view text);
std::string lower_case(std::string_view text);
/// A number or a date in ASCII, if it has full-width digits or typographic spaces and signs.
std::string in_ascii(const std::string& cell);
/// The runs of letters in lower case, also cut where a capital follows a small letter.
std::vector<std::string> words_of(std::string_view text);
/// Whether `word` is in a list that has a space before and after each of its words.
bool among(std::string_view word, std::string_view list);
/// In quotes, cut short and without control characters, for a message.
std::string shown(std::string_view text);

}  // namespace bann::delimited
