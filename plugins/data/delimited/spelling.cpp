#include "spelling.hpp"

#include <date/date.h>

#include <iterator>
#include <sstream>

namespace bann::delimited {
namespace {

constexpr std::size_t longest_stamp = 80;
constexpr std::ptrdiff_t date_digits = 8;  // of 20010403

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
    if (run(is_digit) == date_digits + 2) length = date_digits;  // as in 2019010100:00
    tokens.push_back({text.substr(0, length), std::string(text.substr(0, length))});
    text.remove_prefix(length);
  }
  return tokens;
}

/// The token at `i`, or the next if that is a space.
std::size_t past_space(const Tokens& tokens, std::size_t i) {
  return i < tokens.size() && tokens[i].text == " " ? i + 1 : i;
}

/// Marks a time of day such as 9:30, 9h30 or 09:30:15.5 PM. Returns the token after it, or else 0.
std::size_t mark_clock(Tokens& tokens) {
  // How many digits follow the token at `i`, if that is one of the marks.
  const auto digits_after = [&](std::size_t i, std::string_view marks) {
    return i + 1 < tokens.size() && among(tokens[i].text, marks) ? tokens[i + 1].digits() : 0;
  };
  for (std::size_t hour = 0; hour < tokens.size(); ++hour) {
    if (tokens[hour].digits() == 0 || tokens[hour].digits() > 2 ||
        digits_after(hour + 1, " : h ") != 2)
      continue;
    tokens[hour].format = "%H";
    tokens[hour + 2].format = "%M";
    std::size_t next = hour + 3;
    if (digits_after(next, " : ") > 0) {
      tokens[next + 1].format = "%S";
      next += 2;
      if (digits_after(next, " . , ") > 0) {  // %S reads the fraction too
        tokens[next].format = tokens[next + 1].format = "";
        next += 2;
      }
    }
    const std::size_t half = past_space(tokens, next);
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
  const std::size_t start = past_space(tokens, first);
  if (start >= tokens.size() || tokens[start].digits() > 0 || is_month_name(tokens[start].text) ||
      is_weekday(tokens[start].text))
    return;
  if (!is_letter(tokens[start].text.front()) && !among(tokens[start].text, " + - ( [ ")) return;
  // Only the year may follow, as in Tue Jan 1 00:00:00 UTC 2019, or else a date that comes last.
  std::size_t end = start;
  while (end < tokens.size() &&
         (tokens[end].text != " " || end + 1 == tokens.size() || tokens[end + 1].digits() == 0))
    ++end;
  spelling.zone_start = tokens[first].text.data() - text.data();
  for (std::size_t i = first; i < end; ++i) spelling.zone_length += tokens[i].text.size();
  tokens.erase(tokens.begin() + first, tokens.begin() + end);
}

/// A shape has a letter for each field: b for a month's name, or else its count of digits in
/// hexadecimal, with 2 for 1.
struct Form {
  std::string_view shape, formats;
  std::optional<DateOrder> order;  ///< if the shape has several
};
using enum DateOrder;
const std::vector<Form> date_forms{{"422", "%Y %m %d"},
                                   {"4b2", "%Y %b %d"},
                                   {"2b4", "%d %b %Y"},
                                   {"b24", "%b %d %Y"},
                                   {"224", "%d %m %Y", day_first},
                                   {"224", "%m %d %Y", month_first},
                                   {"222", "%y %m %d", year_first},
                                   {"222", "%d %m %y", day_first},
                                   {"222", "%m %d %y", month_first},
                                   {"2b2", "%y %b %d", year_first},
                                   {"2b2", "%d %b %y", day_first},
                                   {"b22", "%b %d %y"},
                                   {"43", "%Y %j"},
                                   {"42", "%Y %m"},
                                   {"24", "%m %Y"},
                                   {"4b", "%Y %b"},
                                   {"b4", "%b %Y"},
                                   {"b2", "%b %y"},
                                   {"8", "%Y%m%d"},
                                   {"7", "%Y%j"},
                                   {"6", "%Y%m"},
                                   {"4", "%Y"},
                                   {"C", "%Y%m%d%H%M"},
                                   {"E", "%Y%m%d%H%M%S"}};
const std::vector<Form> clock_forms{
    {"", ""}, {"2", "%H"}, {"22", "%H %M"}, {"222", "%H %M %S"}, {"4", "%H%M"}, {"6", "%H%M%S"}};

/// The formats of a date's fields in one order, followed by those of a time without colons
/// unless it is `timed` already.
std::vector<std::string> name_fields(const std::vector<Token*>& fields, DateOrder order,
                                     bool timed) {
  std::string shape;
  for (const Token* field : fields)
    shape += "b223456789ABCDEF"[std::min<std::size_t>(field->digits(), 15)];
  const auto form = std::ranges::find_if(date_forms, [&](const Form& f) {
    return shape.starts_with(f.shape) && f.order.value_or(order) == order;
  });
  if (form == date_forms.end()) return {};
  const auto clock = std::ranges::find(clock_forms, shape.substr(form->shape.size()), &Form::shape);
  const bool takes_clock =
      !timed && form->formats.find_first_of("dj") != shape.npos && !includes(form->formats, 'H');
  if (clock == clock_forms.end() || (!takes_clock && !clock->shape.empty())) return {};
  std::istringstream words(fmt::format("{} {}", form->formats, clock->formats));
  return {std::istream_iterator<std::string>(words), {}};
}

/// Whether the marks after each field are those of a date.
bool punctuated_as_date(const std::vector<Token*>& fields, const std::vector<std::string>& marks,
                        bool timed) {
  if (fields.empty()) return true;
  if (std::ranges::any_of(fields, [](const Token* f) { return f->digits() == 0; })) {
    // Jan-19 is a month, as spreadsheets show one, but Jan 19 is a day with no year.
    return fields.size() != 2 || fields[0]->digits() + fields[1]->digits() >= 4 ||
           (marks[0] == "-" && marks[1].empty());
  }
  // 1.5, 4.9 7.25, 2001 04 03 and 1,2,2001 are more likely numbers.
  if (!timed && std::ranges::any_of(marks, [](auto& m) { return includes(m, ','); })) return false;
  if (fields.size() == 1 || fields[0]->digits() >= date_digits) return true;
  const bool three = fields.size() > 2 && fields[1]->digits() != 3;
  const std::string mark = marks[0].substr(0, 1);
  return three ? among(mark, " - / . _ ") && marks[1].starts_with(mark) : among(mark, " - / ");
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
  // 20010403T0930 has no colons.
  const bool compact = tokens.size() > 3 && tokens[0].digits() == date_digits &&
                       tokens[1].text == "T" && tokens[2].digits() > 2;
  const std::size_t after_clock = compact ? 0 : mark_clock(tokens);
  if (compact || after_clock > 0) mark_zone(tokens, compact ? 3 : after_clock, text, spelling);

  std::vector<Token*> fields;
  std::vector<std::string> marks;
  for (Token& token : tokens) {
    if (token.format != token.text) continue;
    if (token.digits() > 0 || is_month_name(token.text)) {
      fields.push_back(&token);
      marks.emplace_back();
    } else if (is_weekday(token.text)) {
      token.format = "%a";
    } else if (among(token.text, " - / . , _ : T h st nd rd th ") || token.text == " ") {
      if (!fields.empty()) marks.back() += token.text;
    } else {
      return {};
    }
  }
  if (!punctuated_as_date(fields, marks, after_clock > 0)) return {};

  spelling.dated = !fields.empty();
  for (std::size_t order = 0; order < date_orders.size(); ++order) {
    const std::vector<std::string> names =
        name_fields(fields, static_cast<DateOrder>(order), after_clock > 0);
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
  // The library knows neither Sept nor a decimal comma in seconds, as in 09:30:15,5.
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

  stamp.day = time::year(int{fields.ymd.year()}) /
              time::month(has("mbBhjFD") ? unsigned{fields.ymd.month()} : 1) /
              time::day(has("dejFD") ? unsigned{fields.ymd.day()} : 1);
  stamp.timed = fields.has_tod;
  stamp.seconds =
      stamp.timed ? time::round<time::milliseconds>(fields.tod.to_duration()).count() / 1000.0 : 0;
  if (offset != time::minutes::max()) {
    const auto size = std::abs(offset.count());
    stamp.zone = fmt::format("{}{:02}:{:02}", offset.count() < 0 ? '-' : '+', size / 60, size % 60);
  }
  // The library lets minutes run past the hour, and days past the year.
  if (!stamp.day.ok() || stamp.seconds > day_length || fields.tod.minutes().count() > 59 ||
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
