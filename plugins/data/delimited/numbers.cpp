#include "numbers.hpp"

#include <charconv>

namespace bann::delimited {
namespace {

constexpr double thousand = 1000;

std::optional<double> parse_plain(std::string_view text) {
  double value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc{} || end != text.data() + text.size() || !std::isfinite(value)) return {};
  return value;
}

/// Moves the digits before the fraction from `text` to `plain`. Groups must be of three.
bool take_whole_part(std::string_view& text, char decimal, std::string& plain) {
  for (bool first = true;; first = false) {
    const std::size_t digits = std::ranges::find_if_not(text, is_digit) - text.begin();
    const bool leading_zero = text.starts_with('0');
    plain += text.substr(0, digits);
    text.remove_prefix(digits);
    if (!first && digits != 3) return false;
    const char mark = text.empty() ? '\0' : text.front();
    if (mark != ' ' && mark != '\'' && mark != (decimal == '.' ? ',' : '.')) return true;
    if (first && (digits == 0 || digits > 3 || leading_zero)) return false;
    text.remove_prefix(1);
  }
}

}  // namespace

std::optional<double> parse_number(std::string_view text, char decimal) {
  if (text.ends_with('%')) text = trimmed(text.substr(0, text.size() - 1));
  // Accounting programs write the minus last.
  std::string plain = text.starts_with('-') || text.ends_with('-') ? "-" : "";
  if (text.starts_with('-') || (text.starts_with('+') && plain.empty())) {
    text.remove_prefix(1);
  } else if (text.ends_with('-')) {
    text.remove_suffix(1);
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

std::int8_t take_limit_mark(std::string_view& text) {
  if (text.empty() || is_digit(text.front())) return 0;
  for (const std::string_view mark : {"<=", "<", "≤", ">=", ">", "≥"}) {
    if (!text.starts_with(mark)) continue;
    text = trimmed(text.substr(mark.size()));
    return mark.starts_with('<') || mark == "≤" ? -1 : 1;
  }
  return 0;
}

bool is_number(std::string_view text) {
  take_limit_mark(text);
  return parse_plain(text) || parse_number(text, '.') || parse_number(text, ',');
}

double number_in(std::string_view text) {
  const auto value = parse_number(text, '.');
  return value ? *value : parse_number(text, ',').value_or(NAN);
}

bool is_missing(std::string_view text, const Settings& settings) {
  if (text.empty() || includes(settings.missing_words, text)) return true;
  if (is_digit(text.back())) return false;
  // A lone dash or dot is left out: rain registers write one for a dry day.
  return (text.size() > 1 && text.find_first_not_of("-*") == text.npos) ||
         among(lower_case(text), " na nan -nan n/a #n/a n.a. null missing ? ");
}

/// The last row's number, with what it shows of the column's decimal mark.
std::optional<double> NumberColumn::read(std::string_view text, std::size_t line,
                                         const Settings& settings) {
  // Once a point is known to be the decimal mark, most cells need only this.
  if (const auto plain = shows('.') ? parse_plain(text) : std::nullopt) return plain;
  const auto as_point = settings.decimal == ',' ? std::nullopt : parse_number(text, '.');
  const auto as_comma = settings.decimal == '.' ? std::nullopt : parse_number(text, ',');
  const std::optional<double> value = as_point ? as_point : as_comma;
  if (!value) return {};
  if (!as_point || !as_comma) {
    if (!includes(settings.missing_numbers, *value))
      (as_point ? point_ : comma_).sure.note(text, line);
    return value;
  }
  if (*as_point == *as_comma) {
    whole_numbers_ = whole_numbers_ || std::abs(*value) < thousand;
    return value;
  }
  const bool comma = text.find(',') != std::string_view::npos;
  Mark& mark = comma ? comma_ : point_;
  mark.doubtful.note(text, line);
  mark.doubtful_rows.resize(values_.size());
  mark.doubtful_rows.back() = true;
  return comma ? as_comma : as_point;
}

void NumberColumn::add(std::string_view text, std::size_t line, const Settings& settings) {
  values_.push_back(NAN);
  if (is_missing(text, settings)) return;
  std::string_view number = text;
  const std::int8_t side = take_limit_mark(number);
  const bool truth = is_letter(text.back()) && among(lower_case(text), " true false ");
  const std::optional<double> value =
      truth ? std::optional(lower_case(text) == "true" ? 1.0 : 0.0) : read(number, line, settings);
  if (!value || !includes(settings.missing_numbers, *value)) labels_.add(text, values_.size() - 1);
  if (!value) {
    ++words_;
    word_.note(text, line);
    return;
  }
  if (side == 0) {
    ++numbers_;
  } else {
    censoring_.resize(values_.size());
    censoring_.back() = side;
  }
  if (text.back() == '%') {
    percent_.note(text, line);
  } else if (*value > 0 && *value <= 1) {
    fraction_.note(text, line);
  }
  values_.back() = *value;
}

/// Of a column that holds words. To drop a value that was too small to measure biases a fit.
std::string NumberColumn::fault(const std::string& name, const Settings& settings) const {
  std::string word = lower_case(word_.text);
  std::erase(word, '.');
  const bool undetected =
      word.starts_with('<') || among(word, " nd bdl bld bql blq lod loq mdl nondetect non-detect ");
  const std::string mend =
      undetected ? "write a value that was not detected as its limit, as in <0.05"
                 : fmt::format("correct it, or if it marks a gap add missing = [{}]",
                               Value(word_.text.size() > longest_shown ? "…" : word_.text).toml());
  return settings.at(word_.line, "column {} holds {}, which is not a number{}; {}", shown(name),
                     shown(word_.text), words_ > 1 ? fmt::format(" ({} such cells)", words_) : "",
                     mend);
}

/// Reads the doubtful cells. Returns what prevents that, if anything does.
std::string NumberColumn::settle(const std::string& name, char decimal, char delimiter,
                                 const Settings& settings, std::vector<std::string>& warnings) {
  const auto mixed = [&](const char* one, const Example& a, const char* other, const Example& b) {
    return settings.at(a.line,
                       "column {} has {} in {}, but {} in {} on line {}; write them one way",
                       shown(name), one, shown(a.text), other, shown(b.text), b.line);
  };
  const auto doubt = [&](const Mark& mark, const char* reading) {
    return settings.at(mark.doubtful.line,
                       R"({} in column {} may hold a decimal mark or a thousands separator{}; )"
                       R"(say which with decimal = "," or decimal = ".")",
                       shown(mark.doubtful.text), shown(name), reading);
  };
  if (shows('.') && shows(','))
    return mixed("a decimal comma", comma_.sure, "a point", point_.sure);
  if (percent_.line > 0 && fraction_.line > 0)
    return mixed("a percentage", percent_, "a share", fraction_);
  const bool shows_own = shows('.') || shows(',');
  if (shows_own) decimal = shows('.') ? '.' : ',';
  if (decimal == 0) {
    if (comma_.doubtful.line > 0) return doubt(comma_, "");
    // Semicolons are the habit of countries where a point groups thousands.
    if (point_.doubtful.line == 0 || delimiter != ';') return {};
    if (whole_numbers_) return doubt(point_, "");
    warnings.push_back(doubt(point_, ", and was read as a decimal") + ".");
    return {};
  }
  const Mark& grouping = decimal == '.' ? comma_ : point_;
  if (grouping.doubtful.line > 0 && !shows_own &&
      settings.like_text("decimal") != std::string{decimal})
    warnings.push_back(doubt(grouping, ", and was read as thousands") + ".");
  for (std::size_t i = 0; i < grouping.doubtful_rows.size(); ++i) {
    if (grouping.doubtful_rows[i]) values_[i] = std::round(values_[i] * thousand);
  }
  return {};
}

DataColumn NumberColumn::finish(std::string name, char decimal, char delimiter,
                                const Settings& settings, std::vector<std::string>& warnings) {
  DataColumn column{std::move(name)};
  std::move(labels_).give_to(column, values_.size());
  if (words_ > 0) {
    column.problem = fault(column.name, settings);
    // With this few numbers it is a column of text, and not a column of numbers with faults.
    constexpr double few = 0.1;
    if (numbers_ < few * words_) return column;
  } else {
    column.problem = settle(column.name, decimal, delimiter, settings, warnings);
  }
  if (!censoring_.empty()) censoring_.resize(values_.size());
  column.censoring = std::move(censoring_);
  column.values = std::move(values_);
  for (const double code : settings.missing_numbers) std::ranges::replace(column.values, code, NAN);
  return column;
}

}  // namespace bann::delimited
