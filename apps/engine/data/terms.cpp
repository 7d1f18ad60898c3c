// The language of `inputs`.
#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <optional>
#include <string_view>
#include <tuple>

#include "bann/error.hpp"
#include "bann/frame.hpp"
#include "data/categories.hpp"
#include "data/term_values.hpp"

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
  Term::Stores stores;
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

/// Takes "F", or an option of the form "melt = 2" for `set`, and says whether it was one of those.
template <class Set>
bool take_option(std::string_view option, std::string& unit, const Set& set) {
  const std::size_t equals = option.find('=');
  if (equals == std::string_view::npos) {
    const bool is_unit = option == "C" || option == "F" || option == "K";
    if (is_unit) unit = option;
    return is_unit;
  }
  set(trimmed(option.substr(0, equals)), number_in(trimmed(option.substr(equals + 1))));
  return true;
}

/// The text of a store's water, and the name of its other column, once any options are taken.
/// A column's own name may hold commas. The text is empty if there are not two.
template <class Set>
std::pair<std::string_view, std::string> store_arguments(std::string_view text, const Value& entry,
                                                         const Frame& frame, std::string& unit,
                                                         const Set& set) {
  const auto between_two = [&] {
    for (std::size_t at = text.find(','); at != text.npos; at = text.find(',', at + 1)) {
      const std::string_view water = trimmed(text.substr(0, at));
      if ((frame.find(water) != Frame::none || arguments_of("snowmelt", water)) &&
          frame.find(trimmed(text.substr(at + 1))) != Frame::none)
        return at;
    }
    return text.npos;
  };
  while (between_two() == text.npos && take_option(split_last(text).second, unit, set)) {
    text = split_last(text).first;
  }
  const std::size_t comma = std::min(between_two(), text.rfind(','));
  if (comma == text.npos) return {};
  return {trimmed(text.substr(0, comma)),
          frame.columns[frame.numeric(trimmed(text.substr(comma + 1)), entry)].name};
}

/// Each of these takes its store off the text, if it is there, and leaves the water that feeds it.
void take_snow(std::string_view& text, const Value& entry, const Frame& frame, Window& window) {
  const auto inside = arguments_of("snowmelt", text);
  if (!inside || frame.find(text) != Frame::none) return;
  Term::Snow& snow = window.stores.snow.emplace();
  const auto set = [&](std::string_view key, double number) {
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
  };
  std::tie(text, snow.temperature) = store_arguments(*inside, entry, frame, snow.unit, set);
  if (text.empty()) {
    entry.fail(fmt::format("'{}' needs precipitation and temperature, as in snowmelt(P, T)",
                           entry.text()));
  }
}

/// Says whether it is an option of that kind of soil, and its value is allowed.
bool set_soil_option(Term::Soil& soil, std::string_view key, double number) {
  const auto routing = [&]() -> support::Routing& {
    return soil.routing ? *soil.routing : soil.routing.emplace();
  };
  if (key == "rate") {
    soil.rate = number;
  } else if (soil.memory) {
    soil.memory = number;
    return key == "memory" && number > 0;
  } else if (key == "capacity") {
    soil.store.capacity = number;
  } else if (key == "routing") {
    routing().capacity = number;
  } else if (key == "delay" && number <= support::Routing::longest_delay) {
    routing().delay = number;
  } else {
    routing().exchange = number;
    return key == "exchange" && !std::isnan(number);
  }
  return number > 0;
}

void take_soil(std::string_view& text, const Value& entry, const Frame& frame, Window& window) {
  const bool deficit = text.starts_with("deficit");
  const char* name = deficit ? "deficit" : "runoff";
  const auto inside = arguments_of(name, text);
  if (!inside || frame.find(text) != Frame::none) return;
  Term::Soil& soil = window.stores.soil.emplace();
  if (deficit) soil.memory = Term::Soil::usual_memory;
  const auto set = [&](std::string_view key, double number) {
    if (set_soil_option(soil, key, number)) return;
    if (deficit) {
      entry.fail(fmt::format(
          "'{}': deficit takes a memory and a rate above 0, as in deficit(P, E, memory = 100)",
          entry.text()));
    }
    entry.fail(
        fmt::format("'{}': runoff takes a capacity, a rate and a routing above 0, a delay of up to "
                    "{} days and an exchange, as in runoff(P, E, capacity = 100, routing = 50)",
                    entry.text(), support::Routing::longest_delay));
  };
  std::tie(text, soil.evaporation) = store_arguments(*inside, entry, frame, soil.unit, set);
  if (text.empty() || (soil.unit.empty() && soil.rate != Term::Soil().rate)) {
    entry.fail(
        fmt::format("'{0}' needs precipitation and evaporation, as in {1}(P, E), or a "
                    "temperature and its unit, as in {1}(P, T, C, rate = 0.1)",
                    entry.text(), name));
  }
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
  take_soil(text, entry, frame, window);
  take_snow(text, entry, frame, window);
  const bool any = labels && !window.stores;
  window.column =
      frame.columns[any ? column_named(frame, text, entry) : frame.numeric(text, entry)].name;
  return window;
}

std::string option_text(const char* key, double value, double usual) {
  return value == usual ? "" : fmt::format(", {} = {}", key, value);
}

std::string routing_text(const support::Routing& routing) {
  return fmt::format(", routing = {}, delay = {}{}", routing.capacity, routing.delay,
                     option_text("exchange", routing.exchange, 0));
}

std::string moment_text(std::int64_t lag) { return lag == 0 ? "t" : fmt::format("t{:+}", -lag); }

std::string window_text(const Window& window) {
  const std::string series = series_text(window.column, window.stores);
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
  term.stores = window.stores;
  term.nearest = window.nearest;
  term.farthest = window.farthest;
  if (form == Term::Form::previous) term.farthest = ++term.nearest;
  if (form == Term::Form::change && one_lag) ++term.farthest;
  return term;
}

}  // namespace

std::string series_text(const std::string& column, const Term::Stores& stores) {
  std::string text = column;
  if (const auto& snow = stores.snow) {
    const support::SnowStore usual;
    text = fmt::format("snowmelt({}, {}{}{}{})", text, snow->temperature,
                       snow->unit == "C" ? "" : ", " + snow->unit,
                       option_text("threshold", snow->store.threshold, usual.threshold),
                       option_text("melt", snow->store.melt, usual.melt));
  }
  if (const auto& soil = stores.soil) {
    const Term::Soil usual;
    text = fmt::format(
        "{}({}, {}{}{}{}{}{})", soil->memory ? "deficit" : "runoff", text, soil->evaporation,
        soil->unit.empty() ? "" : ", " + soil->unit,
        option_text("capacity", soil->store.capacity, usual.store.capacity),
        option_text("rate", soil->rate, usual.rate),
        soil->memory ? option_text("memory", *soil->memory, Term::Soil::usual_memory) : "",
        soil->routing ? routing_text(*soil->routing) : "");
  }
  return text;
}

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
  if (labelled && window.stores) entry.fail("a snow or soil store is no category");
  if (!labelled) frame.numeric(window.column, entry);
  std::vector<Term> terms;
  for (std::int64_t lag = window.nearest; lag <= window.farthest; ++lag) {
    terms.push_back({.name = window_text({window.column, lag, lag, window.stores}),
                     .form = labelled ? Term::Form::category : Term::Form::value,
                     .column = window.column,
                     .nearest = lag + lead,
                     .farthest = lag + lead,
                     .stores = window.stores});
  }
  return terms;
}

}  // namespace bann
