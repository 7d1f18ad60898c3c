// The pass over every row of a file whose layout is known.
#include "table.hpp"

#include <numeric>
#include <sstream>
#include <utility>

#include "times.hpp"

namespace bann::delimited {
namespace {

/// Lines of one sort, for a message about all of them.
struct Tally {
  std::size_t count = 0;
  std::size_t line = 0;
  std::string text;

  void add(const Record& record) {
    if (count++ > 0) return;
    line = record.line;
    text = shown(record.text);
  }
};

/// A statistic, such as Max, could also be the name of a row.
enum class Label : std::uint8_t { other, statistic, total };

Label label_of(const Record& record) {
  const auto label = std::ranges::find_if_not(record.cells, &std::string::empty);
  if (label == record.cells.end() || !is_letter(label->front()) ||
      std::ranges::any_of(*label, is_digit))
    return Label::other;
  const std::vector<std::string> words = words_of(*label);
  constexpr std::string_view totals = " total totals subtotal sum summe gesamt totaal ";
  constexpr std::string_view statistics =
      " mean average avg mittel median min max minimum maximum sd std stdev count ";
  if (words.size() <= 2 && among(words.back(), totals)) return Label::total;
  return words.size() == 1 && among(words[0], statistics) ? Label::statistic : Label::other;
}

std::vector<std::string> lines_of(std::string text) {
  std::istringstream stream(std::move(text));
  std::vector<std::string> lines;
  for (std::string line; std::getline(stream, line);) lines.push_back(line);
  return lines;
}

class TableReader {
 public:
  TableReader(Text text, const Settings& settings)
      : settings_(settings),
        text_(std::move(text)),
        layout_(find_layout(text_.utf8, settings)),
        profile_(layout_.profile),
        time_(find_time_columns(layout_, settings)),
        columns_(layout_.names.size()),
        table_{.source = settings.source, .warnings = layout_.warnings} {}

  DataTable read() && {
    // Columns that grow leave holes in memory. A row has at least a byte for each cell.
    const std::size_t rows = std::min<std::size_t>(std::ranges::count(text_.utf8, '\n') + 1,
                                                   text_.utf8.size() / columns_.size());
    for (NumberColumn& column : columns_) column.reserve(rows);
    Records records(text_.utf8, settings_, layout_.delimiter);
    for (Record record; records.next(record);) {
      if (record.line >= layout_.first_line) sort(record);
    }
    for (const Record& record : held_) {
      if (!record.blank()) footer_.add(record);
    }
    if (table_.lines.empty()) {
      if (footer_.count > 0) refuse(*std::ranges::find(held_, footer_.line, &Record::line));
      settings_.fail(layout_.first_line, "there are no rows from here on; check `first_line`");
    }
    std::string().swap(text_.utf8);  // Frees it: a large table is never held three times over.
    drop_unlabelled_totals();
    if (time_.dated()) read_times(lines_of(std::move(stamps_)), time_, layout_, settings_, table_);
    table_.ordered = time_.elapsed;
    finish_columns();
    screen_columns(layout_, settings_, table_);
    describe();
    record_reading();
    return std::move(table_);
  }

 private:
  void sort(const Record& record) {
    const auto repeats = [&](const Record& line) { return line.text == record.text; };
    if (is_comment(record, profile_, settings_)) {
      const auto [values, words] = profile_.match(record, settings_);
      const bool may_be_row = profile_.contents[0] == Content::text && values > 0 && words == 0;
      (may_be_row ? labelled_ : comments_).add(record);
    } else if (record.blank()) {
      // An empty row keeps its place, or lags would pair the rows on either side of it.
      const bool empty = record.cells.size() >= profile_.usual &&
                         std::ranges::all_of(record.cells, &std::string::empty);
      if (!time_.dated() && (empty || (profile_.usual == 1 && trimmed(record.text).empty())))
        held_.push_back(record);
    } else if (!(layout_.header && repeats(*layout_.header)) &&
               std::ranges::none_of(layout_.units, repeats)) {
      take_or_hold(record);
    }
  }

  /// Only below the last row may a line be something else, so such a line is held until then.
  void take_or_hold(const Record& record) {
    const bool full = record.cells.size() >= profile_.needed;
    const std::string stamp = time_.dated() ? time_.stamp(record) : "";
    if (time_.dated() ? !may_be_date(stamp, full)
                      : is_prose(record) || label_of(record) != Label::other) {
      if (full && is_digit(time_.written(record)[0])) refuse(record);
      held_.push_back(record);
      return;
    }
    for (const Record& earlier : std::exchange(held_, {})) {
      if (!earlier.blank() && (time_.dated() || label_of(earlier) != Label::statistic))
        refuse(earlier);
      take(earlier);
    }
    take(record);
    if (time_.dated()) stamps_ += stamp + '\n';
  }

