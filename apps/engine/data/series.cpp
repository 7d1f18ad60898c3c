#include "data/series.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "data/calendar.hpp"

namespace bann {
namespace {

/// Those of the target's own file, and those added for a forecast.
std::vector<std::size_t> own_rows(const Frame& frame, std::size_t target) {
  std::vector<std::size_t> rows;
  for (std::size_t row = 0; row < frame.size(); ++row) {
    const auto holds = [&](const Frame::Source& source) { return source.rows[row] > 0; };
    if (holds(frame.source_of(target)) || std::ranges::none_of(frame.sources, holds)) {
      rows.push_back(row);
    }
  }
  return rows;
}

/// The row of each month that has the target, or else that on which it was due.
std::vector<std::size_t> one_row_a_month(const Frame& frame, std::size_t target) {
  const TimeStep month{.months = 1};
  const auto known = [&](std::size_t row) {
    return !std::isnan(frame.columns[target].values[row]);
  };
  std::vector<std::size_t> rows;
  double due = 0;
  for (std::size_t row = 0; row < frame.size(); ++row) {
    if (rows.empty() || tick(frame.times[row], month) != tick(frame.times[rows.back()], month)) {
      due = rows.empty() ? frame.times[row] : next_time(frame.times[rows.back()], month);
      rows.push_back(row);
    } else if (!known(rows.back()) && (known(row) || frame.times[row] <= due)) {
      rows.back() = row;
    }
  }
  return rows;
}

/// A frame of some rows' times alone.
Frame timeline(const Frame& frame, std::span<const std::size_t> rows, const TimeStep& step) {
  Frame line;
  line.step = step;
  line.sources.resize(1);
  line.sources.front().rows.resize(rows.size());
  line.sources.front().lines.resize(rows.size());
  for (const std::size_t row : rows) {
    if (!frame.times.empty()) line.times.push_back(frame.times[row]);
    if (!frame.offsets.empty()) line.offsets.push_back(frame.offsets[row]);
  }
  return line;
}

}  // namespace

bool counts_steps(const Recipe& recipe, const Value& data) {
  return data.has("step") || recipe.lead > 0 || std::ranges::any_of(recipe.terms, &Term::lagged);
}

TimeStep target_step(const Value& recipe) {
  return TimeStep::parse(recipe[recipe.has("target_step") ? "target_step" : "step"]);
}

std::vector<std::size_t> previous_targets(const Frame& frame, std::size_t target,
                                          const TimeStep& step) {
  std::vector<std::size_t> rows(frame.size());
  std::iota(rows.begin(), rows.end(), 0);
  if (frame.times.empty() || step == TimeStep{}) {
    rows = own_rows(frame, target);
  } else if (step.months > 0) {
    rows = one_row_a_month(frame, target);
  }
  const std::vector<std::size_t> before = timeline(frame, rows, step).before(1);
  std::vector<std::size_t> previous(frame.size(), Frame::none);
  for (std::size_t i = 0; i < rows.size(); ++i) {
    if (before[i] != Frame::none) previous[rows[i]] = rows[before[i]];
  }
  return previous;
}

std::string gap_after(const Frame& frame, std::span<const Term> terms, std::size_t row) {
  Frame line = timeline(frame, std::vector{row}, frame.step);
  line.extend(1);
  const std::size_t next = frame.before(-1)[row];
  const std::string date = next == Frame::none ? line.date(1) : frame.date(next);
  const Term* lacking = nullptr;
  for (const Term& term : terms) {
    if (term.of_date()) continue;
    const bool absent = next == Frame::none || std::isnan(term_values(term, frame)[next]);
    if (lacking == nullptr || absent) lacking = &term;
    if (absent) break;
  }
  const std::size_t column = lacking == nullptr ? 0 : frame.find(lacking->column);
  const Frame::Source& source = frame.source_of(column);
  if (lacking == nullptr || next == Frame::none || source.rows[next] == 0) {
    return fmt::format("{} has no row for {}", source.name, date);
  }
  return fmt::format("{} has no usable '{}'{}", frame.place(column, next), lacking->name,
                     date.empty() ? "" : " for " + date);
}

}  // namespace bann
