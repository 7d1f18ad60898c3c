#include "numbers.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <limits>
#include <utility>

#include "bann/value.hpp"
#include "records.hpp"

namespace bann::delimited {
namespace {

constexpr double absent = std::numeric_limits<double>::quiet_NaN();
constexpr std::size_t most_labels = 64;  // a column of flags has fewer

std::optional<double> parse_plain(std::string_view text) {
  double value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc{} || end != text.data() + text.size() || !std::isfinite(value)) return {};
  return value;
}

/// Moves the digits before the fraction from `text` to `plain`. Groups must be of three.
bool take_whole_part(std::string_view& text, char decimal, std::string& plain) {
  const std::array<std::string_view, 7> marks{
      decimal == '.' ? "," : ".", " ", "'", "\u00A0", "\u202F", "\u2009", "\u2019"};
  for (bool first = true;; first = false) {
    const std::size_t digits = std::ranges::find_if_not(text, is_digit) - text.begin();
    const bool leading_zero = text.starts_with('0');
    plain += text.substr(0, digits);
    text.remove_prefix(digits);
    if (!first && digits != 3) return false;
    const auto* mark = std::ranges::find_if(marks, [&](auto m) { return text.starts_with(m); });
    if (mark == marks.end()) return true;
    if (first && (digits == 0 || digits > 3 || leading_zero)) return false;
    text.remove_prefix(mark->size());
  }
}

bool declared_missing(double value, const Settings& settings) {
  return std::ranges::find(settings.missing_numbers, value) != settings.missing_numbers.end();
}

}  // namespace

std::optional<double> parse_number(std::string_view text, char decimal) {
  std::string plain;
  if (text.ends_with('%')) text = trimmed(text.substr(0, text.size() - 1));
  for (const std::string_view sign : {"-", "\u2212", "+"}) {
    if (!text.starts_with(sign)) continue;
    if (sign != "+") plain = "-";
    text.remove_prefix(sign.size());
    break;
  }
  if (text.empty() || !(is_digit(text.front()) || text.front() == decimal)) return {};
  if (text.back() == ',' || !take_whole_part(text, decimal, plain)) return {};
  for (std::size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    if ((c == '.' || c == ',') && c != decimal) return {};
    const bool fortran = (c == 'D' || c == 'd') && text.find_first_of("+-", i) == i + 1;
    plain += c == decimal ? '.' : (fortran ? 'e' : c);
  }
  return parse_plain(plain);
}

bool is_number(std::string_view text) {
  return parse_plain(text) || parse_number(text, '.') || parse_number(text, ',');
}

double number_in(std::string_view text) {
  const auto value = parse_number(text, '.');
  return value ? *value : parse_number(text, ',').value_or(absent);
}

bool is_missing(std::string_view text, const Settings& settings) {
  if (text.empty()) return true;
  if (std::ranges::find(settings.missing_words, text) != settings.missing_words.end()) return true;
  if (is_digit(text.back())) return false;
  // A lone dash or dot is left out: rain registers write one for a dry day.
  return (text.size() > 1 && text.find_first_not_of("-*") == text.npos) ||
         among(lower_case(text), " na nan -nan n/a #n/a n.a. null missing ? ");
}

void NumberColumn::add(std::string_view text, std::size_t line, const Settings& settings) {
  values_.push_back(absent);
  if (is_missing(text, settings)) return;

  // Once a point is known to be the decimal mark, most cells need only this.
  std::optional<double> value = shows('.') ? parse_plain(text) : std::nullopt;
  if (!value && is_letter(text.back()) && among(lower_case(text), " true false ")) {
    value = text.size() == 4 ? 1 : 0;
  } else if (!value) {
    const auto as_point = settings.decimal == ',' ? std::nullopt : parse_number(text, '.');
    const auto as_comma = settings.decimal == '.' ? std::nullopt : parse_number(text, ',');
    value = as_point ? as_point : as_comma;
    if (!value) {
      ++words_;
      word_.note(text, line);
      if (labels_.size() >= most_labels && !labels_.contains(text)) return;
      if (++labels_[std::string(text)] == 1) label_order_.emplace_back(text);
      label_numbers_.resize(values_.size());
      label_numbers_.back() = 1 + (std::ranges::find(label_order_, text) - label_order_.begin());
      return;
    }
    if (!as_point || !as_comma) {
      if (!declared_missing(*value, settings)) (as_point ? point_ : comma_).note(text, line);
    } else if (*as_point == *as_comma) {
      whole_numbers_ = whole_numbers_ || std::abs(*value) < 1000;
    } else {
      const bool comma = text.find(',') != std::string_view::npos;
      value = comma ? as_comma : as_point;
      (comma ? doubtful_comma_ : doubtful_point_).note(text, line);
      std::vector<bool>& doubtful = comma ? doubtful_commas_ : doubtful_points_;
      doubtful.resize(values_.size());
      doubtful.back() = true;
    }
  }
  ++numbers_;
  if (text.back() == '%') {
    percent_.note(text, line);
  } else if (*value > 0 && *value <= 1) {
    fraction_.note(text, line);
  }
  values_.back() = *value;
}

