// The table is the longest run of like rows, under the delimiter that puts most digits in values.
#include "layout.hpp"

#include <map>

#include "spelling.hpp"

namespace bann::delimited {
namespace {

constexpr std::size_t sampled_lines = 3000;  // far more than any preamble
constexpr std::size_t sampled_bytes = 4 * longest_line;
constexpr std::size_t lines_above = 50;  // searched for the header above a stated `first_line`

using Contents = std::vector<Content>;

Contents contents_of(const Record& record, const Settings& settings) {
  Contents contents;
  for (const std::string& cell : record.cells) contents.push_back(content_of(cell, settings));
  return contents;
}

/// Like rows have dates in the same place, and values in the same columns but for a few faults.
bool alike(const Contents& a, const Contents& b) {
  int shared = 0;
  int faults = 0;
  bool dated = false;
  for (std::size_t c = 0; c < std::max(a.size(), b.size()); ++c) {
    const Content x = c < a.size() ? a[c] : Content::missing;
    const Content y = c < b.size() ? b[c] : Content::missing;
    if (!is_value(x) && !is_value(y)) continue;
    const bool first_date = !dated && (x == Content::date || y == Content::date);
    if (c >= std::min(a.size(), b.size()) ||
        (first_date && x != y && x != Content::missing && y != Content::missing))
      return false;
    dated = dated || first_date;
    ++(x == y || x == Content::missing || y == Content::missing ? shared : faults);
  }
  return shared > 0 && shared >= faults;
}

/// The first lines, as one delimiter splits them.
class Trial {
 public:
  Trial(std::string_view text, const Settings& settings, char delimiter) : settings_(settings) {
    layout_.delimiter = delimiter;
    Records records(text, settings, delimiter);
    std::size_t size = 0;
    Record record;
    while (lines_.size() < sampled_lines && size < sampled_bytes && records.next(record)) {
      const bool known = !settings.header && !layout_.header && is_known_header(record, settings);
      const bool bare = record.blank() || trimmed(record.text) == settings.comment;
      if (record.line == settings.header || known) {
        layout_.header = record;
        lines_.clear();
      } else if (!bare && record.line + lines_above >= settings.first_line) {
        size += record.text.size();
        lines_.push_back(record);
        // Of a block of comments, only the last two can be a header and its units.
        if (lines_.size() > 2 && std::all_of(lines_.end() - 3, lines_.end(),
                                             [&](auto& line) { return is_remark(line); }))
          lines_.erase(lines_.end() - 3);
      }
    }
    find_run();
    if (run_.empty()) return;
    make_profile();
    find_heading();
  }

  double score() const {
    double digits = 0;
    for (const Record& row : layout_.sample) {
      for (std::size_t c = 0; c < profile_.needed; ++c) {
        if (is_value(profile_.contents[c]) && is_value(content_of(row.cell(c), settings_)))
          digits += std::ranges::count_if(row.cell(c), is_digit);
      }
    }
    // Where digits tie, as in 1,5, a header that fits decides, then the training file, then more
    // columns.
    constexpr double for_header = 1.5, for_training = 1.1, for_columns = 1.01;
    if (layout_.header && layout_.header->cells.size() >= profile_.needed) digits *= for_header;
    if (settings_.like_text("delimiter") == delimiter_name(layout_.delimiter))
      digits *= for_training;
    return profile_.usual > 1 ? digits * for_columns : digits;
  }

  FileLayout layout() && { return std::move(layout_); }

 private:
  bool is_remark(const Record& record) const {
    return is_comment(record, {{Content::text}}, settings_);
  }

  void find_run() {
    const bool placed = settings_.first_line > 0 || layout_.header;
    std::vector<std::size_t> run;
    Contents last;
    bool has_numbers = false;
    for (std::size_t r = 0; r < lines_.size(); ++r) {
      if (is_remark(lines_[r]) || lines_[r].line < settings_.first_line) continue;
      Contents row = contents_of(lines_[r], settings_);
      if (std::ranges::all_of(row, [](Content c) { return c == Content::missing; })) continue;
      if (!run.empty() && !alike(row, last)) {
        if (placed && run.size() >= shortest_table) break;
        run.clear();
      }
      if (std::ranges::any_of(row, is_value)) run.push_back(r);
      // A few lines of dates alone, as in "first,2001-01-01", give way to even one row of numbers.
      const bool numeric = includes(row, Content::number);
      const bool gives_way = numeric && !has_numbers && run_.size() < shortest_table;
      if (!run.empty() && (run.size() >= run_.size() || gives_way)) {
        run_ = run;
        has_numbers = numeric || (has_numbers && run.size() > 1);
      }
      last = std::move(row);
    }
  }

