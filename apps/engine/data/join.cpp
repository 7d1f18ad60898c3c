// Reads the sources of a `[data]` table and lines their rows up by date.
#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <limits>
#include <numeric>
#include <utility>

#include "bann/error.hpp"
#include "bann/frame.hpp"
#include "bann/text.hpp"
#include "data/calendar.hpp"
#include "data/clocks.hpp"
#include "data/load.hpp"
#include "data/settings.hpp"

namespace bann {
namespace {

/// Piece by piece, so that a large file is never held whole.
std::string hash_file(const std::string& path) {
  if (!std::filesystem::is_regular_file(path)) return "";  // A pipe can be read only once.
  std::ifstream file(path, std::ios::binary);
  std::string piece(std::size_t{1} << 22U, '\0');
  std::string hash;
  while (file.read(piece.data(), std::ssize(piece)).gcount() > 0) {
    const std::string next = hash_text(std::string_view(piece).substr(0, file.gcount()));
    hash = hash.empty() ? next : hash_text(hash + next);
  }
  return hash;
}

std::size_t row_count(const DataTable& table) {
  std::size_t count = std::max(table.times.size(), table.lines.size());
  for (const DataColumn& column : table.columns) count = std::max(count, column.values.size());
  const auto fits = [&](const auto& series) { return series.empty() || series.size() == count; };
  if (count == 0) throw InputError(table.source + ": there are no rows");
  if (!fits(table.times) || !fits(table.offsets) || !fits(table.lines) || !fits(table.truth) ||
      !std::ranges::all_of(table.columns, fits, &DataColumn::values)) {
    throw InputError(table.source + ": the source gave columns of different lengths");
  }
  return count;
}

/// The table's times in rising order. Refuses a time that stands twice.
std::vector<double> sorted_times(DataTable& table) {
  std::vector<double> times = table.times;
  if (!std::ranges::is_sorted(times)) {
    std::ranges::sort(times);
    table.notes.push_back(table.source + ": the rows were not in order of time, and were sorted");
  }
  const auto twice = std::ranges::adjacent_find(
      times, [](double a, double b) { return tick(a, {}) == tick(b, {}); });
  if (twice == times.end()) return times;
  std::vector<std::size_t> lines;
  std::string date;
  for (std::size_t i = 0; i < times.size(); ++i) {
    if (tick(table.times[i], {}) != tick(*twice, {})) continue;
    lines.push_back(table.lines.empty() ? i + 1 : table.lines[i]);
    date = table.date(i);
  }
  throw InputError(fmt::format(
      "{}:{}: the date {} is a duplicate of line {}; remove one of the two rows, or name the "
      "column with the time of day in `date` too, or set date = [] if this is no time series{}",
      table.source, lines[1], date, lines[0],
      table.offsets.empty() && date.find('T') != date.npos
          ? ". If the clocks went back then, give the place, as in zone = \"America/New_York\""
          : ""));
}

/// Every time that any table has.
void unite_times(std::vector<DataTable>& tables, Frame& frame) {
  TimeStep first_step;
  for (DataTable& table : tables) {
    std::vector<double> times = sorted_times(table);
    const TimeStep step = usual_step(times);
    if (frame.times.empty()) {
      first_step = step;
      frame.times = std::move(times);
      continue;
    }
    std::vector<double> united;
    std::ranges::set_union(frame.times, times, std::back_inserter(united));
    const std::size_t shared = frame.times.size() + times.size() - united.size();
    if (shared == 0) {
      throw InputError(fmt::format(
          "{} ({} to {}) shares no date with {} ({} to {}); check each file's dates and times",
          table.source, date_text(times.front()), date_text(times.back()), tables.front().source,
          date_text(frame.times.front()), date_text(frame.times.back())));
    }
    table.notes.push_back(fmt::format("{}: joined on {} shared dates", table.source, shared));
    if (step != first_step) {
      table.warnings.push_back(fmt::format(
          "{} has a row every {} and {} every {}: values are matched at equal times, and are not "
          "added up or interpolated",
          table.source, step.text(), tables.front().source, first_step.text()));
    }
    frame.times = std::move(united);
  }
  frame.step = usual_step(frame.times);
}

void add_table(DataTable table, const std::string& prefix, Frame& frame) {
  const std::size_t count = row_count(table);
  const std::size_t size = frame.times.empty() ? count : frame.times.size();
  Frame::Source source{table.source, std::vector<std::uint32_t>(size),
                       std::vector<std::uint32_t>(size), table.judged};
  const bool in_place = frame.times == table.times;
  for (std::size_t i = 0; i < count; ++i) {
    const std::size_t row =
        in_place ? i : std::ranges::lower_bound(frame.times, table.times[i]) - frame.times.begin();
    source.rows[row] = i + 1;
    source.lines[row] = table.lines.empty() ? 0 : table.lines[i];
  }
  const auto line_up = [&](std::vector<double>& values) {
    if (in_place || values.empty()) return;
    std::vector<double> lined(size, std::numeric_limits<double>::quiet_NaN());
    for (std::size_t row = 0; row < size; ++row) {
      if (source.rows[row] > 0) lined[row] = values[source.rows[row] - 1];
    }
    values = std::move(lined);
  };
  for (DataColumn& column : table.columns) {
    line_up(column.values);
    column.name.insert(0, prefix);
    frame.columns.push_back(std::move(column));
    frame.owners.push_back(frame.sources.size());
  }
  if (frame.sources.empty()) {
    line_up(table.truth);
    frame.truth = std::move(table.truth);
    frame.target = table.target;
    frame.inputs = table.inputs;
    frame.ordered = table.ordered;
  }
  frame.readings.push(table.reading.empty() ? Value::table() : table.reading);
  frame.sources.push_back(std::move(source));
  frame.notes.insert(frame.notes.end(), table.notes.begin(), table.notes.end());
  frame.warnings.insert(frame.warnings.end(), table.warnings.begin(), table.warnings.end());
  if (!table.file.empty()) frame.files.set(table.file, hash_file(table.file));
}

void set_step(const Value& given, Frame& frame) {
  const TimeStep step = TimeStep::parse(given);
  if (step != TimeStep{} && frame.times.empty()) {
    given.fail(
        fmt::format("a time step needs dates, and none were found in {}; name their column "
                    "with `date`",
                    frame.sources.front().name));
  }
  const auto same = [&](double a, double b) { return tick(a, step) == tick(b, step); };
  if (std::ranges::adjacent_find(frame.times, same) != frame.times.end()) {
    given.fail("a step in months needs at most one row a month; use one in days");
  }
  frame.step = step;
}

}  // namespace

Frame read_frame(const Registry& registry, const Value& data, Rng rng, const Value& trained) {
  const Value resolved = resolve_data(registry, data);
  const NoContext nothing;
  std::vector<DataTable> tables;
  for (const Value& settings : source_settings(resolved)) {
    const auto source = registry.create<DataSource>(settings, nothing);
    const std::vector<Value>& readings = trained["readings"].items();
    if (tables.size() < readings.size()) source->read_like(readings[tables.size()]);
    tables.push_back(source->read(rng));
    if (tables.back().source.empty()) tables.back().source = settings["method"].text();
    row_count(tables.back());
  }
  if (tables.size() > 1) {
    for (const DataTable& table : tables) {
      if (!table.times.empty()) continue;
      throw InputError(table.source +
                       ": files are joined by date, and no dates were found in this one; name "
                       "their column or columns with `date`");
    }
  }

  Frame frame;
  frame.files = Value::table();
  frame.readings = Value::list();
  if (!tables.front().times.empty()) {
    share_clock(tables, trained, resolved["step"]);
    unite_times(tables, frame);
    frame.offsets = offsets_at(tables.front(), frame.times);
  }
  for (std::size_t i = 0; i < tables.size(); ++i) {
    const Value prefix = i == 0 ? Value() : resolved["join"].items()[i - 1]["prefix"];
    add_table(std::move(tables[i]), prefix.empty() ? "" : prefix.text(), frame);
  }
  if (resolved.has("step")) set_step(resolved["step"], frame);
  return frame;
}

}  // namespace bann