  /// A full row that begins with a digit is trusted, since its stamp is read in earnest later.
  bool may_be_date(const std::string& stamp, bool full) const {
    if (std::ranges::none_of(stamp, is_digit)) return false;
    if (!is_digit(stamp.front())) return content_of(stamp, settings_) == Content::date;
    return full || content_of(stamp, settings_) != Content::text;
  }

  bool is_prose(const Record& record) const {
    if (profile_.needed < 2 || profile_.contents[0] == Content::text) return false;
    const std::string_view first = record.cell(0);
    if (is_missing(first, settings_) || is_digit(first.front()) || is_number(first)) return false;
    return record.cells.size() < profile_.needed || std::ranges::none_of(record.cells, is_number);
  }

  [[noreturn]] void refuse(const Record& record) const {
    if (time_.dated()) {
      settings_.fail(
          record.line,
          "{} is not a date; correct the line or remove it, start below it with `first_line`, or "
          "say where and how dates are written with `date` and `date_format`",
          shown(time_.written(record)));
    }
    settings_.fail(record.line,
                   "{} is not a row of numbers; correct the line, begin it with the comment mark, "
                   "or start below it with `first_line`",
                   shown(record.text));
  }

  void take(const Record& record) {
    if (record.cells.size() != profile_.usual && !record.blank()) check_width(record);
    if (record.last_line > record.line) run_on_.add(record);
    if ((table_.lines.size() + 1) * columns_.size() > most_cells) {
      settings_.fail(record.line,
                     "the table passes the limit of {} cells; split the file, or leave out columns",
                     most_cells);
    }
    table_.lines.push_back(record.line);
    for (std::size_t c = 0; c < columns_.size(); ++c)
      columns_[c].add(record.cell(c), record.line, settings_);
  }

  /// Flags may come and go at the end of a row, but a number must not slip into another column.
  void check_width(const Record& record) {
    const std::vector<std::string>& cells = record.cells;
    const auto refuse = [&](const char* mend) {
      settings_.fail(record.line, "the row has {} cells where most have {}; {}", cells.size(),
                     profile_.usual, mend);
    };
    if (cells.size() > columns_.size() &&
        std::any_of(cells.begin() + profile_.needed, cells.end(), is_number)) {
      refuse("remove the extra one, or put quotes round a cell that holds the delimiter");
    }
    const bool only_dated = time_.dated() && cells.size() == std::ranges::max(time_.used()) + 1;
    if (cells.size() > profile_.usual || only_dated) return;
    if (layout_.delimiter != ' ') {
      if (cells.size() < profile_.needed) short_.add(record);
    } else if (cells.size() < profile_.needed || profile_.match(record, settings_).words > 0) {
      refuse("between spaces it cannot be told which is missing: write NA in the gap");
    }
  }

  /// A last row may hold the sums of the columns, with nothing to say so.
  void drop_unlabelled_totals() {
    constexpr double rounding = 1e-3;  // of a sum, as a spreadsheet shows it
    if (time_.dated() || table_.lines.size() <= shortest_table) return;
    std::size_t sums = 0;
    std::size_t others = 0;
    for (const NumberColumn& column : columns_) {
      const std::vector<double>& values = column.values();
      const double sum =
          std::accumulate(values.begin(), values.end() - 1, 0.0,
                          [](double s, double x) { return std::isnan(x) ? s : s + x; });
      const bool unlike = std::count(values.begin(), values.end(), values.back()) == 1;
      if (!std::isnan(values.back()) && sum != 0)
        ++(unlike && std::abs((values.back() / sum) - 1) < rounding ? sums : others);
    }
    if (sums <= others) return;
    table_.warnings.push_back(settings_.at(
        table_.lines.back(), "the last row holds the sums of the others, and was skipped."));
    table_.lines.pop_back();
    for (NumberColumn& column : columns_) column.drop_last();
  }

  void finish_columns() {
    const auto shown_by_any = [&](char mark) {
      return std::ranges::any_of(columns_, [&](const NumberColumn& c) { return c.shows(mark); });
    };
    const bool as_trained = !settings_.like.has("delimiter") ||
                            settings_.like_text("delimiter") == delimiter_name(layout_.delimiter);
    decimal_ = settings_.decimal;
    if (shown_by_any('.') != shown_by_any(',')) decimal_ = shown_by_any('.') ? '.' : ',';
    if (decimal_ == 0 && !shown_by_any('.') && as_trained)
      decimal_ = settings_.like_text("decimal")[0];
    for (std::size_t c = 0; c < columns_.size(); ++c) {
      count_qualifiers(layout_.names[c], columns_[c], table_);
      DataColumn column =
          std::exchange(columns_[c], {})
              .finish(layout_.names[c], decimal_, layout_.delimiter, settings_, table_.warnings);
      const bool used = includes(time_.used(), c);
      column.date_part = used || includes(time_.unused, c);
      if (column.date_part && column.values.empty()) {
        column.problem = settings_.at(
            0, R"(column {} holds the dates; the input "season" gives a model the time of year)",
            shown(column.name));
      } else if (column.date_part && !used) {
        table_.notes.push_back(
            settings_.at(0, "column {} tells the time, and is an input only if `inputs` names it",
                         shown(column.name)));
      }
      if (!layout_.units.empty() && layout_.units[0].cells.size() == columns_.size()) {
        const std::string_view unit = layout_.units[0].cell(c);
        if (!unit.empty() && !is_digit(unit.front())) column.unit = unit;  // not the USGS's "14n"
      }
      table_.columns.push_back(std::move(column));
    }
  }