  void make_profile() {
    std::vector<std::map<Content, std::size_t>> votes;
    std::map<std::size_t, std::size_t> widths;
    for (const std::size_t r : run_) {
      const Contents row = contents_of(lines_[r], settings_);
      votes.resize(std::max(votes.size(), row.size()));
      for (std::size_t c = 0; c < row.size(); ++c)
        votes[c][row[c]] += row[c] == Content::missing ? 0 : 1;
      ++widths[row.size()];
    }
    const auto commonest = [](const auto& counts) {
      return *std::ranges::max_element(counts, {}, [](auto& count) { return count.second; });
    };
    profile_.usual = commonest(widths).first;
    for (std::size_t c = 0; c < votes.size(); ++c) {
      const auto [content, count] = commonest(votes[c]);
      profile_.contents.push_back(content);
      if (c >= profile_.usual) continue;
      if (is_value(content)) profile_.needed = c + 1;
      if (content == Content::date && 2 * count > run_.size())
        profile_.date = std::min(profile_.date, c);
    }
  }

  /// Whether a line could be a row, if a short or faulty one.
  bool resembles_row(const Record& line) const {
    if (is_comment(line, profile_, settings_)) return false;
    const auto [values, words] = profile_.match(line, settings_);
    if (profile_.date != none)
      return content_of(line.cell(profile_.date), settings_) == Content::date;
    return values > 0 && values >= words && 2 * line.cells.size() > profile_.needed;
  }

  std::size_t rows_above(std::size_t r) const {
    return std::ranges::count_if(std::span(lines_).first(r),
                                 [&](auto& line) { return resembles_row(line); });
  }

  /// A fault may have cut the run short, and the rows above it must not vanish. Only a few rows,
  /// beyond a header or several other lines, belong to the preamble.
  std::size_t top_row() const {
    const auto stated = std::ranges::lower_bound(lines_, settings_.first_line, {}, &Record::line);
    if (settings_.first_line > 0) return stated - lines_.begin();
    std::size_t top = run_.front();
    constexpr double preamble_share = 0.25;
    const double few = std::max<double>(shortest_table, preamble_share * run_.size());
    bool interrupted = false;
    bool apart = false;
    for (std::size_t r = top; r > 0; --r) {
      const Record& line = lines_[r - 1];
      if (resembles_row(line)) {
        if (apart && rows_above(r) < few) break;
        top = r - 1;
        interrupted = apart = false;
      } else if (!line.marked && std::ranges::count(lines_, line.text, &Record::text) == 1) {
        const bool wordy = profile_.match(line, settings_).values == 0;
        apart = interrupted || (wordy && could_be_header(line, layout_, settings_));
        interrupted = true;
      }
    }
    return top;
  }

  void find_heading() {
    const bool placed = settings_.first_line > 0;
    std::size_t top = top_row();
    if (!settings_.header && !layout_.header) {
      std::size_t above = top;
      while (placed && above > 0 && resembles_row(lines_[above - 1])) --above;
      const bool numeric =
          is_numeric_header(std::span(lines_).subspan(above), profile_, settings_) &&
          (!placed || above < top);
      layout_.header =
          numeric ? lines_[above] : find_header(std::span(lines_).first(above), layout_, settings_);
      if (numeric && !placed) ++top;
    }
    // Below the header, a line with values is a row, however faulty.
    for (std::size_t r = 0; r < top && layout_.header; ++r) {
      if (lines_[r].line <= layout_.header->line) continue;
      const auto [values, words] = profile_.match(lines_[r], settings_);
      const bool empty_row = values + words == 0 && profile_.date == none;
      if (!placed && !lines_[r].marked && (empty_row || (values > 0 && values >= words))) top = r;
      if (r < top && values == 0) layout_.units.push_back(lines_[r]);
    }
    if (!layout_.header && !placed && rows_above(top) > 0) {
      layout_.warnings.push_back(
          settings_.at(lines_[top].line,
                       "the table was taken to start here, though lines above it look like rows. "
                       "If they are, set `first_line`."));
    }
    layout_.first_line = placed ? settings_.first_line : lines_[top].line;
    std::ranges::copy_if(std::span(lines_).subspan(top), std::back_inserter(layout_.sample),
                         [&](auto& line) { return resembles_row(line); });
  }

