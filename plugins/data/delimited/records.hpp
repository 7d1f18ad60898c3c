// Text split into lines, and lines into cells.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "settings.hpp"

namespace bann::delimited {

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
/// Without spaces, tabs and no-break spaces at either end.
std::string_view trimmed(std::string_view text);
std::string lower_case(std::string_view text);
/// The runs of letters in lower case, also cut where a capital follows a small letter.
std::vector<std::string> words_of(std::string_view text);
/// Whether `word` is in a list that has a space before and after each of its words.
bool among(std::string_view word, std::string_view list);
/// In quotes, cut short and without control characters, for a message.
std::string shown(std::string_view text);

}  // namespace bann::delimited
