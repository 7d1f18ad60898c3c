// Which line names the columns, and what their names are.
#include <set>

#include "times.hpp"

namespace bann::delimited {
namespace {

using Names = std::vector<std::string>;
constexpr std::size_t most_heading_lines = 12;  // names, units, notes and the like

/// "mm/day", "[°C]", "yyyy-mm-dd", or a format of the USGS such as "14n".
bool looks_like_unit(const std::string& cell) {
  constexpr std::string_view units =
      " mm cm m km in ft l ml gl s sec min h hr d day yr c f k deg degc degrees w mj pa hpa kpa g "
      "kg mg ug ppm ppb ntu us mv cfs cms cumecs yyyy yy dd hh ss utc n unit units ";
  return cell.starts_with('[') || cell.starts_with('(') ||
         std::ranges::all_of(words_of(lower_case(cell)),
                             [&](auto& word) { return among(word, units); });
}

/// Names between spaces may hold spaces: "Flow (m3/s)", or "Max temp" with wider gaps around it.
Names names_in(const Record& line, const FileLayout& layout, const Settings& settings) {
  Names cells = line.cells;
  if (line.marked && !cells.empty()) cells[0] = std::string(unmarked(cells[0], settings));
  if (layout.delimiter != ' ') return cells;
  if (line.marked && cells[0].empty()) cells.erase(cells.begin());
  const std::size_t most = layout.profile.contents.size();
  const auto fits = [&](const Names& names) {
    return names.size() + 1 >= layout.profile.needed && names.size() <= most;
  };
  Names bracketed;
  int depth = 0;
  for (const std::string& cell : cells) {
    if (!bracketed.empty() && (depth > 0 || cell.starts_with('(') || cell.starts_with('['))) {
      bracketed.back() += ' ' + cell;
    } else {
      bracketed.push_back(cell);
    }
    for (const char c : cell) depth += (c == '(' || c == '[') - (c == ')' || c == ']');
  }
  if (fits(bracketed)) return bracketed;
  Names spaced;
  for (auto rest = line.marked ? unmarked(line.text, settings) : trimmed(line.text);
       !rest.empty();) {
    const std::size_t gap = std::min({rest.find("  "), rest.find('\t'), rest.size()});
    spaced.emplace_back(trimmed(rest.substr(0, gap)));
    rest = trimmed(rest.substr(gap));
  }
  return cells.size() > most && fits(spaced) ? spaced : cells;
}

bool begins_with_time(const Record& line) {
  return among(lower_case(line.cell(0)), " date time year yy yyyy ");
}

/// As "station,10001" is, just above dated rows that have no header.
bool is_metadata(const Record& line, const Profile& profile, const Settings& settings) {
  const std::string_view key = line.cell(profile.date);
  if (key.empty() || naming_of(key) == Naming::wholly) return false;
  const auto is_date = [&](const std::string& cell) {
    return content_of(cell, settings) == Content::date;
  };
  if (naming_of(key) == Naming::partly) return is_date(line.cells.back());
  if (std::ranges::any_of(line.cells, is_date)) return true;
  const bool known_key =
      among(lower_case(line.cell(0)), " name station site unit units parameter variable source ");
  const bool too_wide = !line.cell(profile.contents.size()).empty();
  return too_wide || (profile.usual == 2 && (known_key || is_number(line.cell(1))));
}

/// Finds the column that a header with one name too few leaves out.
void mend_short_header(Names& names, const FileLayout& layout, const Settings& settings) {
  const Profile& profile = layout.profile;
  if (profile.date < names.size() && profile.contents[profile.date + 1] == Content::clock) {
    names.insert(names.begin() + profile.date + 1, "");
    return;
  }
  // R numbers its rows, from 1 or in quotes of their own, and gives those numbers no name.
  std::size_t row = 0;
  const bool numbered = std::ranges::all_of(layout.sample, [&](const Record& r) {
    return r.cell(0) == std::to_string(++row) ||
           (r.text.starts_with('"') && !r.text.ends_with('"'));
  });
  if (!numbered &&
      (profile.contents[0] == Content::number || naming_of(names[0]) != Naming::other)) {
    settings.fail(layout.header_line(),
                  "the header has {} names but the rows have {} cells; name every column with "
                  "`columns`, or set header = 0 if this is a title",
                  names.size(), profile.usual);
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

/// Of the lines that could be the header, the best has the first of these signs that the rest lack.
auto signs_of_header(const Record& line, const FileLayout& layout, const Settings& settings) {
  const Record named{.cells = names_in(line, layout, settings)};
  const Names& cells = named.cells;
  const std::size_t blanks = std::ranges::count(cells, "");
  const std::size_t units = std::ranges::count_if(cells, looks_like_unit) - blanks;
  return std::array{naming_of(named.cell(layout.profile.date)) != Naming::other,
                    cells.size() >= layout.profile.needed,
                    layout.profile.match(named, settings).values == 0,
                    2 * units <= cells.size() - blanks,
                    blanks <= 1,  // pandas leaves its index unnamed
                    std::set(cells.begin(), cells.end()).size() == cells.size(),
                    !line.marked};
}

}  // namespace

bool could_be_header(const Record& line, const FileLayout& layout, const Settings& settings) {
  const Profile& profile = layout.profile;
  const Record named{.cells = names_in(line, layout, settings)};
  const Names& cells = named.cells;
  // Any sentence splits at spaces, so there a comment needs a further sign.
  if (layout.delimiter == ' ' &&
      (cells.size() > profile.contents.size() || (line.marked && !begins_with_time(named))))
    return false;
  if (line.marked && (cells.size() != profile.usual || profile.usual == 1)) return false;

  const std::size_t filled = cells.size() - std::ranges::count(cells, "");
  const bool whole = cells.size() >= profile.needed && 2 * filled >= profile.needed &&
                     (!cells[profile.needed - 1].empty() || filled > 1);
  const bool one_short = cells.size() + 1 == profile.needed && filled == cells.size() && filled > 1;
  if (!whole && !one_short) return false;

  // Names may be numbers, such as those of gauges, if a word stands over the dates.
  const std::string_view over_dates = named.cell(profile.date);
  if (profile.date < cells.size() && (over_dates.empty() || !is_digit(over_dates.front())) &&
      content_of(over_dates, settings) != Content::date)
    return !is_metadata(named, profile, settings);
  const auto [values, words] = profile.match(named, settings);
  return words > 0 && words >= values && (profile.date == none || profile.usual > 1);
}

std::optional<Record> find_header(std::span<const Record> above, const FileLayout& layout,
                                  const Settings& settings) {
  const auto signs = [&](const Record& line) { return signs_of_header(line, layout, settings); };
  std::optional<Record> header;
  bool adjoins = true;  // nothing but units and comments lies between the line and the rows
  for (std::size_t r = above.size(); r > 0 && r + most_heading_lines > above.size(); --r) {
    const Record& line = above[r - 1];
    // A comment must be the last line, or begin with the time and stand over another.
    const bool remote = line.marked && r < above.size() &&
                        !(r + 1 == above.size() && above[r].marked &&
                          begins_with_time({.cells = names_in(line, layout, settings)}));
    const bool possible = !remote && could_be_header(line, layout, settings);
    const bool wordy = layout.profile.match(line, settings).values == 0;
    if (header && line.last_line + 1 < above[r].line) adjoins = false;
    // Only a line that names the dates is taken from beyond one that is no header.
    const bool names_dates = wordy && naming_of(line.cell(layout.profile.date)) == Naming::wholly;
    if (possible && (header ? adjoins && signs(line) > signs(*header) : adjoins || names_dates))
      header = line;
    const bool units = wordy && (line.cells.size() == layout.profile.usual ||
                                 std::ranges::all_of(line.cells, looks_like_unit));
    adjoins = adjoins && (possible || line.marked || units);
  }
  return header;
}

bool is_numeric_header(std::span<const Record> rows, const Profile& profile,
                       const Settings& settings) {
  // With fewer rows, or fewer labels and no other sign, a real row may look like this by chance.
  constexpr std::size_t fewest_rows = 10, many_labels = 8;
  constexpr double most_rows = 0.9, rounding = 0.1;
  if (rows.size() < fewest_rows || profile.date != none) return false;
  std::vector<double> labels;
  bool strange = true;  // each label is outside its column's range, or whole above fractions
  for (std::size_t c = 0; c < profile.needed; ++c) {
    const auto label = parse_number(rows[0].cell(c), '.');
    if (!label || profile.contents[c] != Content::number) continue;
    labels.push_back(*label);
    const auto count = [&](auto test) {
      return std::ranges::count_if(rows.subspan(1), test,
                                   [&](auto& row) { return number_in(row.cell(c)); });
    };
    strange = strange && (count([&](double x) { return x <= *label; }) == 0 ||
                          count([&](double x) { return x >= *label; }) == 0 ||
                          (is_whole(*label) && count([](double x) { return x > std::floor(x); }) >
                                                   most_rows * rows.size()));
  }
  const bool ordered = std::ranges::adjacent_find(labels, std::greater_equal()) == labels.end() ||
                       std::ranges::adjacent_find(labels, std::less_equal()) == labels.end();
  if (!ordered || labels.size() < 2) return false;
  const bool even = labels.size() > 2 && evenly_spaced(labels, rounding);
  const bool worded = profile.match(rows[0], settings).words > 0;
  return strange ? worded || even || labels.size() >= many_labels : worded && even;
}

bool is_known_header(const Record& line, const Settings& settings) {
  const Names known = settings.like_texts("header_names");
  const auto once = [&](const std::string& cell) {
    return includes(known, cell) && std::ranges::count(line.cells, cell) == 1;
  };
  return !line.marked && !line.blank() && line.cells.size() > 1 &&
         line.cells.size() + 1 >= known.size() && std::ranges::all_of(line.cells, once);
}

void name_columns(FileLayout& layout, const Settings& settings) {
  Profile& profile = layout.profile;
  Names names = settings.columns;
  if (!names.empty() && (names.size() < profile.needed || names.size() > profile.contents.size())) {
    settings.fail(layout.first_line,
                  "`columns` has {} names but the rows have {} cells; give one name for each",
                  names.size(), profile.usual);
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
