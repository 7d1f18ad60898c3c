// The language of `inputs`.
#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <optional>
#include <string_view>

#include "bann/error.hpp"
#include "bann/frame.hpp"
#include "data/categories.hpp"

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
  std::optional<Term::Snow> snow;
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

/// What stands between the brackets of `name(…)`, if that is the text.
std::optional<std::string_view> arguments_of(std::string_view name, std::string_view text) {
  if (!take(text, name)) return std::nullopt;
  text = trimmed(text);
  if (!text.starts_with('(') || !text.ends_with(')')) return std::nullopt;
  return trimmed(text.substr(1, text.size() - 2));
}

/// The text before and after its last comma.
std::pair<std::string_view, std::string_view> split_last(std::string_view text) {
  const std::size_t comma = text.rfind(',');
  if (comma == std::string_view::npos) return {text, ""};
  return {trimmed(text.substr(0, comma)), trimmed(text.substr(comma + 1))};
}

/// NaN unless the whole text is a finite number.
double number_in(std::string_view text) {
  double number = NAN;
  const char* end = std::from_chars(text.data(), text.data() + text.size(), number).ptr;
  return end == text.data() + text.size() && std::isfinite(number) ? number : NAN;
}

/// Takes "F", "threshold = 1" or "melt = 2", and says whether it was one of those.
bool take_snow_option(std::string_view option, const Value& entry, Term::Snow& snow) {
  const std::size_t equals = option.find('=');
  if (equals == std::string_view::npos) {
    const bool is_unit = option == "C" || option == "F" || option == "K";
    if (is_unit) snow.unit = option;
    return is_unit;
  }
  const std::string_view key = trimmed(option.substr(0, equals));
  const double number = number_in(trimmed(option.substr(equals + 1)));
  if (key == "threshold" && number > support::SnowStore::coldest &&
      number < support::SnowStore::hottest) {
    snow.store.threshold = number;
  } else if (key == "melt" && number > 0) {
    snow.store.melt = number;
  } else {
    entry.fail(
        fmt::format("'{}': snowmelt takes a threshold in °C and a melt above 0, as in "
                    "snowmelt(P, T, threshold = 1, melt = 2.5)",
                    entry.text()));
  }
  return true;
}

/// Reads "P, T" and any options. A column's own name may hold commas.
void parse_snow(std::string_view text, const Value& entry, const Frame& frame, Window& window) {
  Term::Snow snow;
  const auto two_columns = [&] {
    for (std::size_t at = text.find(','); at != text.npos; at = text.find(',', at + 1)) {
      if (frame.find(trimmed(text.substr(0, at))) != Frame::none &&
          frame.find(trimmed(text.substr(at + 1))) != Frame::none)
        return at;
    }
    return text.npos;
  };
  while (two_columns() == text.npos && take_snow_option(split_last(text).second, entry, snow)) {
    text = split_last(text).first;
  }
  const std::size_t comma = std::min(two_columns(), text.rfind(','));
  if (comma == text.npos) {
    entry.fail(fmt::format("'{}' needs precipitation and temperature, as in snowmelt(P, T)",
                           entry.text()));
  }
  const std::size_t water = frame.numeric(trimmed(text.substr(0, comma)), entry);
  window.column = frame.columns[water].name;
  snow.temperature = frame.columns[frame.numeric(trimmed(text.substr(comma + 1)), entry)].name;
  window.snow = snow;
}

/// With `labels`, the column need not hold numbers.
Window parse_window(std::string_view text, const Value& entry, const Frame& frame,
                    bool labels = false) {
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
  const auto snow = arguments_of("snowmelt", text);
  if (snow && frame.find(text) == Frame::none) {
    parse_snow(*snow, entry, frame, window);
  } else {
    const std::size_t column =
        labels ? column_named(frame, text, entry) : frame.numeric(text, entry);
    window.column = frame.columns[column].name;
  }
  return window;
}

std::string series_text(const Window& window) {
  if (!window.snow) return window.column;
  const auto& [temperature, unit, store] = *window.snow;
  const support::SnowStore usual;
  std::string text = fmt::format("snowmelt({}, {}", window.column, temperature);
  if (unit != "C") text += ", " + unit;
  if (store.threshold != usual.threshold) text += fmt::format(", threshold = {}", store.threshold);
  if (store.melt != usual.melt) text += fmt::format(", melt = {}", store.melt);
  return text + ')';
}

std::string moment_text(std::int64_t lag) { return lag == 0 ? "t" : fmt::format("t{:+}", -lag); }

