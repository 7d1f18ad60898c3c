// The table is the longest run of like rows, under the delimiter that puts most digits in values.
#include "layout.hpp"

#include <algorithm>
#include <array>
#include <exception>
#include <map>
#include <span>

#include "bann/error.hpp"
#include "header.hpp"
#include "numbers.hpp"
#include "spelling.hpp"

namespace bann::delimited {
namespace {

constexpr std::size_t sampled_lines = 3000;  // far more than any preamble
constexpr std::size_t lines_above = 50;      // searched for the header above a stated `first_line`
constexpr std::size_t shortest_table = 5;    // a run this long is no accident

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
  Trial(std::string_view text, const Settings& settings, char delimiter) : settings_(&settings) {
    layout_.delimiter = delimiter;
    Records records(text, settings, delimiter);
    std::size_t size = 0;
    for (Record record;
         lines_.size() < sampled_lines && size < 4 * longest_line && records.next(record);) {
      if (record.line == settings.header ||
          (!settings.header && !layout_.header && is_known_header(record, settings))) {
        layout_.header = record;
        lines_.clear();
      } else if (!record.blank() && record.line + lines_above >= settings.first_line) {
        // Of a block of comments above the table, only the last can matter.
        if (!lines_.empty() && is_remark(lines_.back()) && is_remark(record)) lines_.pop_back();
        size += record.text.size();
        lines_.push_back(record);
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
      for (std::size_t c = 0; c < layout_.profile.needed; ++c) {
        if (is_value(layout_.profile.contents[c]) &&
            is_value(content_of(row.cell(c), *settings_))) {
          digits += std::ranges::count_if(row.cell(c), is_digit);
        }
      }
    }
    // Where digits tie, as in 1,5, a header that fits decides, then the training file, then more
    // columns.
    const bool named = layout_.header && layout_.header->cells.size() >= layout_.profile.needed;
    const bool trained = settings_->like_text("delimiter") == delimiter_name(layout_.delimiter);
    return digits * (named ? 1.5 : 1) * (trained ? 1.1 : 1) *
           (layout_.profile.usual > 1 ? 1 : 0.99);
  }

  FileLayout finish() && {
    name_columns(layout_, *settings_);
    return std::move(layout_);
  }

 private:
  bool is_remark(const Record& record) const {
    return is_comment(record, {{Content::text}}, *settings_);
  }

  void find_run() {
    const bool placed = settings_->first_line > 0 || layout_.header;
    std::vector<std::size_t> run;
    Contents last;
    for (std::size_t r = 0; r < lines_.size(); ++r) {
      if (is_remark(lines_[r]) || lines_[r].line < settings_->first_line) continue;
      Contents row = contents_of(lines_[r], *settings_);
      if (std::ranges::all_of(row, [](Content c) { return c == Content::missing; })) continue;
      if (!run.empty() && !alike(row, last)) {
        if (placed && run.size() >= shortest_table) break;
        run.clear();
      }
      if (std::ranges::any_of(row, is_value)) run.push_back(r);
      if (!run.empty() && run.size() >= run_.size()) run_ = run;
      last = std::move(row);
    }
  }

  void make_profile() {
    std::vector<std::array<std::size_t, 5>> votes;
    std::map<std::size_t, std::size_t> widths;
    for (const std::size_t r : run_) {
      const Contents row = contents_of(lines_[r], *settings_);
      votes.resize(std::max(votes.size(), row.size()));
      for (std::size_t c = 0; c < row.size(); ++c)
        votes[c][static_cast<int>(row[c])] += row[c] == Content::missing ? 0 : 1;
      ++widths[row.size()];
    }
    Profile& profile = layout_.profile;
    profile.usual = std::ranges::max_element(widths, {}, [](auto& w) { return w.second; })->first;
    for (std::size_t c = 0; c < votes.size(); ++c) {
      const auto content =
          static_cast<Content>(std::ranges::max_element(votes[c]) - votes[c].begin());
      profile.contents.push_back(content);
      if (is_value(content) && c < profile.usual) profile.needed = c + 1;
      const bool filled = 2 * votes[c][static_cast<int>(content)] > run_.size();
      if (content == Content::date && filled && c < profile.usual)
        profile.date = std::min(profile.date, c);
    }
  }

  /// Whether a line could be a row, if a short or faulty one.
  bool resembles_row(const Record& line) const {
    const Profile& profile = layout_.profile;
    if (is_comment(line, profile, *settings_)) return false;
    const auto [values, words] = profile.match(line, *settings_);
    if (profile.date != none)
      return content_of(line.cell(profile.date), *settings_) == Content::date;
    return values > 0 && values >= words && 2 * line.cells.size() > profile.needed;
  }

  std::size_t rows_above(std::size_t r) const {
    return std::ranges::count_if(std::span(lines_).first(r),
                                 [&](auto& line) { return resembles_row(line); });
  }

  /// A fault may have cut the run short, and the rows above it must not vanish. Only a few rows,
  /// beyond a header or several other lines, belong to the preamble.
  std::size_t top_row() const {
    if (settings_->first_line > 0)
      return std::ranges::lower_bound(lines_, settings_->first_line, {}, &Record::line) -
             lines_.begin();
    std::size_t top = run_.front();
    const std::size_t few = std::max(shortest_table, run_.size() / 4);
    for (std::size_t r = top, apart = 0; r > 0; --r) {
      const Record& line = lines_[r - 1];
      if (resembles_row(line)) {
        if (apart > 1 && rows_above(r) < few) break;
        top = r - 1;
        apart = 0;
      } else if (!line.marked && std::ranges::count(lines_, line.text, &Record::text) == 1) {
        const bool wordy = layout_.profile.match(line, *settings_).values == 0;
        apart += wordy && header_merit(line, layout_, *settings_) > 0 ? 2 : 1;
      }
    }
    return top;
  }

  void find_heading() {
    const Profile& profile = layout_.profile;
    const bool placed = settings_->first_line > 0;
    std::size_t top = top_row();
    if (!settings_->header && !layout_.header) {
      std::size_t above = top;
      while (placed && above > 0 && resembles_row(lines_[above - 1])) --above;
      const bool numeric =
          is_numeric_header(std::span(lines_).subspan(above), profile, *settings_) &&
          (!placed || above < top);
      layout_.header = numeric ? lines_[above]
                               : find_header(std::span(lines_).first(above), layout_, *settings_);
      if (numeric && !placed) ++top;
    }
    // Below the header, a line with values is a row, however faulty.
    for (std::size_t r = 0; r < top && layout_.header; ++r) {
      if (lines_[r].line <= layout_.header->line) continue;
      const auto [values, words] = profile.match(lines_[r], *settings_);
      if (!placed && !lines_[r].marked &&
          (values > 0 ? values >= words : words == 0 && profile.date == none))
        top = r;
      if (r < top && values == 0) layout_.units.push_back(lines_[r]);
    }
    if (!layout_.header && !placed && rows_above(top) > 0) {
      layout_.warnings.push_back(
          settings_->at(lines_[top].line,
                        "the table was taken to start here, though lines above it "
                        "look like rows. If they are, set `first_line`."));
    }
    layout_.first_line = placed ? settings_->first_line : lines_[top].line;
    std::ranges::copy_if(std::span(lines_).subspan(top), std::back_inserter(layout_.sample),
                         [&](auto& line) { return resembles_row(line); });
  }

  const Settings* settings_;
  FileLayout layout_;
  std::vector<Record> lines_;
  std::vector<std::size_t> run_;  ///< of lines_
};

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
  const std::string_view label =
      trimmed(record.cell(0).substr(std::min(record.cell(0).size(), settings.comment.size())));
  const bool numbered = !label.empty() && std::ranges::all_of(label, is_digit);
  return !numbered || record.cells.size() < std::max<std::size_t>(profile.needed, 2) ||
         profile.contents[0] != Content::text;
}

FileLayout find_layout(std::string_view text, const Settings& settings) {
  std::optional<Trial> best;
  double best_score = 0;
  std::exception_ptr refusal;
  for (const char delimiter :
       settings.delimiter != 0 ? std::string{settings.delimiter} : "\t;,| ") {
    try {
      Trial trial(text, settings, delimiter);
      if (const double score = trial.score(); score > best_score) {
        best_score = score;
        best = std::move(trial);
      }
    } catch (const InputError&) {
      refusal = std::current_exception();  // Too many cells may be the fault of this delimiter.
    }
  }
  if (!best && refusal) std::rethrow_exception(refusal);
  if (!best) {
    settings.fail(0,
                  "no rows of numbers were found; if there are some, say how they are laid out "
                  "with `delimiter`, `header` and `first_line`");
  }
  return std::move(*best).finish();
}

}  // namespace bann::delimited