  const Settings& settings_;
  FileLayout layout_;
  Profile& profile_ = layout_.profile;
  std::vector<Record> lines_;
  std::vector<std::size_t> run_;  ///< of lines_
};

/// A table of words alone has no values to show where it lies. All its lines must be of one width,
/// and it has a header unless the first line's cells come again below it.
std::optional<FileLayout> layout_of_words(std::string_view text, const Settings& settings,
                                          char delimiter) {
  FileLayout layout{.delimiter = delimiter};
  std::vector<Record>& rows = layout.sample;
  Records records(text, settings, delimiter);
  for (Record record; rows.size() < sampled_lines && records.next(record);) {
    if (record.line == settings.header) {
      layout.header = record;
      rows.clear();
    } else if (!record.marked && !record.blank() && record.line >= settings.first_line) {
      rows.push_back(record);
    }
  }
  if (rows.empty()) return {};
  const std::size_t width = rows[0].cells.size();
  const bool trained = settings.like.has("columns");
  if (std::ranges::any_of(rows, [&](const Record& row) { return row.cells.size() != width; }) ||
      (!trained && (width < 2 || rows.size() < shortest_table)))
    return {};
  const auto repeats = [&](const Record& row) {
    return !std::ranges::equal(row.cells, rows[0].cells, std::not_equal_to());
  };
  const bool headed = trained ? !settings.like_texts("header_names").empty()
                              : std::none_of(rows.begin() + 1, rows.end(), repeats);
  if (headed && !settings.header) {
    layout.header = rows[0];
    rows.erase(rows.begin());
  }
  if (rows.empty()) return {};
  layout.first_line = rows[0].line;
  layout.profile = {Contents(width, Content::text), 0, width};
  return layout;
}

}  // namespace

Content content_of(std::string_view cell, const Settings& settings) {
  if (is_missing(cell, settings)) return Content::missing;
  if (is_number(cell)) return Content::number;
  if (read_stamp(std::string(cell), settings.date_format)) return Content::date;
  const std::optional<Spelling> spelling = spelling_of(cell);
  return !spelling ? Content::text : (spelling->dated ? Content::date : Content::clock);
}

Profile::Match Profile::match(const Record& record, const Settings& settings) const {
  Match found;
  for (std::size_t c = 0; c < std::min(record.cells.size(), needed); ++c) {
    if (!is_value(contents[c])) continue;
    const Content content = content_of(record.cells[c], settings);
    if (content != Content::missing) ++(content == contents[c] ? found.values : found.words);
  }
  return found;
}

bool is_comment(const Record& record, const Profile& profile, const Settings& settings) {
  if (!record.marked) return false;
  const std::string_view label = unmarked(record.cell(0), settings);
  const bool numbered = !label.empty() && std::ranges::all_of(label, is_digit);
  return !numbered || record.cells.size() < std::max<std::size_t>(profile.needed, 2) ||
         profile.contents[0] != Content::text;
}

FileLayout find_layout(std::string_view text, const Settings& settings) {
  FileLayout best;
  double best_score = 0;
  std::exception_ptr refusal;
  for (const char delimiter :
       settings.delimiter != 0 ? std::string{settings.delimiter} : "\t;,| ") {
    try {
      Trial trial(text, settings, delimiter);
      if (const double score = trial.score(); score > best_score) {
        best_score = score;
        best = std::move(trial).layout();
      }
    } catch (const InputError&) {
      refusal = std::current_exception();  // Too many cells may be the fault of this delimiter.
    }
  }
  if (best_score == 0 && refusal) std::rethrow_exception(refusal);
  if (best_score == 0) {
    // Any prose splits at spaces.
    for (const char delimiter :
         settings.delimiter != 0 ? std::string{settings.delimiter} : "\t;,|") {
      auto words = layout_of_words(text, settings, delimiter);
      if (words && words->profile.usual > best.profile.usual) best = std::move(*words);
    }
  }
  if (best.sample.empty() && best_score == 0) {
    settings.fail(0,
                  "no rows of numbers were found; if there are some, say how they are laid out "
                  "with `delimiter`, `header` and `first_line`");
  }
  name_columns(best, settings);
  return best;
}

}  // namespace bann::delimited
