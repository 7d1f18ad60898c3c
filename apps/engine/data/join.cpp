// Reads the sources of a `[data]` table and lines their rows up by date.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <fstream>
#include <limits>
#include <set>
#include <utility>

#include "bann/error.hpp"
#include "bann/frame.hpp"
#include "bann/text.hpp"
#include "data/aggregate.hpp"
#include "data/calendar.hpp"
#include "data/categories.hpp"
#include "data/clocks.hpp"
#include "data/load.hpp"
#include "data/target_kind.hpp"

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

/// Adds the rows of a test file below the training file's, matching columns by name.
void append_test_rows(DataTable& training, DataTable& test) {
  if (training.times.empty() != test.times.empty() ||
      training.offsets.empty() != test.offsets.empty()) {
    throw InputError(fmt::format(
        "only one of {} and {} has {}; write the two files alike", training.source, test.source,
        training.times.empty() != test.times.empty() ? "dates" : "a zone"));
  }
  sorted_times(test);  // to refuse a date that stands twice, in the name of its own file
  const std::set<double> taken(training.times.begin(), training.times.end());
  for (std::size_t i = 0; i < test.times.size(); ++i) {
    if (!taken.contains(test.times[i])) continue;
    throw InputError(fmt::format("{} and {} both have a row for {}; remove it from one",
                                 training.source, test.source, test.date(i)));
  }
  const auto append = [](auto& to, const auto& from) {
    to.insert(to.end(), from.begin(), from.end());
  };
  const std::size_t total = row_count(training) + row_count(test);
  for (DataColumn& column : training.columns) {
    const auto same = std::ranges::find(test.columns, column.name, &DataColumn::name);
    const DataColumn absent;
    const DataColumn& more = same == test.columns.end() ? absent : *same;
    append_labels(column, more, total);
    if (column.values.empty()) continue;
    if (!column.censoring.empty() || !more.censoring.empty()) {
      column.censoring.resize(column.values.size());
      append(column.censoring, more.censoring);
      column.censoring.resize(total);
    }
    std::string problem =
        fmt::format("{} has no column '{}', which {} has; add it, or leave it out", test.source,
                    column.name, training.source);
    if (same != test.columns.end()) {
      append(column.values, same->values);
      problem = same->problem;
    }
    // It is an error only if the column is used.
    if (column.problem.empty()) column.problem = problem;
    column.values.resize(total, NAN);
  }
  append(training.times, test.times);
  append(training.offsets, test.offsets);
  append(training.lines, test.lines);
  append(training.notes, test.notes);
  append(training.warnings, test.warnings);
}

/// Puts the tables on one clock, and aggregates those that ask for it. Returns the step that they
/// were aggregated to, if any were. `joins` has an entry for each table.
TimeStep share_steps(std::vector<DataTable>& tables, std::span<const Value> joins,
                     const Value& data, const Value& trained) {
  const DataTable* reference = &tables.front();
  std::vector<std::size_t> finer;
  Value clock_step = data["step"];
  for (std::size_t i = 1; i < tables.size(); ++i) {
    if (joins[i].has("aggregate")) finer.push_back(i);
    // A tolerance of hours needs the time of day, even in files of one row a day.
    if (clock_step.empty() && joins[i].has("within") &&
        !in_days(TimeStep::parse(joins[i]["within"])))
      clock_step = joins[i]["within"];
  }
  if (finer.empty()) {
    share_clock(tables, trained, clock_step);
    return {};
  }
  for (std::size_t i = 1; i < tables.size(); ++i) {
    const TimeStep own =
        joins[i].has("aggregate") || joins[i].has("match") ? TimeStep{} : regular_step(tables[i]);
    if (own != TimeStep{} && is_finer(own, regular_step(*reference))) reference = &tables[i];
  }
  const Value& known = data.has("step") ? data["step"] : trained["step"];
  const TimeStep step = known.empty() ? regular_step(*reference) : TimeStep::parse(known);
  const bool by_day = in_days(step) && one_row_a_day(*reference);
  if (step == TimeStep{} || (step.months > 0 && !by_day)) {
    joins[finer.front()]["aggregate"].fail(
        fmt::format("the rows of {} keep to no step to aggregate to; give `step` in days or less, "
                    "or join with `match`",
                    reference->source));
  }
  const double coverage = data.has("coverage") ? data["coverage"].real() : 1;
  if (!by_day) share_clock(tables, trained, step.text());
  for (const std::size_t i : finer) {
    sorted_times(tables[i]);  // to refuse a time that stands twice
    aggregate_rows(tables[i], {joins[i], *reference, step, by_day, coverage});
  }
  if (by_day) share_clock(tables, trained, step.text());
  return step;
}

