// The language of `inputs`, and the values that its terms take.
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <limits>
#include <numbers>
#include <optional>
#include <string_view>

#include "bann/error.hpp"
#include "bann/frame.hpp"
#include "data/calendar.hpp"

namespace bann {
namespace {

std::string_view trimmed(std::string_view text) {
  while (text.starts_with(' ')) text.remove_prefix(1);
  while (text.ends_with(' ')) text.remove_suffix(1);
  return text;
}

bool take(std::string_view& text, std::string_view start) {
  if (!text.starts_with(start)) return false;
  text.remove_prefix(start.size());
  return true;
}

/// A column and the lags asked of it, in steps before t.
struct Window {
  std::string column;
  std::int64_t nearest = 0;
  std::int64_t farthest = 0;
};

/// Reads "t", "t-1", "t+2", "t-1..3" or "t..t-3".
void parse_lags(std::string written, const Value& entry, Window& window) {
  std::erase(written, ' ');
  std::string_view text = written;
  const auto malformed = [&] {
    entry.fail(
        fmt::format("cannot read the lag in '{}'; write [t], [t-1] or [t-1..3]", entry.text()));
  };
  const auto number = [&] {
    std::uint64_t count = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), count);
    if (end == text.data()) malformed();
    if (error != std::errc{} || count > longest_lag) {
      entry.fail(fmt::format("'{}' passes the longest lag, {} steps", entry.text(), longest_lag));
    }
    text.remove_prefix(end - text.data());
    return static_cast<std::int64_t>(count);
  };
  std::int64_t direction = 0;
  const auto moment = [&] {
    if (!take(text, "t")) malformed();
    direction = take(text, "-") ? 1 : (take(text, "+") ? -1 : 0);
    return direction == 0 ? 0 : direction * number();
  };
  const std::int64_t first = moment();
  std::int64_t second = first;
  if (take(text, "..")) {
    second = text.starts_with('t') || direction == 0 ? moment() : direction * number();
  }
  if (!text.empty()) malformed();
  window.nearest = std::min(first, second);
  window.farthest = std::max(first, second);
}

Window parse_window(std::string_view text, const Value& entry, const Frame& frame) {
  Window window;
  const std::size_t open = text.rfind('[');
  if (frame.find(text) == Frame::none && open != std::string_view::npos && text.ends_with(']')) {
    const std::string_view inside = trimmed(text.substr(open + 1, text.size() - open - 2));
    const std::string_view name = trimmed(text.substr(0, open));
    if (inside.starts_with('t') || frame.find(name) != Frame::none) {
      parse_lags(std::string(inside), entry, window);
      text = name;
    }
  }
  window.column = frame.columns[frame.numeric(text, entry)].name;
  return window;
}

std::string moment_text(std::int64_t lag) { return lag == 0 ? "t" : fmt::format("t{:+}", -lag); }

std::string window_text(const Window& window) {
  if (window.nearest == window.farthest) {
    return window.nearest == 0 ? window.column
                               : fmt::format("{}[{}]", window.column, moment_text(window.nearest));
  }
  if (window.nearest >= 0) {
    return fmt::format("{}[t-{}..{}]", window.column, window.nearest, window.farthest);
  }
  return fmt::format("{}[{}..{}]", window.column, moment_text(window.nearest),
                     moment_text(window.farthest));
}

Term wave(Term::Form form, std::string_view period, const Value& entry, const Frame& frame) {
  if (period != "year" && period != "day") {
    entry.fail(
        fmt::format("'{}': a wave runs over the year or the day, as in sin(year)", entry.text()));
  }
  if (frame.times.empty()) {
    entry.fail(
        fmt::format("'{}' needs dates, and none were found in {}; name their column with `date`",
                    entry.text(), frame.sources.front().name));
  }
  return {fmt::format("{}({})", Term::form_names[static_cast<std::size_t>(form)], period), form,
          std::string(period)};
}

std::vector<double> wave_values(const Term& term, const Frame& frame) {
  if (frame.times.empty()) {
    throw InputError(fmt::format("{}: the input {} needs dates; name their column with `date`",
                                 frame.sources.front().name, term.name));
  }
  std::vector<double> values;
  values.reserve(frame.size());
  for (const double time : frame.times) {
    const double part =
        term.column == "year" ? part_of_year(time) : (time - start_of_day(time)) / seconds_in_day;
    const double angle = 2 * std::numbers::pi * part;
    values.push_back(term.form == Term::Form::sine ? std::sin(angle) : std::cos(angle));
  }
  return values;
}

}  // namespace

std::vector<Term> parse_terms(const Value& entry, const Frame& frame, std::int64_t lead) {
  const std::string_view text = trimmed(entry.text());
  if (frame.find(text) == Frame::none) {
    if (text == "season") {
      return {wave(Term::Form::sine, "year", entry, frame),
              wave(Term::Form::cosine, "year", entry, frame)};
    }
    const std::size_t open = text.find('(');
    const auto form = Term::form_named(trimmed(text.substr(0, open)));
    if (form && form != Term::Form::value && text.ends_with(')')) {
      const std::string_view inside = trimmed(text.substr(open + 1, text.size() - open - 2));
      if (form == Term::Form::sine || form == Term::Form::cosine) {
        return {wave(*form, inside, entry, frame)};
      }
      const Window window = parse_window(inside, entry, frame);
      return {{fmt::format("{}({})", Term::form_names[static_cast<std::size_t>(*form)],
                           window_text(window)),
               *form, window.column, window.nearest + lead, window.farthest + lead}};
    }
  }
  const Window window = parse_window(text, entry, frame);
  std::vector<Term> terms;
  for (std::int64_t lag = window.nearest; lag <= window.farthest; ++lag) {
    terms.push_back({window_text({window.column, lag, lag}), Term::Form::value, window.column,
                     lag + lead, lag + lead});
  }
  return terms;
}

std::vector<double> term_values(const Term& term, const Frame& frame) {
  if (term.wave()) return wave_values(term, frame);
  const std::vector<double>& column = frame.columns[frame.numeric(term.column, {})].values;
  if (term.nearest == 0 && term.farthest == 0) return column;

  const std::int64_t length = term.farthest - term.nearest + 1;
  const std::vector<std::size_t> start = frame.before(term.nearest);
  const std::vector<std::size_t> previous = length > 1 ? frame.before(1) : start;
  std::vector<double> values(frame.size(), std::numeric_limits<double>::quiet_NaN());
  for (std::size_t i = 0; i < values.size(); ++i) {
    double sum = 0;
    std::int64_t count = 0;
    for (std::size_t row = start[i]; row != Frame::none && count < length; row = previous[row]) {
      sum += column[row];
      ++count;
    }
    if (count == length) values[i] = term.form == Term::Form::mean ? sum / length : sum;
  }
  return values;
}

}  // namespace bann
