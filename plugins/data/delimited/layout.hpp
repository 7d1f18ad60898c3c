// Where a file's table is, and what its columns hold.
#pragma once

#include <span>

#include "numbers.hpp"

namespace bann::delimited {

inline constexpr std::size_t shortest_table = 5;  ///< a run of this many rows is no accident
/// A footer or a faulty cell should not hide what a column is.
inline bool nearly_all(double count, double total) {
  constexpr double share = 0.8;
  return count > 0 && count >= share * total;
}

inline bool monotonic(std::span<const double> values) {
  return std::ranges::is_sorted(values) || std::ranges::is_sorted(values, std::greater());
}
/// Whether each step is the first, to within a share of it.
inline bool evenly_spaced(std::span<const double> values, double share) {
  const auto uneven = [&](double a, double b) {
    return !(std::abs(((b - a) / (values[1] - values[0])) - 1) < share);
  };
  return values.size() > 1 && std::ranges::adjacent_find(values, uneven) == values.end();
}

enum class Content : std::uint8_t { missing, number, date, clock, text };
Content content_of(std::string_view cell, const Settings& settings);
inline bool is_value(Content c) { return c != Content::missing && c != Content::text; }

/// What the rows of a table are like.
struct Profile {
  std::vector<Content> contents;  ///< what each column mostly holds
  std::size_t needed = 0;         ///< cells up to the last that holds values; flags may follow
  std::size_t usual = 0;          ///< cells in most rows
  std::size_t date = none;        ///< the first column of dates

  /// A row's cells in the columns that hold values: those that do too, and those that do not.
  struct Match {
    std::size_t values = 0;
    std::size_t words = 0;
  };
  Match match(const Record& record, const Settings& settings) const;
};

struct FileLayout {
  char delimiter = ',';
  Profile profile;
  std::size_t first_line = 0;
  std::optional<Record> header;
  std::vector<Record> units;   ///< the lines between the header and the rows
  std::vector<Record> sample;  ///< the first rows
  std::vector<std::string> names;
  std::vector<std::string> warnings;

  std::size_t header_line() const { return header ? header->line : 0; }
};

FileLayout find_layout(std::string_view text, const Settings& settings);

bool could_be_header(const Record& line, const FileLayout& layout, const Settings& settings);
/// The last of the lines above the rows, or one over it if that is a row of units.
std::optional<Record> find_header(std::span<const Record> above, const FileLayout& layout,
                                  const Settings& settings);
/// Whether the first of these rows labels the others, as wavelengths do.
bool is_numeric_header(std::span<const Record> rows, const Profile& profile,
                       const Settings& settings);
/// Whether it is the header of the training file.
bool is_known_header(const Record& line, const Settings& settings);
void name_columns(FileLayout& layout, const Settings& settings);

/// The start of a comment, less its mark.
inline std::string_view unmarked(std::string_view text, const Settings& settings) {
  return trimmed(trimmed(text).substr(std::min(trimmed(text).size(), settings.comment.size())));
}
/// A line that is a comment. A row labelled #3 is not.
bool is_comment(const Record& record, const Profile& profile, const Settings& settings);

}  // namespace bann::delimited