/// Reads the doubtful cells. Returns what prevents that, if anything does.
std::string NumberColumn::settle(const std::string& name, Marks marks, const Settings& settings,
                                 std::vector<std::string>& warnings) {
  const auto mixed = [&](const char* one, const Example& a, const char* other, const Example& b) {
    return settings.at(
        a.line, fmt::format("column {} has {} in {}, but {} in {} on line {}; write them one way",
                            shown(name), one, shown(a.text), other, shown(b.text), b.line));
  };
  if (shows('.') && shows(',')) return mixed("a decimal comma", comma_, "a point", point_);
  if (percent_.line > 0 && fraction_.line > 0)
    return mixed("a percentage", percent_, "a share", fraction_);
  const char own = shows('.') ? '.' : (shows(',') ? ',' : '\0');
  const char decimal = own != 0 ? own : marks.decimal;
  const auto doubt = [&](const Example& cell, const char* reading) {
    return settings.at(
        cell.line,
        fmt::format(R"({} in column {} may hold a decimal mark or a thousands separator{}; )"
                    R"(say which with decimal = "," or decimal = ".")",
                    shown(cell.text), shown(name), reading));
  };
  if (decimal == 0) {
    if (doubtful_comma_.line > 0) return doubt(doubtful_comma_, "");
    // Semicolons are the habit of countries where a point groups thousands.
    if (doubtful_point_.line > 0 && marks.delimiter == ';') {
      if (whole_numbers_) return doubt(doubtful_point_, "");
      warnings.push_back(doubt(doubtful_point_, ", and was read as a decimal") + ".");
    }
    return {};
  }
  const Example& grouped = decimal == '.' ? doubtful_comma_ : doubtful_point_;
  if (grouped.line > 0 && own == 0 && settings.like_text("decimal") != std::string{decimal}) {
    warnings.push_back(doubt(grouped, ", and was read as thousands") + ".");
  }
  const std::vector<bool>& rows = decimal == '.' ? doubtful_commas_ : doubtful_points_;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    if (rows[i]) values_[i] = std::round(values_[i] * 1000);
  }
  return {};
}

DataColumn NumberColumn::finish(std::string name, Marks marks, const Settings& settings,
                                std::vector<std::string>& warnings) {
  DataColumn column{std::move(name)};
  if (words_ > 0) {
    column.labels = std::move(label_order_);
    column.label_numbers = std::move(label_numbers_);
    column.label_numbers.resize(values_.size());
    column.problem = fmt::format(
        "{}:{}: column {} holds {}, which is not a number{}; correct it, or if it marks a gap add "
        "missing = [{}]",
        settings.source, word_.line, shown(column.name), shown(word_.text),
        words_ > 1 ? fmt::format(" ({} such cells)", words_) : "",
        Value(word_.text.size() > 60 ? "…" : word_.text).toml());
    // With this few numbers it is a column of text, and not a column of numbers with faults.
    if (numbers_ * 10 < words_) return column;
  } else {
    column.problem = settle(column.name, marks, settings, warnings);
  }
  column.values = std::move(values_);
  for (double& value : column.values) {
    if (declared_missing(value, settings)) value = absent;
  }
  return column;
}

}  // namespace bann::delimited
