#include "header.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "numbers.hpp"
#include "time_search.hpp"

namespace bann::delimited {
namespace {

using Names = std::vector<std::string>;
constexpr std::size_t most_heading_lines = 12;

/// "mm/day", "[°C]", "yyyy-mm-dd", or a format of the USGS such as "14n".
bool looks_like_unit(const std::string& cell) {
  return cell.starts_with('[') || cell.starts_with('(') ||
         std::ranges::all_of(words_of(lower_case(cell)), [](const std::string& word) {
           return among(word,
                        " mm cm m km in ft l ml gl s sec min h hr d day yr c f k deg degc degrees "
                        "w mj pa hpa kpa g "
                        "kg mg cfs cms cumecs yyyy yy dd hh ss utc n unit units ");
         });
}

/// Names between spaces may hold spaces: "Flow (m3/s)", or "Max temp" with wider gaps around it.
Names names_in(const Record& line, const FileLayout& layout, const Settings& settings) {
  Names names = line.cells;
  if (line.marked && !names.empty())
    names[0] = trimmed(
        std::string_view(names[0]).substr(std::min(names[0].size(), settings.comment.size())));
  if (layout.delimiter != ' ') return names;
  const std::size_t most = layout.profile.contents.size();
  const auto fits = [&] {
    return names.size() + 1 >= layout.profile.needed && names.size() <= most;
  };
  names.clear();
  int depth = 0;
  for (const std::string& cell : line.cells) {
    if (!names.empty() && (depth > 0 || cell.starts_with('(') || cell.starts_with('['))) {
      names.back() += ' ' + cell;
    } else {
      names.push_back(cell);
    }
    for (const char c : cell) depth += (c == '(' || c == '[') - (c == ')' || c == ']');
  }
  if (fits()) return names;
  names.clear();
  for (std::string_view rest = trimmed(line.text); !rest.empty();) {
    const std::size_t gap = std::min({rest.find("  "), rest.find('\t'), rest.size()});
    names.emplace_back(trimmed(rest.substr(0, gap)));
    rest = trimmed(rest.substr(gap));
  }
  return line.cells.size() > most && fits() ? names : line.cells;
}

/// As "station,10001" is, just above dated rows that have no header.
bool is_metadata(const Record& line, const Profile& profile, const Settings& settings) {
  const auto is_date = [&](const std::string& cell) {
    return content_of(cell, settings) == Content::date;
  };
  if (std::ranges::any_of(line.cells, is_date) || !line.cell(profile.contents.size()).empty())
    return true;
  return profile.usual == 2 && (is_number(line.cell(1)) ||
                                among(lower_case(line.cell(0)),
                                      " name station site unit units parameter variable source "));
}

/// Finds the column that a header with one name too few leaves out.
void mend_short_header(Names& names, const FileLayout& layout, const Settings& settings) {
  const Profile& profile = layout.profile;
  if (profile.date < names.size() && profile.contents[profile.date + 1] == Content::clock) {
    names.insert(names.begin() + profile.date + 1, "");
    return;
  }
  std::size_t row = 0;  // R numbers its rows, and gives those numbers no name
  const bool numbered = std::ranges::all_of(
      layout.sample, [&](const Record& r) { return r.cell(0) == std::to_string(++row); });
  if (!numbered &&
      (profile.contents[0] == Content::number || naming_of(names[0]) != Naming::other)) {
    settings.fail(layout.header_line(),
                  fmt::format("the header has {} names but the rows have {} cells; name every "
                              "column with `columns`, or set header = 0 if this is a title",
                              names.size(), profile.usual));
  }
  names.insert(names.begin(), "");
}

/// Gives each column the name that it had in training: by its header, or without one by its place.
void name_as_in_training(Names& names, FileLayout& layout, const Settings& settings) {
  const Names trained = settings.like_texts("columns");
  const Names headed = settings.like_texts("header_names");
  const auto place = [](const Names& in, const std::string& name) -> std::size_t {
    return std::ranges::find(in, lower_case(name), lower_case) - in.begin();
  };
  const bool renamed =
      !layout.header && headed != trained && layout.profile.usual == trained.size();
  bool in_place =
      !trained.empty() && (headed.empty() || renamed) && layout.profile.needed <= trained.size();
  for (std::size_t c = 0; c < names.size(); ++c) {
    const std::size_t known = place(trained, names[c]);
    in_place = in_place && (known == trained.size() || known == c);
    const std::size_t under = place(headed, names[c]);
    if (!names[c].empty() && under < std::min(headed.size(), trained.size()))
      names[c] = trained[under];
  }
  if (in_place && names != trained) {
    if (layout.header)
      layout.warnings.push_back(settings.at(
          layout.header_line(),
          "the training file had no such header, so the columns were taken in its order."));
    names = trained;
  }
}

}  // namespace

int header_merit(const Record& line, const FileLayout& layout, const Settings& settings) {
  const Profile& profile = layout.profile;
  const Record named{.cells = names_in(line, layout, settings)};
  const Names& cells = named.cells;
  if (layout.delimiter == ' ' && (line.marked || cells.size() > profile.contents.size())) return 0;
  if (line.marked && (cells.size() != profile.usual || profile.usual == 1)) return 0;
  const auto filled = cells.size() - std::ranges::count(cells, "");
  const auto units = std::ranges::count_if(cells, looks_like_unit) - (cells.size() - filled);
  const bool whole = cells.size() >= profile.needed && 2 * filled >= profile.needed &&
                     (!cells[profile.needed - 1].empty() || filled > 1);
  const bool one_short = cells.size() + 1 == profile.needed && filled == cells.size() && filled > 1;
  const auto [values, words] = profile.match(named, settings);
  const std::string_view over_dates = named.cell(profile.date);
  const bool heads_dates = profile.date < cells.size() &&
                           (over_dates.empty() || !is_digit(over_dates.front())) &&
                           content_of(over_dates, settings) != Content::date;
  if (!(whole || one_short) || !(heads_dates || (words > 0 && words >= values))) return 0;
  const bool titled = naming_of(over_dates) != Naming::other;
  if (heads_dates && !titled && !over_dates.empty() && is_metadata(named, profile, settings))
    return 0;
  const bool unit_row = 2 * units > filled && values == 0;
  const bool sparse =
      filled < profile.needed && 2 * filled <= profile.needed + 1;  // as names of groups are
  return 5 + (4 * whole) + (3 * titled) + (3 * (values == 0)) - (2 * unit_row) - line.marked -
         sparse;
}

std::optional<Record> find_header(std::span<const Record> above, const FileLayout& layout,
                                  const Settings& settings) {
  std::optional<Record> header;
  int best = 0;
  bool adjoins = true;
  for (std::size_t r = above.size(); r > 0 && r + most_heading_lines > above.size(); --r) {
    const Record& line = above[r - 1];
    const int merit = line.marked && r < above.size() ? 0 : header_merit(line, layout, settings);
    // Only a line that names the dates is taken from beyond one that is no header.
    adjoins = adjoins && (!header || line.last_line + 1 >= above[r].line);
    if (merit > best &&
        (adjoins || (!header && naming_of(line.cell(layout.profile.date)) == Naming::wholly &&
                     layout.profile.match(line, settings).values == 0))) {
      best = merit;
      header = line;
    }
    const bool units = layout.profile.match(line, settings).values == 0 &&
                       std::ranges::all_of(line.cells, looks_like_unit);
    adjoins = adjoins && (merit > 0 || line.marked || units);
  }
  return header;
}

bool is_numeric_header(std::span<const Record> rows, const Profile& profile,
                       const Settings& settings) {
  constexpr std::size_t fewest_rows = 10;  // below it, a real row may look like this by chance
  if (rows.size() < fewest_rows || profile.date != none) return false;
  std::vector<double> labels;
  std::size_t strangers = 0;  // labels outside their column's range, or whole above fractions
  for (std::size_t c = 0; c < profile.needed; ++c) {
    const auto label = parse_number(rows[0].cell(c), '.');
    if (!label || profile.contents[c] != Content::number) continue;
    std::size_t below = 0, above = 0, fractions = 0;
    for (const Record& row : rows.subspan(1)) {
      const double value = number_in(row.cell(c));
      below += value <= *label ? 1 : 0;
      above += value >= *label ? 1 : 0;
      fractions += value - std::floor(value) > 0 ? 1 : 0;
    }
    labels.push_back(*label);
    strangers += below == 0 || above == 0 ||
                         (*label == std::floor(*label) && 10 * fractions > 9 * rows.size())
                     ? 1
                     : 0;
  }
  const bool ordered = std::ranges::adjacent_find(labels, std::greater_equal()) == labels.end() ||
                       std::ranges::adjacent_find(labels, std::less_equal()) == labels.end();
  bool even = labels.size() > 2;
  for (std::size_t i = 2; i < labels.size(); ++i)
    even = even && std::abs(((labels[i] - labels[i - 1]) / (labels[1] - labels[0])) - 1) < 0.1;
  const bool worded = profile.match(rows[0], settings).words > 0;
  return ordered && labels.size() > 1 &&
         (strangers == labels.size() ? worded || even || labels.size() > 7 : worded && even);
}

bool is_known_header(const Record& line, const Settings& settings) {
  if (line.marked || line.cells.size() < 2 || !settings.like.has("header_names")) return false;
  const auto& known = settings.like["header_names"].items();
  return !line.blank() && std::ranges::all_of(line.cells, [&](const std::string& cell) {
    return std::ranges::count(known, cell, &Value::text) > 0 &&
           std::ranges::count(line.cells, cell) == 1;
  }) && line.cells.size() + 1 >= known.size();
}

void name_columns(FileLayout& layout, const Settings& settings) {
  Profile& profile = layout.profile;
  Names names = settings.columns;
  if (!names.empty() && (names.size() < profile.needed || names.size() > profile.contents.size())) {
    settings.fail(
        layout.first_line,
        fmt::format("`columns` has {} names but the rows have {} cells; give one name for each",
                    names.size(), profile.usual));
  }
  if (layout.header) {
    Names& written = layout.header->cells = names_in(*layout.header, layout, settings);
    if (names.empty() && !written.empty() && written.size() < profile.needed)
      mend_short_header(written, layout, settings);
    if (names.empty()) names = written;
  }
  if (settings.columns.empty()) name_as_in_training(names, layout, settings);
  names.resize(std::max(names.size(), profile.usual));
  for (std::size_t c = 0; c < names.size(); ++c) {
    std::ranges::replace_if(names[c], [](unsigned char k) { return k < ' '; }, ' ');
    if (names[c].empty()) names[c] = fmt::format("c{}", c + 1);
  }
  profile.contents.resize(names.size(), Content::missing);
  layout.names = std::move(names);
}

}  // namespace bann::delimited
