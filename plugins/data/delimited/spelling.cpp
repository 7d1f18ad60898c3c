#include "spelling.hpp"

#include <date/date.h>
#include <fmt/core.h>

#include <algorithm>
#include <sstream>
#include <vector>

#include "records.hpp"

namespace bann::delimited {
namespace {

constexpr std::size_t longest_stamp = 80;

/// A run of digits, a run of letters or one other character, and what stands for it in a format.
struct Token {
  std::string_view text;
  std::string format;
  std::size_t digits() const { return is_digit(text.front()) ? text.size() : 0; }
};
using Tokens = std::vector<Token>;

Tokens tokens_of(std::string_view text) {
  Tokens tokens;
  while (!text.empty()) {
    const auto run = [&](auto test) { return std::ranges::find_if_not(text, test) - text.begin(); };
    auto length = std::max({run(is_digit), run(is_letter), std::ptrdiff_t{1}});
    if (length == 10 && run(is_digit) == 10) length = 8;  // as in 2019010100:00
    tokens.push_back({text.substr(0, length), std::string(text.substr(0, length))});
    text.remove_prefix(length);
  }
  return tokens;
}

/// Marks a time of day that is written with colons. Returns the token after it, or 0 without one.
std::size_t mark_clock(Tokens& tokens) {
  const auto joined = [&](std::size_t i, std::string_view marks) {
    return i + 1 < tokens.size() && marks.find(tokens[i].text) != marks.npos &&
           tokens[i + 1].digits() > 0;
  };
  for (std::size_t hour = 0; hour < tokens.size(); ++hour) {
    if (tokens[hour].digits() - 1 > 1 || !joined(hour + 1, ":") || tokens[hour + 2].digits() != 2)
      continue;
    tokens[hour].format = "%H";
    tokens[hour + 2].format = "%M";
    std::size_t next = hour + 3;
    if (joined(next, ":")) {
      tokens[next + 1].format = "%S";
      next += 2;
      if (joined(next, ".,")) tokens[next].format = tokens[next + 1].format = "", next += 2;
    }
    const std::size_t half = next + (next < tokens.size() && tokens[next].text == " " ? 1 : 0);
    if (half >= tokens.size() || !among(lower_case(tokens[half].text), " am pm ")) return next;
    tokens[hour].format = "%I";
    tokens[half].format = "%p";
    return half + 1;
  }
  return 0;
}

bool starts_one_of(std::string_view word, std::string_view names) {
  return word.size() >= 3 && is_letter(word.front()) &&
         names.find(' ' + lower_case(word)) != names.npos;
}

bool is_weekday(std::string_view word) {
  return starts_one_of(word, " monday tuesday wednesday thursday friday saturday sunday");
}

/// Leaves out of the format a zone that begins at this token, or after a space there.
void mark_zone(Tokens& tokens, std::size_t first, std::string_view text, Spelling& spelling) {
  const std::size_t start = first + (first < tokens.size() && tokens[first].text == " " ? 1 : 0);
  if (start >= tokens.size() || tokens[start].digits() > 0 || is_month_name(tokens[start].text) ||
      is_weekday(tokens[start].text))
    return;
  const char initial = tokens[start].text.front();
  if (!is_letter(initial) && std::string_view("+-([").find(initial) == text.npos) return;
  // Only the year may follow, as in Tue Jan 1 00:00:00 UTC 2019, or else a date that comes last.
  std::size_t end = start;
  while (end < tokens.size() &&
         (tokens[end].text != " " || end + 1 == tokens.size() || tokens[end + 1].digits() == 0))
    ++end;
  spelling.zone_start = tokens[first].text.data() - text.data();
  for (std::size_t i = first; i < end; ++i) spelling.zone_length += tokens[i].text.size();
  tokens.erase(tokens.begin() + first, tokens.begin() + end);
}

/// The formats of a date's fields in one order, followed by those of a time without colons.
std::vector<std::string> name_fields(const std::vector<Token*>& fields, std::size_t order) {
  std::string shape;  // each field's digits; 0 for the name of a month
  for (const Token* field : fields)
    shape += static_cast<char>('0' + std::min<std::size_t>(field->digits(), 15));
  std::ranges::replace(shape, '1', '2');
  using Form = std::pair<std::string_view, std::array<std::string_view, 3>>;
  const auto always = [](std::string_view s, std::string_view f) { return Form{s, {f, f, f}}; };
  static const std::array forms{always("422", "%Y %m %d"),
                                always("402", "%Y %b %d"),
                                always("204", "%d %b %Y"),
                                always("024", "%b %d %Y"),
                                Form{"224", {"", "%d %m %Y", "%m %d %Y"}},
                                Form{"222", {"%y %m %d", "%d %m %y", "%m %d %y"}},
                                Form{"202", {"%y %b %d", "%d %b %y", ""}},
                                always("022", "%b %d %y"),
                                always("43", "%Y %j"),
                                always("42", "%Y %m"),
                                always("24", "%m %Y"),
                                always("40", "%Y %b"),
                                always("04", "%b %Y"),
                                always("02", "%b %y"),
                                always("8", "%Y%m%d"),
                                always("7", "%Y%j"),
                                always("6", "%Y%m"),
                                always("4", "%Y"),
                                always("<", "%Y%m%d%H%M"),
                                always(">", "%Y%m%d%H%M%S")};
  static const std::array clocks{always("", ""),        always("2", "%H"),
                                 always("22", "%H %M"), always("222", "%H %M %S"),
                                 always("4", "%H%M"),   always("6", "%H%M%S")};
  const auto* form =
      std::ranges::find_if(forms, [&](const Form& f) { return shape.starts_with(f.first); });
  if (form == forms.end() || form->second[order].empty()) return {};
  const auto* clock = std::ranges::find(clocks, shape.substr(form->first.size()), &Form::first);
  const bool daily = form->second[order].find_first_of("dj") != shape.npos;
  if (clock == clocks.end() || (!daily && !clock->first.empty())) return {};
  std::istringstream words(fmt::format("{} {}", form->second[order], clock->second[order]));
  return {std::istream_iterator<std::string>(words), {}};
}

}  // namespace

bool is_month_name(std::string_view word) {
  return starts_one_of(
      word,
      " january february march april may june july august september october november december");
}

std::optional<Spelling> spelling_of(std::string_view text) {
  if (text.size() > longest_stamp || std::ranges::none_of(text, is_digit)) return {};
  Tokens tokens = tokens_of(text);
  Spelling spelling;
  const bool compact = tokens.size() > 3 && tokens[0].digits() == 8 && tokens[1].text == "T" &&
                       tokens[2].digits() > 2;
  const std::size_t after_clock = compact ? 0 : mark_clock(tokens);
  if (compact || after_clock > 0) mark_zone(tokens, compact ? 3 : after_clock, text, spelling);

  std::vector<Token*> fields;
  std::string marks;  // those after the first field
  for (Token& token : tokens) {
    if (token.format != token.text) continue;
    if (token.digits() > 0 || is_month_name(token.text)) {
      fields.push_back(&token);
    } else if (is_weekday(token.text)) {
      token.format = "%a";
    } else if (among(token.text, " - / . , _ : T st nd rd th ") || token.text == " ") {
      if (!fields.empty()) marks += token.text;
    } else {
      return {};
    }
  }
  // 1.5, 2001 04 03 and 1,2,2001 are more likely numbers.
  const bool named = std::ranges::any_of(fields, [](const Token* f) { return f->digits() == 0; });
  if (!named && fields.size() > 1 && fields[0]->digits() < 8) {
    const bool three = fields.size() > 2 && fields[1]->digits() != 3;
    if (!among(marks.substr(0, 1), three ? " - / . _ " : " - / ") ||
        (three && marks.find(marks[0], 1) > 2))
      return {};
  }
  if (!named && after_clock == 0 && marks.find(',') != marks.npos) return {};
  // Jan-19 is a month, as spreadsheets show one, but Jan 19 is a day with no year.
  if (named && fields.size() == 2 && fields[0]->digits() + fields[1]->digits() < 4 && marks != "-")
    return {};

  spelling.dated = !fields.empty();
  for (std::size_t order = 0; order < 3; ++order) {
    const std::vector<std::string> names = name_fields(fields, order);
    if (names.size() != fields.size()) continue;
    for (std::size_t i = 0; i < fields.size(); ++i) fields[i]->format = names[i];
    for (const Token& token : tokens) spelling.formats[order] += token.format;
  }
  if (std::ranges::all_of(spelling.formats, &std::string::empty)) return {};
  return spelling;
}

std::optional<Stamp> read_stamp(std::string text, const std::string& format) {
  namespace time = std::chrono;
  if (format.empty()) return {};
  const auto has = [&](std::string_view letters) {
    return std::ranges::any_of(
        letters, [&](char c) { return format.find(std::string{'%', c}) != format.npos; });
  };
  // The library knows neither Sept nor a decimal comma in seconds.
  if (const auto at = text.find("Sept"); at != text.npos && !is_letter(text[at + 4]))
    text.erase(at + 3, 1);
  if (const auto at = text.rfind(','); at != text.npos && at > 5 && text[at - 3] == ':' &&
                                       text[at - 6] == ':' && is_digit(text[at + 1]))
    text[at] = '.';
  thread_local std::istringstream stream;
  stream.clear();
  stream.str(text);
  date::fields<time::nanoseconds> fields;
  time::minutes offset = time::minutes::max();
  Stamp stamp{.short_year = has("yD")};
  date::from_stream(stream, format.c_str(), fields, &stamp.zone, &offset);
  if (stream.fail() || stream.peek() != EOF) return {};

  stamp.day = time::year(static_cast<int>(fields.ymd.year())) /
              (has("mbBhjFD") ? static_cast<int>(static_cast<unsigned>(fields.ymd.month())) : 1) /
              (has("dejFD") ? static_cast<int>(static_cast<unsigned>(fields.ymd.day())) : 1);
  stamp.timed = fields.has_tod;
  stamp.seconds =
      stamp.timed ? time::round<time::milliseconds>(fields.tod.to_duration()).count() / 1000.0 : 0;
  if (offset != time::minutes::max()) {
    const auto size = std::abs(offset.count());
    stamp.zone = fmt::format("{}{:02}:{:02}", offset.count() < 0 ? '-' : '+', size / 60, size % 60);
  }
  // The library lets minutes run past the hour, and days past the year.
  if (!stamp.day.ok() || stamp.seconds > 86'400 || fields.tod.minutes().count() > 59 ||
      fields.tod.seconds().count() > 59)
    return {};
  const auto is_day_of_year = [&](const Token& token) {
    const auto days = time::sys_days(stamp.day) - time::sys_days(stamp.day.year() / 1 / 1);
    return ("00" + token.format).ends_with(fmt::format("{:03}", days.count() + 1));
  };
  if (has("j") && std::ranges::none_of(tokens_of(text), is_day_of_year)) return {};
  return stamp;
}

std::optional<Stamp> read_stamp(std::string text) {
  const Spelling spelling = spelling_of(text).value_or(Spelling{});
  text.erase(spelling.zone_start, spelling.zone_length);
  for (const std::string& format : spelling.formats) {
    if (auto stamp = read_stamp(text, format)) return stamp;
  }
  return {};
}

}  // namespace bann::delimited
