// What a column holds beside measurements: gap codes, row numbers, limits and flags.
#include <set>

#include "table.hpp"

namespace bann::delimited {
namespace {

/// Whole numbers under a name such as `id`, or none, that count the rows or tell them apart.
bool numbers_rows(const DataColumn& column, std::size_t c, const FileLayout& layout) {
  const std::vector<std::string> words = words_of(column.name);
  const bool named =
      column.name == "#" || (layout.header && layout.header->cell(c).empty() && c == 0) ||
      (!words.empty() &&
       (among(words.back(), " id idx no nr recno rownames ") ||
        (words.size() == 1 && among(words[0], " index row record rec counter obs unnamed "))));
  // Of only two columns without names, the first is the input.
  if (!named && (layout.header || c > 0 || layout.names.size() <= 2)) return false;
  std::set<double> seen;
  std::size_t counts = 0;
  for (std::size_t i = 0; i < column.values.size(); ++i) {
    if (std::isnan(column.values[i])) continue;
    if (!is_whole(column.values[i])) return false;
    seen.insert(column.values[i]);
    counts += i > 0 && std::abs(column.values[i] - column.values[i - 1]) == 1 ? 1 : 0;
  }
  const auto most = [&](std::size_t count) {
    return count >= shortest_table && nearly_all(count, column.values.size());
  };
  return most(counts) || (named && most(seen.size()));
}

/// For each row, the limit that a column of short remarks marks; empty if it marks none.
std::vector<std::int8_t> remarked_limits(const DataColumn& column) {
  constexpr std::size_t longest_remark = 3;
  std::vector<std::int8_t> of_label{0};
  for (std::string_view label : column.labels) {
    const std::int8_t side = take_limit_mark(label);
    if (label.size() > longest_remark) return {};
    of_label.push_back(label.empty() ? side : std::int8_t{0});
  }
  if (!column.values.empty() || std::ranges::count(of_label, 0) == std::ssize(of_label)) return {};
  std::vector<std::int8_t> sides;
  sides.reserve(column.label_numbers.size());
  for (const std::uint8_t label : column.label_numbers) sides.push_back(of_label[label]);
  return sides;
}

/// Agencies write < in a column of its own, on either side of the value. Of two neighbours, it
/// belongs to the one whose name it bears, or else the one whose marked values repeat, as limits
/// do.
void join_remarks(const Settings& settings, DataTable& table) {
  for (std::size_t c = 0; c < table.columns.size(); ++c) {
    const DataColumn& remarks = table.columns[c];
    const std::vector<std::int8_t> sides = remarked_limits(remarks);
    if (sides.empty()) continue;
    std::vector<DataColumn*> neighbours;
    for (const std::size_t other : {c + 1, c - 1}) {
      if (other >= table.columns.size()) continue;
      DataColumn& column = table.columns[other];
      if (!column.values.empty() && !column.date_part && column.censoring.empty())
        neighbours.push_back(&column);
    }
    if (neighbours.empty()) continue;
    DataColumn& owner = *std::ranges::min(neighbours, {}, [&](const DataColumn* column) {
      std::set<double> limits;
      std::size_t gaps = 0;
      for (std::size_t i = 0; i < sides.size(); ++i) {
        if (sides[i] != 0 && std::isnan(column->values[i])) ++gaps;
        if (sides[i] != 0 && !std::isnan(column->values[i])) limits.insert(column->values[i]);
      }
      const bool named = remarks.name.starts_with(column->name) ||
                         (column->name.size() > 1 && remarks.name.ends_with(column->name));
      return std::tuple(!named, gaps, limits.size());
    });
    owner.censoring = sides;
    table.notes.push_back(settings.at(0, "column {} marks the limits in column {}",
                                      shown(remarks.name), shown(owner.name)));
  }
}

/// A limit repeats and lies at one end, as a gap code does, but is none.
std::vector<double> measured_values(const DataColumn& column) {
  std::vector<double> values = column.values;
  for (std::size_t i = 0; i < column.censoring.size(); ++i) {
    if (column.censoring[i] != 0) values[i] = NAN;
  }
  return values;
}

}  // namespace

void screen_columns(const FileLayout& layout, const Settings& settings, DataTable& table) {
  join_remarks(settings, table);
  std::set<double> codes;
  for (std::size_t c = 0; c < table.columns.size(); ++c) {
    DataColumn& column = table.columns[c];
    if (column.date_part) continue;
    column.index = !column.values.empty() && numbers_rows(column, c, layout);
    if (column.index || column.values.empty()) {
      table.notes.push_back(
          settings.at(0, "column {} {}", shown(column.name),
                      column.index ? "numbers the rows, and is an input only if `inputs` names it"
                                   : "holds text"));
      continue;
    }
    const Suspects suspects = find_suspects(measured_values(column), settings.genuine);
    const auto line_of = [&](double value) { return table.lines[place_of(column.values, value)]; };
    for (const double code : suspects.codes) {
      table.notes.push_back(settings.at(
          line_of(code), "{} in column {} is a gap code, and was read as missing on {} rows", code,
          shown(column.name), std::ranges::count(column.values, code)));
      std::ranges::replace(column.values, code, NAN);
      codes.insert(code);
    }
    if (!suspects.doubtful.empty() && column.problem.empty()) {
      const double value = suspects.doubtful.front();
      column.doubtful = true;
      column.problem =
          settings.at(line_of(value),
                      "column {0} holds {1} on {2} rows, which is unlike its other values; if it "
                      "marks a gap add missing = [{1}], and if it is real add genuine = [{1}]",
                      shown(column.name), value, std::ranges::count(column.values, value));
    }
    const auto gaps = std::ranges::count_if(column.values, [](double x) { return std::isnan(x); });
    const bool spare =
        layout.header && layout.header->cell(c).empty() && gaps == std::ssize(column.values);
    if (gaps > 0 && column.problem.empty() && !spare)
      table.notes.push_back(settings.at(0, "{} missing in column {}", gaps, shown(column.name)));
  }
  // `missing` holds for every column, so it cannot list a code that is a real value in another.
  for (const DataColumn& column : table.columns)
    std::erase_if(codes,
                  [&](double code) { return !column.date_part && includes(column.values, code); });
  if (!codes.empty()) table.judged.set("missing", Value::list({codes.begin(), codes.end()}));
}

void count_qualifiers(const std::string& name, const NumberColumn& column, DataTable& table) {
  std::size_t provisional = 0;
  std::size_t estimated = 0;
  const std::vector<std::string>& labels = column.labels().texts();
  const bool coded = name.ends_with("_cd") || includes(labels, "A:e") || includes(labels, "P:e");
  for (std::size_t k = 0; k < labels.size(); ++k) {
    const std::size_t count = column.labels().counts()[k];
    for (const std::string& word : words_of(labels[k])) {
      provisional += word == "provisional" || (coded && word == "p") ? count : 0;
      estimated += word == "estimated" || (coded && word == "e") ? count : 0;
    }
  }
  if (provisional + estimated == 0) return;
  table.notes.push_back(
      fmt::format("{}: column {} marks {} rows as provisional and {} as estimated; they are used",
                  table.source, shown(name), provisional, estimated));
}

}  // namespace bann::delimited
