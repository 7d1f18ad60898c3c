#include "records.hpp"

#include <unicode/uchar.h>
#include <unicode/unistr.h>

namespace bann::delimited {
namespace {

std::string_view take_line(std::string_view& text) {
  const auto ends = [](char c) { return c == '\n' || c == '\r'; };
  const std::string_view line(text.begin(), std::ranges::find_if(text, ends));
  text.remove_prefix(line.size());
  text.remove_prefix(text.starts_with("\r\n") ? 2 : std::min<std::size_t>(text.size(), 1));
  return line == "\x1A" ? "" : line;  // the end-of-file mark of DOS
}

}  // namespace

std::string_view trimmed(std::string_view text) {
  constexpr std::string_view no_break = "\u00A0";
  while (text.starts_with(' ') || text.starts_with('\t') || text.starts_with(no_break))
    text.remove_prefix(text.starts_with(no_break) ? no_break.size() : 1);
  while (text.ends_with(' ') || text.ends_with('\t') || text.ends_with(no_break))
    text.remove_suffix(text.ends_with(no_break) ? no_break.size() : 1);
  return text;
}

std::string in_ascii(const std::string& cell) {
  const auto wide = icu::UnicodeString::fromUTF8(cell);
  std::string plain;
  for (char16_t c : std::u16string_view(wide.getBuffer(), wide.length())) {
    if (c >= u'！' && c <= u'～') c -= u'！' - u'!';
    if (u_isUWhiteSpace(c) != 0) c = ' ';
    if (c == u'−' || c == u'’') c = c == u'−' ? '-' : '\'';
    if (c > u'~') return cell;
    plain += static_cast<char>(c);
  }
  plain = trimmed(plain);
  return plain.find_first_of("0123456789+-.") == 0 ? plain : cell;
}

std::string lower_case(std::string_view text) {
  std::string result(text);
  for (char& c : result) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  return result;
}

std::string shown(std::string_view text) {
  std::size_t length = std::min(text.size(), longest_shown);
  while (length < text.size() && U8_IS_TRAIL(text[length])) ++length;
  std::string result(text.substr(0, length));
  std::ranges::replace_if(result, [](unsigned char c) { return c < ' '; }, ' ');
  return "'" + result + (length < text.size() ? "…'" : "'");
}

std::vector<std::string> words_of(std::string_view text) {
  std::vector<std::string> words;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (!is_letter(text[i])) continue;
    if (i == 0 || !is_letter(text[i - 1]) || (text[i - 1] >= 'a' && text[i] < 'a'))
      words.emplace_back();
    words.back() += lower_case(text.substr(i, 1));
  }
  return words;
}

bool among(std::string_view word, std::string_view list) {
  return word.find(' ') == word.npos && list.find(' ' + std::string(word) + ' ') != list.npos;
}

bool Record::blank() const {
  return std::ranges::all_of(cells, [](const std::string& cell) {
    return cell.find_first_not_of("-=_+|:` ") == cell.npos && (cell.empty() || cell.size() > 2);
  });
}

/// Reads a quoted cell and moves `rest` past it. A quote that is not closed at the end of a cell,
/// within a few lines, is ordinary text.
bool Records::take_quoted(std::string_view& rest, std::string& cell, Record& record) {
  constexpr std::size_t most_lines = 20;
  std::string_view text = rest.substr(1);
  std::string_view later = rest_;
  std::size_t used = 0;
  cell.clear();
  while (true) {
    const std::size_t quote = text.find('"');
    cell += text.substr(0, quote);
    if (quote == std::string_view::npos) {
      if (used++ == most_lines || later.empty() || record.marked) return false;
      text = take_line(later);
      cell += ' ';
      continue;
    }
    text.remove_prefix(quote + 1);
    if (!text.starts_with('"')) break;
    cell += '"';
    text.remove_prefix(1);
  }
  const bool spaced = !text.empty() && padding(text.front());
  while (!text.empty() && padding(text.front())) text.remove_prefix(1);
  if (!text.empty() && !(delimiter_ == ' ' ? spaced : text.front() == delimiter_)) return false;

  cell = std::string(trimmed(cell));
  rest = text;
  rest_ = later;
  record.last_line = line_ += used;
  return true;
}

bool Records::next(Record& record) {
  if (rest_.empty()) return false;
  check_interrupt();
  std::string_view rest = record.text = take_line(rest_);
  record.line = record.last_line = ++line_;
  if (rest.size() > longest_line)
    settings_.fail(line_, "the line passes the limit of 1 MiB; a table has one row a line");
  if (rest.find('\0') != rest.npos) {
    settings_.fail(
        line_,
        "this is not text (it holds a zero byte); save the table as CSV, or name its `encoding`");
  }
  const std::string_view start = trimmed(rest);
  // A spreadsheet's error values begin as comments do.
  record.marked = !settings_.comment.empty() && start.starts_with(settings_.comment) &&
                  !among(start.substr(0, 4), " #N/A #DIV #VAL #REF ");

  const bool ascii = is_ascii(rest);
  std::size_t count = 0;
  while (true) {
    while (!rest.empty() && padding(rest.front())) rest.remove_prefix(1);
    if (delimiter_ == ' ' && rest.empty()) break;
    if (count == most_columns) {
      if (record.marked) break;
      settings_.fail(
          record.line,
          "the line passes the limit of {} columns; a table has one column for each quantity",
          most_columns);
    }
    if (count == record.cells.size()) record.cells.emplace_back();
    std::string& cell = record.cells[count++];
    if (!rest.starts_with('"') || !take_quoted(rest, cell, record)) {
      const auto ends = [&](char c) { return c == delimiter_ || (c == '\t' && delimiter_ == ' '); };
      const std::size_t length = std::ranges::find_if(rest, ends) - rest.begin();
      cell = trimmed(rest.substr(0, length));
      rest.remove_prefix(length);
    }
    if (!ascii) cell = in_ascii(cell);
    if (rest.empty()) break;
    if (delimiter_ != ' ') rest.remove_prefix(1);
  }
  record.cells.resize(count);
  return true;
}

}  // namespace bann::delimited
