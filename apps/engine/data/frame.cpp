// Looking things up in a frame, by name and by time.
#include "bann/frame.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <limits>

#include "bann/error.hpp"
#include "bann/text.hpp"
#include "data/calendar.hpp"

namespace bann {
namespace {

std::string folded(std::string_view name) {
  std::string result;
  for (const unsigned char c : name) {
    if (std::isspace(c) == 0) result += static_cast<char>(std::tolower(c));
  }
  return result;
}

/// Calls `action` on every vector that has an entry for each row, with what an empty row holds.
template <class Action>
void each_series(Frame& frame, Action action) {
  constexpr double missing = std::numeric_limits<double>::quiet_NaN();
  for (DataColumn& column : frame.columns) {
    if (!column.values.empty()) action(column.values, missing);
    if (!column.label_numbers.empty()) action(column.label_numbers, std::uint8_t{0});
    if (!column.censoring.empty()) action(column.censoring, std::int8_t{0});
  }
  if (!frame.truth.empty()) action(frame.truth, missing);
  if (!frame.times.empty()) action(frame.times, missing);
  if (!frame.offsets.empty()) action(frame.offsets, frame.offsets.back());
  for (Frame::Source& source : frame.sources) {
    action(source.rows, 0U);
    action(source.lines, 0U);
  }
}

std::size_t rows_earlier(const Frame& frame, double local) {
  std::size_t row = 0;
  while (row < frame.times.size() &&
         frame.times[row] + (frame.offsets.empty() ? 0 : frame.offsets[row]) < local)
    ++row;
  return row;
}

}  // namespace

std::vector<std::string> Frame::names() const {
  std::vector<std::string> result(columns.size());
  std::ranges::transform(columns, result.begin(), &DataColumn::name);
  return result;
}

std::string Frame::numeric_names() const {
  constexpr std::size_t most = 30;
  std::string text;
  std::size_t count = 0;
  for (const DataColumn& column : columns) {
    if (column.date_part || column.values.empty()) continue;
    if (++count <= most) text += (count > 1 ? ", " : "") + column.name;
  }
  return count > most ? fmt::format("{} and {} more", text, count - most) : text;
}

std::size_t Frame::find(std::string_view name) const {
  const std::string loose = folded(name);
  for (const bool exact : {true, false}) {
    std::size_t found = none;
    for (std::size_t c = 0; c < columns.size(); ++c) {
      if (exact ? columns[c].name != name : folded(columns[c].name) != loose) continue;
      if (found == none) {
        found = c;
      } else if (owners[c] != owners[found]) {
        throw InputError(fmt::format(
            "{} and {} both have a column '{}'; tell them apart with prefix = \"other_\" under "
            "[[data.join]]",
            sources[owners[found]].name, sources[owners[c]].name, name));
      } else {
        throw InputError(fmt::format(
            "{}: '{}' could be the column '{}' or a later one, '{}'; spell it exactly, or give "
            "them different names",
            sources[owners[c]].name, name, columns[found].name, columns[c].name));
      }
    }
    if (found != none) return found;
  }
  return none;
}

std::size_t Frame::numeric(std::string_view name, const Value& asker) const {
  const std::size_t column = find(name);
  if (column == none) {
    std::string where;
    for (const Source& source : sources) where += (where.empty() ? "" : " or ") + source.name;
    std::string message =
        fmt::format("there is no column '{}' in {}{}", name, where, suggest(name, names()));
    // The cause may be in how the header was read.
    for (const std::string& warning : warnings) message += "\nwarning: " + warning;
    asker.fail(message);
  }
  if (!columns[column].problem.empty()) throw InputError(columns[column].problem);
  if (columns[column].values.empty()) {
    asker.fail(fmt::format("the column '{}' holds no numbers; name another", name));
  }
  return column;
}

std::string Frame::place(std::size_t column, std::size_t row) const {
  const Source& source = source_of(column);
  const std::string& name = source.is_test(row) ? source.test_name : source.name;
  if (source.lines[row] > 0) return fmt::format("{}:{}", name, source.lines[row]);
  if (source.rows[row] > 0) return fmt::format("{}, row {}", source.name, source.rows[row]);
  return source.name;
}

std::string Frame::date(std::size_t row) const { return date_text(times, offsets, row); }

std::size_t Frame::rows_before(const Value& date) const {
  return rows_earlier(*this, period_start(date));
}

std::size_t Frame::rows_through(const Value& date) const {
  return rows_earlier(*this, period_end(date) + 0.0001);
}

std::vector<std::int64_t> Frame::ticks() const {
  const bool by_row = times.empty() || step == TimeStep{};
  std::vector<std::int64_t> result(size());
  for (std::size_t i = 0; i < size(); ++i) {
    result[i] = by_row ? static_cast<std::int64_t>(i) : tick(times[i], step);
  }
  return result;
}

std::int64_t Frame::step_ticks() const {
  return times.empty() || step == TimeStep{} ? 1 : step.milliseconds + step.months;
}

std::vector<std::size_t> Frame::before(std::int64_t steps) const {
  const std::int64_t distance = steps * step_ticks();
  const std::vector<std::int64_t> ticks = this->ticks();
  std::vector<std::size_t> result(size(), none);
  for (std::size_t i = 0, j = 0; i < size(); ++i) {
    while (j < size() && ticks[j] < ticks[i] - distance) ++j;
    if (j < size() && ticks[j] == ticks[i] - distance) result[i] = j;
  }
  return result;
}

void Frame::keep(std::size_t first, std::size_t last) {
  each_series(*this, [&](auto& series, auto /*empty*/) {
    series.resize(last);
    series.erase(series.begin(), series.begin() + first);
  });
}

void Frame::extend(std::size_t count) {
  const std::size_t first = size();
  each_series(*this, [&](auto& series, auto empty) { series.resize(first + count, empty); });
  if (times.empty()) return;
  const TimeStep stride = step == TimeStep{} ? usual_step(std::span(times).first(first)) : step;
  // The rows of a matched file need not fall on the steps.
  std::size_t last = first - 1;
  const auto on_step = [&](const Source& s) { return s.match == Match::exact && s.rows[last] > 0; };
  const bool matched =
      std::ranges::any_of(sources, [](const Source& s) { return s.match != Match::exact; });
  while (matched && last > 0 && std::ranges::none_of(sources, on_step)) --last;
  double time = times[last];
  for (std::size_t i = first; i < size(); ++i) {
    while (time <= times[i - 1]) time = next_time(time, stride);
    times[i] = time;
  }
}

void keep_period(Frame& frame, const Value& from, const Value& to) {
  if (from.empty() && to.empty()) return;
  const Value& asker = from.empty() ? to : from;
  if (frame.times.empty()) {
    asker.fail(
        fmt::format("`from` and `to` need dates, and none were found in {}; name their "
                    "column with `date`",
                    frame.sources.front().name));
  }
  const std::size_t first = from.empty() ? 0 : frame.rows_before(from);
  const std::size_t last = to.empty() ? frame.size() : frame.rows_through(to);
  if (first >= last) {
    asker.fail(fmt::format("no row lies between `from` and `to`: the data run from {} to {}",
                           frame.date(0), frame.date(frame.size() - 1)));
  }
  frame.notes.push_back(fmt::format("{} rows lie from {} to {}", last - first, frame.date(first),
                                    frame.date(last - 1)));
  frame.keep(first, last);
}

}  // namespace bann