/// Every time that any table has, and the step between them.
void unite_times(std::vector<DataTable>& tables, std::span<const Value> joins, Frame& frame) {
  const auto united = [](const std::vector<double>& a, const std::vector<double>& b) {
    std::vector<double> both;
    std::ranges::set_union(a, b, std::back_inserter(both));
    return both;
  };
  frame.times = sorted_times(tables.front());
  for (std::size_t i = 1; i < tables.size(); ++i) {
    if (joins[i].has("match")) continue;
    DataTable& table = tables[i];
    const std::vector<double> times = sorted_times(table);
    std::vector<double> both = united(frame.times, times);
    const std::size_t shared = frame.times.size() + times.size() - both.size();
    if (shared == 0 && !joins[i].has("continues")) {
      throw InputError(fmt::format(
          "{} ({} to {}) shares no date with {} ({} to {}); check each file's dates and times, or "
          "join it with match = \"nearest\" and a tolerance such as within = \"2h\"",
          table.source, date_text(times.front()), date_text(times.back()), tables.front().source,
          date_text(frame.times.front()), date_text(frame.times.back())));
    }
    table.notes.push_back(fmt::format("{}: joined on {} shared dates", table.source, shared));
    frame.times = std::move(both);
  }
  frame.step = usual_step(frame.times);
  // The rows of a matched file fall between the others, and those intervals are no steps.
  bool regular = is_regular(frame.times);
  for (std::size_t i = 1; i < tables.size(); ++i) {
    if (!joins[i].has("match")) continue;
    const std::vector<double> times = sorted_times(tables[i]);
    if (is_regular(times) && (!regular || is_finer(usual_step(times), frame.step))) {
      frame.step = usual_step(times);
      regular = true;
    }
    tables[i].notes.push_back(fmt::format("{}: each time takes the {} value within {}",
                                          tables[i].source, joins[i]["match"].text(),
                                          joins[i]["within"].text()));
    frame.times = united(frame.times, times);
  }
}

void set_match(const Value& join, const TimeStep& step, Frame::Source& source) {
  if (step.milliseconds == 0) {
    join["match"].fail(
        "`match` needs a `step` in days or less; monthly files join with aggregate = \"mean\"");
  }
  source.match = join["match"].text() == "nearest" ? Frame::Match::nearest : Frame::Match::previous;
  source.within = TimeStep::parse(join["within"]).milliseconds;
}

