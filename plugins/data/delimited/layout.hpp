// Where a file's table is, and what its columns hold.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "records.hpp"

namespace bann::delimited {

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

/// A line that is a comment. A row labelled #3 is not.
bool is_comment(const Record& record, const Profile& profile, const Settings& settings);

}  // namespace bann::delimited