std::string window_text(const Window& window) {
  const std::string series = series_text(window);
  if (window.nearest == window.farthest) {
    return window.nearest == 0 ? series
                               : fmt::format("{}[{}]", series, moment_text(window.nearest));
  }
  if (window.nearest >= 0) {
    return fmt::format("{}[t-{}..{}]", series, window.nearest, window.farthest);
  }
  return fmt::format("{}[{}..{}]", series, moment_text(window.nearest),
                     moment_text(window.farthest));
}

std::string_view form_name(Term::Form form) {
  return Term::form_names[static_cast<std::size_t>(form)];
}

void require_dates(const Value& entry, const Frame& frame) {
  if (!frame.times.empty()) return;
  entry.fail(
      fmt::format("'{}' needs dates, and none were found in {}; name their column with `date`",
                  entry.text(), frame.sources.front().name));
}

Term wave(Term::Form form, std::string_view period, const Value& entry, const Frame& frame) {
  if (period != "year" && period != "day") {
    entry.fail(
        fmt::format("'{}': a wave runs over the year or the day, as in sin(year)", entry.text()));
  }
  require_dates(entry, frame);
  return {fmt::format("{}({})", form_name(form), period), form, std::string(period)};
}

/// The term `form(arguments)`, with no lead.
Term summary(Term::Form form, std::string_view arguments, const Value& entry, const Frame& frame) {
  Term term{.form = form};
  std::string constant;
  if (form == Term::Form::decay) {
    term.decay.steps = number_in(split_last(arguments).second);
    if (!(term.decay.steps > 0 && term.decay.steps <= longest_lag)) {
      entry.fail(fmt::format(
          "'{}' needs a time constant above 0 and of at most {} steps, as in decay(P, 30)",
          entry.text(), longest_lag));
    }
    arguments = split_last(arguments).first;
    constant = fmt::format(", {}", term.decay.steps);
  }
  const Window window = parse_window(arguments, entry, frame);
  const bool one_lag = window.nearest == window.farthest;
  if (!one_lag && (form == Term::Form::decay || form == Term::Form::previous)) {
    entry.fail(fmt::format("'{}' reaches back by itself; give it one lag, or none", entry.text()));
  }
  term.name = fmt::format("{}({}{})", form_name(form), window_text(window), constant);
  term.column = window.column;
  term.snow = window.snow;
  term.nearest = window.nearest;
  term.farthest = window.farthest;
  if (form == Term::Form::previous) term.farthest = ++term.nearest;
  if (form == Term::Form::change && one_lag) ++term.farthest;
  return term;
}

}  // namespace

std::vector<Term> parse_terms(const Value& entry, const Frame& frame, std::int64_t lead) {
  const std::string_view text = trimmed(entry.text());
  if (frame.find(text) == Frame::none) {
    if (text == "season") {
      return {wave(Term::Form::sine, "year", entry, frame),
              wave(Term::Form::cosine, "year", entry, frame)};
    }
    if (text == "trend") {
      require_dates(entry, frame);
      return {{"trend", Term::Form::trend}};
    }
    const auto form = Term::form_named(trimmed(text.substr(0, text.find('('))));
    const auto inside = form ? arguments_of(form_name(*form), text) : std::nullopt;
    if (form && inside && form != Term::Form::value && form < Term::Form::trend) {
      if (form == Term::Form::sine || form == Term::Form::cosine) {
        return {wave(*form, *inside, entry, frame)};
      }
      Term term = summary(*form, *inside, entry, frame);
      term.nearest += lead;
      term.farthest += lead;
      return {term};
    }
  }
  const auto category =
      frame.find(text) == Frame::none ? arguments_of("category", text) : std::nullopt;
  const Window window = parse_window(category.value_or(text), entry, frame, true);
  const bool labelled = category || holds_labels(frame.columns[frame.find(window.column)]);
  if (labelled && window.snow) entry.fail("snowmelt is no category");
  if (!labelled) frame.numeric(window.column, entry);
  std::vector<Term> terms;
  for (std::int64_t lag = window.nearest; lag <= window.farthest; ++lag) {
    terms.push_back({.name = window_text({window.column, lag, lag, window.snow}),
                     .form = labelled ? Term::Form::category : Term::Form::value,
                     .column = window.column,
                     .nearest = lag + lead,
                     .farthest = lag + lead,
                     .snow = window.snow});
  }
  return terms;
}

}  // namespace bann