void add_table(DataTable table, const std::string& prefix, Frame& frame) {
  const std::size_t count = row_count(table);
  const std::size_t size = frame.times.empty() ? count : frame.times.size();
  Frame::Source source{table.source,
                       std::vector<std::uint32_t>(size),
                       std::vector<std::uint32_t>(size),
                       table.judged,
                       {},
                       count};
  const bool in_place = frame.times == table.times;
  for (std::size_t i = 0; i < count; ++i) {
    const std::size_t row =
        in_place ? i : std::ranges::lower_bound(frame.times, table.times[i]) - frame.times.begin();
    source.rows[row] = i + 1;
    source.lines[row] = table.lines.empty() ? 0 : table.lines[i];
  }
  if (!table.times.empty()) {
    std::ranges::sort(table.times);
    source.step = usual_step(table.times);
  }
  const auto line_up = [&]<class T>(std::vector<T>& values) {
    if (in_place || values.empty()) return;
    std::vector<T> lined(size, std::numeric_limits<T>::quiet_NaN());  // 0 for an integer
    for (std::size_t row = 0; row < size; ++row) {
      if (source.rows[row] > 0) lined[row] = values[source.rows[row] - 1];
    }
    values = std::move(lined);
  };
  for (DataColumn& column : table.columns) {
    line_up(column.values);
    line_up(column.label_numbers);
    line_up(column.censoring);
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

DataTable read_table(const Registry& registry, const Value& settings, const Value& like, Rng& rng) {
  const auto source = registry.create<DataSource>(settings, NoContext());
  if (!like.empty()) source->read_like(like);
  DataTable table = source->read(rng);
  if (table.source.empty()) table.source = settings["method"].text();
  row_count(table);
  return table;
}

}  // namespace

std::size_t row_count(const DataTable& table) {
  std::size_t count = std::max(table.times.size(), table.lines.size());
  for (const DataColumn& column : table.columns) count = std::max(count, column.values.size());
  const auto fits = [&](const auto& series) { return series.empty() || series.size() == count; };
  if (count == 0) throw InputError(table.source + ": there are no rows");
  if (!fits(table.times) || !fits(table.offsets) || !fits(table.lines) || !fits(table.truth) ||
      !std::ranges::all_of(table.columns, fits, &DataColumn::values) ||
      !std::ranges::all_of(table.columns, fits, &DataColumn::label_numbers) ||
      !std::ranges::all_of(table.columns, fits, &DataColumn::censoring)) {
    throw InputError(table.source + ": the source gave columns of different lengths");
  }
  return count;
}

std::vector<DataTable> read_tables(const Registry& registry, const Value& resolved, Rng& rng,
                                   const Value& trained) {
  const std::vector<Value> settings = source_settings(resolved);
  std::vector<Value> readings = trained["readings"].items();
  readings.resize(settings.size());
  std::vector<DataTable> tables;
  tables.reserve(settings.size());
  for (std::size_t i = 0; i < settings.size(); ++i)
    tables.push_back(read_table(registry, settings[i], readings[i], rng));
  return tables;
}

Frame join_tables(std::vector<DataTable> tables, const Value& resolved, const Value& trained) {
  if (tables.size() > 1) {
    for (const DataTable& table : tables) {
      if (!table.times.empty()) continue;
      throw InputError(table.source +
                       ": files are joined by date, and no dates were found in this one; name "
                       "their column or columns with `date`");
    }
  }

  std::vector<Value> joins = resolved["join"].items();
  joins.insert(joins.begin(), Value());
  Frame frame;
  frame.files = Value::table();
  frame.readings = Value::list();
  if (!tables.front().times.empty()) {
    const TimeStep aggregated = share_steps(tables, joins, resolved, trained);
    unite_times(tables, joins, frame);
    if (aggregated != TimeStep{}) frame.step = aggregated;
    frame.offsets = offsets_at(tables.front(), frame.times);
  }
  for (std::size_t i = 0; i < tables.size(); ++i) {
    const Value& prefix = joins[i]["prefix"];
    add_table(std::move(tables[i]), prefix.empty() ? "" : prefix.text(), frame);
  }
  if (resolved.has("step")) set_step(resolved["step"], frame);
  const TimeStep step =
      resolved.has("step") || !trained.has("step") ? frame.step : TimeStep::parse(trained["step"]);
  for (std::size_t i = 1; i < joins.size(); ++i) {
    if (!joins[i].has("match")) continue;
    set_match(joins[i], step, frame.sources[i]);
    frame.step = step;
  }
  censor(resolved["censor"], frame);
  return frame;
}

Frame read_frame(const Registry& registry, const Value& data, Rng rng, const Value& trained) {
  const Value resolved = resolve_data(registry, data);
  std::vector<DataTable> tables = read_tables(registry, resolved, rng, trained);
  const std::size_t own_rows = row_count(tables.front());
  DataTable test;
  if (const Value& file = resolved["split"]["test_file"]; !file.empty()) {
    test = read_table(registry, source_settings(resolved).front().set("file", file),
                      tables.front().reading, rng);
    append_test_rows(tables.front(), test);
  }
  Frame frame = join_tables(std::move(tables), resolved, trained);
  frame.sources.front().size = own_rows;
  frame.sources.front().test_name = test.source;
  for (const Value& file : {resolved["split"]["test_file"], resolved["split"]["test_rows"]}) {
    if (!file.empty()) frame.files.set(file.text(), hash_file(file.text()));
  }
  return frame;
}

}  // namespace bann
