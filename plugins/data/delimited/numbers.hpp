// Numbers as they are written in different countries, and a column of them.
#pragma once

#include "bann/data_source.hpp"
#include "labels.hpp"
#include "records.hpp"

namespace bann::delimited {

/// What the text is worth if `decimal` marks its fraction; other marks may group thousands.
/// 45% is 45.
std::optional<double> parse_number(std::string_view text, char decimal);
/// Takes a mark such as < or ≥ off the front, and gives DataColumn::censoring for it.
std::int8_t take_limit_mark(std::string_view& text);
bool is_number(std::string_view text);    ///< under either mark; a limit such as <0.05 is one
double number_in(std::string_view text);  ///< with a point if it can be; NaN if it is none
bool is_missing(std::string_view text, const Settings& settings);

/// Gathers a column's cells. 1,234 cannot be read until some other cell shows what a comma means.
class NumberColumn {
 public:
  void add(std::string_view text, std::size_t line, const Settings& settings);
  bool shows(char decimal) const { return (decimal == '.' ? point_ : comma_).sure.line > 0; }

  void reserve(std::size_t rows) { values_.reserve(rows); }
  void drop_last() { values_.pop_back(); }
  const std::vector<double>& values() const { return values_; }
  const Labels& labels() const { return labels_; }

  /// `decimal` is the mark that the file's columns agree on, if any.
  DataColumn finish(std::string name, char decimal, char delimiter, const Settings& settings,
                    std::vector<std::string>& warnings);

 private:
  struct Example {
    std::size_t line = 0;
    std::string text;
    void note(std::string_view cell, std::size_t at) {
      if (line == 0) *this = {at, std::string(cell)};
    }
  };
  /// The cells that show a point, or a comma, to be the decimal mark, and those where it was
  /// read so but may group thousands.
  struct Mark {
    Example sure, doubtful;
    std::vector<bool> doubtful_rows;
  };
  std::optional<double> read(std::string_view text, std::size_t line, const Settings& settings);
  std::string fault(const std::string& name, const Settings& settings) const;
  std::string settle(const std::string& name, char decimal, char delimiter,
                     const Settings& settings, std::vector<std::string>& warnings);

  std::vector<double> values_;
  Mark point_, comma_;
  Example word_, percent_, fraction_;
  Labels labels_;
  std::vector<std::int8_t> censoring_;  ///< up to the last limit
  std::size_t numbers_ = 0;             ///< but for limits
  std::size_t words_ = 0;
  bool whole_numbers_ = false;
};

}  // namespace bann::delimited