  void describe() {
    std::string note = fmt::format("{} rows from line {}, split at {}", table_.lines.size(),
                                   table_.lines.front(), shown(delimiter_name(layout_.delimiter)));
    if (decimal_ == ',') note += ", with decimal commas";
    note +=
        layout_.header ? fmt::format("; header on line {}", layout_.header->line) : "; no header";
    if (!layout_.units.empty())
      note += fmt::format("; line {} skipped as units", layout_.units[0].line);
    if (time_.dated()) {
      const auto [first, last] = std::ranges::minmax_element(table_.times);
      note += fmt::format("; dates {} to {} from", table_.date(first - table_.times.begin()),
                          table_.date(last - table_.times.begin()));
      for (const std::size_t c : time_.used()) note += " " + shown(layout_.names[c]);
    } else {
      note += time_.elapsed ? "; no dates, but the rows are in order of time" : "; no dates";
    }
    table_.notes.insert(table_.notes.begin(), settings_.at(0, "{}", note));

    const auto about = [&](const Tally& lines, std::vector<std::string>& messages,
                           const std::string& message) {
      const std::string more = lines.count > 1 ? fmt::format(" ({} such lines)", lines.count) : "";
      if (lines.count > 0) messages.push_back(settings_.at(lines.line, "{}{}.", message, more));
    };
    about(comments_, table_.notes, "a comment among the rows was skipped");
    about(labelled_, table_.warnings,
          labelled_.text + " was skipped as a comment; if it is a row, set comment = \"\"");
    about(footer_, table_.warnings, footer_.text + " was skipped as a footer");
    about(short_, table_.warnings,
          "the row is short of cells, and its last columns were taken to be missing");
    about(run_on_, table_.warnings,
          "a quoted cell runs on to later lines, which are not read as rows");
    const auto foreign = std::ranges::find_if_not(layout_.names, is_ascii);
    if (settings_.encoding.empty() && !text_.encoding.starts_with("UTF") &&
        foreign != layout_.names.end() && text_.encoding != settings_.like_text("encoding")) {
      table_.warnings.push_back(settings_.at(
          layout_.header_line(),
          "the file is not Unicode, and as {} it has the name {}. Confirm or correct that with a "
          "key such as encoding = \"windows-1252\" or, for Cyrillic, \"windows-1251\".",
          text_.encoding, shown(*foreign)));
    }
  }

  void record_reading() {
    if (!text_.encoding.starts_with("UTF")) table_.judged.set("encoding", text_.encoding);
    if (decimal_ == ',') table_.judged.set("decimal", ",");
    if (!time_.format.empty()) table_.judged.set("date_format", time_.format);
    Value& reading = table_.reading;
    for (const std::string& key : table_.judged.keys()) reading.set(key, table_.judged[key]);
    const auto list = [](const auto& texts) { return Value::list({texts.begin(), texts.end()}); };
    std::vector<std::string> dates;
    for (const std::size_t c : time_.used()) dates.push_back(layout_.names[c]);
    reading.set("delimiter", delimiter_name(layout_.delimiter))
        .set("columns", list(layout_.names))
        .set("date", list(dates));
    if (decimal_ != 0) reading.set("decimal", std::string{decimal_});
    if (layout_.header) reading.set("header_names", list(layout_.header->cells));
    if (time_.hhmm) reading.set("hhmm", true);
    if (time_.has(TimeColumns::ordinal)) reading.set("day_of_year", true);
  }

  const Settings& settings_;
  Text text_;
  FileLayout layout_;
  const Profile& profile_;
  TimeColumns time_;
  std::vector<NumberColumn> columns_;
  std::string stamps_;        ///< a line for each row, which takes a third of the room of a list
  std::vector<Record> held_;  ///< lines that are a footer unless a row follows
  DataTable table_;
  char decimal_ = 0;
  Tally comments_, labelled_, footer_, short_, run_on_;
};

}  // namespace

DataTable read_table(std::string bytes, const Settings& settings) {
  Text text = decode(std::exchange(bytes, {}), settings);
  return TableReader(std::move(text), settings).read();
}

}  // namespace bann::delimited
